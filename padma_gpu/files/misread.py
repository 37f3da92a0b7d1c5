"""Telling the tracks that an earlier release made wrongly.

Release 0.2.0 took the columns x_0 to x_67 of every py-feat file for iBUG's points. With two of
py-feat's detectors they are not. The tracks' metadata do not show it, but their shape does.
"""

from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.track import read_columns

Points = np.ndarray | dict[int, np.ndarray]
"""Gives (frames, 2) for a point's number."""

_TELLING = (0, 1, 14, 15, 16, 48, 54)  # the points that are looked at
_LOPSIDED = 3  # Detectorv2's last step along the jaw is about five times the others


def is_misread(track: Path, metadata: dict[str, Any]) -> bool:
    if metadata.get("landmarker") != "py-feat":
        return False
    _, _, *places = read_columns(track, metadata, *((f"x_{n}", f"y_{n}") for n in _TELLING))
    points = dict(zip(_TELLING, places, strict=True))
    return _is_start_of_mesh(points) or has_lopsided_jaw(points)


def refuse_misread(track: Path, metadata: dict[str, Any]) -> None:
    if is_misread(track, metadata):
        raise InputError(
            f"{track}: its points were misread from py-feat's 478; give the CSV file that it was "
            "made from"
        )


def has_lopsided_jaw(points: Points) -> bool:
    """Whether they are Detectorv2's 68, whose jaw leaps from point 15 to the ear."""
    usual = np.maximum(_distance(points, 0, 1), _distance(points, 14, 15))
    return _mostly_greater(_distance(points, 15, 16), _LOPSIDED * usual)


def _is_start_of_mesh(points: Points) -> bool:
    """Whether they are the first 68 of MPDetector's 478 vertices.

    Points 0 and 16 should span the jaw, and 48 and 54 the mouth. Of the mesh, the first two lie on
    the lips, and the others reach from the nose to the forehead.
    """
    return _mostly_greater(_distance(points, 48, 54), _distance(points, 0, 16))


def _distance(points: Points, first: int, second: int) -> np.ndarray:
    return np.linalg.norm(points[first] - points[second], axis=1)


def _mostly_greater(these: np.ndarray, those: np.ndarray) -> bool:
    return bool((these > those).sum() > (these < those).sum())  # a frame with no face is neither
