"""Cutting RGB crops straight from a frame's planes: the portable twin of `kernels/crop.cu`.

A band of rows at a time, one loop works out where the samples lie, one blends each plane's bytes
there, and one mixes the colours. Apart, each of them vectorises.
"""

from typing import Any

import numpy as np
from numba import float32, int32

from padma_gpu.compute.jit import compiled, fused, inner
from padma_gpu.compute.simd import byte_pair, has, prefetch
from padma_gpu.video.shuffling import GROUP, RUN, blend_groups

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_BAND = 4  # rows
_AHEAD = 8  # rows
_MOST_ROWS = 8  # of a plane under a group of samples; past that, separate loads are as quick
_SHUFFLES = has("avx2")

Grid = tuple[float, float, float, float, float, float]
"""A band's first sample in a plane, the step along a row, and the step to the next row."""


@inner
def _within(at: Any, last: Any) -> Any:
    at = at if at > _ZERO else _ZERO  # NaN too becomes 0
    return at if at < last else last


@inner
def _rows_for_groups(plane: np.ndarray, grid: Grid, size: int) -> int:
    """The rows of the plane that a group of samples may touch, or 0 if they cannot be grouped."""
    wide, high = (GROUP - 1) * abs(grid[2]), (GROUP - 1) * abs(grid[3])
    if not (_SHUFFLES and wide < RUN - 2.1 and high < _MOST_ROWS - 2 and size % 16 == 0):
        return 0
    rows = 3 + int(high + 0.01)
    return rows if plane[2] >= RUN and plane[3] >= rows else 0


@fused
def _locate(
    plane: np.ndarray, grid: Grid, rows: int, starts: np.ndarray, fractions: np.ndarray
) -> None:
    """Where the bytes of each sample, or of its group, start, and how far across and down from
    there it lies. The plane's edges are replicated, and no start lets a load pass them."""
    x, y, dx, dy, row_dx, row_dy = grid
    pitch, width, height = int32(plane[1]), float32(plane[2]), float32(plane[3])
    last_left, last_top = width - float32(RUN if rows else 2), height - float32(rows or 2)
    size, within = len(starts) // _BAND, int32(GROUP - 1 if rows else 0)
    leftmost, topmost = int32(within if dx < 0 else 0), int32(within if dy < 0 else 0)
    for row in range(_BAND):
        at = row * size
        offsets, across, down = starts[at:], fractions[0, at:], fractions[1, at:]
        u, v = x + float32(row) * row_dx, y + float32(row) * row_dy
        for n in range(size):
            first = int32(n) & ~within
            left = int32(_within(u + float32(int32(first + leftmost)) * dx, last_left))
            top = int32(_within(v + float32(int32(first + topmost)) * dy, last_top))
            across[n] = _within(u + float32(int32(n)) * dx, width - _ONE) - float32(left)
            down[n] = _within(v + float32(int32(n)) * dy, height - _ONE) - float32(top)
            offsets[n] = top * pitch + left


@fused
def _blend_each(
    address: int,
    pitch: int,
    rows: int,
    starts: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    out: np.ndarray,
) -> None:
    """As `blend_groups`, for samples that have their own starts."""
    corners = out.view(np.uint32)
    for n in range(len(out)):
        at = address + starts[n]
        corners[n] = np.uint32(byte_pair(at)) | np.uint32(byte_pair(at + pitch)) << 16
    for n in range(len(out)):
        a, b = float32(int32(corners[n] & 255)), float32(int32(corners[n] >> 8 & 255))
        c, d = float32(int32(corners[n] >> 16 & 255)), float32(int32(corners[n] >> 24))
        a, c = a + across[n] * (b - a), c + across[n] * (d - c)
        out[n] = a + down[n] * (c - a)


_blend_groups: Any = blend_groups if _SHUFFLES else _blend_each


@inner
def _fetch(plane: np.ndarray, grid: Grid, size: int) -> None:
    """Frames wait outside the cache, so ask early for the bytes of a later band."""
    x, y, dx, dy, row_dx, row_dy = grid
    for row in range(_AHEAD, _AHEAD + _BAND):
        u, v = x + float32(row) * row_dx, y + float32(row) * row_dy
        for n in range(0, size, 24 if abs(dx) < 2.5 else 10):
            at = plane[0] + int(v + float32(n) * dy) * plane[1] + int(u + float32(n) * dx)
            prefetch(at)
            prefetch(at + plane[1])


