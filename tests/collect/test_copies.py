"""A spreadsheet program saves the study while, or after, answers are added."""

import padma_gpu as pg
from padma_gpu.files.study import read_study
from tests.collect.conftest import recordings, rows


def holding(folder, text):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def test_dropped_rows_come_back_for_everyone_and_the_owners_edits_stay(serve, out):
    study, ana, ben = out / "study.csv", serve("ana", scale="valence"), serve("ben")
    ana.answer("fear", more="&scale:valence=2")
    older = study.read_text().replace("\n", ",note\n").replace(",", ";")
    ana.answer("anger", more="&scale:valence=7"), ben.answer("disgust")
    whole = rows(out)
    ana.close(), ben.close()
    study.write_text(older)
    assert "2 row(s) that padma collect saved are lost" in read_study(study).warnings[0]
    assert "2 row(s) were lost" in serve("cy").close().warnings[0]
    assert rows(out) == [whole[0] | {"note": "note"}, *(row | {"note": ""} for row in whole[1:])]
    assert not read_study(study).warnings


def test_a_correction_and_a_second_viewing_come_back_during_the_sitting(serve, out, webm):
    client, study = serve(), out / "study.csv"
    first = client.state()["clip"]
    client.answer("fear")
    second = client.state()["clip"]
    client.answer("fear", webm.read_bytes())
    older = study.read_bytes()
    client.request("POST", f"/clips/{first}/correct?choice=anger")
    client.answer("sadness", clip=second, more="&viewing=2")
    whole = rows(out)
    study.write_bytes(older)
    assert client.state()["answered"] == 2 and rows(out) == whole
    assert [row["affect"] for row in whole] == ["anger", "sadness"]


def test_rows_that_were_given_up_or_moved_stay_so(serve, out):
    client, study = serve(), out / "study.csv"
    client.answer(), client.answer(), client.answer()
    header, _, second, _ = study.read_text().splitlines(keepends=True)
    recordings(out)[2].unlink()
    for kept in (second, second.replace(".webm", ".mp4", 1)):
        study.write_text(header + kept)
        client.state()
        assert rows(out)[0]["stimulus"] == "clip2.webm" and len(rows(out)) == 1


def test_leading_zeros_come_back_so_that_withdrawal_is_whole(serve, out):
    client, study = serve("007"), out / "study.csv"
    client.answer("disgust")
    study.write_text(study.read_text().replace(",007,", ",7,"))
    found = pg.forget("007", out)
    assert "a table gives it to 7" in found.kept[recordings(out)[0]] and not found.removed
    assert client.request("POST", "/withdraw").body == b'{"whole": true}'
    assert not rows(out) and not holding(out, "disgust") and not list(out.rglob("*007*"))


def test_withdrawal_leaves_the_record_that_forget_needs_for_results(serve, out):
    client = serve("7")
    client.answer()
    pg.describe(out / "study.csv", out)
    client.request("POST", "/withdraw"), client.close()
    assert out / "report.html" in pg.forget("7", out, yes=True).removed
    assert not list(out.rglob("7*.parquet"))


def test_forget_removes_the_copies_of_lost_and_renamed_rows(serve, out):
    study, answers = out / "study.csv", {"ben": "fear", "ama": "anger", "cy": "disgust"}
    for subject, affect in answers.items():
        client = serve(subject)
        client.answer(affect), client.close()
    lines = study.read_text().replace(",ama,", ",ana,").splitlines(keepends=True)
    study.write_text("".join(lines[:-1]))
    pg.forget("cy", out, yes=True), pg.forget("ana", out, yes=True)
    assert not holding(out, "disgust") and not holding(out, "anger")
    study.write_text(lines[0])
    assert serve("ben").state()["answered"] == len(rows(out)) == 1
