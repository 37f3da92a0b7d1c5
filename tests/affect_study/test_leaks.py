"""Careless studies must not score well in silence, and honest ones must not be warned."""

import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.features.alignment import TEMPLATE
from tests.support import careless
from tests.support.studies import feature_rows, save_track, write_table


@pytest.fixture(scope="module")
def rows(data):
    return careless.at_random(careless.acted_rows(data / "acted-emotions/study.csv", ["03"]))[:10]


def evaluate(folder, rows, **options):
    return pg.evaluate(write_table(folder / "study.csv", rows), folder / "out", **options)


def test_the_acted_clips_get_no_warning_and_lose_no_fold(data, acted_tracks, tmp_path):
    result = pg.evaluate(data / "acted-emotions/study.csv", tmp_path, tracks=acted_tracks)
    assert [text for text in result.warnings if "no face in" not in text] == []
    assert result.metrics["folds"] == 144 and result.metrics["calibration"]["error"] < 0.08
    assert result.metrics["conditions_baseline"]["accuracy"] < 0.5
    assert result.segments.reason.notna().mean() < 0.05


def test_copies_are_found_however_they_were_saved(rows, tmp_path):
    small = careless.with_copies(rows[:5], tmp_path)[5:]
    mirrored = careless.with_copies(rows[5:], tmp_path, careless.trimmed_and_mirrored)[5:]
    result = evaluate(tmp_path, rows + small + mirrored)
    assert result.segments.fold[:10].tolist() == result.segments.fold[10:].tolist()
    assert result.metrics["folds"] == 10 == sum("is a copy" in text for text in result.warnings)


def test_a_copy_is_found_though_it_is_cut_into_rows_under_a_second(rows, tmp_path):
    both = careless.with_copies(rows[:4], tmp_path)
    spans = [{"start": n / 2, "end": (n + 1) / 2} for n in range(5)]
    result = evaluate(tmp_path, [row | span for row in both for span in spans])
    assert result.segments.fold[:20].tolist() == result.segments.fold[20:].tolist()


def save_still_face(path, frames, rng, change=0):
    landmarks = np.float32(200 + 90 * TEMPLATE + change + rng.normal(0, 0.3, (frames, 68, 3)))
    (features, pose), numbers = pg.measure(landmarks), np.arange(frames)
    columns = numbers, numbers / 30, np.ones(frames, "f4"), landmarks, pose, features
    pg.Track(*columns, {"landmarker": "mesh"}).save(path)
    return {"path": path, "subject": "x"}


def test_a_thousand_short_rows_of_two_recordings_hold_no_copy_by_chance(tmp_path):
    rng, rows = np.random.default_rng(0), []
    spans = [{"start": 1.2 * n, "end": 1.2 * n + 1.15, "affect": "ab"[n % 2]} for n in range(600)]
    for name in "ab":
        cells = save_still_face(tmp_path / f"{name}.parquet", 36 * len(spans), rng)
        rows += [cells | span for span in spans]
    result = pg.fit(write_table(tmp_path / "study.csv", rows), tmp_path / "out")
    assert not [text for text in result.warnings if "is a copy" in text]


