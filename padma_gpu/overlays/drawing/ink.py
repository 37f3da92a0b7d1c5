"""Lines and masks, blended straight into a video frame's planes."""

import math

import numpy as np

from padma_gpu.compute.jit import compiled, inner
from padma_gpu.video.encoding import Planes

FAR = 1e5  # pixels, past which a point is not drawn


@inner
def _stroke(
    plane: np.ndarray, scale: float, ends: np.ndarray, radius: float, value: float, opacity: float
) -> None:
    """A smooth line with round ends, on a plane that has `scale` pixels to the picture's one."""
    x, y = (ends[0] + 0.5) * scale - 0.5, (ends[1] + 0.5) * scale - 0.5
    dx, dy, reach = (ends[2] - ends[0]) * scale, (ends[3] - ends[1]) * scale, radius * scale + 0.5
    inverse = 1 / max(dx * dx + dy * dy, 1e-9)
    top, bottom = math.ceil(y + min(dy, 0) - reach), math.ceil(y + max(dy, 0) + reach)
    for row in range(max(top, 0), min(bottom, plane.shape[0])):
        a, b = 0.0, dx
        if abs(dy) > 1:  # only the part of the line that is near this row
            a = dx * min(max((row - reach - y) / dy, 0), 1)
            b = dx * min(max((row + reach - y) / dy, 0), 1)
        left, right = math.ceil(x + min(a, b) - reach), math.ceil(x + max(a, b) + reach)
        for column in range(max(left, 0), min(right, plane.shape[1])):
            u, v = column - x, row - y
            along = min(max((u * dx + v * dy) * inverse, 0), 1)
            cover = min(max(reach - math.sqrt((u - along * dx) ** 2 + (v - along * dy) ** 2), 0), 1)
            plane[row, column] += math.floor((value - plane[row, column]) * cover * opacity + 0.5)


@compiled
def strokes(planes: Planes, ends: np.ndarray, pens: np.ndarray) -> None:
    """`ends` is (lines, 4); `pens` has each line's radius, opacity, Y, U and V."""
    for n in range(len(ends)):
        if np.abs(ends[n]).sum() < FAR:  # which NaN is not
            radius, opacity = pens[n, 0], pens[n, 1]
            for p in range(3):
                _stroke(planes[p], 0.5 if p else 1.0, ends[n], radius, pens[n, 2 + p], opacity)


@compiled
def stamp(planes: Planes, mask: np.ndarray, left: int, top: int, ink: np.ndarray) -> None:
    """Blend `ink` in by a mask of bytes."""
    for p in range(3):
        plane, step, value = planes[p], 2 if p else 1, int(ink[p])
        x, y = max(left, 0) // step, max(top, 0) // step
        for row in range(min(len(mask) // step, len(plane) - y)):
            line, covers = plane[y + row, x:], mask[row * step]
            for n in range(min(len(covers) // step, len(line))):
                cover = int(covers[n * step])
                line[n] = (line[n] * (255 - cover) + value * cover + 127) // 255
