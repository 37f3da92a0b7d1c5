"""Synthetic stand-ins in the layouts of the licensed data sets."""

import io

from PIL import Image

import padma_gpu as pg
from tests.support.studies import read_table


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def test_unbc_through_to_an_evaluation(tmp_path, pictures, padma):
    files = {}
    for take, rating in enumerate((0, 0, 3, 5, 2, None)):
        inner = f"042-ll042/ll042t{take}aaaff"
        if rating is not None:
            files[f"Sequence_Labels/OPR/{inner}.txt"] = f"   {rating:.7e}\r\n"
        for n in range(4):
            stem, hurts = f"{inner}/ll042t{take}aaaff{n + 1:03}", bool(rating and n > 1)
            Image.fromarray(pictures[4 * take + n]).save(image := io.BytesIO(), "png")
            files[f"Images/{stem}.png"] = image.getvalue()
            files[f"Frame_Labels/PSPI/{stem}_facs.txt"] = f"{2.0 * hurts:.7e}\n"
            files[f"Frame_Labels/FACS/{stem}_facs.txt"] = "4.0 2.0 0 0\n43.0 0 0 0\n" * hurts
    lay_out(tmp_path / "unbc", files)
    assert "ll042t5aaaff.txt" in padma(
        "import", "unbc", tmp_path / "unbc", "-o", tmp_path, status=1
    )
    assert [row["affect"] for row in read_table(tmp_path / "study.csv")] == ["no pain"] * 2 + [
        "pain"
    ] * 2
    codes = read_table(tmp_path / read_table(tmp_path / "units.csv")[4]["labels"])
    assert [(row["AU4"], row["AU6"], row["AU43"]) for row in codes[1:3]] == [
        ("0",) * 3,
        ("1", "0", "1"),
    ]
    frames = pg.evaluate(tmp_path / "study.csv", tmp_path / "out").metrics["frames"]
    assert list(map(sum, frames["confusion"]["counts"])) == [12, 4]
    fitted = pg.au.fit(tmp_path / "units.csv", tmp_path / "out", features="shape")
    assert fitted.metrics["frames"] == 20 and "AU4, AU43: no held-out person" in fitted.warnings[1]


def test_disfa(tmp_path):
    files = {f"Videos_{side}Camera/{side}VideoSN001_comp.avi": "" for side in ("Right", "Left")}
    files["ActionUnit_Labels/SN001/SN001_au12.txt"] = "1,0\n2,1\n3,2\n"
    files["ActionUnit_Labels/SN001/SN001_au2.txt"] = "1,5\n2,0\n"
    files["ActionUnit_Labels/SN002/SN002_au2.txt"] = "1,5\n"
    lay_out(tmp_path, files)
    assert "no video of SN002" in pg.import_dataset("disfa", tmp_path, tmp_path / "out").errors[0]
    assert "LeftVideo" in read_table(tmp_path / "out/units.csv")[0]["path"]
    assert (tmp_path / "out/codes/SN001.csv").read_text() == "frame,AU2,AU12\n0,1,0\n1,0,0\n2,,1\n"


def test_bp4d_with_unknowns_and_the_repeated_heading(tmp_path, padma):
    files = {f"Sequences/F001/T1/{n:04}.jpg": "" for n in range(8, 12)}
    lay_out(tmp_path, files | {"AUCoding/AU_OCC/F001_T1.csv": "1,1,2,12\n9,1,9,0\n10,9,9,1\n"})
    padma("import", "bp4d", tmp_path, "-o", tmp_path / "out")
    assert (tmp_path / "out/codes/F001_T1.csv").read_text() == "frame,AU1,AU12\n1,1,0\n2,,1\n"
    assert "has no Images folder" in padma(
        "import", "unbc", tmp_path, "-o", tmp_path / "out", status=2
    )
