"""Cutting RGB crops straight from a frame's planes: the portable twin of `kernels/crop.cu`."""

import numpy as np
from numba import float32, int32

from padma_gpu.compute.jit import compiled, inner
from padma_gpu.compute.simd import byte_pair, prefetch

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_AHEAD = 4  # rows


@inner
def _sample_row(
    plane: np.ndarray,
    x: float,
    y: float,
    dx: float,
    dy: float,
    ahead: int,
    whole: np.ndarray,
    parts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Bilinear samples of one plane along a line, with its edges replicated.

    Three loops, so that the first and the last vectorise around the loads that cannot.
    """
    address, pitch, width, height = plane[0], int32(plane[1]), int32(plane[2]), int32(plane[3])
    last_x, last_y = float32(width - 1), float32(height - 1)
    offsets, upper, lower, across, down = whole[0], whole[1], whole[2], parts[0], parts[1]
    for n in range(len(out)):
        u, v = x + float32(int32(n)) * dx, y + float32(int32(n)) * dy
        u, v = (u if u > _ZERO else _ZERO), (v if v > _ZERO else _ZERO)  # NaN too becomes 0
        u, v = (u if u < last_x else last_x), (v if v < last_y else last_y)
        left, top = min(int32(u), int32(width - 2)), min(int32(v), int32(height - 2))
        across[n], down[n] = u - float32(left), v - float32(top)
        offsets[n] = top * pitch + left
    for n in range(0, len(out), 6):  # frames wait outside the cache, so fetch for a later row
        prefetch(address + offsets[n] + ahead)
        prefetch(address + offsets[n] + ahead + pitch)
        prefetch(address + offsets[n] + ahead - pitch)
    for n in range(len(out)):
        at = address + offsets[n]
        upper[n], lower[n] = byte_pair(at), byte_pair(at + pitch)
    for n in range(len(out)):
        a, b = float32(int32(upper[n] & 255)), float32(int32(upper[n] >> 8))
        c, d = float32(int32(lower[n] & 255)), float32(int32(lower[n] >> 8))
        a, c = a + across[n] * (b - a), c + across[n] * (d - c)
        out[n] = a + down[n] * (c - a)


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
    whole, parts = np.empty((3, size), np.int32), np.empty((2, size), np.float32)
    values = np.empty((3, size), np.float32)
    xx = layout[0] * matrix[0] + layout[1] * matrix[3]
    xy = layout[0] * matrix[1] + layout[1] * matrix[4]
    yx = layout[3] * matrix[0] + layout[4] * matrix[3]
    yy = layout[3] * matrix[1] + layout[4] * matrix[4]
    x0 = layout[0] * matrix[2] + layout[1] * matrix[5] + layout[2]
    y0 = layout[3] * matrix[2] + layout[4] * matrix[5] + layout[5]
    right, bottom = float32(planes[2]) - _HALF, float32(planes[3]) - _HALF
    first, second, third = values[0], values[1], values[2]
    r0, r1, r2, r3 = layout[6], layout[7], layout[8], layout[9]
    g0, g1, g2, g3 = layout[10], layout[11], layout[12], layout[13]
    b0, b1, b2, b3 = layout[14], layout[15], layout[16], layout[17]
    for row in range(size):
        x, y = x0 + float32(row) * xy, y0 + float32(row) * yy
        for p in range(3):
            plane = planes[4 * p : 4 * p + 4]
            sx = _HALF if plane[2] < planes[2] else _ONE
            sy = _HALF if plane[3] < planes[3] else _ONE
            u, v = (x + _HALF) * sx - _HALF, (y + _HALF) * sy - _HALF
            ahead = round(_AHEAD * yy * sy + _HALF) * plane[1] + round(_AHEAD * xy * sx)
            _sample_row(plane, u, v, xx * sx, yx * sy, ahead, whole, parts, values[p])
        line = out[row]
        for n in range(size):
            a, b, c = first[n], second[n], third[n]
            line[3 * n] = min(max(r0 * a + r1 * b + r2 * c + r3, _ZERO), _ONE)
            line[3 * n + 1] = min(max(g0 * a + g1 * b + g2 * c + g3, _ZERO), _ONE)
            line[3 * n + 2] = min(max(b0 * a + b1 * b + b2 * c + b3, _ZERO), _ONE)
        if black or low:
            floor = float32(low)
            for n in range(size):
                u, v = x + float32(int32(n)) * xx, y + float32(int32(n)) * yx
                inside = (u >= -_HALF) & (u <= right) & (v >= -_HALF) & (v <= bottom)
                gain = _ONE - floor if inside | (not black) else _ZERO
                for channel in range(3):
                    line[3 * n + channel] = line[3 * n + channel] * gain + floor
