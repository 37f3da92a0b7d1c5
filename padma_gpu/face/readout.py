"""Expression strengths, from a small network of our own on what the mesh has computed.

`bench/readout/train.py` makes its weights, and docs/measures.md is its model card. It runs on the
host behind either engine, one face at a time, so a face's result depends on that face alone.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from padma_gpu.compute.jit import compiled
from padma_gpu.compute.simd import WIDE, fma, load, store
from padma_gpu.face.details import Details
from padma_gpu.face.vertices import OUTER_EYE_CORNERS, OUTLINES

WEIGHTS = Path(__file__).with_name("readout.npz")
_ROWS, _LANES = 8 if WIDE else 6, 16  # of a tile
_RIGHT, _LEFT = map(OUTLINES.index, OUTER_EYE_CORNERS)


def levelled(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre shapes (faces, 146, 2), level their eyes, and bring their mean radius to 1.

    A shape is the `OUTLINES` and then the irises. Also returns the radii (faces, 1) as they were.
    """
    plane = points[..., 0] + 1j * points[..., 1]
    plane -= plane.mean(1, keepdims=True)
    radius = np.abs(plane).mean(1, keepdims=True)
    across = (plane[:, _LEFT] - plane[:, _RIGHT])[:, None]
    plane *= across.conj() / (np.abs(across) * radius)
    return np.stack([plane.real, plane.imag], -1), radius


class Inputs(NamedTuple):
    """What the read-out sees. The face's place, size and roll have been taken out."""

    shape: np.ndarray
    """(faces, 146, 2), `levelled`."""
    depth: np.ndarray
    """(faces, 136) of the outlines, from their mean and in the shape's units."""
    activations: np.ndarray

    @classmethod
    def of(cls, details: Details) -> "Inputs":
        outlines = details.vertices.take(OUTLINES, axis=1)
        irises = details.irises.reshape(len(outlines), -1, 2)
        shape, radius = levelled(np.concatenate([outlines[..., :2], irises], axis=1))
        depth = outlines[..., 2] / radius
        return cls(shape, depth - depth.mean(1, keepdims=True), details.activations)

    def rows(self) -> np.ndarray:
        return np.concatenate([part.reshape(len(part), -1) for part in self], axis=1)


def affine(rows: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`rows @ matrix + bias`. BLAS would start threads, and choose its sums' order by the batch."""
    assert matrix.shape == (rows.shape[1], len(bias))
    return _affine(*(np.ascontiguousarray(each, np.float32) for each in (rows, matrix, bias)))


@compiled
def _affine(rows: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    (count, inputs), outputs = rows.shape, len(bias)
    out = np.empty((count, outputs), np.float32)
    if outputs < _LANES:
        for n in range(count):
            for j in range(outputs):
                total = bias[j]
                for k in range(inputs):
                    total += rows[n, k] * matrix[k, j]
                out[n, j] = total
        return out
    # A tile that would pass the end repeats the last row, and overlaps the columns before it.
    reads, writes = np.empty(_ROWS, np.int64), np.empty(_ROWS, np.int64)
    for first in range(0, count, _ROWS):
        for n in range(_ROWS):
            row = min(first + n, count - 1)
            reads[n], writes[n] = row * inputs, row * outputs
        for start in range(0, outputs, _LANES):
            j = min(start, outputs - _LANES)
            sums = load(bias, j, 0, _ROWS, _LANES)
            for k in range(inputs):
                factors = load(matrix, k * outputs + j, 0, 1, _LANES)
                sums = fma(load(rows, k, (reads, 0), _ROWS, 1), factors, sums)
            store(out, j, (writes, 0), sums)
    return out


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values.clip(-30, 30)))


class Layer(NamedTuple):
    matrix: np.ndarray
    """(inputs, outputs)."""
    bias: np.ndarray


class Readout(NamedTuple):
    """A linear layer that estimates the face's shape, and a perceptron that reads that shape."""

    names: list[str]
    """Of its outputs. An expression that has sides comes as `_left` and `_right`."""
    centre: np.ndarray
    """The mean of `Inputs.rows`."""
    layers: list[Layer]

    def __call__(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """Each output (faces,), and under an expression's plain name the mean of its sides."""
        first, *hidden, last = self.layers
        values = affine(inputs.rows() - self.centre, *first)
        for layer in hidden:
            values = affine(values, *layer)
            values *= _sigmoid(values)
        strengths = dict(zip(self.names, _sigmoid(affine(values, *last)).T, strict=True))
        for name in self.names:
            if (plain := name.removesuffix("_left")) != name:
                strengths[plain] = (strengths[name] + strengths[f"{plain}_right"]) / 2
        return strengths

    def save(self, path: Path) -> None:
        arrays = {"names": np.array(self.names), "centre": self.centre}
        for n, layer in enumerate(self.layers):
            arrays |= {f"matrix_{n}": layer.matrix.astype(np.float16), f"bias_{n}": layer.bias}
        np.savez(path, **arrays)  # type: ignore[arg-type]


@cache
def load_readout(path: Path = WEIGHTS) -> Readout:
    with np.load(path) as stored:
        count = sum(name.startswith("matrix_") for name in stored)
        layers = [
            Layer(stored[f"matrix_{n}"].astype(np.float32, order="C"), stored[f"bias_{n}"])
            for n in range(count)
        ]
        return Readout(stored["names"].tolist(), stored["centre"], layers)
