"""What the fused method sees of a face, frame by frame and in windows of a quarter of a second.

A vector has three blocks: geometry (with the head's pose and another tool's measures, if known),
how much each of those moves, and texture (if known). Nothing here depends on a label, or on
another segment.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.segments import Segments

WINDOW, _MOTION = 0.25, 0.5  # seconds
_BLOCK_WEIGHTS = (0.7, 0.5, 1.0)
_FINEST = 0.01  # the least change in a measure that means anything; OpenFace rounds to it
_MOST_WINDOWS = 24_000  # in a training set; beyond that, each segment gives an even sample
_READ, _CHUNK = 8192, 128  # frames of texture that are read, and that are floats, at a time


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

    def smooth(self, values: Tensor, seconds: float) -> Tensor:
        """The running mean of a row for each frame. It never crosses a gap."""
        at, half = np.arange(len(values)), round(self.rate * seconds / 2)
        edges = np.r_[0, np.flatnonzero(np.diff(self.frames) > 1) + 1, len(at)]
        first, last = edges[:-1].repeat(np.diff(edges)), edges[1:].repeat(np.diff(edges))
        bounds = np.array([np.maximum(at - half, first), np.minimum(at + half + 1, last)])
        low, high = torch.as_tensor(bounds, device=values.device)
        sums = values.new_zeros(len(at) + 1, values.shape[1], dtype=torch.float64)
        torch.cumsum(values, 0, dtype=torch.float64, out=sums[1:])
        totals = sums.index_select(0, high).sub_(sums.index_select(0, low))
        return totals.div_((high - low)[:, None].double())

    def geometry(self, posed: bool, measures: Sequence[str]) -> Tensor:
        """The first two blocks."""
        shape = self.features
        if posed:  # the head's usual pose says more of where the camera stood than of affect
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
        """The third block of the chosen frames, in chunks that stay in a core's cache."""
        frames, stored = self.frames[chosen], self.extra[0].appearance
        for start in range(0, len(frames), _READ):
            read = torch.from_numpy(stored[frames[start : start + _READ]]).to(self.features.device)
            yield from (part.float() for part in read.split(_READ if read.is_cuda else _CHUNK))

    def windows(
        self, count: int, stride: int, posed: bool, textured: bool, measures: Sequence[str]
    ) -> Tensor:
        """The means of every `stride`-th of `count` equal parts."""
        window = np.arange(len(self.features)) * count // len(self.features)
        kept = np.flatnonzero(window % stride == 0)
        lengths, shape = np.bincount(window[kept] // stride), self.geometry(posed, measures)
        means = _means([shape[torch.as_tensor(kept, device=shape.device)].double()], lengths)
        return torch.cat([means, _means(self.texture(kept), lengths)], 1) if textured else means


class Windows(NamedTuple):
    vectors: Tensor
    """(windows, width), segment after segment."""
    counts: list[int]
    """Each segment's windows."""
    movement: slice
    """The columns of the second block. Geometry comes before it, and texture after."""
    measures: int = 0
    """How many columns at the end of each of the first two blocks are another tool's measures."""

    @classmethod
    def of(
        cls,
        segments: Segments,
        posed: bool,
        textured: bool,
        cache: dict,
        measures: Sequence[str] = (),
    ) -> "Windows":
        """`cache` spares models that share a track's segment from reading it again."""
        views, parts = View.each(segments), []
        counts = [max(1, round(len(v.features) / max(1, v.rate * WINDOW))) for v in views]
        stride = -(-sum(counts) // _MOST_WINDOWS)
        for view, count in zip(views, counts, strict=True):
            key = (*map(id, view.extra), stride, textured, *measures)
            known = cache if posed else {}  # only a track's segment has an identity
            if key not in known:
                known[key] = view.windows(count, stride, posed, textured, measures)
            parts.append(known[key])
        width = segments.features.shape[1] + (3 if posed else 0) + len(measures)
        lengths = [len(part) for part in parts]
        return cls(torch.cat(parts), lengths, slice(width, 2 * width), len(measures))

    def balance(self, variance: Tensor, emphasis: Tensor | float = 1.0) -> Tensor:
        """Gains that standardise each column, scale it by `emphasis`, and even out the blocks."""
        padded, edges = variance.clone(), (self.movement.start, self.movement.stop)
        texture = slice(self.movement.stop, None)
        padded[texture] += 0.1 * variance[texture].mean()  # near-empty bins
        for edge in edges:  # an action unit may stand still all through training, and then move
            padded[edge - self.measures : edge] += _FINEST**2
        gains = torch.where(padded > 1e-12, emphasis / padded.sqrt(), 0)
        blocks = gains.tensor_split(edges), variance.tensor_split(edges), _BLOCK_WEIGHTS
        for gain, spread, weight in zip(*blocks, strict=True):
            gain *= (weight / (gain.square() @ spread).clamp(min=1e-12)).sqrt()
        return gains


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
