"""What a model of affects and a model of a rating share: how each reads a face."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from padma_gpu.affect.fused.familiarity import Familiar
from padma_gpu.affect.fused.linear import product
from padma_gpu.affect.fused.windows import WINDOW, Layout, View

UNFAMILIAR = "unfamiliar face"


@dataclass(frozen=True, kw_only=True)
class Reader:
    weights: Tensor
    biases: Tensor
    """The linear scores: near 1 where an affect is shown as in training, and 0 where it is not;
    or near a rating."""
    features: int
    posed: bool
    textured: bool
    measures: list[str] = field(default_factory=list)
    """Its `Layout`."""
    familiar: Familiar | None = None
    ceilings: Tensor | None = None
    """The most movement in training. A cut, or a sudden change, would swamp all else."""

    @property
    def layout(self) -> Layout:
        return Layout(self.features, self.posed, self.textured, tuple(self.measures))

    def geometry(self, view: View) -> Tensor:
        geometry = view.geometry(self.layout)
        if self.ceilings is not None:
            geometry[:, self.layout.width :].clamp_(max=self.ceilings)
        return geometry

    def linear(self, view: View, geometry: Tensor) -> Tensor:
        """(frames, targets) scores, given the view's `geometry`."""
        scores = product(geometry, self.weights[: geometry.shape[1]]) + self.biases
        if self.textured and len(scores):
            weights = self.weights[geometry.shape[1] :].T.contiguous().T
            scores += torch.cat([product(chunk, weights) for chunk in view.texture(slice(None))])
        return view.smooth(scores, WINDOW)

    def strangeness(self, view: View) -> float:
        return self.familiar.strangeness(view, self.textured) if self.familiar else 0.0
