"""Many segments of features as one flat tensor, and what a model says of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Faces(NamedTuple):
    """The frames that have a face."""

    features: Tensor
    frames: Tensor
    """Their places among all the frames."""
    segments: Tensor
    pieces: Tensor
    """int32; it rises at each new segment, and after each frame with no face."""


@dataclass(frozen=True)
class Segments:
    features: Tensor
    """(frames, features) float32, NaN where there is no face."""
    offsets: np.ndarray
    """Segment n is the frames from `offsets[n]` up to `offsets[n + 1]`."""
    rates: np.ndarray
    """Each segment's frames a second, or NaN."""

    @classmethod
    def join(cls, parts: Sequence[Tensor], rates: Sequence[float] | np.ndarray) -> "Segments":
        offsets = np.cumsum([0, *map(len, parts)])
        return cls(torch.cat(list(parts)), offsets, np.asarray(rates, np.float64))

    def __len__(self) -> int:
        return len(self.rates)

    def span(self, n: int) -> slice:
        return slice(self.offsets[n], self.offsets[n + 1])

    def select(self, numbers: Sequence[int] | np.ndarray) -> "Segments":
        return Segments.join([self.features[self.span(n)] for n in numbers], self.rates[numbers])

    @cached_property
    def faces(self) -> Faces:
        device = self.features.device
        lengths = torch.as_tensor(np.diff(self.offsets), device=device)
        found = self.features.sum(1).isfinite()
        frames = found.nonzero()[:, 0]
        segments = torch.repeat_interleave(lengths).index_select(0, frames)
        # Frames that were skipped so far, plus segments begun, stays level exactly within a piece.
        pieces = (frames - torch.arange(len(frames), device=device) + segments).int()
        whole = len(frames) == len(found)
        features = self.features if whole else self.features.index_select(0, frames)
        return Faces(features, frames, segments, pieces)

    @cached_property
    def face_counts(self) -> np.ndarray:
        return torch.bincount(self.faces.segments, minlength=len(self)).cpu().numpy()


def frame_rate(time: np.ndarray) -> float:
    """The median rate of frames shown at these times."""
    return 1 / float(np.median(np.diff(time))) if len(time) > 1 else math.nan


class Scale(NamedTuple):
    """Maps each feature's range over the training frames to 0..1, and a constant feature to 0."""

    low: Tensor
    gain: Tensor

    @classmethod
    def fit(cls, features: Tensor) -> "Scale":
        low = features.amin(0)
        extent = features.amax(0) - low
        return cls(low, torch.where(extent > 1e-30, 1 / extent, 0))

    def __call__(self, features: Tensor) -> Tensor:
        return (features - self.low).mul_(self.gain)


class Scores(NamedTuple):
    """Scores for each affect. A row is NaN where the model has nothing to go on."""

    segments: Tensor
    frames: Tensor
    indicative: Tensor
    """(frames,) whether a frame's best affect leads by more than chance would give."""

    @classmethod
    def spread(cls, of: Segments, segments: Tensor, faces: Tensor, indicative: Tensor) -> "Scores":
        """From the rows of the frames that have a face."""
        count, at = len(of.features), of.faces.frames
        frames = faces.new_full((count, faces.shape[1]), math.nan).index_copy_(0, at, faces)
        return cls(segments, frames, indicative.new_zeros(count).index_copy_(0, at, indicative))


def best(scores: Tensor) -> np.ndarray:
    """Each row's best affect, the first of equals, or -1 for no prediction."""
    return torch.where(scores[:, 0].isnan(), -1, scores.argmax(1)).cpu().numpy()


class Training(NamedTuple):
    """What one model is fitted to. Every segment has a face, and every affect a segment."""

    segments: Segments
    membership: np.ndarray
    """(segments, affects) booleans."""
    groups: np.ndarray
    """Segments with one number stay together when settings are chosen by cross-validation."""
