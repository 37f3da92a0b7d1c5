"""Synthetic tracks with events planted at known times, which can be sampled at any frame rate."""

from typing import NamedTuple

import numpy as np

import padma_gpu as pg
from padma_gpu.features.measures import GAZE_NAMES, MEASURE_NAMES

EVENTS = ("blink", "smile", "brow_raise", "frown", "nod", "head_shake", "look_away")
_ANGLES = ("pitch", "yaw", "roll", *GAZE_NAMES)


class Act(NamedTuple):
    """One of `EVENTS`, or a look-alike that is none of them."""

    kind: str
    start: float
    length: float
    size: float = 1.0


def held(times, start, length, ramp):
    """From 0 smoothly up to 1, and down again."""
    share = (np.minimum(times - start, start + length - times) / ramp).clip(0, 1)
    return share * share * (3 - 2 * share)


def resting(rng=None):
    """A person's levels at rest, and with them the place of the camera."""
    levels = dict.fromkeys((*MEASURE_NAMES, *_ANGLES), 0.0)
    if rng is not None:
        levels |= {"smile": rng.uniform(0, 0.15), "eye_closure": rng.uniform(0.02, 0.35)}
        levels |= {"brow_raise": rng.uniform(0, 0.5), "brow_lower": rng.uniform(0, 0.5)}
        levels |= {name: rng.uniform(-20, 20) for name in _ANGLES}
    return levels


def script(rng, seconds):
    """Events and look-alikes, one after another, with rest between them."""
    lengths = {"blink": (0.2, 0.4), "smile": (1.2, 4), "brow_raise": (0.6, 2), "frown": (1, 3)}
    lengths |= {"nod": (0.5, 0.9), "head_shake": (0.9, 1.4), "look_away": (1.2, 3)}
    lengths |= {"lowered lids": (1.5, 3), "vowel": (0.2, 0.3), "glance": (0.2, 0.3)}
    lengths |= {"slow bow": (3.5, 5), "head aside": (0.6, 1)}
    acts, time = [], 1.0
    while time < seconds - 6:
        kind = rng.choice([*lengths, "blink", "blink"])
        acts.append(Act(str(kind), time, rng.uniform(*lengths[kind]), rng.uniform(0.8, 1.2)))
        time += acts[-1].length + rng.uniform(1, 2)
    return acts


def perform(acts, times, rest=None):
    """Each measure and angle at these times."""
    rest = rest or resting()
    signals = {name: np.full(len(times), level) for name, level in rest.items()}
    for kind, start, length, size in acts:
        part = slice(*times.searchsorted([start, start + length]))
        level = size * held(times[part], start, length, min(0.2, length / 2))
        phase = 2 * np.pi * (times[part] - start) / length
        changes = {
            "blink": {"eye_closure": level * (0.8 - rest["eye_closure"])},
            "smile": {"smile": 0.7 * level, "eye_closure": 0.25 * level},
            "brow_raise": {"brow_raise": 0.45 * level},
            "frown": {"brow_lower": 0.45 * level},
            "nod": {"pitch": 5 * size * (1 - np.cos(phase))},
            "head_shake": {"yaw": 10 * size * np.sin(2 * phase)},
            "look_away": {"gaze_yaw": 28 * level},
            "lowered lids": {"eye_closure": 0.35 * level},
            "vowel": {"smile": 0.5 * level, "jaw_open": 0.4 * level},
            "glance": {"gaze_pitch": 20 * level},
            "slow bow": {"pitch": 6 * size * (1 - np.cos(phase))},
            "head aside": {"yaw": 6 * size * (1 - np.cos(phase))},
        }
        for name, change in changes[kind].items():
            signals[name][part] += change
    return signals


def noisy(signals, rng, strength=0.03, degrees=0.5):
    return {
        name: values + rng.normal(0, degrees, len(values))
        if name in _ANGLES
        else (values + rng.normal(0, strength, len(values))).clip(0, 1)
        for name, values in signals.items()
    }


def save(path, times, signals, found=None, **metadata):
    """As a track, whose landmarks and features are zero."""
    count = len(times)
    face = np.where(np.ones(count, bool) if found is None else found, 1, np.nan).astype("f4")
    columns = {name: (values * face).astype("f4") for name, values in signals.items()}
    pose = np.column_stack([columns.pop(name, 0 * face) for name in _ANGLES[:3]])
    landmarks = np.broadcast_to(0 * face[:, None, None], (count, 68, 3))
    features = np.broadcast_to(0 * face[:, None], (count, 20))
    metadata = {"landmarker": "mesh", **metadata}
    first = np.arange(count), times, face, landmarks, pose, features
    pg.Track(*first, metadata, measures=columns).save(path)
    return path


def acted(path, acts, seconds=20, fps=30, rest=None, hidden=()):
    """The track of a performance, with no face from the start to the end of each of `hidden`."""
    times = np.arange(round(seconds * fps)) / fps
    found = np.ones(len(times), bool)
    for start, end in hidden:
        found[(times >= start) & (times < end)] = False
    return save(path, times, perform(acts, times, rest), found)
