"""Nods and head shakes: quick strokes of the head, there and back."""

from typing import NamedTuple

import numpy as np

from padma_gpu.description.signals.clock import SLOWEST_FRAME, Clock, noise
from padma_gpu.description.signals.spans import NO_SPANS, Spans, above, highest, lowest

_ABOVE_NOISE = 5  # standard deviations
_STILL, _MOVING = 6.0, 15.0  # degrees a second
_LONGEST_STROKE, _LONGEST_PAUSE = 0.8, 0.3  # seconds
_RETURN = 0.25  # the least share of a stroke that the next one must undo, and the reverse


class Strokes(NamedTuple):
    """Movements in one direction, in order of time."""

    spans: Spans
    turns: np.ndarray
    """Signed degrees."""


def nods(clock: Clock, pitch: np.ndarray, yaw: np.ndarray, least: float) -> Spans:
    """The head goes down and comes up, once or more, by `least` degrees."""
    return _bouts(clock, pitch, yaw, least, down_and_up=True)


def shakes(clock: Clock, yaw: np.ndarray, pitch: np.ndarray, least: float) -> Spans:
    """The head turns three times or more by `least` degrees. Twice is a glance aside and back."""
    return _bouts(clock, yaw, pitch, least, down_and_up=False)


def _bouts(
    clock: Clock, angle: np.ndarray, across: np.ndarray, least: float, down_and_up: bool
) -> Spans:
    angle = clock.smoothed(angle, SLOWEST_FRAME)
    known = np.isfinite(angle)
    if known.sum() < 3 or np.ptp(angle[known]) < least:
        return NO_SPANS
    least = max(least, _ABOVE_NOISE * noise(angle))
    (starts, ends), turns = _strokes(clock, angle, clock.smoothed(across, SLOWEST_FRAME), least)
    if len(turns) < 2:
        return NO_SPANS
    undone = -turns[1:] / turns[:-1]
    answered = (undone > _RETURN) & (undone < 1 / _RETURN)
    answered &= starts[1:] - ends[:-1] < _LONGEST_PAUSE
    firsts = np.flatnonzero(np.append(True, ~answered))
    lasts = np.flatnonzero(np.append(~answered, True))
    counts = lasts - firsts + 1
    enough = counts >= 3
    if down_and_up:
        enough |= (counts == 2) & (turns[firsts] > 0)
    return Spans(starts[firsts], ends[lasts]).only(enough).joined(_LONGEST_PAUSE)


def _strokes(clock: Clock, angle: np.ndarray, across: np.ndarray, least: float) -> Strokes:
    """Those that are quick, wide enough, and more along `angle` than `across` it."""
    times, known = clock.times, np.isfinite(angle)

    def angle_at(moments: np.ndarray) -> np.ndarray:
        return np.interp(moments, times[known], angle[known])

    half = SLOWEST_FRAME / 2
    speed = np.where(
        known, (angle_at(times + half) - angle_at(times - half)) / SLOWEST_FRAME, np.nan
    )
    forth, back = above(clock, speed, _STILL, _MOVING), above(clock, -speed, _STILL, _MOVING)
    spans = Spans(np.append(forth.starts, back.starts), np.append(forth.ends, back.ends))
    spans = spans.only(spans.starts.argsort())
    turns = angle_at(spans.ends) - angle_at(spans.starts)
    aside = highest(times, across, spans) - lowest(times, across, spans)
    kept = (abs(turns) >= least) & (abs(turns) > aside) & (spans.lengths <= _LONGEST_STROKE)
    return Strokes(spans.only(kept), turns[kept])
