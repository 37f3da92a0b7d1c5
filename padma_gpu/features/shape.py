"""A 3D point distribution model (Girard et al., equation 2), and its shape features."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from padma_gpu.features.alignment import align
from padma_gpu.features.registration import POINTS

_VARIANCE = 0.995  # that the modes keep; people differ far more than one face's expressions do
_BLOCK = 8192


def canonical(landmarks: np.ndarray) -> np.ndarray:
    """Finite landmarks (frames, 68, 3) → (frames, 192): the 64 points, laid over the template."""
    shapes = np.empty((len(landmarks), 3 * len(POINTS)), np.float32)
    for start in range(0, len(landmarks), _BLOCK):
        points, _ = align(landmarks[start : start + _BLOCK].astype(np.float64), points=POINTS)
        shapes[start : start + _BLOCK] = points[:, POINTS].reshape(len(points), -1)
    return shapes


class ShapeModel(NamedTuple):
    """Its modes are at right angles to any change of position, turn or size.

    So projecting a `canonical` shape on them also removes what is left of the rigid part.
    """

    mean: Tensor
    modes: Tensor
    """(192, modes), orthonormal."""
    spread: float
    """The root mean square length of the training faces' `amounts`."""

    @classmethod
    def fit(cls, shapes: Tensor) -> "ShapeModel":
        mean = shapes.mean(0, dtype=torch.float64)
        blocks = (block - mean for block in shapes.split(_BLOCK))
        covariance = torch.stack([block.T @ block for block in blocks]).sum(0) / len(shapes)
        points, axes = mean.view(-1, 3), torch.eye(3).to(mean)[:, None].expand(3, len(POINTS), 3)
        moves = torch.cat([axes, torch.linalg.cross(axes, points[None]), points[None]]).flatten(1)
        free = torch.linalg.qr(moves.T, mode="complete").Q[:, len(moves) :]
        variances, vectors = (
            part.flip(-1) for part in torch.linalg.eigh(free.T @ covariance @ free)
        )
        count = 1 + int((variances.cumsum(0) < _VARIANCE * variances.sum()).sum())
        spread = float(variances[:count].sum().clamp(min=1e-20).sqrt())
        return cls(mean, free @ vectors[:, :count], spread)

    def amounts(self, shapes: Tensor) -> Tensor:
        """The paper's q for each shape. Its feature is the mean plus the modes in these amounts."""
        return torch.cat([(block - self.mean) @ self.modes for block in shapes.split(_BLOCK)])
