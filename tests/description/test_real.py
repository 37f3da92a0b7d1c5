"""`describe` on real faces, on other tools' files, and on tracks of earlier releases."""

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from tests.conftest import ROOT

RELEASED = ROOT / "tests/files/released/0.2.0"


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
