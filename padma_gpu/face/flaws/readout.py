"""Whether the mouth is covered, and how blurred the face is, from a small network of our own.

`bench/covering/train.py` makes its weights, and docs/flaws.md is its model card. Like the read-out
of expressions, it runs on the host one face at a time.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.face.readout import Layer, affine

WEIGHTS = Path(__file__).with_name("readout.npz")


class Reading(NamedTuple):
    cover: np.ndarray
    """(faces,) the log of the odds that the mouth is covered."""
    blur: np.ndarray
    """(faces,) the blur's standard deviation, in the pixels of the mesh's crop."""


class FlawReadout(NamedTuple):
    cell: Layer
    """Reads each cell of the lips' map alike."""
    hidden: Layer
    """Reads what that gives, and the mesh's activations."""
    last: Layer

    def __call__(self, lip_grid: np.ndarray, activations: np.ndarray) -> Reading:
        """Takes those fields of `Details`."""
        cells = affine(lip_grid.reshape(-1, lip_grid.shape[-1]), *self.cell)
        inputs = np.concatenate([np.maximum(cells, 0).reshape(len(lip_grid), -1), activations], 1)
        cover, log_blur = affine(np.maximum(affine(inputs, *self.hidden), 0), *self.last).T
        return Reading(cover, np.exp(log_blur.clip(-5, 5)))

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {}
        for name, layer in self._asdict().items():
            arrays |= {
                f"{name}_matrix": layer.matrix.astype(np.float16),
                f"{name}_bias": layer.bias,
            }
        np.savez(path, **arrays)


@cache
def load_flaw_readout(path: Path = WEIGHTS) -> FlawReadout:
    with np.load(path) as stored:
        layers = [
            Layer(stored[f"{name}_matrix"].astype(np.float32, order="C"), stored[f"{name}_bias"])
            for name in FlawReadout._fields
        ]
    return FlawReadout(*layers)
