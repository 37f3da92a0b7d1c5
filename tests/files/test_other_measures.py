"""OpenFace's and py-feat's own measures are kept, and our exports do not pass for OpenFace's."""

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.extraction import foreign
from padma_gpu.features.measures import MEASURE_NAMES
from tests.files.test_other_tools import openface, pyfeat, save

GAZE = [f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"] + ["gaze_angle_x", "gaze_angle_y"]


def sample(data, name):
    return pd.read_csv(data / "peer-outputs" / name, skipinitialspace=True)


@pytest.mark.parametrize(
    ("name", "ranges"),
    [
        ("openface-714.csv", [("gaze_0_x", "gaze_angle_y"), ("AU01_r", "AU45_c")]),
        ("openface-431.csv", [("gaze_0_x", "gaze_1_z"), ("AU01_r", "AU45_c")]),
        ("pyfeat-old.csv", [("AU01", "neutral")]),
        ("pyfeat-v2.csv", [("AU01", "gaze_angle"), ("_neutral", "noseSneerRight")]),
    ],
)
def test_the_real_files_measures_reach_the_track_file(data, tmp_path, name, ranges):
    table = sample(data, name)
    expected = pd.concat([table.loc[:, first:last] for first, last in ranges], axis=1)
    expected = expected.rename(columns={n: f"pyfeat_{n}" for n in ("gaze_yaw", "gaze_pitch")})
    assert not pg.extract_all(data / "peer-outputs" / name, tmp_path, fps=30).errors
    track = pg.Track.load(tmp_path / f"{name}.parquet")
    assert track.found.all()
    pd.testing.assert_frame_equal(pd.DataFrame(track.measures), expected.astype(np.float32))


def test_a_frame_with_no_face_has_no_measures(plain, tmp_path, monkeypatch):
    monkeypatch.setattr(foreign, "_BLOCK", 4)  # one block has no face at all
    table = openface(plain).assign(AU12_r=np.arange(40) / 8, AU12_c=1).drop(range(8, 12))
    table.loc[3, "success"] = 0  # such a row can hold plausible numbers
    table.loc[20, "AU12_r"] = np.nan
    track = pg.extract(save(table, tmp_path / "a.csv"))
    expected = np.arange(40) / 8
    expected[[3, 8, 9, 10, 11, 20]] = np.nan
    np.testing.assert_array_equal(track["AU12_r"], expected)
    np.testing.assert_array_equal(track["AU12_c"], np.where(track.found, 1, np.nan))
    assert track.found[20] and track["AU12_r"].dtype == np.float32


def test_measures_are_those_of_the_person_who_is_followed(plain, tmp_path):
    values = np.arange(40.0)
    left = openface(plain, "xy").assign(AU06_r=values).drop(range(10, 20))
    right = openface(plain, "xy", 400).assign(AU06_r=100 + values)
    path = save(pd.concat([left, right]).sample(frac=1, random_state=0), tmp_path / "a.csv")
    np.testing.assert_array_equal(pg.extract(path, face="right")["AU06_r"], 100 + values)
    values[10:20] = np.nan
    np.testing.assert_array_equal(pg.extract(path, face="left")["AU06_r"], values)


def test_no_column_takes_the_name_of_one_of_a_tracks_own(plain, tmp_path):
    table = pyfeat(plain.landmarks[..., :2])
    names = [*MEASURE_NAMES, *(n for n in plain.columns() if n not in {*table, "found"})]
    names = [name for name in dict.fromkeys(names) if not name.startswith("z_")]
    table = pd.concat([table, pd.DataFrame(0.25, table.index, [*names, "notes"])], axis=1)
    track = pg.extract(save(table, tmp_path / "a.csv"), fps=30)
    assert set(track.measures) == {"pyfeat_gaze_yaw", "pyfeat_gaze_pitch"}
    assert (track["pyfeat_gaze_yaw"] == 0.25).all() and not (track["yaw"] == 0.25).any()


def with_and_without_gaze(table):
    """The columns of release 0.2.0's export, and those with gaze where OpenFace has it."""
    before, after = table.loc[:, "frame":"success"], table.loc[:, "pose_Tx":"Z_67"]
    gaze = pd.DataFrame(0.1, table.index, GAZE)
    return [pd.concat([before, gaze[names], after], axis=1) for names in ([], GAZE, GAZE[-2:])]


@pytest.mark.parametrize("source", ["video", "openface"])
def test_our_exports_are_refused_with_or_without_gaze(clip, plain, tmp_path, padma, source):
    if source == "openface":  # its export has OpenFace's pixels, and no millimetres
        clip = save(openface(plain).round(1).assign(timestamp=plain.time), tmp_path / "theirs.csv")
    padma("extract", clip, "-o", tmp_path / "out", "--format", "openface")
    export = tmp_path / "out" / f"{clip.name}.csv"
    tables = with_and_without_gaze(pd.read_csv(export))
    for path in (export, *(save(table, tmp_path / f"{n}.csv") for n, table in enumerate(tables))):
        with pytest.raises(InputError, match="an export of a track"):
            pg.extract(path)


def test_openfaces_file_with_the_columns_of_our_export_is_read(data, tmp_path):
    table = sample(data, "openface-714.csv")
    for fewer in with_and_without_gaze(table):
        track = pg.extract(save(fewer, tmp_path / "a.csv"))
        np.testing.assert_allclose(track["x_30"], table["x_30"], atol=1e-3)
        assert list(track.measures) == [name for name in GAZE if name in fewer]
