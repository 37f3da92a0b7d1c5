"""How much the picture of a face changes from one frame to the next.

The crop moves even when the picture does not, since each is cut by the landmarks of the frame
before. So the earlier thumbnail is first read at the places where the later one lies.
"""

import math

import numpy as np

from padma_gpu.compute.jit import compiled, inner
from padma_gpu.face.requests import INPUTS

_CROP = INPUTS["mesh"].size
_ALIASING = 0.2  # the share of the effect of the crop's move that reading between cells leaves
_LEVEL = 1 / 255  # keeps a face without contrast from dividing by zero


@inner
def _smooth(source: np.ndarray, out: np.ndarray) -> None:
    """Down the columns by the weights 1 4 6 4 1. `out` is transposed, and its edges repeat."""
    last = len(source) - 1
    for y in range(len(source)):
        far_up, up, down, far_down = (
            max(y - 2, 0),
            max(y - 1, 0),
            min(y + 1, last),
            min(y + 2, last),
        )
        for x in range(len(source)):
            near, far = source[up, x] + source[down, x], source[far_up, x] + source[far_down, x]
            out[x, y] = (6 * source[y, x] + 4 * near + far) / 16


@inner
def _cubic(a: float, b: float, c: float, d: float, t: float) -> float:
    """Catmull and Rom's curve, at `t` of the way from `b` to `c`."""
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))


@inner
def _along(row: np.ndarray, left: int, t: float) -> float:
    return _cubic(row[left - 1], row[left], row[left + 1], row[left + 2], t)


@inner
def _read(grey: np.ndarray, x: float, y: float) -> float:
    edge = len(grey) - 2.001
    x, y = min(x, edge) if x > 1 else 1.0, min(y, edge) if y > 1 else 1.0  # NaN too becomes 1
    left, top = int(x), int(y)
    a, b = _along(grey[top - 1], left, x - left), _along(grey[top], left, x - left)
    c, d = _along(grey[top + 1], left, x - left), _along(grey[top + 2], left, x - left)
    return _cubic(a, b, c, d, y - top)


@inner
def _change(old: np.ndarray, new: np.ndarray, was: np.ndarray, now: np.ndarray) -> float:
    side = len(new)
    cell, area = _CROP / side, was[0, 0] * was[1, 1] - was[0, 1] * was[1, 0]
    count = changed = moved = total = squares = 0.0
    for row in range(side // 4, side - side // 4):
        for column in range(side // 4 + row % 2, side - side // 4, 2):  # neighbours say the same
            u, v = (column + 0.5) * cell - 0.5, (row + 0.5) * cell - 0.5
            x = now[0, 0] * u + now[0, 1] * v + now[0, 2] - was[0, 2]
            y = now[1, 0] * u + now[1, 1] * v + now[1, 2] - was[1, 2]
            u, v = (was[1, 1] * x - was[0, 1] * y) / area, (was[0, 0] * y - was[1, 0] * x) / area
            before = _read(old, (u + 0.5) / cell - 0.5, (v + 0.5) / cell - 0.5)
            after = float(new[row, column])
            changed += (after - before) ** 2
            moved += (old[row, column] - before) ** 2
            count, total, squares = count + 1, total + after, squares + after * after
    contrast = math.sqrt(max(squares - total * total / count, 0.0) + count * _LEVEL**2)
    return max(math.sqrt(changed) - _ALIASING * math.sqrt(moved), 0.0) / contrast


@compiled
def changes(greys: np.ndarray, crops: np.ndarray) -> np.ndarray:
    """For thumbnails (faces, side, side) and their crops' maps (faces, 2, 3): how far the middle of
    each is from the one before, as a share of its contrast. The first is NaN."""
    out = np.full(len(greys), np.nan, np.float32)
    old, new, work = np.empty_like(greys[0]), np.empty_like(greys[0]), np.empty_like(greys[0])
    for n in range(len(greys)):
        _smooth(greys[n], work)
        _smooth(work, new)
        if n:
            out[n] = _change(old, new, crops[n - 1], crops[n])
        old, new = new, old
    return out
