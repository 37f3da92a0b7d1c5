"""OpenFace's and py-feat's files in, and CSV out."""

import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.face.vertices import IBUG
from padma_gpu.files.misread import is_misread
from padma_gpu.files.track import read_metadata
from tests.support.studies import read_table, write_table
from tests.support.videos import error


def openface(track, blocks="xyXYZ", shift=0):
    """The track as OpenFace would have written it, with millimetres half the size of pixels."""
    columns = {"frame": track.frame + 1, "timestamp": track.time.round(3), "success": 1}
    for axis in blocks:
        values = track.landmarks[..., "xyz".index(axis.lower())] / (2 if axis.isupper() else 1)
        columns |= {f"{axis}_{n}": values[:, n] + shift for n in range(68)}
    return pd.DataFrame(columns)


def pyfeat(points):
    """(frames, points, 2 or 3) under py-feat's names, point after point as its mesh has them."""
    frames, count, axes = points.shape
    names = [f"{axis}_{n}" for n in range(count) for axis in "xyz"[:axes]]
    table = pd.DataFrame(points.reshape(frames, -1), columns=names)
    return pd.concat([table, pd.DataFrame({"FaceScore": 0.9, "frame": range(frames)})], axis=1)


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


def test_blank_rows_and_quoted_cells_change_nothing(plain, tmp_path):
    table = openface(plain).assign(AU12_r=1.5).add_prefix(" ")
    path = save(table, tmp_path / "a.csv", quoting=csv.QUOTE_ALL)
    lines = path.read_text().splitlines()
    lines[9:9] = ["," * (table.shape[1] - 1), "  "]
    path.write_text("\n".join(lines))
    track = pg.extract(path)
    assert not track.metadata["partial"] and track["AU12_r"].tolist() == [1.5] * 40
    np.testing.assert_allclose(track.features, plain.features, atol=1e-4)


@pytest.mark.parametrize("blocks", ["xyXYZ", "xy", "XYZ"])
@pytest.mark.parametrize("case", [str.lower, str.upper, str.swapcase, str.title])
def test_headings_in_another_case_never_confuse_pixels_with_millimetres(
    plain, tmp_path, blocks, case
):
    path = save(openface(plain, blocks).rename(columns=case), tmp_path / "a.csv")
    if (blocks, case) == ("xy", str.lower):  # they were in lower case already
        assert pg.extract(path).metadata["landmarker"] == "openface-2d"
        return
    with pytest.raises(InputError, match=r"a\.csv: (.* case unchanged|not a file from OpenFace)"):
        pg.extract(path)


def test_a_repeated_column_or_a_missing_axis_is_an_error(plain, tmp_path):
    table = openface(plain)
    with pytest.raises(InputError, match=r"a\.csv: more than one column is named x_0"):
        pg.extract(save(table[[*table, "x_0"]], tmp_path / "a.csv"))
    with pytest.raises(InputError, match=r"a\.csv: its landmarks lack an axis"):
        pg.extract(save(openface(plain, "XY").assign(AU12_r=1), tmp_path / "a.csv"))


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


def test_pyfeats_mesh_is_mapped_and_is_a_tracker_of_its_own(plain, tmp_path):
    mesh = np.random.default_rng(0).uniform(0, 240, (40, 478, 3))
    mesh[:, IBUG, :2] = plain.landmarks[..., :2]
    mesh[5] = np.nan
    track = pg.extract(save(pyfeat(mesh), tmp_path / "mesh.csv"), fps=30)
    assert np.flatnonzero(~track.found).tolist() == [5]
    np.testing.assert_allclose(track.landmarks[6:, :, :2], plain.landmarks[6:, :, :2], atol=1e-3)
    np.testing.assert_allclose(track.features[6:], plain.features[6:], atol=0.06)
    other = pg.extract(save(pyfeat(plain.landmarks[..., :2]), tmp_path / "68.csv"), fps=30)
    assert [each.metadata["landmarker"] for each in (track, other)] == ["py-feat-mesh", "py-feat"]
    with pytest.warns(UserWarning, match="geometry alone"):
        model = pg.Padma("fused").fit([other[:20], other[20:]], ["calm", "glad"])
    with pytest.raises(InputError, match="from py-feat, and these are from py-feat-mesh"):
        model.predict([track])


@pytest.fixture
def real_mesh(data):
    """Another of py-feat's detectors writes its own 68 points and, under other names, the mesh."""
    table = pd.read_csv(data / "peer-outputs/pyfeat-v2.csv")
    return np.dstack([table[[f"mesh_{axis}_{n}" for n in range(478)]] for axis in "xyz"])


