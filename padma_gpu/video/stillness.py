"""Finding the frames that show nothing which their neighbours do not."""

import numpy as np

from padma_gpu.compute.jit import compiled, inner
from padma_gpu.compute.simd import byte_pair
from padma_gpu.video.frames import Frame

_ROWS, _COLUMNS = 24, 32  # of points that are compared
_CONTRAST = 14  # a point is new if it is off by the picture's range of levels over this
_WINDOW, _POINTS = 4, 5  # a square that the smallest near face fills, and the new points that tell


def uneventful(frames: list[Frame], ends: list[int]) -> frozenset[int]:
    """The frames between those at `ends` in which nothing comes and goes again.

    Whatever is in view in one of them is also in view at the end before it or the end after it.
    """
    planes = np.array([frame.planes[:4] for frame in frames], np.int64)
    return frozenset(np.flatnonzero(_uneventful(planes, np.array(ends, np.int64))).tolist())


@inner
def _has_patch(new: np.ndarray) -> bool:
    """Moving edges leave new points here and there, and a face leaves them close together."""
    for top in range(_ROWS - _WINDOW + 1):
        for left in range(_COLUMNS - _WINDOW + 1):
            count = 0
            for row in range(top, top + _WINDOW):
                for column in range(left, left + _WINDOW):
                    count += new[row * _COLUMNS + column]
            if count >= _POINTS:
                return True
    return False


@compiled
def _uneventful(planes: np.ndarray, ends: np.ndarray) -> np.ndarray:
    levels = np.empty((len(planes), _ROWS * _COLUMNS), np.int32)
    for n in range(len(planes)):
        address, pitch, width, height = planes[n, 0], planes[n, 1], planes[n, 2], planes[n, 3]
        for row in range(_ROWS):
            start = address + (2 * row + 1) * height // (2 * _ROWS) * pitch
            for column in range(_COLUMNS):
                at = start + (2 * column + 1) * (width - 1) // (2 * _COLUMNS)
                levels[n, row * _COLUMNS + column] = byte_pair(at) & 255
    result, new = np.zeros(len(planes), np.bool_), np.empty(_ROWS * _COLUMNS, np.int32)
    for gap in range(len(ends) - 1):
        before, after, least, most = levels[ends[gap]], levels[ends[gap + 1]], 255, 0
        for level in before:
            least, most = min(least, level), max(most, level)
        margin = 1 + (most - least) // _CONTRAST
        for n in range(ends[gap] + 1, ends[gap + 1]):
            count = 0
            for point in range(len(new)):
                low, high = min(before[point], after[point]), max(before[point], after[point])
                new[point] = (levels[n, point] < low - margin) | (levels[n, point] > high + margin)
                count += new[point]
            result[n] = count < _POINTS or not _has_patch(new)
    return result
