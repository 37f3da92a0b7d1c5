"""OpenFace's and py-feat's files in, and CSV out."""

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from tests.support.studies import read_table, write_table
from tests.support.videos import error


def openface(track, blocks="xyXYZ", shift=0):
    """The track as OpenFace would have written it, with millimetres half the size of pixels."""
    columns = {"frame": track.frame + 1, "timestamp": track.time.round(3), "success": 1}
    for axis in blocks:
        values = track.landmarks[..., "xyz".index(axis.lower())] / (2 if axis.isupper() else 1)
        columns |= {f"{axis}_{n}": values[:, n] + shift for n in range(68)}
    return pd.DataFrame(columns)


def save(table, path, **options):
    table.to_csv(path, index=False, **options)
    return path


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_openface_by_name_and_case(plain, tmp_path, options):
    table = openface(plain)
    track = pg.extract(save(table[table.columns[::-1]], tmp_path / "a.csv", **options))
    assert track.frame.tolist() == list(range(40)) and track.metadata["landmarker"] == "openface"
    np.testing.assert_allclose(track.features, plain.features, atol=1e-4)
    np.testing.assert_allclose(track.landmarks[..., :2], plain.landmarks[..., :2], atol=1e-3)
    np.testing.assert_allclose(
        np.ptp(track["z_30"] - track["z_0"] - plain["z_30"] + plain["z_0"]), 0, atol=1e-2
    )


def test_either_block_may_be_missing(plain, tmp_path):
    solid, flat = (pg.extract(save(openface(plain, b), tmp_path / "a.csv")) for b in ("XYZ", "xy"))
    np.testing.assert_allclose(solid.features, plain.features, atol=1e-4)
    np.testing.assert_allclose(flat.features, plain.features, atol=0.06)
    assert flat.metadata["landmarker"] == "openface-2d"
    with pytest.raises(InputError, match="no landmarks"):
        pg.extract(save(openface(plain, ""), tmp_path / "a.csv"))


def test_failed_missing_and_cut_rows(plain, tmp_path):
    table = openface(plain).drop([7, 8])
    table.loc[3, "success"] = 0
    path = save(table, tmp_path / "a.csv")
    path.write_bytes(path.read_bytes()[:-900])
    track = pg.extract(path)
    assert len(track) == 39 and np.flatnonzero(~track.found).tolist() == [3, 7, 8]
    assert "cut off" in track.metadata["partial"] and track.time[8] == pytest.approx(
        8 / 30, abs=1e-3
    )


def test_no_usable_times_needs_fps(plain, tmp_path):
    path = save(openface(plain).assign(timestamp=0), tmp_path / "a.csv")
    with pytest.raises(InputError, match="--fps"):
        pg.extract(path)
    assert pg.extract(path, fps=10).time[-1] == 3.9


def test_several_faces_whose_rows_swap(plain, tmp_path):
    left, right = openface(plain, "xy").drop(range(10, 20)), openface(plain, "xy", 400)
    both = pd.concat([left, right]).sample(frac=1, random_state=0).sort_values("frame")
    a, b = (pg.extract(save(both, tmp_path / "a.csv"), face=side) for side in ("left", "right"))
    assert a.found.tolist() == [not 10 <= n < 20 for n in range(40)] and np.nanmax(a["x_30"]) < 300
    assert b["x_30"].min() > 400 and b.metadata["others"] == 1


def test_the_real_files(data):
    folder = data / "peer-outputs"
    theirs, ours = (pg.extract(folder / f"openface-714.{kind}") for kind in ("csv", "mp4"))
    assert len(theirs) == len(ours) and error(theirs.landmarks, ours.landmarks).mean() < 0.04
    old = pg.extract(folder / "openface-431.csv")
    assert old.found.sum() == 100 and "1000 frames a second" in old.metadata["doubt"]
    assert pg.extract(folder / "openface-431.csv", fps=25).time[1] == 0.04
    skipping = pg.extract(folder / "pyfeat-v2.csv", fps=30)
    assert skipping.frame[:3].tolist() == [0, 2, 4] and skipping.found.all()
    assert np.abs(pg.extract(folder / "pyfeat-old.csv", fps=30).pose).max() < 20
    with pytest.raises(InputError, match="--fps"):
        pg.extract(folder / "pyfeat-v2.csv")


def test_the_openface_export_has_its_names_units_and_signs(data, tmp_path, padma):
    folder = data / "peer-outputs"
    padma("extract", folder / "openface-714.mp4", "-o", tmp_path, "--format", "openface")
    ours = pd.read_csv(tmp_path / "openface-714.mp4.csv")
    theirs = pd.read_csv(folder / "openface-714.csv", skipinitialspace=True)
    assert list(ours) == [name for name in theirs if name in ours]
    pd.testing.assert_frame_equal(
        *(each[["frame", "timestamp", "success"]] for each in (ours, theirs))
    )
    for name, tolerance in {
        "x_30": 8,
        "X_30": 5,
        "Y_8": 12,
        "pose_Tz": 40,
        "pose_Rz": 0.03,
    }.items():
        assert (ours[name] - theirs[name]).abs().mean() < tolerance
    for name in ("pose_Rx", "pose_Ry", "pose_Rz"):
        assert ours[name].corr(theirs[name]) > 0.5
    for name, tolerance in {"gaze_angle_x": 0.1, "gaze_angle_y": 0.3, "gaze_1_z": 0.1}.items():
        assert (ours[name] - theirs[name]).abs().mean() < tolerance


def test_a_study_of_tables_runs_and_its_models_refuse_video(synthetic, clip, tmp_path, padma):
    rows = read_table(synthetic)[:6]
    for n, row in enumerate(rows):
        table = openface(pg.extract(synthetic.parent / row["path"]))
        row.update(path=save(table, tmp_path / f"{n}.csv").name, truth="")
    assert "accuracy 100.0%" in padma(
        "run", write_table(tmp_path / "s.csv", rows), "-o", tmp_path / "o"
    )
    assert "6 recordings" in padma("extract", tmp_path, "-o", tmp_path / "again")
    model = tmp_path / "o/synthetic-01.padma"
    padma("predict", model, tmp_path / "0.csv", "-o", tmp_path / "p")
    assert "from openface" in padma("predict", model, clip, "-o", tmp_path / "p", status=2)


def test_plain_csv_is_the_track_and_replaces_nobodys_file(clip, tmp_path, padma):
    for _ in range(2):
        padma("extract", clip, "-o", tmp_path, "--format", "csv")
    path = tmp_path / f"{clip.name}.csv"
    expected = pd.read_parquet(path.with_suffix(".parquet"))
    pd.testing.assert_frame_equal(pd.read_csv(path), expected, check_dtype=False)
    path.write_text("my notes")
    assert "left alone" in padma("extract", clip, "-o", tmp_path, "--format", "csv", status=1)
    assert path.read_text() == "my notes"
