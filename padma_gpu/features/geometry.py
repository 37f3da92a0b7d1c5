"""PADMA's twenty geometric features (Huang et al., Table 1), from iBUG's 68 points."""

import math

import numpy as np

from padma_gpu.compute.arrays import Array, namespace
from padma_gpu.features.alignment import align, pose

_RIGHT_EYE, _LEFT_EYE = 68, 69  # the eyes' centres, appended to the 68 points

# Each of these is the summed length of some segments. Sides are the person's own.
_LENGTHS = {
    "brow_outer_right": [(17, 36)],
    "brow_inner_right": [(21, 39)],
    "brow_inner_left": [(22, 42)],
    "brow_outer_left": [(26, 45)],
    "brow_height_right": [(_RIGHT_EYE, 19)],
    "brow_height_left": [(_LEFT_EYE, 24)],
    "eye_opening_right": [(37, 41), (38, 40)],
    "eye_opening_left": [(43, 47), (44, 46)],
    "nose_to_lip": [(33, 51)],
    "lip_corner_right": [(48, 36)],
    "lip_corner_left": [(54, 45)],
    "brow_gap": [(21, 22)],
    "chin_to_lip": [(8, 57)],
    "mouth_perimeter": [(48 + n, 48 + (n + 1) % 12) for n in range(12)],
    "mouth_width": [(48, 54)],
    "lip_thickness": [(50, 61), (51, 62), (52, 63), (56, 65), (57, 66), (58, 67)],
    "mouth_height": [(49, 59), (50, 58), (51, 57), (52, 56), (53, 55)],
    "lip_gap": [(61, 67), (62, 66), (63, 65)],
}
# And each of these is the angle at the middle point, measured through the side below it.
_ANGLES = {"lip_angle": (48, 51, 54), "nose_angle": (31, 30, 35)}

FEATURE_NAMES = (*_LENGTHS, *_ANGLES)
"""f1 to f20, in order."""

_STARTS, _ENDS = np.concatenate(list(_LENGTHS.values())).T.tolist()
_SUMS = np.repeat(np.eye(len(_LENGTHS)), [len(pairs) for pairs in _LENGTHS.values()], axis=0)
_BLOCK = 512  # frames, whose doubles stay in cache
_FIRST, _APEX, _LAST = np.transpose(list(_ANGLES.values())).tolist()


def measure(landmarks: Array) -> tuple[Array, Array]:
    """Features (frames, 20) and head pose (frames, 3) of landmarks (frames, 68, 3).

    Takes a tensor on any device or a NumPy array, and returns the same kind. Frames with a NaN
    give NaN. Lengths are in units of the template's outer eye-corner distance, angles in radians.

    >>> from padma_gpu.features.alignment import TEMPLATE
    >>> features, head = measure(TEMPLATE[None] * 80 + 200)
    >>> features.shape, bool(abs(head).max() < 1e-3)
    ((1, 20), True)
    """
    xp = namespace(landmarks)
    step = _BLOCK if str(landmarks.device) == "cpu" else 256 * _BLOCK
    parts = [_measure(landmarks[n : n + step]) for n in range(0, max(1, len(landmarks)), step)]
    result = xp.concatenate(parts)
    return result[:, :20], result[:, 20:]


def _measure(landmarks: Array) -> Array:
    xp = namespace(landmarks)
    like = {"dtype": landmarks.dtype, "device": landmarks.device}
    found = xp.isfinite(landmarks).reshape(len(landmarks), 204).all(1)
    # Doubles keep the result free of the order of sums, and of a GPU's shortened products.
    points, rotation = align(xp.asarray(landmarks[found], dtype=xp.float64))
    eyes = xp.stack([points[:, 36:42].mean(1), points[:, 42:48].mean(1)], 1)
    points = xp.concatenate([points, eyes], 1)
    spans = points[:, _STARTS] - points[:, _ENDS]
    lengths = xp.sqrt(xp.einsum("fpa,fpa->fp", spans, spans)) @ xp.asarray(
        _SUMS, device=landmarks.device
    )
    first, last = points[:, _FIRST] - points[:, _APEX], points[:, _LAST] - points[:, _APEX]
    angles = xp.arctan2(first[..., 1], first[..., 0]) - xp.arctan2(last[..., 1], last[..., 0])
    result = xp.full((len(landmarks), 23), math.nan, **like)
    values = xp.concatenate([lengths, angles % (2 * math.pi), pose(rotation)], 1)
    result[found] = xp.asarray(values, **like)
    return result
