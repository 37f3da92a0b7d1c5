"""`forget` on folders that the commands really wrote."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.files.sources import Source
from padma_gpu.runs.origin import short_digest
from tests.conftest import ROOT
from tests.support.studies import read_table, write_table
from tests.support.videos import encode, pictures_of

GONE, STAYS = "synthetic-01", "synthetic-02"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def traces(folder, *needles):
    """The files and folders with any of these in their name or their bytes."""
    return sorted(
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        for needle in needles
        if needle in str(path.relative_to(folder))
        or (path.is_file() and needle.encode() in path.read_bytes())
    )


def digests(videos):
    return [Fingerprint(Source(video, video.name)).sha256 for video in videos]


@pytest.fixture(scope="module")
def produced(synthetic, unbroken, tmp_path_factory):
    """A project after many commands, with edited results that were kept and a shelved track."""
    root = tmp_path_factory.mktemp("project")
    study, out = shutil.copytree(synthetic.parent, root / "study") / "study.csv", root / "out"
    tracks = {"tracks": shutil.copytree(unbroken / "tracks", out / "tracks")}
    videos = [study.parent / f"videos/{name}-01.mp4" for name in (GONE, STAYS)]
    (out / f"tracks/videos/{GONE}-01.mp4.parquet").unlink()  # so that it is made from this copy
    pg.run(study, out, folds=2)
    pg.predict(out, study, root / "predicted", **tracks)
    for edited in (
        out / "report.html",
        out / "segments.csv",
        *root.glob("predicted/*/*01.mp4.eaf"),
    ):
        edited.write_bytes(edited.read_bytes() + b"\n")
    encode(videos[0], pictures_of(videos[0])[:60])
    pg.run(study, out, folds=2)
    pg.predict(out, study, root / "predicted", **tracks)
    pg.fit(study, out, pooled=True)
    pg.describe(study, root / "described", **tracks)
    pg.extract_all(videos, root / "exported", format="csv")
    pg.overlay(videos[0], root / "described/look.mp4", max_size=64, **tracks)
    pg.overlay(videos, root / "overlays", max_size=64, **tracks)
    return root


@pytest.fixture
def project(produced, tmp_path):
    """It has been moved since, as projects are."""
    return shutil.copytree(produced, tmp_path / "project")


def test_nothing_of_the_person_is_left_and_nothing_of_the_other_is_lost(project, padma, synthetic):
    before = contents(project)
    assert {"out/report.1.html", f"out/tracks/superseded/videos/{GONE}-01.mp4.parquet"} <= {
        path.relative_to(project).as_posix() for path in before
    }
    theirs = digests(
        [*project.glob(f"study/videos/{GONE}*"), synthetic.parent / f"videos/{GONE}-01.mp4"]
    )
    assert not pg.forget(GONE, project).done and contents(project) == before
    result = pg.forget(GONE, project, yes=True)
    assert (result.errors, result.warnings, result.kept) == ([], [], {})
    shared = {path.relative_to(project).as_posix() for path in result.refit}
    assert "out/pooled.padma" in shared
    assert set(traces(project, GONE, short_digest(GONE), *(each[:16] for each in theirs))) <= shared
    assert not [*project.rglob("report*"), *project.rglob(".folds"), *project.rglob("look.mp4")]
    for path, data in before.items():
        if STAYS in path.name:
            assert path.read_bytes() == data
        elif path.suffix == ".csv" and path.exists():
            lines = data.splitlines(keepends=True)
            assert path.read_bytes() == b"".join(x for x in lines if GONE.encode() not in x)
    assert list(json.loads((project / "out/metrics.json").read_text())["per_subject"]) == [STAYS]

    # What is left is still the folder's own, so nothing is extracted again or kept aside.
    again = pg.run(project / "study/study.csv", project / "out", folds=2)
    assert again.inputs["reused"].all() and not [w for w in again.warnings if "is now" in w]
    pg.fit(project / "study/study.csv", project / "out", pooled=True)
    assert not traces(project, GONE, *(each[:16] for each in theirs))
    assert "nothing of synthetic-01 was found" in padma("forget", GONE, project, status=2)


def test_results_under_a_name_that_was_since_corrected_go_too(project):
    study = project / "study/study.csv"
    study.write_text(study.read_text().replace(f",{STAYS},", ",ben,").replace(f",{GONE},", ",ana,"))
    result = pg.forget("ben", project, yes=True)
    assert result.warnings == [f"earlier results call them {STAYS}; that goes too"]
    assert (project / f"out/{GONE}.padma").exists()
    assert {project / path for path in traces(project, STAYS)} == {project / "out/pooled.padma"}
    # One recording of this name has been replaced, and no table says whose the old one was.
    result = pg.forget("ana", project, yes=True)
    assert f"if that is the same person, forget {GONE} too" in result.warnings[0]
    assert {project / path for path in traces(project, GONE)} > set(result.refit)
    result = pg.forget(GONE, project, yes=True)
    assert {project / path for path in traces(project, GONE)} <= set(result.refit)


def test_a_name_is_not_theirs_for_one_recording_that_was_misfiled(project):
    study = project / "study/study.csv"
    rows = [row for row in read_table(study) if row["subject"] == GONE]
    write_table(study, [*rows, {"path": f"videos/{STAYS}-01.mp4", "subject": GONE}])
    assert project / f"out/{STAYS}.padma" not in pg.forget(GONE, project).removed


def test_results_are_cleared_without_their_study(project):
    study, results = contents(project / "study"), ["out", "predicted", "described"]
    result = pg.forget(GONE, [project / name for name in results], yes=True)
    assert contents(project / "study") == study and "name the study's folder" in result.warnings[0]
    left = {project / name / path for name in results for path in traces(project / name, GONE)}
    assert left <= set(result.refit) and len(list(project.glob("out/tracks/*/*.parquet"))) == 6


def test_a_failure_leaves_what_a_second_try_needs(project, monkeypatch):
    real = Path.unlink

    def refusing(path, **options):
        if path.name == f"{GONE}-03.mp4.parquet":
            raise PermissionError(13, os.strerror(13))
        real(path, **options)

    with monkeypatch.context() as patch, pytest.raises(pg.PadmaError, match="not yet forgotten"):
        patch.setattr(Path, "unlink", refusing)
        pg.forget(GONE, project, yes=True)
    assert len(read_table(project / "study/study.csv")) == 12
    result = pg.forget(GONE, project, yes=True)
    assert {project / path for path in traces(project, GONE)} <= set(result.refit)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_folder_of_a_release_that_had_no_record(release, tmp_path):
    folder = shutil.copytree(ROOT / "tests/files/released" / release, tmp_path / "old")
    shutil.rmtree(folder / "models")  # the tests' own arrangement
    pg.forget(GONE, folder, yes=True)
    assert not traces(folder, GONE) and not list(folder.glob("out/report*"))


def test_files_that_no_row_leads_to_are_named_each_time(tmp_path, padma):
    folder = shutil.copytree(ROOT / "tests/files/released/0.2.0", tmp_path / "old")
    (folder / "videos").rename(folder / "raw")
    assert "other file(s) still have their name" in padma("forget", GONE, folder, "--yes")
    again = padma("forget", GONE, folder / "raw", "--yes", status=2)
    assert f"raw/{GONE}-01.mp4: it still has their name" in again and "nothing of" not in again


def test_a_video_of_two_stays_with_the_other_persons_track(synthetic, tmp_path, padma):
    sides = [pictures_of(synthetic.parent / f"videos/{name}-01.mp4")[:12] for name in (GONE, STAYS)]
    encode(tmp_path / "call.mp4", [np.hstack(pair) for pair in zip(*sides, strict=True)])
    rows = [{"path": "call.mp4", "subject": "ana", "face": "left"}]
    rows += [{"path": "call.mp4", "subject": "ben", "face": "right"}]
    pg.describe(write_table(tmp_path / "study.csv", rows), out := tmp_path / "out")
    shown = padma("forget", "ana", tmp_path, "--yes")
    assert "call.mp4: another person shares it" in shown and (tmp_path / "call.mp4").exists()
    assert not list(out.rglob("*left*")) and len(list(out.rglob("*right*"))) == 3
    assert [row["face"] for row in read_table(out / "inputs.csv")] == ["right"]
    assert [row["subject"] for row in read_table(out / "summary.csv")] == ["ben"]
