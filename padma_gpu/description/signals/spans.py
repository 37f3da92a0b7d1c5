"""Stretches of time in which a signal is high."""

from typing import NamedTuple

import numpy as np

from padma_gpu.description.signals.clock import Clock


class Spans(NamedTuple):
    """In order of time, in seconds."""

    starts: np.ndarray
    ends: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    def only(self, chosen: np.ndarray) -> "Spans":
        return Spans(self.starts[chosen], self.ends[chosen])

    def joined(self, pause: float | np.ndarray) -> "Spans":
        """Neighbours less than `pause` apart become one. An array has a limit for each gap."""
        if len(self.starts) < 2:
            return self
        apart = self.starts[1:] - self.ends[:-1] >= pause
        return Spans(self.starts[np.append(True, apart)], self.ends[np.append(apart, True)])


NO_SPANS = Spans(np.zeros(0), np.zeros(0))


def above(clock: Clock, values: np.ndarray, low: float, high: float) -> Spans:
    """Hysteresis: the stretches in which `values` stay over `low`, and somewhere reach `high`.

    An edge lies where the line between two frames crosses `low`, so it is not tied to the frames.
    A NaN, or a hole in the recording, ends a stretch.
    """
    if not (values >= high).any():
        return NO_SPANS
    times, inside = clock.times, values > low
    known = np.isfinite(values)
    linked = known[:-1] & known[1:] & (clock.ends[:-1] > times[1:] - 1e-6)
    goes_on = inside[:-1] & inside[1:] & linked
    firsts = np.flatnonzero(inside & ~np.append(False, goes_on))
    lasts = np.flatnonzero(inside & ~np.append(goes_on, False))
    reached = np.fmax.reduceat(values, firsts) >= high
    firsts, lasts = firsts[reached], lasts[reached]

    def crossing(before: np.ndarray) -> np.ndarray:
        share = (low - values[before]) / (values[before + 1] - values[before])
        return times[before] + share * (times[before + 1] - times[before])

    starts, ends = times[firsts], clock.ends[lasts]
    seen_rising, seen_falling = np.append(False, linked)[firsts], np.append(linked, False)[lasts]
    starts[seen_rising] = crossing(firsts[seen_rising] - 1)
    ends[seen_falling] = crossing(lasts[seen_falling])
    return Spans(starts, ends)


def lowest(times: np.ndarray, values: np.ndarray, spans: Spans) -> np.ndarray:
    """The least of the frames' values in each span, NaN aside. A span must hold a frame."""
    firsts, stops = times.searchsorted(spans.starts), times.searchsorted(spans.ends, "right")
    bounds = np.column_stack([firsts, stops]).ravel()
    return np.fmin.reduceat(np.append(values, np.nan), bounds)[::2]


def highest(times: np.ndarray, values: np.ndarray, spans: Spans) -> np.ndarray:
    return -lowest(times, -values, spans)
