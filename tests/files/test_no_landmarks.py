"""OpenFace files that have action units, pose or gaze, and no landmarks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.errors import InputError
from padma_gpu.notices import silent
from padma_gpu.runs.inputs import read_inputs
from padma_gpu.runs.run import Run
from padma_gpu.study.segments import load_segments
from tests.affect_study.test_measures import RELEASED, write_study
from tests.files.test_other_tools import save
from tests.support.studies import write_table

FOUND = [n not in (3, 4) for n in range(30)]
CAUSE = "aus.csv: it has no landmarks"


@pytest.fixture
def table():
    """Synthetic, with the columns of `-aus`. Rows with no face hold plausible numbers."""
    columns = {"frame": np.arange(1, 31), "face_id": 0, "timestamp": np.arange(30) / 30}
    columns |= {"confidence": 0.98, "success": np.int8(FOUND), "AU12_r": np.arange(30) / 8}
    return pd.DataFrame(columns)


@pytest.fixture
def path(table, tmp_path):
    return save(table, tmp_path / "aus.csv")


def segments_of(path, out):
    with Run(out, silent) as run:
        study = run.note(read_inputs(path, run.extraction, out))
        return next(iter(load_segments(run, study, run.extraction)))


def test_found_follows_success(path, tmp_path):
    result = pg.extract_all(path, tmp_path / "out", format="csv")
    assert not result.errors and not result.warnings and result.inputs.status.tolist() == ["ok"]
    track = pg.Track.load(result.inputs.track[0])
    assert track.found.tolist() == FOUND
    assert all(np.isnan(each).all() for each in (track.landmarks, track.features, track.pose))
    np.testing.assert_array_equal(track["AU12_r"], np.where(FOUND, np.arange(30) / 8, np.nan))
    (segment,) = segments_of(path, tmp_path / "out")
    assert segment.found.tolist() == FOUND and segment.between(2, 6).found.tolist() == FOUND[2:6]


def test_with_landmarks_a_segment_has_no_face_where_its_features_were_blanked(plain, tmp_path):
    features = plain.features.copy()
    features[5] = np.nan
    replace(plain, features=features).save(tmp_path / "a.parquet")
    (segment,) = segments_of(tmp_path / "a.parquet", tmp_path / "out")
    assert np.flatnonzero(~segment.found).tolist() == [5]


def test_a_real_file_keeps_its_pose_and_measures(data, tmp_path):
    source = data / "peer-outputs/openface-714.csv"
    table = pd.read_csv(source, skipinitialspace=True).filter(regex=r"^(?![xyXYZ]_\d)")
    whole, bare = pg.extract(source), pg.extract(save(table, tmp_path / "a.csv"))
    kept = ["frame", "time", "found", "confidence", "pitch", "yaw", "roll", *whole.measures]
    pd.testing.assert_frame_equal(bare.to_pandas()[kept], whole.to_pandas()[kept])


def test_several_faces_cannot_be_told_apart(table, tmp_path):
    with pytest.raises(InputError, match=r"a\.csv: it has several faces in a frame"):
        pg.extract(save(pd.concat([table, table.assign(face_id=1)]), tmp_path / "a.csv"))


def test_commands_that_need_landmarks_name_the_file_and_the_cause(path, tmp_path, padma):
    rows = [{"path": path.name, "subject": "a", "affect": ""}]
    unlabelled = write_table(tmp_path / "unlabelled.csv", rows)
    rows = [rows[0] | {"affect": "ab"[n % 2], "start": n / 4, "end": (n + 1) / 4} for n in range(4)]
    study, model = write_table(tmp_path / "study.csv", rows), RELEASED / "openface-1.padma"
    (tmp_path / "codes.csv").write_text("frame,AU12\n0,1\n1,0\n")
    coded = [{"path": path.name, "subject": "a", "labels": "codes.csv"}]
    for command in (
        ("run", study),
        ("fit", study, "--method", "amil"),
        ("predict", model, path),
        ("suggest", model, unlabelled),
        ("overlay", path),
        ("au", "fit", write_table(tmp_path / "coded.csv", coded), "--features", "shape"),
    ):
        shown = " ".join(padma(*command, "-o", tmp_path / "out", status=2).split())
        assert CAUSE in shown and "no face" not in shown, command
    (error,) = pg.extract_all(path, tmp_path / "out", format="openface").errors
    assert "aus.csv.parquet: it has no landmarks" in error
    with pytest.raises(InputError, match=CAUSE):
        pg.Padma().fit([path, path], ["a", "b"])
    with pytest.raises(InputError, match=CAUSE):
        pg.Padma.load(model).predict(path)


def test_the_rest_of_a_study_goes_on(path, tmp_path):
    study = write_study(tmp_path)
    study.write_text(f"{study.read_text()}aus.csv,a,glad\n")
    result = pg.run(study, tmp_path / "out")
    (error,) = result.errors
    assert CAUSE in error and (result.metrics["n"], result.metrics["skipped"]) == (12, 1)
