"""`describe` on real faces, on other tools' files, and on tracks of earlier releases."""

import shutil

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from tests.conftest import ROOT
from tests.support.videos import at_rate, encode, pictures_of

RELEASED = ROOT / "tests/files/released/0.2.0"


def test_our_blink_is_openfaces(data, tmp_path):
    theirs = pd.read_csv(data / "peer-outputs/openface-714.csv", skipinitialspace=True)
    shut = theirs.timestamp[theirs.AU45_c == 1]
    (blink,) = pg.describe(data / "peer-outputs/openface-714.mp4", tmp_path).events.itertuples()
    assert blink.event == "blink"
    np.testing.assert_allclose([blink.start, blink.end], [shut.min(), shut.max()], atol=0.05)


@pytest.mark.parametrize(
    ("clip", "events"),
    [  # model-labelled, from their frames
        ("acted-emotions/videos/05-01-01_01.mp4", ["blink"] * 5),
        ("acted-emotions/videos/02-01-03_01.mp4", ["smile"]),
        ("gestures/no.mkv", ["head_shake"]),
    ],
)
def test_real_events_are_the_same_at_any_frame_rate(data, tmp_path, clip, events):
    paths = [at_rate(data / clip, tmp_path / f"{rate}.mp4", rate) for rate in (15, 30, 60)]
    found = pg.describe(paths, tmp_path / "out").events.query("event in @events")
    assert list(found.event) == 3 * events
    starts, ends = (found[edge].to_numpy().reshape(3, -1) for edge in ("start", "end"))
    assert (starts.max(0) < ends.min(0)).all()  # each is the same event in all three


def test_acted_happiness_smiles_and_surprise_raises_the_brows(data, acted_tracks, tmp_path):
    result = pg.describe(data / "acted-emotions/study.csv", tmp_path, tracks=acted_tracks)
    shown = (result.summary.filter(like="_count") > 0).groupby(result.summary.affect).mean()
    assert shown.smile_count["happiness"] >= 0.75 and shown.smile_count["neutral"] == 0
    assert shown.brow_raise_count["surprise"] > 0.5 and shown.brow_raise_count["neutral"] < 0.2
    assert shown.frown_count["neutral"] == shown.look_away_count["neutral"] == 0
    unnamed = pd.read_csv(data / "acted-emotions/study.csv").path.map(
        lambda path: acted_tracks / f"{path}.parquet"
    )
    by_sitting = pg.describe(list(unnamed), tmp_path / "unnamed").summary
    assert (by_sitting.rest_recordings == 24).all()
    assert by_sitting.filter(like="_count").equals(result.summary.filter(like="_count"))


def test_openfaces_measures_are_summarised_and_give_its_events(data, tmp_path):
    path = data / "peer-outputs/openface-714.csv"
    theirs = pd.read_csv(path, skipinitialspace=True)
    result = pg.describe(path, tmp_path)
    (line,) = result.summary.itertuples()
    for name in ("AU04_r", "AU45_c", "gaze_angle_y"):
        assert getattr(line, f"{name}_mean") == pytest.approx(theirs[name].mean(), abs=1e-3)
    assert np.isnan(line.smile_mean) and line.smile_count == 0
    (blink,) = result.events.itertuples()
    shut = theirs.timestamp[theirs.AU45_c == 1]
    assert blink.event == "blink" and blink.start <= shut.min() < shut.max() <= blink.end < 0.3
    assert result.metrics["events"]["blink"]["measures"] == ["AU45_r"]


def test_an_openface_file_gives_each_kind_of_event(data, tmp_path):
    """The sample has only a blink, so the others are written into it."""
    table = pd.read_csv(data / "peer-outputs/openface-714.csv", skipinitialspace=True)
    changes = {"AU12_r": 2, "AU01_r": 3, "AU04_r": 2, "gaze_angle_x": 0.4}
    for second, (name, change) in enumerate(changes.items(), 1):
        table[name] += change * table.timestamp.between(second, second + 0.8)
    table.to_csv(tmp_path / "a.csv", index=False)
    events = pg.describe(tmp_path / "a.csv", tmp_path / "out").events
    assert list(events.event) == ["blink", "smile", "brow_raise", "frown", "look_away"]
    np.testing.assert_allclose(events.start, range(5), atol=0.1)


def test_openfaces_action_units_alone_give_no_nods_and_say_so(data, tmp_path):
    table = pd.read_csv(data / "peer-outputs/openface-714.csv", skipinitialspace=True)
    table.filter(regex="^(frame|timestamp|confidence|success|AU)").to_csv(tmp_path / "a.csv")
    (line,) = pg.describe(tmp_path / "a.csv", tmp_path / "out").summary.itertuples()
    assert line.blink_count == 1 and np.isnan([line.nod_count, line.pitch_mean]).all()
    assert line.cause.startswith("nod, head_shake, look_away not measured")


def test_both_of_pyfeats_layouts_give_the_blink_in_their_video(data, tmp_path):
    paths = [data / f"peer-outputs/pyfeat-{name}.csv" for name in ("old", "v2")]
    result = pg.describe(paths, tmp_path, fps=24)
    blinks = result.events.query("event == 'blink'")
    np.testing.assert_allclose(blinks.start, [1, 1], atol=0.05)
    assert result.summary.nod_count.isna().all()
    assert list(result.summary.look_away_count.isna()) == [True, False]


def test_a_format_1_track_alone_gives_the_pose_and_says_what_is_missing(tmp_path):
    result = pg.describe(RELEASED / "out/tracks/videos/synthetic-01-01.mp4.parquet", tmp_path)
    (line,) = result.summary.itertuples()
    assert np.isfinite([line.pitch_mean, line.nod_count]).all()
    assert np.isnan([line.smile_mean, line.blink_count]).all()
    assert "need its video" in line.cause and "need its video" in result.warnings[0]


def test_a_format_1_track_is_made_again_from_its_video(tmp_path):
    name = "videos/synthetic-01-01.mp4"
    shutil.copytree(RELEASED / "out/tracks", tmp_path / "out/tracks")
    shutil.copytree(RELEASED / "videos", tmp_path / "videos")
    (tmp_path / "study.csv").write_text(f"path\n{name}\n")
    (line,) = pg.describe(tmp_path / "study.csv", tmp_path / "out").summary.itertuples()
    assert np.isfinite([line.smile_mean, line.blink_count]).all() and not line.cause
    assert "smile" in pg.Track.load(tmp_path / f"out/tracks/{name}.parquet").measures


def test_damaged_videos_have_their_causes(clip, tmp_path):
    whole = encode(tmp_path / "whole.mkv", pictures_of(clip)).read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "junk.mp4").write_bytes(b"junk" * 999)
    result = pg.describe(tmp_path, tmp_path / "out")
    cut, junk, whole = result.summary.itertuples()
    assert (cut.status, junk.status, whole.status) == ("partial", "failed", "ok")
    assert cut.cause and 0 < cut.usable_seconds < whole.usable_seconds and cut.smile_mean > 0
    assert junk.cause and np.isnan([junk.usable_share, junk.smile_mean, junk.nod_count]).all()


def test_an_exact_copy_of_a_video_is_named(tmp_path):
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(RELEASED / "videos/synthetic-01-01.mp4", tmp_path / name)
    result = pg.describe([tmp_path / "a.mp4", tmp_path / "b.mp4"], tmp_path / "out")
    assert [text for text in result.warnings if "b.mp4 (of a.mp4): an exact copy" in text]
