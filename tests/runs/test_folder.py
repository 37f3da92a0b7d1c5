"""What a lab does to an output folder over some weeks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.extraction.video import VideoReading
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import Origin
from tests.files.test_releases import RELEASED
from tests.support.studies import feature_rows, read_table, write_table


@pytest.fixture
def videos(synthetic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return sorted(synthetic.parent.glob("videos/*.mp4"))


def put(video, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(video, name))


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file() and "/." not in f"/{path.relative_to(folder)}"
    }


def test_the_only_track_of_a_deleted_video_outlives_another_at_its_path(videos):
    pg.extract_all(put(videos[0], "cam.mp4"), "out")
    first = pg.Track.load("out/cam.mp4.parquet")
    result = pg.extract_all(put(videos[7], "cam.mp4"), "out")
    kept = pg.Track.load("out/superseded/cam.mp4.parquet")
    np.testing.assert_array_equal(kept.appearance, first.appearance)
    assert kept.metadata == first.metadata != pg.Track.load("out/cam.mp4.parquet").metadata
    assert "is now out/superseded/cam.mp4.parquet" in result.warnings[0]
    assert len(pg.extract_all("out", "again").inputs) == 1  # it is no longer taken for an input


def test_a_track_that_is_made_again_keeps_its_descriptors_and_an_edited_one_is_kept(videos):
    pg.extract_all(video := put(videos[0], "a.mp4"), "out", sift=True, cell=6)
    Path("out/a.mp4.appearance.safetensors").unlink()
    assert not pg.extract_all(video, "out").warnings
    track = pg.Track.load("out/a.mp4.parquet")
    assert track.sift is not None and track.appearance is not None and track.metadata["cell"] == 6
    track.features[5] = np.nan
    track.save("out/a.mp4.parquet")
    assert "had been edited" in pg.extract_all(video, "out", sift=True).warnings[0]
    assert np.isnan(pg.Track.load("out/superseded/a.mp4.parquet").features[5]).all()


def test_a_track_that_is_an_input_is_never_displaced(videos):
    pg.extract_all(put(videos[0], "cam.mp4"), "out")
    before = contents("out")["cam.mp4.parquet"]
    result = pg.extract_all(["out/cam.mp4.parquet", put(videos[7], "cam.mp4")], "out")
    assert "which is an input" in result.errors[0] and contents("out")["cam.mp4.parquet"] == before


def test_an_overlay_replaces_only_an_overlay_that_can_be_made_again(videos, padma):
    a, b = put(videos[0], "a.mp4"), put(videos[1], "b.mp4")
    assert "may be a recording" in padma("overlay", a, "-o", b, status=2)
    assert b.read_bytes() == videos[1].read_bytes() and not Path("tracks").exists()
    for options in ([], ["--no-picture"], []):
        assert "is now" not in padma("overlay", a, "-o", "seen.mp4", *options)
    pictured = Path("seen.mp4").read_bytes()
    a.unlink()
    assert "files that are gone" in padma("overlay", a, "-o", "seen.mp4")
    assert Path("superseded/seen.mp4").read_bytes() == pictured


def test_two_peoples_cameras_into_one_folder(videos, unbroken):
    model = unbroken / "synthetic-01.padma"
    pg.predict(model, put(videos[0], "ana/cam.mp4"), "out")
    anas = contents("out")
    told = " ".join(pg.predict(model, put(videos[7], "bob/cam.mp4"), "out").warnings)
    now = contents("out")
    for name in ("cam.mp4.frames.csv", "cam.mp4.eaf", "episodes.csv", "segments.csv"):
        kept = ".1.".join(name.rsplit(".", 1))
        assert now[kept] == anas[name] != now[name] and f"is now out/{kept}" in told
    for _ in range(2):  # going back and forth keeps each once
        for person in ("ana", "bob"):
            pg.predict(model, f"{person}/cam.mp4", "out")
    assert len(list(Path("out").glob("episodes*"))) == 3


def test_a_file_of_labels_that_predict_wrote_is_not_replaced_while_a_table_names_it(
    videos, unbroken
):
    model = unbroken / "synthetic-01.padma"
    pg.predict(model, put(videos[0], "a.mp4"), "out")
    with pytest.raises(pg.PadmaError, match="would replace this input"):
        pg.predict(model, pd.DataFrame({"path": ["a.mp4"], "truth": ["out/a.mp4.eaf"]}), "out")


def test_a_study_that_grows_or_is_corrected_leaves_no_copies_but_an_edit_is_kept(tmp_path):
    rows, out = feature_rows(tmp_path), tmp_path / "out"
    for version in (rows[:-1], rows, rows[1:], [*rows[1:-1], rows[-1] | {"affect": "calm"}]):
        result = pg.run(write_table(tmp_path / "study.csv", version), out)
        assert not [text for text in result.warnings if "is now" in text]
    for name in (names := ["segments.csv", "metrics.json", "report.html", "inputs.csv"]):
        (out / name).write_bytes((out / name).read_bytes() + b"checked\n")
    told = pg.run(tmp_path / "study.csv", out).warnings
    assert sum("had been edited" in text for text in told) == len(names)
    assert all((out / name.replace(".", ".1.")).read_text().endswith("checked\n") for name in names)


def test_results_whose_tracks_are_lost_are_kept(tmp_path):
    rows = feature_rows(tmp_path)
    study = write_table(tmp_path / "study.csv", rows)
    whole = pg.fit(study, tmp_path / "out").models["01"].read_bytes()
    (tmp_path / rows[0]["path"]).unlink()
    pg.fit(study, tmp_path / "out")
    assert (tmp_path / "out/superseded/01.padma").read_bytes() == whole


def test_a_namesake_in_a_second_study_gets_neither_the_file_nor_the_labels(tmp_path):
    tables = []
    for seed, subjects in enumerate((["ana", "bob"], ["ana"])):
        (folder := tmp_path / str(seed)).mkdir()
        tables.append(write_table(folder / "study.csv", feature_rows(folder, subjects, seed=seed)))
    first = pg.fit(tables[0], out := tmp_path / "out").models["ana"].read_bytes()
    assert "superseded/ana.padma" in pg.fit(tables[1], out).warnings[-1]
    assert (out / "superseded/ana.padma").read_bytes() == first and (out / "bob.padma").exists()
    shutil.rmtree(out / "superseded")
    result = pg.predict(out, shutil.copy(tables[0], tables[0].with_name("b.csv")), tmp_path / "p")
    assert "another study's subject ana" in result.errors[0]
    assert result.segments.groupby("subject").predicted.count().to_dict() == {"ana": 0, "bob": 9}


@pytest.mark.parametrize("change", ["left", "renamed table", "one affect", "lost", "nobody"])
def test_a_model_that_the_study_no_longer_supports_is_not_used(tmp_path, padma, change):
    rows, out = feature_rows(tmp_path, subjects=["ana", "bob"]), tmp_path / "out"
    study, everyone = (write_table(tmp_path / name, rows) for name in ("study.csv", "all.csv"))
    pg.fit(study, out, pooled=True)
    bobs = pg.fit(study, out).models["bob"].read_bytes()
    changed = {
        "one affect": rows[:9] + [row | {"affect": "calm"} for row in rows[9:]],
        "nobody": [row | {"affect": "calm"} for row in rows],
        "lost": rows[:9] + [row | {"path": f"x{row['path']}"} for row in rows[9:]],
    }.get(change, rows[:9])
    table = write_table(tmp_path / "new.csv" if change == "renamed table" else study, changed)
    status = {"nobody": 2, "one affect": 1, "lost": 1}.get(change, 0)
    assert "superseded/bob.padma" in padma("run", table, "-o", out, status=status)
    assert (out / "superseded/bob.padma").read_bytes() == bobs
    assert (out / "pooled.padma").exists() == (status != 0)  # unless bob left, it is still sound
    assert "bob.padma" not in set(pg.predict(out, everyone, tmp_path / "labels").segments.model)


def test_a_model_of_the_users_own_stays(tmp_path):
    study = write_table(tmp_path / "study.csv", feature_rows(tmp_path))
    shutil.copy(pg.fit(study, tmp_path).models["01"], tmp_path / "backup.padma")
    assert len(pg.fit(study, tmp_path).warnings) == 1 and (tmp_path / "backup.padma").exists()


def test_with_no_videos_a_track_stands_in_only_for_its_own_subject(videos):
    def table(folder, subject):
        Path(folder).mkdir(exist_ok=True)
        return write_table(Path(folder, "study.csv"), [{"path": "v/1.mp4", "subject": subject}])

    def content(table):
        return pg.Track.load(pg.extract_all(table, "tracks").inputs.track[0]).metadata["source"]

    put(videos[0], "ana/v/1.mp4")
    anas = content(table("ana", "ana"))
    with pytest.raises(pg.PadmaError, match=r"nothing shows that .* is of this row's person"):
        content(table("sent", "bob"))
    put(videos[7], "bob/v/1.mp4")
    bobs = content(table("bob", "bob"))
    assert content(table("sent", "bob")) == bobs != anas == content(table("sent", "ana"))
    put(videos[8], "other/v/1.mp4")
    content(table("other", "ana"))  # now two recordings have that name and subject
    with pytest.raises(pg.PadmaError, match="nothing shows"):
        content(table("sent", "ana"))


def test_a_camera_card_that_is_used_again(videos):
    ana, bob = (pd.DataFrame({"path": ["cam/1.mp4"], "subject": [n]}) for n in ("ana", "bob"))
    for video, owner, other in ((videos[0], ana, bob), (videos[7], bob, ana)):
        put(video, "cam/1.mp4")
        pg.extract_all(owner, "tracks")
        Path("cam/1.mp4").unlink()
        assert pg.extract_all(owner, "tracks").inputs.reused[0]
        with pytest.raises(pg.PadmaError, match="nothing shows"):
            pg.extract_all(other, "tracks")


def test_a_project_is_moved_after_a_video_or_its_link_was_deleted(videos):
    put(videos[0], "old/videos/a.mp4")
    Path("old/videos/b.mp4").symlink_to(videos[1])
    rows = [{"path": f"videos/{name}.mp4", "subject": "ana"} for name in "ab"]
    pg.extract_all(write_table(Path("old/study.csv"), rows), "old/tracks")
    for path in Path("old/videos").iterdir():
        path.unlink()
    Path("old").rename("new")
    assert pg.extract_all("new/study.csv", "new/tracks").inputs.reused.all()


def test_dataframes_of_different_people_are_different_studies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = pd.DataFrame(feature_rows(tmp_path, subjects="abc"))
    for _, person in study.groupby("subject"):
        pg.fit(person, "apart")
    pg.fit(study, "whole")
    pg.fit(study[:18], "whole")
    assert [len(list(Path(out).glob("*.padma"))) for out in ("apart", "whole")] == [3, 2]


def test_a_report_has_no_other_studys_experiment(tmp_path):
    rows = feature_rows(tmp_path)
    pg.learning_curve(write_table(tmp_path / "a.csv", rows[:9]), tmp_path, sizes=[6], repeats=1)
    for table, shown in (
        (write_table(tmp_path / "b.csv", rows[9:]), False),
        (tmp_path / "a.csv", True),
    ):
        assert ("Learning curve" in pg.evaluate(table, tmp_path).written[0].read_text()) == shown


def test_shards_see_one_face_under_two_subjects(tmp_path):
    rows = feature_rows(tmp_path, subjects=["ana"])
    study = write_table(tmp_path / "s.csv", rows + [row | {"subject": "bob"} for row in rows])
    with pytest.raises(pg.PadmaError, match="are the same face"):
        pg.fit(study, tmp_path, shard="1/2")


def test_a_video_that_was_moved_and_then_deleted_keeps_its_track(videos):
    pg.extract_all(put(videos[0], "a/v.mp4"), "tracks")
    Path("a").rename("b")
    pg.extract_all("b/v.mp4", "tracks")
    Path("b/v.mp4").unlink()
    assert pg.extract_all("b/v.mp4", "tracks").inputs.reused[0]


def test_a_video_that_is_replaced_while_it_is_read(videos, monkeypatch):
    read = VideoReading.read

    def swapping(self):
        yield from read(self)
        put(videos[7], "new.mp4").replace("a.mp4")

    monkeypatch.setattr(VideoReading, "read", swapping)
    with pytest.raises(pg.PadmaError, match="changed while it was read"):
        pg.extract(put(videos[0], "a.mp4"))


def test_a_video_that_is_replaced_while_it_waits_its_turn(videos, monkeypatch):
    def swap(*_):
        put(videos[7], "a.mp4")

    monkeypatch.setattr("padma_gpu.extraction.dispatch._prepare_networks", swap)
    track = pg.Track.load(pg.extract_all(put(videos[0], "a.mp4"), "out").inputs.track[0])
    truth = pg.extract(videos[7])
    assert track.metadata["source"]["sha256"] == truth.metadata["source"]["sha256"]
    np.testing.assert_array_equal(track.landmarks, truth.landmarks)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_releases_folder_is_renewed_and_loses_nothing(release, tmp_path):
    folder = shutil.copytree(RELEASED / release, tmp_path / "study")
    shutil.copy(folder / "models/amil.padma", tmp_path / "amil.padma")
    before = set(contents(folder).values())
    result = pg.run(folder / "study.csv", folder / "out", method="amil")
    assert not result.inputs.reused.any() and not result.errors
    pg.extract_all(folder / "study.csv", folder / "out/tracks")
    assert before <= set(contents(folder).values())
    again = pg.run(folder / "study.csv", folder / "out", method="amil")
    assert not [text for text in again.warnings if "is now" in text]


def test_a_releases_tracks_stand_in_where_their_names_hold_the_subject(tmp_path):
    study = shutil.copy(RELEASED / "0.2.0/study.csv", tmp_path)
    tracks = shutil.copytree(RELEASED / "0.2.0/out/tracks", tmp_path / "tracks")
    assert not pg.fit(study, tmp_path).errors
    write_table(study := Path(study), [row | {"subject": "bob"} for row in read_table(study)])
    with pytest.raises(pg.PadmaError, match="nothing shows"):
        pg.fit(study, tmp_path, tracks=tracks)


def test_a_synthetic_study_does_not_replace_a_real_one(tmp_path):
    (tmp_path / "study.csv").write_text("mine")
    pg.make_synthetic_study(tmp_path, subjects=1, segments=1, frames=2)
    assert (tmp_path / "study.1.csv").read_text() == "mine"


KILLED = """
import os, pathlib, signal, sys
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import Origin
with OutputFolder(pathlib.Path(sys.argv[1]), print).staged("a.csv", Origin()) as draft:
    draft.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


def test_a_dead_processs_files_are_cleared_though_its_number_lingers(tmp_path):
    def drafts():
        with OutputFolder(tmp_path, print):
            pass
        return len(list(tmp_path.rglob("draft.csv")))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", KILLED, tmp_path], **pipes) as process:
        process.stdout.readline()
        assert drafts() == 1
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # dead, and not yet reaped
        assert drafts() == 0


@pytest.mark.parametrize("renames", range(4))
def test_a_commit_that_is_cut_off_loses_nothing(tmp_path, monkeypatch, renames):
    told, replace, left = [], Path.replace, iter(range(renames))

    def dying(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with OutputFolder(tmp_path, told.append) as folder:
        folder.write("a.csv", b"ana", Origin("x", rows=["ana"]))
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, "replace", dying)
            folder.write("a.csv", b"bob", Origin("x", rows=["bob"]))
        folder.write("a.csv", b"bob", Origin("x", rows=["bob"]))
    assert contents(tmp_path) == {"a.csv": b"bob", "a.1.csv": b"ana"} and len(told) == 1