@inner
def _sample(
    planes: np.ndarray, grid: Grid, starts: np.ndarray, fractions: np.ndarray, values: np.ndarray
) -> None:
    """A band of `values` (3, samples) from the three planes. `grid` is in the first."""
    x, y, dx, dy, row_dx, row_dy = grid
    across, down, size = fractions[0], fractions[1], len(starts) // _BAND
    for p in range(3):
        plane = planes[4 * p : 4 * p + 4]
        sx = _HALF if plane[2] < planes[2] else _ONE
        sy = _HALF if plane[3] < planes[3] else _ONE
        u, v = (x + _HALF) * sx - _HALF, (y + _HALF) * sy - _HALF
        own = u, v, dx * sx, dy * sy, row_dx * sx, row_dy * sy
        rows = _rows_for_groups(plane, own, size)
        if p == 0 or not _alike(plane, planes[4 * p - 4 :]):
            _locate(plane, own, rows, starts, fractions)
        _fetch(plane, own, size)
        if rows:
            _blend_groups(plane[0], plane[1], rows, starts, across, down, values[p])
        else:
            _blend_each(plane[0], plane[1], rows, starts, across, down, values[p])


@inner
def _alike(plane: np.ndarray, other: np.ndarray) -> bool:
    return plane[1] == other[1] and plane[2] == other[2] and plane[3] == other[3]


@fused
def _mix(values: np.ndarray, start: int, size: int, layout: np.ndarray, line: np.ndarray) -> None:
    first, second, third = values[0, start:], values[1, start:], values[2, start:]
    r0, r1, r2, r3 = layout[6], layout[7], layout[8], layout[9]
    g0, g1, g2, g3 = layout[10], layout[11], layout[12], layout[13]
    b0, b1, b2, b3 = layout[14], layout[15], layout[16], layout[17]
    for n in range(size):
        a, b, c = first[n], second[n], third[n]
        line[3 * n] = _within(r0 * a + r1 * b + r2 * c + r3, _ONE)
        line[3 * n + 1] = _within(g0 * a + g1 * b + g2 * c + g3, _ONE)
        line[3 * n + 2] = _within(b0 * a + b1 * b + b2 * c + b3, _ONE)


@inner
def _level(
    planes: np.ndarray, grid: Grid, size: int, black: bool, low: float, line: np.ndarray
) -> None:
    """Make the first row of `grid` run from `low` to 1, and perhaps `black` outside the picture."""
    right, bottom = float32(planes[2]) - _HALF, float32(planes[3]) - _HALF
    for n in range(size):
        u, v = grid[0] + float32(int32(n)) * grid[2], grid[1] + float32(int32(n)) * grid[3]
        inside = (u >= -_HALF) & (u <= right) & (v >= -_HALF) & (v <= bottom)
        gain = _ONE - low if inside | (not black) else _ZERO
        for channel in range(3):
            line[3 * n + channel] = line[3 * n + channel] * gain + low


@compiled
def crop(
    planes: np.ndarray,
    layout: np.ndarray,
    matrix: np.ndarray,
    black: bool,
    low: float,
    out: np.ndarray,
) -> None:
    """Fill `out`, whose first `size` × `size` pixels of 3 floats are the crop.

    `planes` and `layout` are a `Frame`'s; `matrix` (6 floats) maps the crop to the upright picture.
    The crop is RGB from `low` to 1. Outside the picture it is `black`, or else repeats the edge.
    `out` is (size, floats to the next row).
    """
    size = len(out)
    starts, fractions = np.empty(_BAND * size, np.int32), np.empty((2, _BAND * size), np.float32)
    values = np.empty((3, _BAND * size), np.float32)
    xx = layout[0] * matrix[0] + layout[1] * matrix[3]
    xy = layout[0] * matrix[1] + layout[1] * matrix[4]
    yx = layout[3] * matrix[0] + layout[4] * matrix[3]
    yy = layout[3] * matrix[1] + layout[4] * matrix[4]
    x0 = layout[0] * matrix[2] + layout[1] * matrix[5] + layout[2]
    y0 = layout[3] * matrix[2] + layout[4] * matrix[5] + layout[5]
    for row in range(size):
        grid = x0 + float32(row) * xy, y0 + float32(row) * yy, xx, yx, xy, yy
        if row % _BAND == 0:
            _sample(planes, grid, starts, fractions, values)
        _mix(values, row % _BAND * size, size, layout, out[row])
        if black or low:
            _level(planes, grid, size, black, float32(low), out[row])
