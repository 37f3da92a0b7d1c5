"""Whether a face shows its likeliest affect at all, where training had no face at rest.

Some affect is always the likeliest. A resting face, or an affect that was never trained, gives
itself away in three ways: its score is low, its shape is far from the affect's usual one, and it
moves less. Each is weak, and their sum is not.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

SECONDS = 2.0
"""Over which the clues are averaged, within an episode."""
_SHRINKAGE = 0.3  # of the correlations between the shape's columns
_SCALES = (0.17, 0.7, 0.25)  # how much each clue varies while an affect is shown
_STILL = 0.1  # of a column's usual movement; less is no stiller
_REST = 4  # the power of how much nearer to rest than to its affect a face is
_KEPT = 0.8  # of the held-out windows, at least
_LEAST_SLACK, _UNTESTED_SLACK = 1.2, 7.0


class Typical(NamedTuple):
    shapes: Tensor
    """(affects, columns): the mean of what does not describe movement or texture."""
    whitening: Tensor
    stillness: Tensor
    """For each moving column, the movement that counts as none."""
    liveliness: Tensor
    """(affects,): the mean of the log of that movement."""
    norms: Tensor
    """What held-out windows had of each clue. The last is the slack that they need below that."""
    rests: Tensor
    """The shape of the face at rest, if that was recorded: (1 or 0, columns)."""

    @classmethod
    def fit(
        cls, shape: Tensor, movement: Tensor, shown: Tensor, stillness: Tensor | None = None
    ) -> "Typical":
        """From windows, and which affects each shows. Its `norms` are yet to be `tested`."""
        weights = shown.T / shown.sum(0).clamp(min=1e-9)[:, None]
        shapes = weights @ shape
        residuals = (shape - shown @ shapes / shown.sum(1, keepdim=True)).double()
        covariance = residuals.T @ residuals / len(shape)
        variance = _SHRINKAGE * covariance.diagonal() + 1e-2 * shape.var(0, correction=0) + 1e-10
        factor = torch.linalg.cholesky((1 - _SHRINKAGE) * covariance + variance.diag())
        whitening = torch.linalg.inv(factor).T.float().contiguous()
        whitening[shape.var(0, correction=0) < 1e-9] = 0  # nothing is known of how it may vary
        stillness = _STILL * movement.mean(0) + 1e-9 if stillness is None else stillness
        liveliness = weights @ (movement + stillness).log().mean(1)
        return cls(shapes, whitening, stillness, liveliness, shape.new_zeros(4), shape[:0].clone())

    def parts(self, scores: Tensor, shape: Tensor, movement: Tensor) -> Tensor:
        """What must be averaged over `SECONDS` for `clues`."""
        return torch.cat([scores, shape, (movement + self.stillness).log().mean(1, True)], 1)

    def clues(self, averaged: Tensor, affects: Tensor) -> Tensor:
        """(frames, 3) for these affects, each in units of its usual variation."""
        scores, shape, liveliness = averaged.float().split([*self.shapes.shape, 1], 1)
        apart = ((shape - self.shapes[affects]) @ self.whitening).square().mean(1)
        for rest in self.rests:  # a face that is nearer to that is as good as far from the affect
            from_rest = ((shape - rest) @ self.whitening).square().mean(1)
            apart = apart * (apart / (from_rest + 1e-2)).clamp(min=1) ** _REST
        own = scores.gather(1, affects[:, None])[:, 0]
        clues = own, -(apart + 1e-2).log(), liveliness[:, 0] - self.liveliness[affects]
        return torch.stack(clues, 1) / scores.new_tensor(_SCALES)

    def tested(self, clues: Tensor, held_out: bool) -> "Typical":
        """Given the `clues` of the training windows, held out if that was possible."""
        usual = torch.cat([clues[:, :2].median(0).values, clues.new_zeros(2)])
        sums = self._replace(norms=usual).margins(clues).cpu().numpy()
        least = _LEAST_SLACK if held_out else _UNTESTED_SLACK
        usual[-1] = max(least, -float(np.quantile(sums, 1 - _KEPT)))
        return self._replace(norms=usual)

    def margins(self, clues: Tensor) -> Tensor:
        """Above 0 where the affect is shown much as in training. No one clue can vouch for that."""
        return (clues - self.norms[:-1]).clamp(max=2).sum(1) + self.norms[-1]
