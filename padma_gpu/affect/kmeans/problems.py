"""What both devices' solvers take and return, and the rules that they share."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from padma_gpu.compute.threads import serial_torch


@dataclass(eq=False)
class Points:
    """A set of points (n, features), float32 and contiguous, that several problems may share."""

    values: Tensor

    @cached_property
    def variance(self) -> float:
        """The features' mean variance, which tolerances are relative to."""
        sample = self.values[:: max(1, len(self.values) // 4096)].cpu().numpy()
        return float(sample.var(0, dtype="f8").mean())

    @cached_property
    def unit(self) -> float:
        """The power of two in which sums of these points are counted, as small as 62 bits allow."""
        with serial_torch():
            low, high = self.values.aminmax()
        bits = math.frexp(max(-float(low), float(high)) * len(self.values))[1]
        return 2.0 ** max(bits - 62, -120)


@dataclass(frozen=True)
class Problem:
    points: Points
    centres: Tensor
    """Where to start, (clusters, features)."""


@dataclass(frozen=True)
class Solution:
    centres: Tensor
    labels: Tensor
    """Each point's nearest centre."""
    gaps: Tensor
    """And its squared distance to it."""
    iterations: int

    @property
    def inertia(self) -> float:
        return float(self.gaps.cpu().numpy().sum(dtype="f8"))

    @property
    def spread(self) -> float:
        """The mean distance to the centre, averaged over the clusters that have points."""
        labels, distances = self.labels.cpu(), self.gaps.cpu().double().sqrt()  # a fixed order
        sizes = torch.bincount(labels)
        return float((torch.bincount(labels, distances) / sizes)[sizes > 0].mean())


def refill(centres: Tensor, empty: Tensor, points: Tensor, gaps: Tensor) -> None:
    """Move the `empty` centres onto the points farthest from theirs, if any are away from one."""
    slots = empty.nonzero()[:, 0]
    threshold = gaps.topk(min(len(slots), len(gaps))).values[-1]
    farthest = ((gaps >= threshold) & (gaps > 0)).nonzero()[:, 0]
    farthest = farthest[gaps[farthest].argsort(descending=True, stable=True)][: len(slots)]
    centres[slots[: len(farthest)]] = points[farthest]
