"""Finding events in a recording's signals.

Every limit is in seconds or in the signal's units, and none in frames, so that a count does not
depend on the frame rate.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from padma_gpu.description.signals import brows, head
from padma_gpu.description.signals.clock import SLOWEST_FRAME, Clock, noise
from padma_gpu.description.signals.spans import NO_SPANS, Spans, above, highest, lowest

Signals = Mapping[str, np.ndarray]
"""(frames,) under the names, and on the scales, of a track's own measures and pose."""


class Rule(NamedTuple):
    signals: tuple[str, ...]
    high: float
    """How far from rest the signal must come: a strength, or degrees."""
    low: float = 0.0
    """The event lasts for as long as the signal stays beyond this."""
    shortest: float = 0.0
    """The least seconds, breaks aside."""
    pause: float = 0.0
    """A shorter break does not end the event."""
    unseen: float = 0.0
    """Nor does this long a stretch with no usable frame."""
    least_rate: float = 3.5
    """Frames a second, below which the event can fall between frames."""


RULES = {
    "blink": Rule(("eye_closure",), 0.15, 0.08, shortest=0.07, unseen=0.15, least_rate=11.5),
    "smile": Rule(("smile",), 0.4, 0.25, shortest=0.5, pause=0.5, unseen=1),
    "brow_raise": Rule(("brow_raise",), 0.3, 0.2, shortest=0.2, pause=0.2, unseen=1),
    "frown": Rule(("brow_lower",), 0.3, 0.2, shortest=0.5, pause=0.3, unseen=1),
    "nod": Rule(("pitch", "yaw"), 4, least_rate=9.5),
    "head_shake": Rule(("yaw", "pitch"), 3.5, least_rate=9.5),
    "look_away": Rule(("gaze_yaw", "gaze_pitch"), 15, 10, shortest=0.5, pause=0.2, unseen=5),
}
EVENTS = tuple(RULES)
LASTING = ("smile", "brow_raise", "frown", "look_away")
"""Those that are measured from rest, and can go on for the whole of a clip."""

_SMOOTHING = 0.2  # seconds, for expressions and gaze
LONGEST_BLINK = 0.6
_ABOVE_NOISE = 5.5  # standard deviations
_INSTANT = 1e-4  # seconds
_LOWERED = 0.55  # eye closure, above which the lids are too low for a blink to be told


def _smiling(signals: Signals, rest: Mapping[str, float]) -> np.ndarray:
    return signals["smile"] - rest["smile"]


_HELD = {"smile": _smiling, "brow_raise": brows.raised, "frown": brows.lowered}
"""For each expression, how far every frame is from rest."""


class Found(NamedTuple):
    """One kind of event through a recording."""

    spans: Spans
    watched: Clock
    """The frames in which it could have been seen."""


def find_events(
    clock: Clock, signals: Signals, rest: Mapping[str, float], events: Sequence[str] = EVENTS
) -> dict[str, Found]:
    """Those of the `events` that could have been seen. `rest` has each signal's resting level."""
    found = {}
    for event in events:
        rule = RULES[event]
        watched, values = clock.at_least(rule.least_rate), [signals[name] for name in rule.signals]
        if not (watched.usable & np.isfinite(sum(values))).any():
            continue
        if event == "blink":
            spans = _blinks(watched, values[0], rule)
        elif event == "nod":
            spans = head.nods(watched, values[0], values[1], rule.high)
        elif event == "head_shake":
            spans = head.shakes(watched, values[0], values[1], rule.high)
        elif event == "look_away":
            spans = _held(watched, _gaze_distance(watched, signals, rest, rule), rule)
        else:
            spans = _held(watched, watched.smoothed(_HELD[event](signals, rest), _SMOOTHING), rule)
        found[event] = Found(spans, watched)
    return found


def _gaze_distance(
    clock: Clock, signals: Signals, rest: Mapping[str, float], rule: Rule
) -> np.ndarray:
    """Degrees from the usual direction. Where the lids hide the eyes, a turned head tells."""

    def distance(*names: str) -> np.ndarray:
        return np.hypot(*(clock.smoothed(signals[name], _SMOOTHING) - rest[name] for name in names))

    of_gaze = distance(*rule.signals)
    if not (hidden := np.isnan(of_gaze) & clock.usable).any():
        return of_gaze
    of_head = distance("yaw", "pitch")
    return np.where(hidden & (of_head > rule.low), of_head, of_gaze)


def _held(clock: Clock, distance: np.ndarray, rule: Rule) -> Spans:
    """The stretches in which a signal keeps its `distance` from rest."""
    spans = above(clock, distance, rule.low, rule.high)
    if not len(spans.starts):
        return spans
    seen = clock.weights * np.isfinite(distance)
    starts, ends = clock.accumulated(seen, np.array(spans))
    never_seen_to_stop = starts[1:] - ends[:-1] < rule.pause
    joined = spans.joined(np.where(never_seen_to_stop, max(rule.pause, rule.unseen), 0))
    held = np.add.reduceat(spans.lengths, spans.starts.searchsorted(joined.starts))
    return joined.only(held >= rule.shortest)


def _blinks(clock: Clock, closure: np.ndarray, rule: Rule) -> Spans:
    """Brief rises of the lids' closure over its level just before and just after.

    So narrow eyes, a squinting smile and a look downwards, which all last, are not blinks.
    """
    times, closure = clock.times, clock.smoothed(closure, SLOWEST_FRAME)
    around = Spans(times - LONGEST_BLINK / 2, times + LONGEST_BLINK / 2)
    # A morphological opening, which cuts off every peak that is narrower than its window.
    floor = np.where(np.isfinite(closure), lowest(times, closure, around), np.nan)
    level = highest(times, floor, around)
    rise = np.where(level < _LOWERED, closure - level, 0 * closure)
    if not (rise >= rule.high).any():
        return NO_SPANS
    # The opening runs along the troughs of any noise, and so lies a little too low.
    rise -= np.quantile(rise[~np.isnan(rise)], 0.4)
    least = max(rule.high, _ABOVE_NOISE * noise(closure))
    spans = above(clock, rise, rule.low, least)
    # Eyes that are shut as the face comes into view, or leaves it, may have been shut for long.
    seen = clock.weights * np.isfinite(rise)
    moments = np.array([spans.starts - _INSTANT, *spans, spans.ends + _INSTANT])
    before, starts, ends, after = clock.accumulated(seen, moments)
    blinks = spans.joined(np.where(starts[1:] - ends[:-1] < _INSTANT, rule.unseen, 0))
    closing = np.isin(blinks.starts, spans.starts[starts - before > _INSTANT / 2])
    opening = np.isin(blinks.ends, spans.ends[after - ends > _INSTANT / 2])
    return blinks.only(closing & opening & (blinks.lengths >= rule.shortest))
