"""Windows and runs over a value that each frame has."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_WIDEST = 12  # frames on each side, which bounds the memory that high-speed video takes


def neighbours(values: np.ndarray, times: np.ndarray, seconds: float) -> np.ndarray:
    """(frames, window): the values up to about `seconds` before and after each frame.

    A frame's value stands in for neighbours that are NaN or beyond the ends.
    """
    step = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    reach = min(int(seconds / step + 0.1), _WIDEST) if step > 0 else 0
    windows = sliding_window_view(np.pad(values, reach, constant_values=np.nan), 2 * reach + 1)
    return np.where(np.isnan(windows), values[:, None], windows)


def steadied(values: np.ndarray, times: np.ndarray, seconds: float) -> np.ndarray:
    """The running median. NaN stays NaN."""
    windows = np.sort(neighbours(values, times, seconds), axis=1)
    return np.where(np.isnan(values), np.nan, windows[:, windows.shape[1] // 2])


def runs(chosen: np.ndarray) -> list[slice]:
    """Each run of true values.

    >>> runs(np.array([True, False, True, True]))
    [slice(0, 1, None), slice(2, 4, None)]
    """
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
