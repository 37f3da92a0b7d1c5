"""`forget` takes the right person's files and rows, and no others. Any bytes do for a video."""

import io
import random
import re
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from typer.testing import CliRunner

import padma_gpu as pg
from padma_gpu.cli.commands import app
from padma_gpu.files.arrays import save_arrays
from padma_gpu.files.sheets import read_sheet
from tests.support.studies import feature_rows, read_table, write_table


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"video {len(name)} {name[::-1]}")


def names_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir())


@pytest.mark.parametrize("seed", range(4))
def test_of_alike_names_only_the_one_goes(tmp_path, seed):
    people = ["ana", "Ana", "anabel", "ana-2", "an", "1", "01", "10", "José", "a*", "../ana"]
    random.Random(seed).shuffle(people)
    rows = [{"path": f"v/{n}.mp4", "subject": name} for n, name in enumerate(people)]
    make(tmp_path, *(row["path"] for row in rows), "ana-notes.mp4")
    write_table(tmp_path / "study.csv", rows)
    for n, name in enumerate(people[:-1]):
        result = pg.forget(f" {name}".replace("é", "e\u0301"), tmp_path, yes=True)
        assert result.removed == [tmp_path / f"v/{n}.mp4"]
        assert read_table(tmp_path / "study.csv") == rows[n + 1 :]
    assert len(names_in(tmp_path)) == 3


def test_it_asks_first_and_a_wrong_name_is_an_error(tmp_path, padma):
    make(tmp_path, "a.mp4", "b.mp4")
    (tmp_path / "study.csv").write_text("path,subject\na.mp4,ana\nb.mp4,ben\n")
    assert "did you mean ana?" in padma("forget", "Ana", tmp_path, "--yes", status=2)
    assert "no such folder" in padma("forget", "ana", tmp_path, tmp_path / "x", "-y", status=2)
    for typed, status in [("", 1), ("n\n", 1), ("\n", 1), ("y\n", 0)]:
        result = CliRunner().invoke(app, ["forget", "ana", str(tmp_path)], input=typed)
        assert result.exit_code == status and result.output.count("study.csv: 1 row") == 1
        assert (tmp_path / "a.mp4").exists() == bool(status)


def test_what_was_not_listed_is_not_removed(tmp_path):
    make(tmp_path, "a.mp4", "b.mp4")
    (table := tmp_path / "study.csv").write_text("path,subject\na.mp4,ana\n")
    with pytest.raises(pg.PadmaError, match="changed meanwhile"):
        pg.forget("ana", tmp_path, confirm=lambda _: table.write_text("path,subject\nb.mp4,ana\n"))
    assert len(names_in(tmp_path)) == 3


def test_nothing_outside_the_folders_is_touched(tmp_path):
    inside, outside = tmp_path / "study", tmp_path / "study2"
    make(outside, "1.mp4", "2.mp4", "3.mp4", "d/4.mp4")
    make(inside, "real/5.mp4")
    (outside / "d/other.csv").write_text("path,subject\n4.mp4,ana\n")
    (inside / "link.mp4").symlink_to(outside / "3.mp4")
    (inside / "disk").symlink_to(outside / "d")
    (inside / "linked.csv").symlink_to(outside / "d/other.csv")
    (inside / "near.mp4").symlink_to(inside / "real/5.mp4")
    paths = ["../study2/1.mp4", outside / "2.mp4", "link.mp4", "disk/4.mp4", "near.mp4", "..", "."]
    write_table(inside / "study.csv", [{"path": path, "subject": "ana"} for path in paths])
    before = {name: (outside / name).read_bytes() for name in names_in(outside)}
    result = pg.forget("ana", inside, yes=True)
    assert before == {name: (outside / name).read_bytes() for name in names_in(outside)}
    assert sorted(result.kept) == [outside / name for name in before]
    assert sorted(path.name for path in inside.iterdir()) == ["disk", "linked.csv", "study.csv"]
    assert "this link was not followed" in result.warnings[0]


def test_what_another_shares_stays_however_it_is_named(tmp_path):
    make(tmp_path, "turns.mp4", "pair.mp4", "linked.mp4", "own.mp4", "latin.mp4", "own.eaf")
    make(tmp_path, "frames/1.png", "frames/2.png", "frames/notes.txt", "both.eaf", "me.jpg")
    (tmp_path / "alias.mp4").symlink_to("linked.mp4")
    (tmp_path / "boris.tsv").write_text("Subject\tBehavior\nana\tjoy\nben\tfear\n")
    (tmp_path / "study.csv").write_text(
        "path,subject,face,truth\nturns.mp4,ana,,both.eaf\npair.mp4,ana,me.jpg,boris.tsv\n"
        "linked.mp4,ana,,\nown.mp4,ana,,own.eaf\nframes,ana,,study.csv\nlatin.mp4,ana,,\n"
    )
    (tmp_path / "more").mkdir()
    (tmp_path / "more/b.csv").write_text(
        "Participant;Path;truth\nben;..\\turns.mp4;../both.eaf\nben;../alias.mp4;\n"
        "ben;../frames/2.png;\n"
    )
    (tmp_path / "old.csv").write_bytes(b"path,subject\nlatin.mp4,Jos\xe9\n")
    result = pg.forget("ana", tmp_path, yes=True)
    assert sorted(path.name for path in result.removed) == ["1.png", "me.jpg", "own.eaf", "own.mp4"]
    assert {"turns.mp4", "pair.mp4", "linked.mp4", "latin.mp4"} <= {p.name for p in result.kept}
    assert (tmp_path / "boris.tsv").read_text() == "Subject\tBehavior\nben\tfear\n"
    assert "old.csv: not UTF-8" in result.errors[0]


