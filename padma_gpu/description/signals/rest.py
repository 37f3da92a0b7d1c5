"""A person's own resting level of each measure, and the direction in which they usually look."""

import re
from collections.abc import Mapping

import numpy as np

from padma_gpu.features.measures import EXPRESSIONS, GAZE_NAMES

_HIGHEST_REST = {"smile": 0.2, "brow_raise": 0.8, "brow_lower": 0.7}
"""Above these a face is not at rest, even if it is seen in no other state."""
_CELL, _NEAR = 3.0, 10.0  # degrees


def resting_levels(samples: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Of each measure, from its values at even steps of time. NaN where there is none."""
    levels = {name: _resting_level(name, values) for name, values in samples.items()}
    if "gaze_yaw" in samples and "gaze_pitch" in samples:
        direction = usual_direction(samples["gaze_yaw"], samples["gaze_pitch"])
        levels["gaze_yaw"], levels["gaze_pitch"] = direction.tolist()
    return levels


def plain_rest(rest: Mapping[str, float]) -> dict[str, float]:
    """These levels, for a face that rests with no smile and level brows, looking at the camera."""
    return {**rest, **dict.fromkeys([*_HIGHEST_REST, *GAZE_NAMES], 0.0)}


def _resting_level(name: str, samples: np.ndarray) -> float:
    """A strength mostly rises from rest, so its rest is low among its values.

    The brows' also fall below their rest, and an angle goes both ways: theirs lie near the middle.
    """
    name = name.removesuffix("_left").removesuffix("_right")
    if "brow_" in name:
        share = 0.4
    elif name in EXPRESSIONS or re.match(r"AU\d\d", name):
        share = 0.2
    else:
        share = 0.5
    known = np.sort(samples[np.isfinite(samples)])
    if not len(known):
        return np.nan
    return min(float(known[int(share * len(known))]), _HIGHEST_REST.get(name, np.inf))


def usual_direction(yaw: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """(2,) the degrees around which samples of gaze gather, wherever the camera stands.

    Of places that are looked at for about as long, it is the one nearest the camera.
    """
    samples = np.column_stack([yaw, pitch]).astype(float)
    samples = samples[np.isfinite(samples).all(1)].clip(-90, 90)
    if not len(samples):
        return np.full(2, np.nan)
    points = samples[:, 0] + 1j * samples[:, 1]
    cells, counts = np.unique((points / _CELL).round() * _CELL, return_counts=True)
    crowds = (abs(cells[:, None] - cells) <= _NEAR) @ counts
    crowded = cells[crowds >= crowds.max() / 2]
    centre = crowded[abs(crowded).argmin()]
    for _ in range(3):  # from the edge of the crowd to its middle
        distances = abs(points - centre)
        centre = points[distances <= max(_NEAR, distances.min())].mean()
    return np.array([centre.real, centre.imag])
