"""Many segments of features as one flat tensor, and what a model says of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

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
class Extra:
    """What a track knows of one segment besides its features."""

    pose: np.ndarray
    appearance: Any
    """Gives the bytes of the frames that an array of numbers names; or None."""
    measures: dict[str, np.ndarray] = field(default_factory=dict)
    """(frames,) for each of the track's measures; finite wherever there is a face."""
    timed: bool = False
    """Whether its label is known to hold in every frame."""
    rest: np.ndarray | None = None
    """The person's features and measures at rest, if they were recorded so."""


@dataclass(frozen=True)
class Segments:
    features: Tensor
    """(frames, features) float32, NaN where there is no face."""
    offsets: np.ndarray
    """Segment n is the frames from `offsets[n]` up to `offsets[n + 1]`."""
    rates: np.ndarray
    """Each segment's frames a second, or NaN."""
    extras: tuple[Extra, ...] = ()
    """One for each segment, or none."""

    @classmethod
    def join(cls, parts: Sequence[Tensor], rates: Any, extras: Sequence[Extra] = ()) -> "Segments":
        offsets = np.cumsum([0, *map(len, parts)])
        return cls(torch.cat(list(parts)), offsets, np.asarray(rates, np.float64), tuple(extras))

    def __len__(self) -> int:
        return len(self.rates)

    def span(self, n: int) -> slice:
        return slice(self.offsets[n], self.offsets[n + 1])

    def select(self, numbers: Sequence[int] | np.ndarray) -> "Segments":
        parts = [self.features[self.span(n)] for n in numbers]
        extras = [self.extras[n] for n in numbers] if self.extras else []
        return Segments.join(parts, self.rates[numbers], extras)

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
    intensity: Tensor | None = None
    """(frames,) how strongly it is shown, where the method can tell."""
    several: Tensor | None = None
    """(segments, affects) whether each is present, whatever else is."""
    idle: Tensor | None = None
    """(frames,) whether the face is at rest, where no affect stands for that."""
    doubts: list[str] | None = None
    """For each segment, why its result should not be trusted, or nothing."""
    limits: Tensor | None = None
    """(segments, 2): a rating's 95% interval."""

    def strength(self) -> Tensor:
        """(frames,) the intensity, or for want of one the best score."""
        return self.frames.amax(1) if self.intensity is None else self.intensity

    def resting(self) -> Tensor:
        return torch.zeros_like(self.indicative) if self.idle is None else self.idle

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        """Of one model's scores for one lot of segments after another."""
        joined: list[Any] = []
        for first, *others in zip(*parts, strict=True):
            if torch.is_tensor(first):
                joined.append(torch.cat([first, *others]))
            else:
                joined.append(first and [item for part in (first, *others) for item in part])
        return cls(*joined)

    @classmethod
    def spread(cls, of: Segments, segments: Tensor, faces: Tensor, indicative: Tensor) -> "Scores":
        """From the rows of the frames that have a face."""
        count, at = len(of.features), of.faces.frames
        frames = faces.new_full((count, faces.shape[1]), math.nan).index_copy_(0, at, faces)
        return cls(segments, frames, indicative.new_zeros(count).index_copy_(0, at, indicative))


def best(scores: Tensor) -> np.ndarray:
    """Each row's best affect, the first of equals, or -1 for no prediction."""
    return torch.where(scores[:, 0].isnan(), -1, scores.argmax(1)).cpu().numpy()


def margin(scores: np.ndarray) -> np.ndarray:
    """Of each row's second score over its first, from -1 to 1."""
    return (scores[:, 1] - scores[:, 0]) / np.abs(scores[:, :2]).sum(1).clip(1e-30)


class Training(NamedTuple):
    """What a model is fitted to. Each segment has a face, and each affect a segment or a loan."""

    segments: Segments
    membership: np.ndarray
    """(segments, affects) booleans."""
    groups: np.ndarray
    """Segments with one number stay together when settings are chosen by cross-validation."""
    affects: list[Any]
    people: np.ndarray | None = None
    """A number for each segment. A model of several people is one for strangers."""
    ratings: np.ndarray | None = None
    """A number for each segment, to be learned in place of an affect."""
    loans: Sequence[Any] = ()
    """What other people lend to a personal model; see `fused.lending`."""
