"""What the fused method sees of a face, frame by frame and in windows of a quarter of a second.

A vector has three parts: the shape (geometry, with the head's pose and the track's measures, if
known), how much each of those moves, and texture (if known). Nothing here depends on a label.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.measures import shared_measures
from padma_gpu.affect.segments import Segments

WINDOW, _MOTION = 0.25, 0.5  # seconds
# Of geometry, measures, the movement of each, and texture. They are scaled to sum to `_VARIANCE`.
_BLOCK_WEIGHTS, _VARIANCE = (0.5, 0.4, 0.3, 0.2, 1.0), 2.2
_FINEST = 0.01  # the least change in a measure that means anything; OpenFace rounds to it
_MOST_WINDOWS = 24_000  # in a training set; beyond that, each segment gives an even sample
_READ, _CHUNK = 8192, 128  # frames of texture that are read, and that are floats, at a time


class Layout(NamedTuple):
    """What is taken of each frame."""

    features: int
    posed: bool
    textured: bool
    measures: tuple[str, ...]

    @classmethod
    def of(cls, segments: Segments) -> "Layout":
        """All that every one of these segments has."""
        extras = segments.extras
        textured = bool(extras) and all(extra.appearance is not None for extra in extras)
        measures = tuple(shared_measures(extras))
        return cls(segments.features.shape[1], bool(extras), textured, measures)

    @property
    def width(self) -> int:
        """Of the shape, and so of its movement."""
        return self.features + 3 * self.posed + len(self.measures)

    def expression(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The shape without the head's pose, and the movement of the measures or else of it."""
        first = self.width - len(self.measures)
        shape = torch.cat([vectors[:, : self.features], vectors[:, first : self.width]], 1)
        moving = slice(first, self.width) if self.measures else slice(self.features)
        return shape, vectors[:, self.width :][:, moving]


