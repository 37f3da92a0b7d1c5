"""Telling the tracks that an earlier release made wrongly."""

from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.files.track import read_columns


def is_misread(track: Path, metadata: dict[str, Any]) -> bool:
    """Whether the track has the first 68 of py-feat's 478 mesh vertices in place of iBUG's points.

    Release 0.2.0 made such tracks, and their metadata do not show it. Their shape does: points 0
    and 16 should span the jaw, and 48 and 54 the mouth. Of the mesh, the first two lie on the lips,
    and the others reach from the nose to the forehead.
    """
    if metadata.get("landmarker") != "py-feat":
        return False
    points = [(f"x_{n}", f"y_{n}") for n in (0, 16, 48, 54)]
    _, _, right_jaw, left_jaw, right_mouth, left_mouth = read_columns(track, metadata, *points)
    jaw = np.linalg.norm(left_jaw - right_jaw, axis=1)
    mouth = np.linalg.norm(left_mouth - right_mouth, axis=1)
    return bool((mouth > jaw).sum() > (mouth < jaw).sum())  # a frame with no face is neither
