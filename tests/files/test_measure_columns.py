"""A track's measures, from memory to the file and back."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.files.exports import export
from padma_gpu.files.track import read_columns, read_metadata, track_writer
from tests.files.test_formats import RELEASED

NAMES = ["smile", "AU12_r", "gaze.angle x"]


@pytest.fixture
def measured():
    old = pg.Track.load(RELEASED / "track-1.parquet")
    values = np.where(old.found, np.random.default_rng(0).random((3, len(old))), np.nan)
    return replace(old, measures=dict(zip(NAMES, np.float32(values), strict=True)))


def test_measures_follow_the_other_columns_and_come_back_whole(measured, tmp_path):
    measured.save(path := tmp_path / "a.parquet")
    table, loaded = pd.read_parquet(path), pg.Track.load(path)
    assert list(table) == [*pd.read_parquet(RELEASED / "track-1.parquet"), "flaw", *NAMES]
    assert loaded.metadata["measures"] == NAMES and loaded.metadata["format"] == 2
    pd.testing.assert_frame_equal(table, measured.to_pandas())
    pd.testing.assert_frame_equal(table, loaded.to_pandas())
    np.testing.assert_array_equal(loaded["AU12_r"], table["AU12_r"])
    _, _, some, none = read_columns(path, loaded.metadata, ("AU12_r", "yaw"), ())
    np.testing.assert_array_equal(some, table[["AU12_r", "yaw"]])
    assert none.shape == (len(table), 0)


def test_measures_are_cut_joined_and_written_in_parts(measured, tmp_path):
    reordered = replace(measured, measures=dict(reversed(measured.measures.items())))
    with track_writer(path := tmp_path / "a.parquet", {}) as writer:
        writer.append(measured[:1])
        writer.append(reordered[1:])
    parts = list(pg.Track.blocks(path))
    assert [len(part["smile"]) for part in parts] == [1, 2]
    pd.testing.assert_frame_equal(pg.Track.join(parts, {}).to_pandas(), measured.to_pandas())
    fewer = replace(measured, measures={"smile": measured["smile"]})
    assert list(pg.Track.join([measured, fewer], {}).measures) == ["smile"]


def test_gaze_is_exported_in_openfaces_units_and_signs(measured, tmp_path):
    """Its x runs to the picture's right, y down, and z away from the camera."""

    def exported(track):
        track.save(tmp_path / "a.parquet")
        export(tmp_path / "a.parquet", tmp_path / "a.csv", "openface")
        return pd.read_csv(tmp_path / "a.csv").filter(like="gaze")

    left_then_down = {
        "gaze_yaw": np.float32([30, 0, np.nan]),
        "gaze_pitch": np.float32([0, 30, np.nan]),
    }
    z, angle = -np.sqrt(3) / 2, np.pi / 6
    expected = [[-0.5, 0, z] * 2 + [-angle, 0], [0, 0.5, z] * 2 + [0, angle], [0] * 8]
    table = exported(replace(measured, measures=left_then_down))
    np.testing.assert_allclose(table, expected, atol=1e-4)
    theirs = exported(replace(measured, measures={"gaze_angle_x": np.float32([0.25, 0.5, np.nan])}))
    assert theirs["gaze_angle_x"].tolist() == [0.25, 0.5, 0] and theirs["gaze_0_x"][:2].isna().all()


def test_a_flawed_frame_is_a_failure_in_openfaces_layout(measured, tmp_path):
    replace(measured, flaw=np.array(["", "covered", ""])).save(track := tmp_path / "a.parquet")
    export(track, tmp_path / "a.csv", "openface")
    table = pd.read_csv(tmp_path / "a.csv")
    assert table["success"].tolist() == [1, 0, 0] and table["confidence"][0] > 0
    assert not table.loc[1, "confidence":].any() and table["frame"].tolist() == [1, 2, 3]
    export(track, tmp_path / "a.csv", "csv")
    assert pd.read_csv(tmp_path / "a.csv")["x_0"][1] == pytest.approx(measured["x_0"][1])


def test_a_format_1_track_has_no_measures_and_says_so():
    old = pg.Track.load(path := RELEASED / "track-1.parquet")
    assert old.measures == {} and old.metadata["format"] == 1
    with pytest.raises(InputError, match="this track has no smile"):
        read_columns(path, old.metadata, ("smile",))


def test_the_stored_names_are_those_of_the_measures_written(measured, tmp_path):
    stale = replace(measured, metadata={"measures": NAMES}, measures={})
    stale.save(path := tmp_path / "a.parquet")
    assert read_metadata(path)["measures"] == []


def test_measures_that_cannot_be_columns_are_refused(measured, tmp_path):
    with pytest.raises(ValueError, match="cannot be named yaw"):
        replace(measured, measures={"yaw": measured["smile"]})
    with pytest.raises(ValueError, match="smile has 2 values for 3 frames"):
        replace(measured, measures={"smile": np.zeros(2)}).save(tmp_path / "a")
    with pytest.raises(ValueError, match="same measures"), track_writer(tmp_path / "a", {}) as out:
        out.append(replace(measured, measures={}))
        out.append(measured)
    assert not list(tmp_path.iterdir())


def test_a_long_track_is_saved_in_blocks_and_comes_back_whole(plain, tmp_path, monkeypatch):
    monkeypatch.setattr("padma_gpu.files.track.track._BLOCK", 16)
    plain.save(path := tmp_path / "a.parquet")
    assert [len(block) for block in pg.Track.blocks(path)] == [16, 16, 8]
    pd.testing.assert_frame_equal((loaded := pg.Track.load(path)).to_pandas(), plain.to_pandas())
    assert loaded.appearance.any() and (loaded.appearance == plain.appearance).all()