def test_a_results_paths_are_not_followed_into_another_study(tmp_path):
    make(tmp_path, "a/v/1.mp4", "b/v/1.mp4")
    (tmp_path / "a/study.csv").write_text("path,subject\nv/1.mp4,ana\n")
    (tmp_path / "b/segments.csv").write_text("path,subject,predicted\nv/1.mp4,ana,joy\n")
    assert pg.forget("ana", tmp_path, yes=True).removed == [tmp_path / "a/v/1.mp4"]


def test_a_file_that_only_shares_a_recordings_name_stays(tmp_path):
    theirs = ["a/1.mp4", "a/1.mp4.eaf", "old/1.mp4.frames.csv"]
    others = ["b/1.mp4", "b/1.mp4.eaf", "notes/1.mp4.eaf", "old/b/1.mp4.eaf", "old/report.txt"]
    make(tmp_path, *theirs, *others)
    (tmp_path / "a/study.csv").write_text("path,subject\n1.mp4,ana\n")
    (tmp_path / "old/inputs.csv").write_text("path,status,cause\na/1.mp4,ok,\n")
    result = pg.forget("ana", tmp_path, yes=True)
    assert sorted(result.removed) == [tmp_path / name for name in theirs]
    assert list(result.kept) == [tmp_path / "notes/1.mp4.eaf"]


def test_a_corrected_table_outranks_the_record(tmp_path):
    rows = feature_rows(tmp_path, subjects=("ana", "ben"), affects=("calm", "glad"), each=2)
    pg.fit(write_table(tmp_path / "study.csv", rows), tmp_path / "out", method="vmil")
    write_table(tmp_path / "study.csv", [rows[0] | {"subject": "ben"}, *rows[1:]])
    pg.forget("ana", tmp_path, yes=True)
    assert [path.name[:3] for path in sorted(tmp_path.glob("*.parquet"))][:2] == ["0-0", "1-0"]
    assert [path.name for path in tmp_path.glob("out/*.padma")] == ["ben.padma"]
    record = b"".join(path.read_bytes() for path in tmp_path.glob("out/.record/files/*"))
    assert b"0-1.parquet" not in record and b"1-1.parquet" in record


def test_shared_models_are_named_and_left(tmp_path):
    for name, about in {
        "renamed": {"subject": "ana", "people": ["ana", "ben"]},
        "borrowing": {"subject": "ben", "people": ["ana", "ben"]},
        "ana": {"subject": "Ana"},
        "pooled": {"subject": None, "people": ["anabel", "ben"]},
        "older": {"subject": None},
    }.items():
        save_arrays(tmp_path / f"{name}.padma", {}, {"kind": "model", "about": about})
    result = pg.forget("ana", tmp_path, yes=True)
    assert [path.stem for path in result.removed] == ["renamed"]
    assert [path.stem for path in result.refit] == ["borrowing", "older"]
    assert "older.padma: it does not say whom it learned from" in result.listing


def test_the_next_fit_replaces_the_models_that_borrowed_and_keeps_no_copy(tmp_path):
    rows = feature_rows(tmp_path, subjects=("ana", "ben", "cy"), affects=("calm", "glad"), each=2)
    pg.fit(study := write_table(tmp_path / "study.csv", rows), out := tmp_path / "out")
    result = pg.forget("ana", tmp_path, yes=True)
    assert "ben.padma: it learned from them; padma run or padma fit replaces it" in result.listing
    write_table(study, [rows[4] | {"affect": "glad"}, *rows[5:]])  # it is corrected meanwhile
    pg.fit(study, out)
    assert sorted(out.rglob("*.padma")) == result.refit == [out / "ben.padma", out / "cy.padma"]
    with pytest.raises(pg.PadmaError, match="nothing of ana was found"):
        pg.forget("ana", tmp_path)


def test_what_still_has_the_name_is_pointed_out(tmp_path):
    make(tmp_path, "a.mp4", "ana_interview.mov", "ana-2.mov")
    (tmp_path / "backup.mp4").write_bytes((tmp_path / "a.mp4").read_bytes())
    (tmp_path / "study.csv").write_text("path,subject,notes\na.mp4,ana,\nb.mp4,ana-2,banana\n")
    (tmp_path / "diary.txt").write_text("Saw ana today.")
    result = pg.forget("ana", tmp_path, yes=True)
    assert [re.search(r"(\w+\.\w+): it still", w)[1] for w in result.warnings] == [
        "ana_interview.mov",
        "diary.txt",
    ]
    assert "copy of" in result.kept[tmp_path / "backup.mp4"] and len(result.removed) == 1


