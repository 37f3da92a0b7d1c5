"""Finding segments that show the same moments, however each was encoded, sized or trimmed.

Nobody moves their head, eyes and mouth in the same way twice. So a few lively moments of each
segment are looked up among all of that person's, and among everyone's lively ones. What is found is
checked at length.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d

from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.study.segments import Segment

_FEATURES = [
    FEATURE_NAMES.index(name)
    for name in ("mouth_height", "eye_opening_right", "mouth_perimeter", "brow_height_right")
]
# The columns of a series are those, and then yaw, pitch, roll, and the face's x and y.
_LOOKED_UP, _MIRRORED = [0, 1, 2, 8], [4, 6, 7]
_RATE, _FINE, _COARSE = 30, 1.5, 8  # samples a second, and the band that is kept, in samples
_MOMENT, _STEP, _WAVES = 32, 2, 4  # samples in one, between two, and its numbers for each column
_BASIS = dct(np.eye(_MOMENT, dtype=np.float32))[:, 1 : _WAVES + 1]
_QUERIES, _NEAREST = 6, 2  # moments of a segment that are looked up, and segments found for each
_LIKELY = 0.7  # the product of two moments' numbers that is worth checking
_AT_ONCE = 4_000_000  # such products
_ALIKE = 0.5  # the columns' mean correlation
_ENOUGH, _PLENTY = 0.7, 5 * _RATE  # of the shorter segment, or samples, that must be shared
_SAME_PATH, _JITTER = 0.12, 0.006  # of the head's movement, and what tracking adds
_SAME_SHAPE = 0.035  # the features' median difference, in distances between the eyes' corners


class _Series(NamedTuple):
    shapes: np.ndarray
    """(samples, features)."""
    motion: np.ndarray
    """(samples, columns), without drift or jitter."""
    path: np.ndarray
    """(samples, 2): where the face is, in distances between its eyes' corners."""


class _Moments(NamedTuple):
    """Each second or so of some segments, in their order."""

    points: np.ndarray
    """(moments, numbers), of length 1."""
    owners: np.ndarray
    times: np.ndarray
    lively: np.ndarray
    """Whether it is one of the few that are looked up."""


def copies_among(segments: list[Segment]) -> list[tuple[int, int]]:
    """Pairs of places in the list, the lower first. Segments under a second long are not found."""
    series = {n: each for n, segment in enumerate(segments) if (each := _series(segment))}
    moments, people = {n: _moments(each, n) for n, each in series.items()}, defaultdict(list)
    for n in moments:
        people[segments[n].row.subject].append(moments[n])
    candidates = {found for own in people.values() for found in _alike(own, lively_only=False)}
    if len(people) > 1:  # to compare all of everyone's moments would take too long
        candidates.update(_alike(list(moments.values()), lively_only=True))
    found: set[tuple[int, int]] = set()
    for first, second, lag in sorted(candidates):
        apart = segments[first].row.source.key != segments[second].row.source.key
        if apart and (first, second) not in found and _same(series[first], series[second], lag):
            found.add((first, second))
    return sorted(found)


def _series(segment: Segment) -> _Series | None:
    times = segment.times[segment.found]
    if len(times) < _MOMENT / 4 or np.ptp(times) > 0.2 * len(times):  # too few a second
        return None
    ticks = np.arange(times[0], times[-1], 1 / _RATE)
    if len(ticks) < _MOMENT:
        return None
    values = np.column_stack([segment.features, segment.pose, segment.framing[:, :2]])
    values = np.nan_to_num(values[segment.found])
    place = np.interp(ticks, times, np.arange(len(times)))
    before, share = place.astype(int), (place % 1).astype(np.float32)[:, None]
    values = values[before] * (1 - share) + values[(before + 1).clip(max=len(times) - 1)] * share
    shapes, moving = values[:, : len(FEATURE_NAMES)], values[:, [*_FEATURES, *range(-5, 0)]]
    fine, coarse = (gaussian_filter1d(moving, width, axis=0) for width in (_FINE, _COARSE))
    return _Series(
        shapes, fine - coarse, fine[:, -2:] / (np.nanmedian(segment.framing[:, 2]) + 1e-9)
    )


