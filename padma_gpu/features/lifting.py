"""Giving 2D landmarks a depth, by fitting a point distribution model to them."""

from pathlib import Path

import numpy as np

from padma_gpu.features.alignment import TEMPLATE

MODES = np.loadtxt(Path(__file__).with_name("modes.txt")).reshape(68, 3, -1)
"""How faces differ from the template: principal components, each one standard deviation long."""
_NOISE = 0.02  # of a landmark, in outer eye-corner distances
_STEPS = 4
# Trackers disagree on where the jaw's points lie, so those count for less.
_WEIGHTS = np.where(np.arange(68) < 17, 0.25, 1.0)


def lift(points: np.ndarray) -> np.ndarray:
    """(frames, 68, 2) finite landmarks → (frames, 68, 3): x and y as given, z from the model.

    The head's pose, under weak perspective, and the face's shape are fitted in turns.
    """

    def centred(array: np.ndarray, axis: int) -> np.ndarray:
        return array - np.average(array, axis, _WEIGHTS, keepdims=True)

    seen, mean, modes = (
        centred(points.astype(np.float64), 1),
        centred(TEMPLATE, 0),
        centred(MODES, 0),
    )
    count, weighted = modes.shape[2], modes * _WEIGHTS[:, None, None]
    products = np.einsum("pak,pbl->abkl", weighted, modes).reshape(9, -1)
    shape = np.broadcast_to(mean, (len(points), 68, 3))
    for _ in range(_STEPS):
        heavy = (shape * _WEIGHTS[:, None]).mT
        u, strengths, vt = np.linalg.svd(
            np.linalg.solve(heavy @ shape, heavy @ seen), full_matrices=False
        )
        view, scale = u @ vt, strengths.mean(1)[:, None, None]  # view: 3D → the picture's plane
        residual = (seen / scale - mean @ view) @ view.mT
        normal = ((view @ view.mT).reshape(-1, 9) @ products).reshape(-1, count, count)
        pull = residual.reshape(-1, 204) @ weighted.reshape(204, -1)
        amounts = np.linalg.solve(normal + _NOISE**2 * np.eye(count), pull[..., None])[..., 0]
        shape = mean + (amounts @ modes.reshape(204, -1).T).reshape(-1, 68, 3)
    depth = shape @ np.cross(view[..., 0], view[..., 1])[..., None] * scale
    return np.concatenate([points, depth.astype(points.dtype)], 2)