class View:
    """One segment's frames that have a face."""

    def __init__(self, segments: Segments, n: int, faces: slice) -> None:
        self.features, self.extra = segments.faces.features[faces], segments.extras[n : n + 1]
        self.rate = round(float(np.nan_to_num(segments.rates[n], nan=30)), 2)
        self._frames, self._start = segments.faces.frames[faces], int(segments.offsets[n])

    @classmethod
    def each(cls, segments: Segments) -> list["View"]:
        edges = np.cumsum([0, *segments.face_counts]).tolist()
        return [cls(segments, n, slice(edges[n], edges[n + 1])) for n in range(len(segments))]

    @cached_property
    def frames(self) -> np.ndarray:
        return self._frames.cpu().numpy() - self._start

    def smooth(self, values: Tensor, seconds: float, starts: np.ndarray | None = None) -> Tensor:
        """The running mean of a row for each frame. It never crosses a gap, or one of `starts`."""
        half = round(self.rate * seconds / 2)
        edges = np.r_[0, np.flatnonzero(np.diff(self.frames) > 1) + 1, len(values)]
        return running_mean(values, half, edges if starts is None else np.union1d(edges, starts))

    def geometry(self, layout: Layout) -> Tensor:
        """The shape and its movement."""
        shape, measures = self.features, layout.measures
        if layout.posed:  # the head's usual pose says more of where the camera stood than of affect
            pose = np.nan_to_num(self.extra[0].pose[self.frames])
            pose -= pose.sum(0) / max(1, len(pose))
            shape = torch.cat([shape, torch.as_tensor(pose).to(shape)], 1)
        if measures:
            values = np.stack([self.extra[0].measures[name][self.frames] for name in measures], 1)
            shape = torch.cat([shape, torch.as_tensor(values).to(shape)], 1)
        centred = (shape - shape[:1]).double()
        mean = self.smooth(centred, _MOTION)
        variance = self.smooth(centred.square_(), _MOTION).sub_(mean.square_())
        return torch.cat([shape, variance.clamp_(min=0).float().sqrt_()], 1)

    def texture(self, chosen: np.ndarray | slice) -> Iterator[Tensor]:
        """That of the chosen frames, in chunks that stay in a core's cache."""
        frames, stored = self.frames[chosen], self.extra[0].appearance
        for start in range(0, len(frames), _READ):
            read = torch.from_numpy(stored[frames[start : start + _READ]]).to(self.features.device)
            yield from (part.float() for part in read.split(_READ if read.is_cuda else _CHUNK))

    def windows(self, count: int, stride: int, layout: Layout) -> Tensor:
        """The means of every `stride`-th of `count` equal parts."""
        window = np.arange(len(self.features)) * count // len(self.features)
        kept = np.flatnonzero(window % stride == 0)
        lengths, shape = np.bincount(window[kept] // stride), self.geometry(layout)
        means = _means([shape[torch.as_tensor(kept, device=shape.device)].double()], lengths)
        if not layout.textured:
            return means
        return torch.cat([means, _means(self.texture(kept), lengths)], 1)


@dataclass(frozen=True)
class Windows:
    vectors: Tensor
    """(windows, width), segment after segment."""
    counts: list[int]
    """Each segment's windows."""
    seconds: np.ndarray
    """Each segment's time with a face."""
    layout: Layout
    centre: Tensor
    variance: Tensor
    """Of each column."""

    @classmethod
    def of(cls, segments: Segments, cache: dict) -> "Windows":
        """`cache` spares models that share a track's segment from reading it again."""
        views, layout, parts = View.each(segments), Layout.of(segments), []
        counts = [max(1, round(len(v.features) / max(1, v.rate * WINDOW))) for v in views]
        stride = -(-sum(counts) // _MOST_WINDOWS)
        for view, count in zip(views, counts, strict=True):
            key = (*map(id, view.extra), stride, layout)
            known = cache if layout.posed else {}  # only a track's segment has an identity
            if key not in known:
                vectors = view.windows(count, stride, layout)
                mean = vectors.mean(0)
                known[key] = vectors, mean, (vectors - mean).square_().mean(0)
            parts.append(known[key])
        each, means, variances = zip(*parts, strict=True)
        lengths, levels = list(map(len, each)), torch.stack(means)
        shares = levels.new_tensor(lengths) / sum(lengths)
        centre = shares @ (levels - levels[0]) + levels[0]  # a constant column stays exact
        variance = shares @ (torch.stack(variances) + (levels - centre).square())
        seconds = np.array([len(view.features) / view.rate for view in views])
        return cls(torch.cat(each), lengths, seconds, layout, centre, variance)

    @property
    def movement(self) -> slice:
        return slice(self.layout.width, 2 * self.layout.width)

    @property
    def texture(self) -> slice:
        return slice(self.movement.stop, None)

    def balance(self, variance: Tensor, emphasis: Tensor | float = 1.0) -> Tensor:
        """Gains that standardise each column, scale it by `emphasis`, and weigh the blocks."""
        width, measures = self.layout.width, len(self.layout.measures)
        padded, edges = variance.clone(), (width - measures, width, 2 * width - measures, 2 * width)
        padded[self.texture] += 0.1 * variance[self.texture].mean()  # near-empty bins
        for edge in edges[1::2]:  # an action unit may stand still in training, and then move
            padded[edge - measures : edge] += _FINEST**2
        gains = torch.where(padded > 1e-12, emphasis * padded.rsqrt(), 0)
        blocks = gains.tensor_split(edges), variance.tensor_split(edges), _BLOCK_WEIGHTS
        for gain, spread, weight in zip(*blocks, strict=True):
            gain *= (weight / (gain.square() @ spread).clamp(min=1e-2)).sqrt()
        return gains * (_VARIANCE / (gains.square() @ variance).clamp(min=1e-3)).sqrt()


def running_mean(values: Tensor, half: int, edges: np.ndarray) -> Tensor:
    """Of each row and `half` on either side of it, within the parts that `edges` mark."""
    at, lengths = np.arange(len(values)), np.diff(edges)
    first, last = edges[:-1].repeat(lengths), edges[1:].repeat(lengths)
    bounds = np.array([np.maximum(at - half, first), np.minimum(at + half + 1, last)])
    low, high = torch.as_tensor(bounds, device=values.device)
    sums = values.new_zeros(len(at) + 1, values.shape[1], dtype=torch.float64)
    torch.cumsum(values, 0, dtype=torch.float64, out=sums[1:])
    totals = sums.index_select(0, high).sub_(sums.index_select(0, low))
    return totals.div_((high - low)[:, None].double())


def _means(chunks: Iterable[Tensor], lengths: np.ndarray) -> Tensor:
    """Of each run of rows, from sums that no order of addition can change by a float's step."""
    window_of_row = torch.as_tensor(np.repeat(np.arange(len(lengths)), lengths))
    sums, done = None, 0
    for chunk in chunks:
        sums = chunk.new_zeros(len(lengths), chunk.shape[1]) if sums is None else sums
        sums.index_add_(0, window_of_row[done : done + len(chunk)].to(chunk.device), chunk)
        done += len(chunk)
    assert sums is not None
    return sums.div_(torch.as_tensor(lengths[:, None]).to(sums)).float()
