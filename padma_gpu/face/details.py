"""What the mesh computes beyond the 68 landmarks."""

import math
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.face.vertices import IRIS_POINTS

_SHAPES = (
    (2, 3),
    (468, 3),
    (2, IRIS_POINTS, 2),
    (6 * 128,),
    (24, 24, 3),
    (6, 6, 32),
    (3, 3, 64),
    (4, 4, 128),
)
_ENDS = np.cumsum([math.prod(shape) for shape in _SHAPES])


class Details(NamedTuple):
    """Of some faces, in the order in which `mesh.FaceMesh` returns them."""

    crops: np.ndarray
    """(faces, 2, 3): the maps from crop to picture."""
    vertices: np.ndarray
    """(faces, 468, 3) in crop pixels."""
    irises: np.ndarray
    """(faces, 2, 5, 2) in crop pixels: the person's right and left, each with its centre first."""
    activations: np.ndarray
    """(faces, 768): the means of the last wide maps of the five branches and the trunk."""
    thumbnail: np.ndarray
    """(faces, 24, 24, 3): the crop's RGB from 0 to 1, averaged in squares."""
    fine_grid: np.ndarray
    coarse_grid: np.ndarray
    """(faces, 6, 6, 32) and (faces, 3, 3, 64): two early maps of the trunk, averaged likewise."""
    lip_grid: np.ndarray
    """(faces, 4, 4, 128): a map from the middle of the head that looks at the lips."""

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> "Details":
        parts = zip(np.split(rows, _ENDS[:-1], axis=1), _SHAPES, strict=True)
        return cls(*(part.reshape(len(rows), *shape) for part, shape in parts))

    @classmethod
    def up_to(cls, rows: list[Any], field: str) -> "Details":
        """Of some faces' rows, without copying the fields after this one. They are left empty."""
        stop, count = span_of(field).stop, cls._fields.index(field) + 1
        parts = np.split(np.array([row[:stop] for row in rows]), _ENDS[:-1], axis=1)
        shapes = [*_SHAPES[:count], *[(0,)] * (len(_SHAPES) - count)]
        return cls(*(p.reshape(len(rows), *shape) for p, shape in zip(parts, shapes, strict=True)))

    @classmethod
    def gather(cls, rows: list[Any], field: str) -> np.ndarray:
        """One field of some faces' rows, without copying the others."""
        part, shape = span_of(field), _SHAPES[cls._fields.index(field)]
        return np.concatenate([row[part] for row in rows]).reshape(len(rows), *shape)

    def irises_in_picture(self) -> np.ndarray:
        """(faces, 2, 5, 2) in the picture's pixels."""
        linear, shift = self.crops[:, None, :, :2], self.crops[:, None, None, :, 2]
        return self.irises @ linear.mT + shift


def span_of(field: str) -> slice:
    """Where a field of `Details` lies in one face's row."""
    n = Details._fields.index(field)
    return slice(int(_ENDS[n]) - math.prod(_SHAPES[n]), int(_ENDS[n]))
