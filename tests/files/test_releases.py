"""Folders as each release wrote them, of a synthetic study. They must never be written again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg

RELEASED = Path(__file__).with_name("released")
MODELS = sorted(RELEASED.glob("*/models/*.padma"))


def same(ours, theirs):
    ours, theirs = pd.read_csv(ours), pd.read_csv(theirs)
    pd.testing.assert_frame_equal(ours[list(theirs)], theirs, rtol=1e-4, atol=1e-5)


def same_labels(ours, theirs):
    """For tracks that were made again, and so are rounded otherwise."""
    ours, theirs = pd.read_csv(ours), pd.read_csv(theirs)
    measured = [name for name in theirs if name.startswith(("mean_", "sd_"))]
    np.testing.assert_allclose(ours[measured], theirs[measured], rtol=2e-3, atol=0.02)
    labels = [name for name in theirs if theirs[name].dtype.kind != "f"]
    pd.testing.assert_frame_equal(ours[labels], theirs[labels])


@pytest.mark.parametrize("videos", [False, True])
@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_releases_model_and_tracks_give_its_labels(model, videos, tmp_path):
    folder = shutil.copytree(model.parents[1], tmp_path / "study")
    tracks = folder / "out/tracks"
    if not videos:
        shutil.rmtree(folder / "videos")
    reused = pg.predict(model, folder / "study.csv", tmp_path, tracks=tracks).inputs.reused
    assert (reused != videos).all()  # a track that followed a position is made again
    compare = same_labels if videos else same
    compare(tmp_path / "segments.csv", model.with_suffix(".segments.csv"))
    compare(tmp_path / "videos/synthetic-01-01.mp4.frames.csv", model.with_suffix(".frames.csv"))


@pytest.mark.parametrize(("release", "method"), [("0.1.0", "amil"), ("0.2.0", "fused")])
def test_a_releases_tracks_give_its_evaluation(release, method, tmp_path):
    folder = shutil.copytree(RELEASED / release, tmp_path / "study")
    shutil.rmtree(folder / "videos")
    pg.evaluate(folder / "study.csv", tmp_path, method=method, tracks=folder / "out/tracks")
    ours, theirs = (pd.read_csv(each / "segments.csv") for each in (tmp_path, folder / "out"))
    labels = [name for name in theirs if not name.startswith("probability_")]  # it learns anew
    pd.testing.assert_frame_equal(ours[labels], theirs[labels])


def test_sift_detectors_episodes_and_a_reports_data(tmp_path):
    folder = RELEASED / "0.2.0"
    assert pg.Track.load(folder / "units/b.parquet").sift.shape == (2, 8192)
    pg.au.predict(folder / "units", folder / "units/b.parquet", tmp_path)
    same(tmp_path / "b.parquet.units.csv", folder / "units/b.parquet.units.csv")
    episodes = pd.read_csv(folder / "models/fused.episodes.csv").query("path.str.contains('01-01')")
    labels = pg.read_labels(folder / "models/fused.eaf")
    assert [label.text for label in labels] == episodes.affect.tolist() != []
    np.testing.assert_allclose([label.end for label in labels], episodes.end, atol=1e-3)
    (axes,) = pg.plots.people(folder / "out").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["synthetic-01"]
