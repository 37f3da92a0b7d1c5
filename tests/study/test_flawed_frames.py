"""What the commands do with a track's flaws. The tracks are synthetic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import padma_gpu as pg
from padma_gpu.files.track import track_writer
from padma_gpu.overlays import drawing
from tests.files.test_formats import RELEASED
from tests.support.studies import expression, feature_rows, read_table, save_track, write_table


def with_flaws(path, **parts):
    track = pg.Track.load(path)
    for name, part in parts.items():
        track.flaw[part] = name
    track.save(path)
    return track


@pytest.fixture
def misleading(tmp_path):
    """A calm face, of which a hand makes three quarters look glad."""
    rng = np.random.default_rng(1)
    features = np.concatenate([expression(0, rng, 30, 1), expression(1, rng, 90, 1)])
    save_track(path := tmp_path / "hand.parquet", features)
    with_flaws(path, covered=slice(30, 120))
    return path


@pytest.fixture
def model(tmp_path):
    rng = np.random.default_rng(0)
    model = pg.Padma().fit(
        [expression(n % 2, rng, share=1) for n in range(6)], ["calm", "glad"] * 3
    )
    model.save(path := tmp_path / "a.padma")
    return path


def test_flaws_come_back_from_a_file_written_in_parts_and_from_csv(misleading, tmp_path):
    track = with_flaws(misleading, frozen=slice(3, 9))
    with track_writer(path := tmp_path / "parts.parquet", metadata := dict(track.metadata)) as out:
        out.append(track[:50])
        out.append(track[50:])
    assert metadata["flaws"] == {"covered": 90, "frozen": 6}
    expected = [""] * 3 + ["frozen"] * 6 + [""] * 21 + ["covered"] * 90
    assert pg.Track.load(path)["flaw"].tolist() == pd.read_parquet(path).flaw.tolist() == expected
    pg.extract_all(path, tmp_path / "out", format="csv")
    assert [row["flaw"] for row in read_table(tmp_path / "out/parts.parquet.csv")] == expected


def test_prediction_leaves_them_out_and_says_so(misleading, model, tmp_path, padma):
    study = write_table(
        tmp_path / "study.csv",
        [{"path": misleading.name, "subject": "a", "start": start, "end": 4} for start in (0, 2)],
    )
    result = pg.predict(model, study, tmp_path / "out")
    whole, hidden = result.tables["segments"].rows
    assert (whole["predicted"], whole["face_share"], whole["flawed_share"]) == ("calm", 1, 0.75)
    assert (hidden["predicted"], hidden["reason"]) == (None, "flawed: covered")
    assert result.inputs.flaws.tolist() == [whole["flaws"]] == ["covered 75%"]
    assert any("90 of 120 frames are flawed (covered 75%)" in each for each in result.warnings)
    frames = read_table(tmp_path / "out/hand.parquet.frames.csv")
    pairs = [(row["predicted"], row["flaw"]) for row in frames]
    assert pairs == [("calm", "")] * 30 + [("", "covered")] * 90
    padma("predict", model, misleading, "-o", tmp_path / "kept", "--keep-flawed")
    (kept,) = read_table(tmp_path / "kept/segments.csv")
    assert (kept["predicted"], kept["flaws"]) == ("glad", "covered 75%")


def test_the_estimator_leaves_them_out_of_tracks_and_tables(misleading, model):
    track, fitted = pg.Track.load(misleading), pg.Padma.load(model)
    forms = [track, track.to_pandas(), track.to_pandas().replace({"flaw": {"": np.nan}})]
    assert fitted.predict(forms).tolist() == ["calm"] * 3
    assert fitted.set_params(keep_flawed=True).predict(forms).tolist() == ["glad"] * 3


def test_what_flawed_frames_hold_cannot_reach_an_evaluation(tmp_path):
    rows = feature_rows(tmp_path, subjects=["01"], affects=("calm", "glad"))
    study, paths = write_table(tmp_path / "study.csv", rows), sorted(tmp_path.glob("*.parquet"))
    for path in paths:
        with_flaws(path, frozen=slice(0, 30))
    first = pg.evaluate(study, tmp_path / "first")
    for track, path in zip(map(pg.Track.load, paths), paths, strict=True):
        features = track.features.copy()
        features[:30] = 50
        replace(track, features=features).save(path)
    pd.testing.assert_frame_equal(pg.evaluate(study, tmp_path / "second").segments, first.segments)
    kept = pg.evaluate(study, tmp_path / "kept", keep_flawed=True)
    assert not kept.segments.probability_calm.equals(first.segments.probability_calm)
    assert set(first.segments.flaws) == {"frozen 25%"}
    page = (tmp_path / "first/report.html").read_text("utf-8")
    assert "frozen 25%" in page and "Flawed frames were left out" in page


def test_summaries_and_events_leave_them_out(misleading, tmp_path):
    track = pg.Track.load(misleading)
    smile = np.where((track.time > 1.5) & (track.time < 3.5), 0.9, 0).astype(np.float32)
    replace(track, measures={"smile": smile}).save(misleading)
    (line,) = pg.describe(misleading, tmp_path / "out").tables["summary"].rows
    assert (line["usable_share"], line["flawed_share"]) == (0.25, 0.75)
    assert line["flaws"] == "covered 75%" and line["smile_mean"] == line["smile_count"] == 0
    assert "left out: covered 75%" in (tmp_path / "out/report.html").read_text("utf-8")
    assert read_table(tmp_path / "out/hand.parquet.measures.csv")[40]["flaw"] == "covered"
    binned = pg.describe(misleading, tmp_path / "bins", bin=1).summary
    assert binned.status.tolist() == ["ok", "flawed", "flawed", "flawed"]
    (kept,) = pg.describe(misleading, tmp_path / "kept", keep_flawed=True).tables["summary"].rows
    assert (kept["usable_share"], kept["flawed_share"], kept["smile_count"]) == (1, 0.75, 1)


def test_action_units_are_not_detected_in_them(tmp_path):
    pg.Track.load(RELEASED / "described-1.parquet").save(path := tmp_path / "a.parquet")
    first = int(np.argmax(pg.Track.load(path).found))
    with_flaws(path, turned=slice(first, first + 1))
    for keep in (False, True):
        pg.au.predict(RELEASED / "units-1.padma", path, tmp_path / str(keep), keep_flawed=keep)
        line = read_table(tmp_path / str(keep) / "a.parquet.units.csv")[first]
        assert line["flaw"] == "turned" and bool(line["score_AU1"]) == keep


def test_overlays_name_them(misleading, model, tmp_path, monkeypatch):
    titles = []
    monkeypatch.setattr(
        drawing.Painter, "_heading", lambda _, planes, title, *more: titles.append(title)
    )
    pg.overlay(misleading, tmp_path / "a.mp4", max_size=64)
    assert titles == ["flawed: covered"] * 90
    pg.overlay(misleading, tmp_path / "b.mp4", model, max_size=64, keep_flawed=True)
    assert titles[-1] == "glad; flawed: covered"
