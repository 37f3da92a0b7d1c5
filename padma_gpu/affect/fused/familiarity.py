"""Whether a face is one that a model knows."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.fused.windows import View, Windows

_SAMPLE = 64  # frames that stand for a segment
_LIMIT = 2.0  # times the training windows' own mean square, where there are many of them
_WIDENING_FROM = 0.7  # of the limit


class Familiar(NamedTuple):
    """The training face's texture, or for want of that its geometry."""

    centre: Tensor
    gains: Tensor
    """They put the limit of what is familiar at a distance of 1."""

    @classmethod
    def fit(cls, windows: Windows, takes: int) -> "Familiar":
        """A few `takes`, or a few windows, understate how much the face varies."""
        textured = windows.layout.textured
        columns = windows.texture if textured else slice(windows.layout.features)
        gains = windows.balance(windows.variance)[columns]
        usual = (gains.square() @ windows.variance[columns]).clamp(min=1e-12)
        limit = _LIMIT * (1 + 2 / takes) * (1 + 6 / len(windows.vectors))
        return cls(windows.centre[columns].clone(), gains / (limit * usual).sqrt())

    def strangeness(self, view: View, textured: bool) -> float:
        """Above 1, the segment shows another person, or this one filmed very differently."""
        count = len(view.features)
        if not count:
            return 0.0
        chosen = np.arange(min(count, _SAMPLE)) * count // min(count, _SAMPLE)
        face = torch.cat(list(view.texture(chosen))) if textured else view.features[chosen]
        return float(((face.mean(0) - self.centre) * self.gains).square().sum())


def widening(strangeness: float) -> float:
    """How many times noisier than in training the scores of such a face are taken to be."""
    return max(1.0, strangeness / _WIDENING_FROM)
