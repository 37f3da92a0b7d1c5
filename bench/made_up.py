"""Synthetic tracks and studies of any size, and the floors that go with them."""

import itertools
import warnings

import numpy as np
import pyarrow.parquet as pq
from harness import timed

import padma_gpu as pg
from padma_gpu.features.alignment import TEMPLATE
from padma_gpu.features.measures import MEASURE_NAMES
from tests.support.studies import read_table, write_table


def synthetic_track(frames, affect, rng, fps=30):
    """Noise, in which an affect shows for a second in every ten; or throughout, under 3 s."""
    shown = (np.arange(frames) + rng.integers(fps)) % (10 * fps) < fps
    shown = np.float32(shown | (frames < 3 * fps))[:, None]
    own = np.random.default_rng(affect)
    noise = rng.standard_normal((min(frames, 4001), 68, 3), np.float32)
    change = shown[:, None] * np.float32(own.normal(0, 2, (68, 3)))
    landmarks = TEMPLATE * 90 + 200 + noise[np.arange(frames) % len(noise)] / 3 + change
    features, pose = pg.measure(landmarks)
    appearance = rng.integers(30, 46, (frames, 1152), np.uint8)
    appearance[shown[:, 0] > 0] += own.integers(0, 12, 1152, np.uint8)
    numbers, sure = np.arange(frames), np.ones(frames, np.float32)
    about = {"landmarker": "mesh", "width": 640, "height": 480}
    strengths = rng.uniform(0.05, 0.15, (len(MEASURE_NAMES), frames)).astype(np.float32)
    strengths[affect % len(MEASURE_NAMES)] += 0.6 * shown[:, 0]
    measures = dict(zip(MEASURE_NAMES, strengths, strict=True))
    columns = numbers, numbers / fps, sure, landmarks, pose, features
    return pg.Track(*columns, about, appearance, measures=measures)


def track_study(folder, people, segments, frames, affects):
    rows, rng = [], np.random.default_rng(0)
    for person, n in np.ndindex(people, segments):
        synthetic_track(frames, n % affects, rng).save(folder / f"{person}-{n}.parquet")
        labels = {"affect": f"a{n % affects}", "level": n % affects}
        rows.append({"path": f"{person}-{n}.parquet", "subject": person, **labels})
    return write_table(folder / "study.csv", rows)


def reading(folder):
    """Every file of the folder, once."""
    for path in folder.glob("*.*"):
        pq.read_table(path) if path.suffix == ".parquet" else path.read_bytes()


def plain_ridge(study, folds=None):
    """scikit-learn's ridge on every third frame's features and appearance, for the same folds."""
    from sklearn.linear_model import RidgeClassifier

    rows = read_table(study)
    people = [list(own) for _, own in itertools.groupby(rows, lambda row: row["subject"])]

    def person(own):
        tracks = [pg.Track.load(study.parent / row["path"])[::3] for row in own]
        x = np.concatenate([np.c_[track.features, track.appearance] for track in tracks])
        y = np.repeat([row["affect"] for row in own], list(map(len, tracks)))
        with warnings.catch_warnings(action="ignore"):
            return timed(lambda: RidgeClassifier().fit(x, y))[0]

    # One fit is timed for each of two people, and stands for the others of its size.
    fits = (folds or len(people[0])) + 1 if folds != 0 else 1
    return (
        np.mean(list(map(person, people[:2]))) * fits * len(people)
        + timed(lambda: reading(study.parent))[0]
    )


def model_in(folder):
    (folder / "train").mkdir()
    return pg.fit(track_study(folder / "train", 1, 8, 600, 4), folder / "train").models["0"]


def pooled_model_in(folder):
    (folder := folder / "others").mkdir()
    return pg.fit(track_study(folder, 4, 8, 60, 4), folder, pooled=True).models[None]
