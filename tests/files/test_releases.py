"""Folders as each release wrote them, of a synthetic study. They must never be written again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.files.labels import read_guesses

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
    remade = videos and model.parts[-3] < "0.3.0"  # those tracks followed a position
    assert (reused != remade).all()
    compare = same_labels if remade else same
    compare(tmp_path / "segments.csv", model.with_suffix(".segments.csv"))
    compare(tmp_path / "videos/synthetic-01-01.mp4.frames.csv", model.with_suffix(".frames.csv"))


@pytest.mark.parametrize(
    ("release", "method"), [("0.1.0", "amil"), ("0.2.0", "fused"), ("0.3.0", "fused")]
)
def test_a_releases_tracks_give_its_evaluation(release, method, tmp_path):
    folder = shutil.copytree(RELEASED / release, tmp_path / "study")
    shutil.rmtree(folder / "videos")
    pg.evaluate(folder / "study.csv", tmp_path, method=method, tracks=folder / "out/tracks")
    ours, theirs = (pd.read_csv(each / "segments.csv") for each in (tmp_path, folder / "out"))
    labels = [name for name in theirs if not name.startswith("probability_")]  # it learns anew
    pd.testing.assert_frame_equal(ours[labels], theirs[labels])


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_sift_detectors_episodes_and_a_reports_data(release, tmp_path):
    folder = RELEASED / release
    assert pg.Track.load(folder / "units/b.parquet").sift.shape == (2, 8192)
    pg.au.predict(folder / "units", folder / "units/b.parquet", tmp_path)
    same(tmp_path / "b.parquet.units.csv", folder / "units/b.parquet.units.csv")
    episodes = pd.read_csv(folder / "models/fused.episodes.csv").query("path.str.contains('01-01')")
    labels = pg.read_labels(folder / "models/fused.eaf")
    assert [label.text for label in labels] == episodes.affect.tolist() != []
    np.testing.assert_allclose([label.end for label in labels], episodes.end, atol=1e-3)
    (axes,) = pg.plots.people(folder / "out").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["synthetic-01"]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED / "0.3.0", tmp_path / "study")


def test_a_record_still_tells_our_files_from_edited_ones(folder):
    with (folder / "out/segments.csv").open("a") as file:
        file.write("a note\n")
    result = pg.run(folder / "study.csv", folder / "out", method="amil")
    (kept,) = [text for text in result.warnings if "is now" in text]
    assert "segments.csv had been edited" in kept and result.inputs.reused.all()


def test_measures_and_a_descriptions_data(folder, tmp_path):
    pg.describe(folder / "study.csv", tmp_path, tracks=folder / "out/tracks")
    name = "videos/synthetic-01-01.mp4"
    same(tmp_path / f"{name}.measures.csv", folder / f"described/{name}.measures.csv")
    assert pg.plots.measures(folder / "described", name, names=["smile"]).axes[0].lines


def test_people_of_a_call_its_overlay_and_a_models_guesses(folder):
    tracks = folder / "call/tracks"
    track = pg.Track.load(tracks / "call.mp4.person-2.parquet")
    exported = pd.read_csv(tracks / "call.mp4.person-2.csv").drop(columns="flaw").astype(float)
    np.testing.assert_allclose(track.to_pandas()[list(exported)].astype(float), exported, atol=1e-3)
    result = pg.extract_all(folder / "call", tracks, face="all", appearance=False)
    assert result.inputs.reused.all() and result.people.person.tolist() == [1, 2]
    assert len(read_guesses(folder / "models/fused.eaf")) == len(
        pg.read_labels(folder / "models/fused.eaf")
    )


def test_a_collected_study_gets_back_an_answer_that_was_dropped(folder):
    (clips := folder / "collected/clips").joinpath("2.webm").unlink()
    table = folder / "collected/study/study.csv"
    before = pd.read_csv(table)
    before[:0].to_csv(table, index=False)
    assert pg.collect_study(clips, table.parent, "synthetic-01", scale="valence").answered == 1
    pd.testing.assert_frame_equal(pd.read_csv(table), before)