def _moments(series: _Series, owner: int) -> _Moments:
    views = sliding_window_view(series.motion[:, _LOOKED_UP], _MOMENT, axis=0)[::_STEP]
    waves = views @ _BASIS
    sizes = np.linalg.norm(waves, axis=2, keepdims=True) + 1e-12
    points = (waves / sizes).reshape(len(waves), -1) / len(_LOOKED_UP) ** 0.5
    liveliness, places = np.log(sizes).sum((1, 2)), np.arange(len(waves))
    lively = [
        part[liveliness[part].argmax()] for part in np.array_split(places, _QUERIES) if len(part)
    ]
    return _Moments(points, np.full(len(points), owner), _STEP * places, np.isin(places, lively))


def _alike(parts: list[_Moments], lively_only: bool) -> Iterator[tuple[int, int, int]]:
    """Two segments that have a moment alike, and by how many samples the first's comes later."""
    known = _Moments(*map(np.concatenate, zip(*parts, strict=True)))
    asked = _Moments(*(column[known.lively] for column in known))
    known = asked if lively_only else known
    step = max(1, _AT_ONCE // len(known.points))
    for start in range(0, len(asked.points), step):
        points, owners, times, _ = (column[start : start + step] for column in asked)
        likeness, rows = points @ known.points.T, np.arange(len(points))
        passed = owners
        for _ in range(1 if lively_only else _NEAREST):  # passing over its own, and the last found
            spans = (known.owners.searchsorted(passed, side) for side in ("left", "right"))
            for row, first, last in zip(likeness, *spans, strict=True):
                row[first:last] = -1
            best = likeness.argmax(1)
            passed, lags = known.owners[best], times - known.times[best]
            found = np.column_stack([owners, passed, lags])[likeness[rows, best] > _LIKELY]
            for a, b, lag in found.tolist():
                yield (a, b, lag) if a < b else (b, a, -lag)


def _same(first: _Series, second: _Series, lag: int) -> bool:
    def shared(lag: int) -> tuple[slice, slice]:
        a, b = max(lag, 0), max(-lag, 0)
        count = max(0, min(len(first.motion) - a, len(second.motion) - b))
        return slice(a, a + count), slice(b, b + count)

    def likeness(lag: int) -> float:
        ours, theirs = shared(lag)
        return _likeness(first.motion[ours], second.motion[theirs])

    ours, shorter = shared(lag)[0], min(len(first.motion), len(second.motion))
    if ours.stop - ours.start < min(_ENOUGH * shorter, _PLENTY) or likeness(lag) < 0.7 * _ALIKE:
        return False
    ours, theirs = shared(lag := max(range(lag - _STEP, lag + _STEP + 1), key=likeness))
    gaps = first.shapes[ours].mean(0) - second.shapes[theirs].mean(0)
    alike = likeness(lag) > _ALIKE and np.median(abs(gaps)) < _SAME_SHAPE
    return bool(alike) and _same_path(first.path[ours], second.path[theirs])


def _same_path(first: np.ndarray, second: np.ndarray) -> bool:
    """A stereotyped gesture can correlate with another, but the head then goes elsewhere."""
    first, second = first - first.mean(0), second - second.mean(0)
    gap = min(np.linalg.norm(first - second * (side, 1)) for side in (1, -1))
    return bool(gap <= _SAME_PATH * np.linalg.norm(first) + _JITTER * len(first) ** 0.5)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The columns' correlations, averaged on Fisher's scale. One may be mirrored."""
    products = [np.einsum("ij,ij->j", *pair) for pair in ((first, first), (second, second))]
    moving = np.minimum(*products) > 1e-9
    each = np.einsum("ij,ij->j", first, second) / np.sqrt(products[0] * products[1] + 1e-30)
    fisher = np.arctanh(each.clip(-0.99, 0.99))
    fisher[_MIRRORED] *= np.sign(fisher[_MIRRORED].sum())
    return float(np.tanh(fisher[moving].mean())) if moving.sum() >= len(_FEATURES) else 0.0
