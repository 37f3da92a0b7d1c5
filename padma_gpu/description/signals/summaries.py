"""Means, spreads and rates within windows of time, each frame weighted by how long it was shown."""

from typing import NamedTuple

import numpy as np

from padma_gpu.description.signals.clock import Clock, sums_at_edges
from padma_gpu.description.signals.events import Found


class Moments(NamedTuple):
    """(windows, measures) each; NaN where a window has no value."""

    mean: np.ndarray
    sd: np.ndarray
    seconds: np.ndarray
    """For how long the measure was known."""


class Tally(NamedTuple):
    """(windows,) for one kind of event."""

    counts: np.ndarray
    """Of those that begin in the window; NaN where none could have been seen."""
    watched: np.ndarray
    """The seconds in which one could have been seen."""
    during: np.ndarray
    """Those of them in which one was under way."""


def bin_edges(start: float, end: float, width: float | None, step: float) -> np.ndarray:
    """Windows of `width` seconds from `start`. A remainder under one frame joins the last."""
    if width is None:
        return np.array([start, end])
    count = max(1, int(np.ceil((end - start - 0.99 * min(step, width)) / width)))
    return np.append(start + width * np.arange(count), end)


def usable_seconds(clock: Clock, edges: np.ndarray) -> np.ndarray:
    """(windows,) The tail of a frame that began in the window before does not count alone."""
    seconds = np.diff(clock.usable_until(edges))
    begun = clock.usable_times.searchsorted(edges - 1e-3)
    return np.where((np.diff(begun) > 0) | (seconds > np.diff(edges) / 2), seconds, 0)


def moments(clock: Clock, values: np.ndarray, edges: np.ndarray) -> Moments:
    """Of `values` (frames, measures). A frame that crosses an edge is shared by its windows."""
    first, last = clock.times.searchsorted(edges[[0, -1]], "right")
    cuts = np.union1d(edges, clock.times[first:last])
    frames = np.maximum(clock.times.searchsorted(cuts[:-1], "right") - 1, 0)
    firsts = cuts.searchsorted(edges)
    pieces, firsts = np.diff(firsts), firsts[:-1]
    seconds = np.diff(clock.usable_until(cuts)) * (usable_seconds(clock, edges) > 0).repeat(pieces)

    values = values[frames]
    known = np.isfinite(values)
    values, weights = np.where(known, values, 0), known * seconds[:, None]
    total = np.add.reduceat(weights, firsts)
    with np.errstate(invalid="ignore"):
        mean = np.add.reduceat(weights * values, firsts) / total
        squares = (values - mean.repeat(pieces, 0)) ** 2
        sd = np.sqrt(np.add.reduceat(weights * squares, firsts) / total)
    sd[np.add.reduceat(weights > 1e-6, firsts, dtype=int) < 2] = np.nan
    return Moments(mean, sd, total)


def tally(found: Found, edges: np.ndarray, watched: np.ndarray) -> Tally:
    """`watched` is `usable_seconds` of the event's own clock."""
    spans, clock = found
    counts = np.diff(spans.starts.searchsorted(edges)).astype(float)
    during = np.zeros(len(counts))
    if len(spans.starts):
        starts, ends = clock.usable_until(np.array(spans))
        knots, sums = np.column_stack([starts, ends]).ravel(), sums_at_edges(ends - starts)
        during = np.diff(np.interp(clock.usable_until(edges), knots, sums))
    counts[watched == 0] = np.nan
    return Tally(counts, watched, np.minimum(during, watched))