@pytest.mark.parametrize(
    ("parts", "encoding"),
    [
        (["path,subject,n\nb,01,=A1\n", 'a, ana ,"x\ny"\n', "\nc,1,too,many"], "utf-8"),
        (["Pilot\r\nN;Subject;Path\r\n", "x;ana;a\r\n", '"q";"ana2";b\r\n'], "utf-8-sig"),
        (["subject\tage\r\nben\t3\r\n", "ana\t30", ""], "utf-16"),
        (["path,subject\r", "a,ana,too,many\r", "b,ben\r"], "utf-8"),
    ],
)
def test_a_text_table_loses_its_row_and_no_other_byte(tmp_path, parts, encoding):
    (path := tmp_path / "study.csv").write_bytes("".join(parts).encode(encoding))
    path.chmod(0o640)
    pg.forget("ana", tmp_path, yes=True)
    assert path.read_bytes() == (parts[0] + parts[2]).encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o640 and names_in(tmp_path) == ["study.csv"]


def test_a_stray_quote_does_not_take_the_rows_below_with_it(tmp_path):
    (path := tmp_path / "study.csv").write_text(text := 'path,subject,n\na,ana,"x\nb,ben,\n')
    with pytest.raises(pg.PadmaError, match="quote is never closed"):
        pg.forget("ana", tmp_path, yes=True)
    assert path.read_text() == text


def workbook():
    book = openpyxl.Workbook()
    for row in [["Pilot"], ["path", "subject", "n"], ["zelda.mp4", "zelda", 1], ["b.mp4", 7, 2]]:
        book.active.append(row)
    book.active["B4"].number_format, book.active.column_dimensions["A"].width = "000", 40
    for row in [["participant", "age"], ["ben", 40], ["zelda", 30], ["cy", 50]]:
        (book["Ages"] if "Ages" in book else book.create_sheet("Ages")).append(row)
    return book


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_plain_workbook_closes_up_and_keeps_its_formats(tmp_path):
    workbook().save(path := tmp_path / "study.xlsx")
    pg.forget("zelda", tmp_path, yes=True)
    first, ages = openpyxl.load_workbook(path)
    assert list(ages.values) == [("participant", "age"), ("ben", 40), ("cy", 50)]
    assert first.column_dimensions["A"].width == 40
    assert read_sheet(path, ["path"]).rows == [(3, {"path": "b.mp4", "subject": "007", "n": "2"})]
    assert b"zelda" not in b"".join(parts_of(path).values())
    assert pg.forget("007", tmp_path).edited == [path]


def test_a_workbook_keeps_its_charts_and_formulas_with_their_values(tmp_path):
    book, chart = workbook(), BarChart()
    book.active["D3"], book.active["D4"] = "=FIRST", "=SECOND"
    chart.add_data(Reference(book["Ages"], 2, 2, 2, 4))
    book["Ages"].add_chart(chart)
    book.save(saved := io.BytesIO())
    before = parts_of(saved)
    with zipfile.ZipFile(path := tmp_path / "study.xlsx", "w") as archive:
        for name, data in before.items():  # as Excel stores a formula that was filled down
            data = re.sub(
                rb"<f>FIRST</f><v ?(/>|></v>)",
                b'<f t="shared" ref="D3:D4" si="0">C3*2</f><v>2</v>',
                data,
            )
            data = re.sub(rb"<f>SECOND</f><v ?(/>|></v>)", b'<f t="shared" si="0"/><v>4</v>', data)
            archive.writestr(name, data)
    pg.forget("zelda", tmp_path, yes=True)
    assert openpyxl.load_workbook(path).active["D4"].value == "=C4*2"
    assert openpyxl.load_workbook(path, data_only=True).active["D4"].value == 4
    after = parts_of(path)
    assert after.keys() == before.keys() and b"zelda" not in b"".join(after.values())
    assert after["xl/charts/chart1.xml"] == before["xl/charts/chart1.xml"]


def test_a_number_is_looked_for_where_it_would_be_a_code(tmp_path):
    make(tmp_path, "a.mp4", "b.mp4", "P02_debrief.mp4", "02/photo.jpg", "102.mp4", "clip2.mp4")
    texts = {
        "study.csv": "path,subject,age\na.mp4,02,20\nb.mp4,03,2\n",
        "ages.csv": "Code,age\n2,31\n",
        "notes.txt": "We met participant 02, who was late.",
        "frames.csv": "frame,smile\n2,0.5\n",
        "method.txt": "We used 2 cameras.\n2.5 m away, and\n20 lamps.",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    (book := openpyxl.Workbook()).active.append([2, "late"])
    book.save(tmp_path / "log.xlsx")
    warnings = pg.forget("02", tmp_path, yes=True).warnings
    named = sorted(each.partition(":")[0].removeprefix(f"{tmp_path}/") for each in warnings)
    assert named == ["02/photo.jpg", "P02_debrief.mp4", "ages.csv", "log.xlsx", "notes.txt"]
