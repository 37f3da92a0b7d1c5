"""Finding segments that show the same moments, however each was encoded, sized or trimmed.

Nobody moves their head, eyes and mouth in the same way twice. So a few lively moments of each
passage are looked up among all of that person's, and among everyone's lively ones. What is found is
checked at length. A passage is a segment, with any that lie near it in its recording: of thousands
of one-second pieces, taken alone, some would be alike by chance.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d

from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.study.leaks.takes import Links, passages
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
_QUERIES, _NEAREST = 6, 2  # moments of a passage that are looked up, and passages found for each
_SPACING = 15 * _RATE  # samples between those moments, at most
_LONG = 2.0  # seconds, from which a segment is also looked up without its passage
_SHARED = 0.3  # of the shorter of two segments, in passages that are copies, that links them
_LIKELY = 0.7  # the product of two moments' numbers that is worth checking
_AT_ONCE = 4_000_000  # such products
_ALIKE = 0.5  # the columns' mean correlation
_ALIKE_THROUGHOUT = 0.42  # and that when small movements count as much as large ones
_ENOUGH, _PLENTY = 0.7, 5 * _RATE  # of the shorter passage, or samples, that must be shared
_SAME_PATH, _JITTER = 0.12, 0.006  # of the head's movement, and what tracking adds
_PIXELS = 0.4  # what tracking adds at least, which is more in a small face
_SAME_SHAPE = 0.035  # the features' median difference, in distances between the eyes' corners


class _Series(NamedTuple):
    start: float
    """The time of its first sample."""
    shapes: np.ndarray
    """(samples, features)."""
    motion: np.ndarray
    """(samples, columns), without drift or jitter."""
    path: np.ndarray
    """(samples, 2): where the face is, in distances between its eyes' corners."""
    jitter: float
    """Of the path."""


class _Moments(NamedTuple):
    """Each second or so of some passages, in their order."""

    points: np.ndarray
    """(moments, numbers), of length 1."""
    owners: np.ndarray
    times: np.ndarray
    lively: np.ndarray
    """Whether it is one of the few that are looked up."""


def copies_among(segments: list[Segment]) -> Links:
    """Pairs of places in the list, the lower first. Passages under a second long are not found."""
    whole = passages(segments)
    links = set(_copies(segments, whole))
    if any(len(own) > 1 for own in whole):  # the same clips may be joined in another order
        alone = {own[0] for own in whole if len(own) == 1}
        long = {n for n, segment in enumerate(segments) if np.ptp(segment.times) >= _LONG}
        links.update(_copies(segments, [[n] for n in sorted(alone | long)]))
    return sorted(links)


def _copies(segments: list[Segment], places: list[list[int]]) -> Links:
    """`places` has those of each passage's segments."""
    parts = [[segments[n] for n in own] for own in places]
    series = {n: each for n, part in enumerate(parts) if (each := _series(part))}
    moments, people = {n: _moments(each, n) for n, each in series.items()}, defaultdict(list)
    for n in moments:
        people[parts[n][0].row.subject].append(moments[n])
    candidates = {found for own in people.values() for found in _alike(own, lively_only=False)}
    if len(people) > 1:  # to compare all of everyone's moments would take too long
        candidates.update(_alike(list(moments.values()), lively_only=True))
    shifts: dict[tuple[int, int], float] = {}
    for first, second, lag in sorted(candidates):
        apart = parts[first][0].row.source.key != parts[second][0].row.source.key
        if apart and (first, second) not in shifts and _same(series[first], series[second], lag):
            shifts[first, second] = series[first].start + lag / _RATE - series[second].start
    links = [
        (places[first][a], places[second][b])
        for (first, second), shift in shifts.items()
        for a, b in _sharing_time(parts[first], parts[second], shift)
    ]
    return [(min(pair), max(pair)) for pair in links]


def _sharing_time(first: list[Segment], second: list[Segment], shift: float) -> Links:
    """Places in two passages, if adding `shift` to the second's times gives the first's."""
    if len(first) == len(second) == 1:
        return [(0, 0)]
    starts, ends = np.array([each.times[[0, -1]] + shift for each in second]).T
    links = []
    for n, (start, end) in enumerate(each.times[[0, -1]] for each in first):
        shared = np.minimum(end, ends) - np.maximum(start, starts)
        enough = np.minimum(_SHARED * np.minimum(end - start, ends - starts), _PLENTY / _RATE)
        links += [(n, other) for other in np.flatnonzero(shared >= enough).tolist()]
    return links


