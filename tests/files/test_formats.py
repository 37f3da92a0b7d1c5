import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import padma_gpu as pg
from padma_gpu.errors import InputError, OutputError
from padma_gpu.files import model, track
from padma_gpu.files.atomic import atomic
from padma_gpu.files.names import POOLED, model_names
from padma_gpu.files.tables import as_text
from tests.estimators.test_padma import study


def test_a_track_is_plain_parquet_and_comes_back_whole(plain, tmp_path):
    plain.save(tmp_path / "a.parquet")
    table = pd.read_parquet(tmp_path / "a.parquet")
    points = [f"{axis}_{n}" for axis in "xyz" for n in range(68)]
    names = ["frame", "time", "found", "confidence", *points, "pitch", "yaw", "roll"]
    assert list(table) == [*names, *pg.FEATURE_NAMES, "flaw", *plain.measures]
    np.testing.assert_array_equal(table["y_30"], plain.landmarks[:, 30, 1])
    pd.testing.assert_frame_equal(table, plain.to_pandas())
    pd.testing.assert_frame_equal(table, pg.Track.load(tmp_path / "a.parquet").to_pandas())


def test_segments_are_cut_by_time_and_share_no_frame(plain):
    assert plain.between(0.1, 0.2).frame.tolist() == [3, 4, 5]
    assert plain.between(0.2, None).frame[0] == 6


@pytest.mark.parametrize("damage", ["cut", "flipped", "empty", "foreign"])
@pytest.mark.parametrize("kind", ["model", "track"])
def test_damage_is_noticed(kind, damage, plain, tmp_path):
    path = tmp_path / "file"
    saved, load = (
        (pg.Padma("amil").fit(*study()), pg.Padma.load)
        if kind == "model"
        else (plain, pg.Track.load)
    )
    saved.save(path)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if kind == "model" else 100] ^= 0x10
    foreign = safetensors.numpy.save({"a": np.zeros(3)})
    path.write_bytes(
        {"cut": content[:-99], "flipped": content, "empty": b"", "foreign": foreign}[damage]
    )
    with pytest.raises(InputError, match="file: damaged"):
        load(path)


def test_files_from_a_later_release_are_refused(plain, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(track.writing, "FORMAT", 99)
        patch.setattr(model, "_FIRST_FORMAT", 99)
        plain.save(tmp_path / "track")
        pg.Padma("amil").fit(*study()).save(tmp_path / "model")
    for load, name in ((pg.Track.load, "track"), (pg.Padma.load, "model")):
        with pytest.raises(InputError, match="newer release"):
            load(tmp_path / name)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with (
        pytest.raises(OutputError, match="a: cannot be written: No space"),
        atomic(path) as scratch,
    ):
        scratch.write_text("half")
        raise OSError(28, "full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_any_subject_gets_a_safe_name_of_its_own():
    odd = ["../x", "a/b", "a%2Fb", "A", "a", "CON", ".", "pooled", "x" * 300, "-rf"]
    names = model_names(["01", "José 李", *odd])
    assert (names["01"], names["José 李"]) == ("01.padma", "José 李.padma")
    assert len({name.casefold() for name in [*names.values(), POOLED]}) == 13
    assert all(
        "/" not in name and name[0] not in ".-" and len(name) < 255 for name in names.values()
    )


def test_text_stays_text_in_a_spreadsheet():
    assert [as_text(text) for text in ("=SUM(1)", "@x", "-1+2", "-1.5", "glad")] == [
        *("'=SUM(1)", "'@x", "'-1+2", "-1.5", "glad")
    ]


RELEASED = Path(__file__).with_name("released")


def test_released_tracks_open_whole():
    """The files in `released` hold synthetic data, and must never be written again."""
    path = RELEASED / "track-1.parquet"
    track = pg.Track.load(path)
    pd.testing.assert_frame_equal(track.to_pandas(), pd.read_parquet(path).assign(flaw=""))
    assert track.found.tolist() == [True, True, False] and track.metadata["landmarker"] == "mesh"


def test_released_tracks_with_measures_open_whole():
    track = pg.Track.load(path := RELEASED / "track-2.parquet")
    pd.testing.assert_frame_equal(track.to_pandas(), pd.read_parquet(path))
    assert {"smile", "eye_closure_left", "gaze_yaw"} < set(track.measures)
    assert track.flaw.tolist() == ["", "covered", ""]
    assert np.isfinite(track["smile"]).tolist() == track.found.tolist() == [True, True, False]


@pytest.mark.parametrize("method", ["amil", "vmil", "smil"])
def test_released_models_score_as_they_did(method):
    stored = json.loads((RELEASED / "scores-1.json").read_text())
    model = pg.Padma.load(RELEASED / f"{method}-1.padma")
    np.testing.assert_allclose(
        model.decision_function([stored["frames"]]), stored[method], rtol=1e-5
    )


def test_released_fused_models_detectors_and_descriptors_work_as_they_did(tmp_path):
    stored = json.loads((RELEASED / "described-1.json").read_text())
    track = pg.Track.load(RELEASED / "described-1.parquet")
    model = pg.Padma.load(RELEASED / "fused-1.padma")
    np.testing.assert_allclose(model.predict_frames(track)[0]["intensity"], stored["fused"], 1e-4)
    np.testing.assert_allclose(model.predict_proba(track), stored["segment"], 1e-4)
    pg.au.predict(RELEASED / "units-1.padma", RELEASED / "described-1.parquet", tmp_path)
    scores = pd.read_csv(tmp_path / "described-1.parquet.units.csv")["score_AU1"]
    np.testing.assert_allclose(scores, stored["units"], atol=1e-5)
