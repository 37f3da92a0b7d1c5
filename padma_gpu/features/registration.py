"""Warping a face to the mean pose and smoothing it, as Girard et al. do before SIFT."""

import math

import numpy as np

from padma_gpu.features.alignment import TEMPLATE

SIZE = 128
"""The side of a registered face, in pixels."""
POINTS = [n for n in range(68) if n not in (0, 16, 60, 64)]
"""The paper's 64 points."""
REACH = 13
"""Pixels to each side that the blur takes in."""
_SPAN = 104  # pixels that the template's longer side takes up, which leaves room for a dropped jaw


def _complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0].astype(np.float64) + 1j * points[..., 1]


_LOW, _HIGH = TEMPLATE[POINTS, :2].min(0), TEMPLATE[POINTS, :2].max(0)
_GOAL = _complex((TEMPLATE[POINTS, :2] - (_LOW + _HIGH) / 2) * _SPAN / (_HIGH - _LOW).max())
_GOAL += (SIZE - 1) / 2 * (1 + 1j)


def _blur_taps() -> np.ndarray:
    """VLFeat reaches σ = 3.2 in four blurs, each of which repeats the edge. This is their product.

    Entry (t, n) is the weight of pixel n + t - REACH in pixel n.
    """
    at, total = np.arange(SIZE), np.eye(SIZE)
    for sigma in np.sqrt(np.diff(np.square([0.5, *1.6 * 2 ** (np.arange(4) / 3)]))):
        steps = np.arange(-math.ceil(4 * sigma), math.ceil(4 * sigma) + 1)
        weights = np.exp(-0.5 * np.square(steps / sigma))
        total = np.tensordot(weights, total[(at + steps[:, None]).clip(0, SIZE - 1)], 1)
    band = np.pad(total, ((0, 0), (REACH, REACH)))[at, at + np.arange(2 * REACH + 1)[:, None]]
    return np.ascontiguousarray(band / band.sum(0), np.float32)


BLUR = _blur_taps()


def register(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit finite landmarks (frames, 68, 2 or 3) to the template by a 2D similarity transform.

    Returns the maps (frames, 6) from the registered face's pixels to the picture's, and where the
    64 points lie in the registered face (frames, 64, 2).
    """
    seen = _complex(landmarks[:, POINTS])
    centre = seen.mean(1, keepdims=True)
    seen = seen - centre
    back = (seen * seen.conj()).real.sum(1) / (seen.conj() * (_GOAL - _GOAL.mean())).sum(1)
    shift = centre[:, 0] - back * _GOAL.mean()
    points = seen / back[:, None] + _GOAL.mean()
    matrices = [back.real, -back.imag, shift.real, back.imag, back.real, shift.imag]
    return np.stack(matrices, 1, dtype="f4"), np.stack([points.real, points.imag], 2, dtype="f4")