def test_detectorv2_is_read_from_its_mesh(data, real_mesh, tmp_path):
    table = pd.read_csv(path := data / "peer-outputs/pyfeat-v2.csv")
    track, theirs = pg.extract(path, fps=30), points_of(table)
    assert track.metadata["landmarker"] == "py-feat-v2"
    np.testing.assert_allclose(track.landmarks[..., :2], real_mesh[:, IBUG, :2], atol=1e-3)
    agreed = np.r_[17:27, 36:68]  # brows, eyes and lips
    np.testing.assert_allclose(track.landmarks[:, agreed, :2], theirs[:, agreed], atol=1e-3)
    assert np.corrcoef(track.landmarks[0, :, 2], real_mesh[0, IBUG, 2])[0, 1] > 0.95
    across, down = (theirs[:, 45] - theirs[:, 36]).T
    np.testing.assert_allclose(track["roll"], np.degrees(np.arctan2(down, across)), atol=1.5)
    with pytest.raises(InputError, match=r"a\.csv: .* must keep its mesh_x_"):
        pg.extract(save(table.filter(regex="^(?!mesh_)"), tmp_path / "a.csv"), fps=30)


def points_of(table):
    return np.dstack([table[[f"{axis}_{n}" for n in range(68)]] for axis in "xy"])


def test_a_track_of_detectorv2s_68_points_is_refused_or_made_again(data, tmp_path):
    source, path = data / "peer-outputs/pyfeat-v2.csv", tmp_path / "pyfeat-v2.csv.parquet"
    pg.extract_all(source, tmp_path, fps=30)
    right = pg.Track.load(path)
    wrong = replace(right, landmarks=right.landmarks.copy())
    wrong.landmarks[..., :2] = points_of(pd.read_csv(source))
    released = {key: value for key, value in right.metadata.items() if key != "people"}
    replace(wrong, metadata=released | {"landmarker": "py-feat"}).save(path)
    for use in (lambda: pg.extract(path), lambda: pg.extract_all(path, tmp_path / "other")):
        with pytest.raises(InputError, match=r"v2\.csv\.parquet: its points were misread"):
            use()
    assert not pg.extract_all(source, tmp_path, fps=30).inputs.reused.any()
    np.testing.assert_array_equal(pg.extract(path).landmarks, right.landmarks)


def test_a_track_of_a_meshs_first_68_vertices_is_known(data, real_mesh, tmp_path):
    def misread(source):
        pg.extract(source, fps=30).save(path := tmp_path / "track.parquet")
        return is_misread(path, read_metadata(path))

    assert misread(save(pyfeat(real_mesh[:, :68]), tmp_path / "as-release-0.2.csv"))
    assert not misread(save(pyfeat(real_mesh), tmp_path / "mesh.csv"))
    assert not misread(save(pyfeat(real_mesh[:, :68] * np.nan), tmp_path / "no-face.csv"))
    for name in ("pyfeat-old.csv", "pyfeat-v2.csv", "openface-431.csv"):
        assert not misread(data / "peer-outputs" / name)


@pytest.mark.parametrize("count", [66, 69, 106, 468, 479])
def test_another_number_of_points_is_an_error(tmp_path, count):
    table = pyfeat(np.random.default_rng(0).random((3, count, 2)))
    for layout in (table, table.rename(columns={"FaceScore": "confidence"})):
        with pytest.raises(InputError, match=rf"a\.csv: its {count} x_ columns are not a known"):
            pg.extract(save(layout, tmp_path / "a.csv"), fps=30)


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
    pd.testing.assert_frame_equal(pd.read_csv(path).assign(flaw=""), expected, check_dtype=False)
    path.write_text("my notes")
    assert "had been edited" in padma("extract", clip, "-o", tmp_path, "--format", "csv")
    assert (tmp_path / "superseded" / path.name).read_text() == "my notes"


def test_a_face_that_appears_elsewhere_is_not_taken_for_the_person(data, tmp_path):
    table = pd.read_csv(data / "peer-outputs/openface-714.csv", skipinitialspace=True)
    table.loc[90:, [f"x_{n}" for n in range(68)]] += 700
    table.loc[70:89, "success"] = 0
    table.to_csv(path := tmp_path / "handover.csv", index=False)
    track = pg.extract(path)
    assert not track.found[70:].any() and "may be this person's" in track.metadata["doubt"]
    assert np.nanmin(pg.extract(path, face=2)["x_30"]) > 1000
