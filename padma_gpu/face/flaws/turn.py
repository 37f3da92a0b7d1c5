"""The head's rotation alone, in a fraction of the time that `features.alignment.align` takes."""

import numpy as np

from padma_gpu.compute.jit import compiled
from padma_gpu.features.alignment import RIGID, TEMPLATE

_GOAL = (TEMPLATE[RIGID] - TEMPLATE[RIGID].mean(0)).astype(np.float64)
_STEPS = 7


@compiled
def _orthogonalise(matrices: np.ndarray) -> None:
    """Newton's way to the nearest rotation: the mean of a matrix and its inverse transposed."""
    cofactors = np.empty((3, 3))
    for m in matrices:
        for _ in range(_STEPS):
            size = cofactor_size = 1e-30
            for i in range(3):
                for j in range(3):
                    a, b, c, d = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
                    cofactors[i, j] = m[a, c] * m[b, d] - m[a, d] * m[b, c]
                    size, cofactor_size = size + m[i, j] ** 2, cofactor_size + cofactors[i, j] ** 2
            first, second = np.sqrt(0.75 / size), np.sqrt(0.75 / cofactor_size)
            for i in range(3):
                for j in range(3):
                    m[i, j] = first * m[i, j] + second * cofactors[i, j]


def rotations(landmarks: np.ndarray) -> np.ndarray:
    """(faces, 3, 3), as `align` gives them, of landmarks (faces, 68, 3)."""
    matrices = np.einsum("fpi,pj->fij", landmarks[:, RIGID], _GOAL, order="C")
    _orthogonalise(matrices)
    return matrices
