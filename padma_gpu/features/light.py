"""A few numbers for the light and colour in which a face was recorded."""

import numpy as np

LIGHT = ("face", "side", "top", "red", "blue", "ground")
"""Logs of levels: the face's; its left half's over its right's, as the picture has them; its upper
half's over its lower's; its red and its blue over its green; and that of the ground above it."""
_FLOOR = 0.02  # keeps black from counting for more than any other level
_MOST = 200  # entries in a track's metadata


def light_of(thumbnail: np.ndarray) -> np.ndarray:
    """`LIGHT` of one crop, (24, 24, 3) RGB from 0 to 1.

    >>> light_of(np.full((24, 24, 3), 0.98)).round(3).tolist() == [0] * 6
    True
    """
    quarters = thumbnail[6:18, 6:18].reshape(2, 6, 2, 6, 3).mean((1, 3))
    grey, corners = quarters.mean(2), thumbnail[:3, :3] + thumbnail[:3, -3:]
    levels = [grey.mean(), *grey.mean(0), *grey.mean(1), *quarters.mean((0, 1)), corners.mean() / 2]
    face, left, right, upper, lower, red, green, blue, ground = np.log(np.add(levels, _FLOOR))
    return np.array([face, left - right, upper - lower, red - green, blue - green, ground], "f4")


def light_by_second(rows: np.ndarray, times: np.ndarray) -> list[list[float]]:
    """Seconds and then `LIGHT`, for the first of each second's `rows` that is not NaN.

    A long recording's are thinned evenly.
    """
    known = np.flatnonzero(np.isfinite(rows).all(1))
    known = known[np.unique(np.floor(times[known]), return_index=True)[1]]
    kept = known[:: -(-len(known) // _MOST) or 1]
    return np.column_stack([times[kept], rows[kept]]).round(3).tolist()
