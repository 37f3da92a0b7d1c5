"""Removing the head's position, turn and size from its landmarks."""

import math
from pathlib import Path

import numpy as np

from padma_gpu.compute.arrays import Array, namespace

RIGID = [0, 1, 15, 16, 27, 28, 29, 30, 36, 39, 42, 45]
"""The points that expressions barely move."""
MIRROR = [
    *range(16, -1, -1),
    *range(26, 16, -1),
    *(27, 28, 29, 30, 35, 34, 33, 32, 31),
    *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),
    *(54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55, 64, 63, 62, 61, 60, 67, 66, 65),
]
"""Each point's counterpart on the other side of the face."""
STROKES = (
    *(list(range(a, b)) for a, b in ((0, 17), (17, 22), (22, 27), (27, 31), (31, 36))),
    *([*range(a, b), a] for a, b in ((36, 42), (42, 48), (48, 60), (60, 68))),
)
"""The jaw, brows and nose, and then the closed outlines of the eyes and lips."""
POSE_NAMES = ("pitch", "yaw", "roll")

TEMPLATE = np.loadtxt(Path(__file__).with_name("template.txt"), np.float32)
"""A frontal neutral face, (68, 3), with its outer eye corners 1 apart."""


def align(
    landmarks: Array, template: np.ndarray = TEMPLATE, points: list[int] = RIGID
) -> tuple[Array, Array]:
    """Fit the rigid `points` to the template's by a 3D similarity transform.

    Takes (frames, 68, 3) finite landmarks. Returns them aligned, and the head's rotation
    (frames, 3, 3), which takes the template to the pose seen.
    """
    xp = namespace(landmarks)
    goal = xp.asarray(template[points], dtype=landmarks.dtype, device=landmarks.device)
    origin = goal.mean(0)
    centred = landmarks - landmarks[:, points].mean(1)[:, None]
    rigid = centred[:, points]
    u, strengths, vt = xp.linalg.svd(rigid.mT @ (goal - origin))
    turn = u @ vt  # a mirror image, which is no rotation, has a negative triple product
    handedness = xp.sign((xp.linalg.cross(turn[:, 0], turn[:, 1]) * turn[:, 2]).sum(1))
    u[..., 2] *= handedness[:, None]
    strengths[:, 2] *= handedness
    rotation = u @ vt
    scale = strengths.sum(1) / (rigid * rigid).sum((1, 2))
    return centred @ (rotation * scale[:, None, None]) + origin, rotation


def pose(rotation: Array) -> Array:
    """Pitch, yaw and roll in degrees, (frames, 3), of rotations Rx·Ry·Rz.

    Positive is head down, face turned to the picture's left, and clockwise in the picture.
    """
    xp = namespace(rotation)
    pitch = xp.arctan2(-rotation[:, 1, 2], rotation[:, 2, 2])
    yaw = xp.arcsin(rotation[:, 0, 2].clip(-1, 1))
    roll = xp.arctan2(-rotation[:, 0, 1], rotation[:, 0, 0])
    return xp.stack([pitch, yaw, roll], 1) * (180 / math.pi)


def tilts(landmarks: np.ndarray) -> np.ndarray:
    """Degrees clockwise of the line through the eyes' outer corners, as it lies in the picture."""
    across = landmarks[:, 45] - landmarks[:, 36]
    return np.degrees(np.arctan2(across[:, 1], across[:, 0]))
