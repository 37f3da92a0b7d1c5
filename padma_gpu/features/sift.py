"""VLFeat's SIFT descriptor at scale 3 and orientation 0: the portable twin of `kernels/sift.cu`.

A descriptor is 4×4 cells of 8 orientations, in the order row, column, orientation. Its weights are
a product of one along x and one along y, so a point's window is summed down and then across.
"""

import math

import numpy as np
from numba import float32, int32

from padma_gpu.compute.jit import compiled, inner
from padma_gpu.compute.simd import fma, full, load, store, summed
from padma_gpu.features.registration import REACH, SIZE

_TAPS = 2 * REACH + 1
_PITCH = (SIZE + 16) * 8  # floats in a row of the orientation maps
_LINE = SIZE + 32
_MAPS = 0
_PADDED = _MAPS + SIZE * _PITCH
_BLURRED = _PADDED + (SIZE + 2 * REACH) * SIZE
_SUMS = _BLURRED + SIZE * SIZE
_WEIGHTS = _SUMS + 4 * _PITCH
_LINES = _WEIGHTS + 8 * _LINE
SCRATCH = _LINES + 3 * _LINE
"""Floats of working memory, which must begin as zeros."""

_ONE, _CLIP = np.float32(1), np.float32(0.2)
_TINY, _EPSILON = np.float32(1e-20), np.float32(2.0**-23)
_CUBIC, _LINEAR = np.float32(0.1821 * 4 / math.pi), np.float32(0.9675 * 4 / math.pi)


@inner
def _blur(taps: np.ndarray, work: np.ndarray) -> None:
    for y in range(SIZE):
        total = full(0, 8, 16)
        for t in range(_TAPS):
            row = load(work, _PADDED + (y + t) * SIZE, 16, 8, 16)
            total = fma(load(taps, t * SIZE + y, 0, 1, 1), row, total)
        store(work, _LINES + 16, 16, total)
        total = full(0, 8, 16)
        for t in range(_TAPS):
            row = load(work, _LINES + 16 - REACH + t, 16, 8, 16)
            total = fma(load(taps, t * SIZE, 16, 8, 16), row, total)
        store(work, _BLURRED + y * SIZE, 16, total)


@inner
def _orient(work: np.ndarray) -> None:
    """Share each gradient between its two nearest orientations. The outermost pixels have none."""
    sizes, angles = work[_LINES + _LINE :][:SIZE], work[_LINES + 2 * _LINE :][:SIZE]
    for y in range(1, SIZE - 1):
        at = _BLURRED + y * SIZE
        left, right = work[at - 1 :][:SIZE], work[at + 1 :][:SIZE]
        above, below = work[at - SIZE :][:SIZE], work[at + SIZE :][:SIZE]
        for x in range(SIZE):
            across, down = right[x] - left[x], below[x] - above[x]
            sizes[x] = np.sqrt(across * across + down * down)
            # VLFeat's cubic arctangent, in eighths of a turn.
            rise = abs(down) + _TINY
            ratio = (across - rise if across >= 0 else across + rise) / (abs(across) + rise)
            angle = (_ONE if across >= 0 else float32(3)) + (
                _CUBIC * ratio * ratio - _LINEAR
            ) * ratio
            angles[x] = (-angle if down < 0 else angle) + float32(8)
        row = work[_MAPS + y * _PITCH :][:_PITCH]
        for x in range(0, 8 * SIZE, 128):
            store(row, x, 16, full(0, 8, 16))
        for x in range(1, SIZE - 1):
            lower = int32(angles[x])
            part = (angles[x] - float32(lower)) * sizes[x]
            row[np.uint32(8 * x + (lower & 7))] = sizes[x] - part
            row[np.uint32(8 * x + ((lower + 1) & 7))] = part


@inner
def _reach(centre: float, cell: float, number: int) -> tuple[int, int]:
    """The pixels along one axis that count towards the cell of this number."""
    middle = centre + (number - 1.5) * cell
    return max(1, math.ceil(middle - cell)), min(SIZE - 1, math.ceil(middle + cell))


@inner
def _weigh(centre: float, cell: float, weights: np.ndarray) -> None:
    """Each cell's weight of each pixel along one axis: linear, under a Gaussian of two cells."""
    first, rate = _reach(centre, cell, 0)[0], -1 / (8 * cell * cell)
    value = math.exp(rate * (first - centre) ** 2)
    step, growth = math.exp(rate * (2 * (first - centre) + 1)), math.exp(2 * rate)
    for n in range(first, _reach(centre, cell, 3)[1]):
        place = (n - centre) / cell + 2.5
        upper = int(place)
        if 0 < upper <= 4:
            weights[np.uint32((upper - 1) * _LINE + n)] = value * (upper + 1 - place)
        if upper < 4:
            weights[np.uint32(upper * _LINE + n)] = value * (place - upper)
        value, step = value * step, step * growth


@inner
def _normalise(values: np.ndarray, most: float) -> None:
    squares = full(0, 1, 16)
    for n in range(0, 128, 16):
        part = load(values, n, 0, 1, 16)
        squares = fma(part, part, squares)
    gain = _ONE / (np.sqrt(summed(squares)) + _EPSILON)
    for n in range(128):
        values[n] = min(values[n] * gain, most)


@inner
def _pool(x: float, y: float, cell: float, work: np.ndarray, out: np.ndarray) -> None:
    across, down = _WEIGHTS, _WEIGHTS + 4 * _LINE
    _weigh(x, cell, work[across:down])
    _weigh(y, cell, work[down:_LINES])
    for column in range(_reach(x, cell, 0)[0] & -2, _reach(x, cell, 3)[1], 16):
        for row in range(4):
            sums = full(0, 8, 16)
            first, last = _reach(y, cell, row)
            for n in range(first, last):
                maps = load(work, _MAPS + n * _PITCH + 8 * column, 16, 8, 16)
                sums = fma(load(work, down + row * _LINE + n, 0, 1, 1), maps, sums)
            store(work, _SUMS + row * _PITCH + 8 * column, 16, sums)
    for column in range(4):
        cells = full(0, 4, 8)
        first, last = _reach(x, cell, column)
        for n in range(first, last):
            rows = load(work, _SUMS + 8 * n, _PITCH, 4, 8)
            cells = fma(load(work, across + column * _LINE + n, 0, 1, 1), rows, cells)
        store(out, 8 * column, 32, cells)
    _normalise(out, _CLIP)
    _normalise(out, _ONE)


@compiled
def describe(
    face: np.ndarray,
    points: np.ndarray,
    cells: np.ndarray,
    taps: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (points, 128) from `face` (SIZE, 3 × SIZE), whose pixels are RGB.

    `points` (points, 2) are x and y, and `cells` (points,) the sides of their cells, in pixels.
    `taps` is `registration.BLUR`, and `work` has `SCRATCH` floats.
    """
    for y in range(SIZE):
        colours, grey = face[y], work[_PADDED + (y + REACH) * SIZE :][:SIZE]
        for x in range(SIZE):
            red, green, blue = colours[3 * x], colours[3 * x + 1], colours[3 * x + 2]
            grey[x] = float32(0.299) * red + float32(0.587) * green + float32(0.114) * blue
    _blur(taps, work)
    _orient(work)
    for n in range(len(points)):
        across, down = min(max(points[n, 0], -1e3), 1e3), min(max(points[n, 1], -1e3), 1e3)
        _pool(across, down, float(cells[n]), work, out[n])
