"""What is kept of a face's texture: the paper's SIFT, and a seventh of that for affect."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from padma_gpu.features.alignment import MIRROR
from padma_gpu.features.registration import POINTS, register

CELL = 9.0
"""The side of a SIFT cell in pixels, at the paper's scale of 3."""
SIFT_UNIT = 512
"""The byte that stands for 1 in a stored descriptor, as in VLFeat."""
# Appearance is SIFT at the brow, eye, nose and lips, each averaged with its mirror image on the
# other side of the face, which cancels much of a turned head and of light from one side.
_HALF = (19, 21, 37, 41, 31, 48, 51, 57, 66)
_FEW = [POINTS.index(n) for n in (*_HALF, *(MIRROR[n] for n in _HALF))]
_MIRRORED = np.arange(128).reshape(4, 4, 8)[:, ::-1, (4 - np.arange(8)) % 8].ravel()
WIDTHS = {"appearance": 128 * len(_HALF), "sift": 128 * len(POINTS)}
"""Bytes a frame."""

Describe = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From frames' numbers, their maps and points as `register` gives them, and the points' cell
sizes, to descriptors (frames, points, 128)."""


@dataclass(frozen=True)
class Texture:
    """Which kinds of descriptor to compute. Where they share a point, it is computed once."""

    kinds: tuple[str, ...]
    cell: float = CELL

    @cached_property
    def _plan(self) -> tuple[np.ndarray, np.ndarray, dict[str, list[int]]]:
        wanted = {
            "appearance": [(n, CELL) for n in _FEW],
            "sift": [(n, self.cell) for n in range(len(POINTS))],
        }
        keys = sorted({key for kind in self.kinds for key in wanted[kind]})
        places = {kind: [keys.index(key) for key in wanted[kind]] for kind in self.kinds}
        points, cells = zip(*keys, strict=True)
        return np.array(points), np.array(cells, np.float32), places

    def measure(self, landmarks: np.ndarray, describe: Describe) -> dict[str, np.ndarray]:
        """Each kind's rows of bytes for landmarks (frames, 68, 3). With no face, they are zeros."""
        points, cells, places = self._plan
        found = np.flatnonzero(np.isfinite(landmarks).all((1, 2)))
        stored = np.zeros((len(landmarks), len(points), 128), np.uint8)
        if len(found):
            matrices, registered = register(landmarks[found])
            values = describe(found, matrices, registered.take(points, 1), cells)
            values *= SIFT_UNIT
            stored[found] = np.minimum(values.round(out=values), 255, out=values)
        kept = {kind: stored.take(at, 1) for kind, at in places.items()}
        if "appearance" in kept:
            right, left = np.split(kept["appearance"], 2, 1)
            kept["appearance"] = ((right.astype("u2") + left.take(_MIRRORED, 2)) >> 1).astype("u1")
        return {kind: rows.reshape(len(rows), -1) for kind, rows in kept.items()}