def _series(passage: list[Segment]) -> _Series | None:
    times = np.concatenate([each.times[each.found] for each in passage])
    times, firsts = np.unique(times, return_index=True)  # rows of one group may overlap
    if len(times) < _MOMENT / 4 or np.ptp(times) > 0.2 * len(times):  # too few a second
        return None
    ticks = np.arange(times[0], times[-1], 1 / _RATE)
    if len(ticks) < _MOMENT:
        return None
    tables = [np.hstack([each.features, each.pose, each.framing])[each.found] for each in passage]
    values = np.nan_to_num(np.concatenate(tables)[firsts])
    values, eye_span = values[:, :-1], np.median(values[:, -1]) + 1e-9
    place = np.interp(ticks, times, np.arange(len(times)))
    before, share = place.astype(int), (place % 1).astype(np.float32)[:, None]
    values = values[before] * (1 - share) + values[(before + 1).clip(max=len(times) - 1)] * share
    shapes, moving = values[:, : len(FEATURE_NAMES)], values[:, [*_FEATURES, *range(-5, 0)]]
    fine, coarse = (gaussian_filter1d(moving, width, axis=0) for width in (_FINE, _COARSE))
    path, jitter = fine[:, -2:] / eye_span, max(_JITTER, _PIXELS / eye_span)
    return _Series(float(ticks[0]), shapes, fine - coarse, path, jitter)


def _moments(series: _Series, owner: int) -> _Moments:
    views = sliding_window_view(series.motion[:, _LOOKED_UP], _MOMENT, axis=0)[::_STEP]
    waves = views @ _BASIS
    sizes = np.linalg.norm(waves, axis=2, keepdims=True) + 1e-12
    points = (waves / sizes).reshape(len(waves), -1) / len(_LOOKED_UP) ** 0.5
    liveliness, places = np.log(sizes).sum((1, 2)), np.arange(len(waves))
    parts = np.array_split(places, max(_QUERIES, len(series.motion) // _SPACING))
    lively = [part[liveliness[part].argmax()] for part in parts if len(part)]
    return _Moments(points, np.full(len(points), owner), _STEP * places, np.isin(places, lively))


def _alike(parts: list[_Moments], lively_only: bool) -> Iterator[tuple[int, int, int]]:
    """Two passages that have a moment alike, and by how many samples the first's comes later."""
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
    if likeness(lag) <= _ALIKE or np.median(abs(gaps)) >= _SAME_SHAPE:
        return False
    if _likeness(_evened(first.motion[ours]), _evened(second.motion[theirs])) < _ALIKE_THROUGHOUT:
        return False
    return _same_path(first.path[ours], second.path[theirs], max(first.jitter, second.jitter))


def _evened(motion: np.ndarray) -> np.ndarray:
    """At one size throughout. Two takes may share one large gesture, and then little else."""
    return motion / np.sqrt(gaussian_filter1d(motion**2, _COARSE, axis=0) + 1e-20)


def _same_path(first: np.ndarray, second: np.ndarray, jitter: float) -> bool:
    """A stereotyped gesture can correlate with another, but the head then goes elsewhere."""
    first, second = first - first.mean(0), second - second.mean(0)
    gap = min(np.linalg.norm(first - second * (side, 1)) for side in (1, -1))
    return bool(gap <= _SAME_PATH * np.linalg.norm(first) + jitter * len(first) ** 0.5)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The columns' correlations, averaged on Fisher's scale. One may be mirrored."""
    products = [np.einsum("ij,ij->j", *pair) for pair in ((first, first), (second, second))]
    moving = np.minimum(*products) > 1e-9
    each = np.einsum("ij,ij->j", first, second) / np.sqrt(products[0] * products[1] + 1e-30)
    fisher = np.arctanh(each.clip(-0.99, 0.99))
    fisher[_MIRRORED] *= np.sign(fisher[_MIRRORED].sum())
    return float(np.tanh(fisher[moving].mean())) if moving.sum() >= len(_FEATURES) else 0.0
