"""Synthetic tracks that have landmarks to draw, and a synthetic scaling study."""

import numpy as np

import padma_gpu as pg
from padma_gpu.features.alignment import TEMPLATE
from tests.support.studies import write_table

SUBJECTS = ("<script>alert(1)</script>", "=SUM(1)", "../山田")
AFFECTS = ("$x^$", '_"><img src=x onerror=alert(1)>', "喜び")
LONG = "longitudinal_pain_study_wave_{}_morning_session_front_camera"


def save_face_track(path, affect, rng, frames=90):
    """The jaw drops for the middle third, where the features lean the way of number `affect`.

    The head is tilted throughout, and there is no face in the first tenth.
    """
    shown = (np.arange(frames) * 3 // frames == 1)[:, None]
    features = rng.normal(0, 1, (frames, 20))
    features += shown * np.random.default_rng(affect).normal(0, 4, 20)
    landmarks = np.repeat(TEMPLATE[None], frames, 0)
    landmarks[:, [*range(5, 12), *range(55, 60), 65, 66, 67], 1] += 0.2 * shown
    cos, sin = np.cos(0.4), np.sin(0.4)
    landmarks = 90 * landmarks @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + (300, 200, 0)
    arrays = [np.float32(a) for a in (np.ones(frames), landmarks, np.zeros((frames, 3)), features)]
    for array in arrays:
        array[: frames // 10] = np.nan
    numbers = np.arange(frames)
    pg.Track(numbers, numbers / 30, *arrays, {"landmarker": "mesh"}).save(path)
    return path.name


def face_study(folder, subjects=SUBJECTS, affects=AFFECTS, each=3, frames=90, more=()):
    rng = np.random.default_rng(0)
    rows = [
        {"path": save_face_track(folder / f"{person}-{n}.parquet", kind, rng, frames)}
        | {"subject": subject, "affect": affects[kind]}
        for person, subject in enumerate(subjects)
        for n in range(each * len(affects))
        for kind in [n % len(affects)]
    ]
    return write_table(folder / "study.csv", [*rows, *more])


def scaling_study(units=("AU1", "AU12"), subjects=(8, 16, 32, 64), frames=(450, 900, 1800)):
    """More subjects help and more frames do not. The last of several units has no figures."""
    lost = units[-1] if units[1:] else None
    cells = [
        {
            "subjects": count,
            "frames": amount,
            "auc": {
                unit: None if unit == lost else 0.97 - (2 + n % 3) / (count + 4) + amount / 1e5
                for n, unit in enumerate(units)
            },
            "sd": {unit: None if unit == lost else 0.03 for unit in units},
        }
        for count in subjects
        for amount in frames
    ]
    none = dict.fromkeys(("beta", "t", "p", "change", "change_low", "change_high"))
    none |= {"verdict": "not tested"}
    effects = {
        "subjects": {"beta": 0.81, "t": 9.5, "p": 1e-6, "change": 0.14, "verdict": "helped"},
        "frames": {"beta": -0.02, "t": -0.3, "p": 0.77, "change": 0.0, "verdict": "cannot tell"},
    }
    for own in effects.values():
        own |= {"change_low": own["change"] - 0.03, "change_high": own["change"] + 0.03}
    grid = {"subjects": list(subjects), "frames": list(frames)}
    return grid | {
        "features": "sift",
        "folds": 10,
        "people": 80,
        "units": list(units),
        "base_rates": {unit: {"mean": 0.2, "sd": 0.1, "frames": 5000} for unit in units},
        "cells": cells,
        "regression": {
            unit: {k: own if grid[k][1:] and unit != lost else none for k, own in effects.items()}
            for unit in units
        },
        "conclusions": {unit: f"{unit}: more subjects helped." for unit in units},
        "warnings": [],
        "settings": {"seed": 0, "costs": [0.1, 1], "scheduler": None},
    }