def test_takes_that_share_one_gesture_are_no_copies(tmp_path):
    """Ten seconds each. Takes that held nothing but the same gesture would be copies."""
    rng, shown = np.random.default_rng(0), (np.arange(300) // 30 == 1)[:, None, None]
    gestures = rng.normal(0, 2, (2, 68, 3))
    rows = [
        save_still_face(tmp_path / f"{n}.parquet", 300, rng, shown * gestures[n % 2])
        | {"affect": "ab"[n % 2]}
        for n in range(8)
    ]
    assert evaluate(tmp_path, rows).metrics["folds"] == 8


def test_a_copy_under_another_name_does_not_pass_for_a_stranger(rows, tmp_path):
    copies = [row | {"subject": "twin"} for row in careless.with_copies(rows[:4], tmp_path)[4:]]
    other = [row | {"subject": "other"} for row in rows[4:]]
    assert (
        evaluate(tmp_path, rows[:4] + copies + other, protocol="independent").metrics["folds"] == 2
    )


@pytest.mark.parametrize("files", [True, False])
def test_pieces_of_a_take_are_held_out_together(rows, tmp_path, files):
    pieces = careless.in_three_files(rows, tmp_path) if files else careless.in_three_rows(rows)
    folds = evaluate(tmp_path, pieces).segments.fold.to_numpy().reshape(-1, 3)
    assert (folds == folds[:, :1]).all() and len(set(folds[:, 0])) >= 8


@pytest.mark.parametrize(
    ("change", "words"),
    [(careless.side_lamp, "light"), (careless.mirrored, "mirroring")],
)
def test_a_label_that_was_filmed_otherwise_is_named(data, tmp_path, change, words):
    rows = careless.at_random(careless.acted_rows(data / "acted-emotions/study.csv", ["09"]))
    result = evaluate(tmp_path, careless.with_one_label(rows, tmp_path, change), folds=4)
    assert result.metrics["conditions_baseline"]["accuracy"] > 0.75
    assert any("conditions" in text and words in text for text in result.warnings)


def test_one_person_under_two_names_is_held_out_whole(data, acted_tracks, tmp_path):
    rows = careless.acted_rows(data / "acted-emotions/study.csv", ["01", "02"])
    rows = [row | {"subject": f"{row['subject']} day {n // 12 % 2}"} for n, row in enumerate(rows)]
    rows = [row | {"path": acted_tracks / f"videos/{row['path'].name}.parquet"} for row in rows]
    result = evaluate(tmp_path, rows, protocol="independent")
    assert result.metrics["folds"] == 2 == sum("look like one person" in t for t in result.warnings)


def test_a_label_with_its_own_frame_rate_is_named(tmp_path):
    rng = np.random.default_rng(0)
    names = [
        save_track(tmp_path / f"{n}.parquet", rng.random((60, 20)), 15 << n % 2) for n in range(8)
    ]
    rows = [{"path": name, "subject": "a", "affect": "ab"[n % 2]} for n, name in enumerate(names)]
    assert evaluate(tmp_path, rows).metrics["conditions_baseline"]["differed"] == ["the frame rate"]


@pytest.mark.parametrize(
    ("labels", "folds", "warned"), [("aabbaabb", 4, False), ("aaaabbbb", 8, True)]
)
def test_a_run_of_one_label_is_one_take_unless_it_is_the_only_one(tmp_path, labels, folds, warned):
    name = save_track(tmp_path / "a.parquet", np.random.default_rng(0).random((2400, 20)))
    rows = [
        {"path": name, "subject": "a", "affect": label, "start": 10 * n, "end": 10 * n + 10}
        for n, label in enumerate(labels)
    ]
    result = evaluate(tmp_path, rows)
    assert result.metrics["folds"] == folds
    assert any("pieces of one take" in text for text in result.warnings) == warned


def test_many_segments_are_held_out_in_ten_folds_and_that_is_said(padma, tmp_path):
    study = write_table(tmp_path / "study.csv", feature_rows(tmp_path, "a", each=21))
    assert "63 groups were held out in 10 folds" in padma("evaluate", study, "-o", tmp_path / "out")


def test_a_face_at_rest_and_a_stranger_on_real_clips(data, acted_tracks):
    rows = careless.acted_rows(data / "acted-emotions/study.csv")
    tracks = [pg.Track.load(acted_tracks / f"videos/{row['path'].name}.parquet") for row in rows]
    flags = {"neutral": [], "trained": []}
    for first in range(0, 144, 24):
        own, known = tracks[first : first + 24], [2, 5, 8, 11, 14, 17]
        model = pg.Padma().fit([own[n] for n in known], [rows[n]["affect"] for n in known])
        for name, clips in {"neutral": own[::6], "trained": own[20::3]}.items():
            flags[name] += [frames.indicative for frames in model.predict_frames(clips)]
        others = tracks[first - 24 :][:24]
        assert (model.predict_proba(others).max(1) > 0.9).mean() < 0.2
        assert np.mean([bool(doubt) for doubt in model.doubts(others)]) > 0.8
    assert (
        np.concatenate(flags["neutral"]).mean()
        < 0.5
        < 0.7
        < np.concatenate(flags["trained"]).mean()
    )
