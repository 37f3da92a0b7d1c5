"""Where the eyes point, from the irises and the head's pose.

An eye is a ball whose centre is fixed in the head, so the iris's offset from that centre in the
picture is the sine of the angle between the gaze and the line to the camera. Lengths are in units
of the distance between the eyes' outer corners, which is about 90 mm.
"""

import numpy as np

from padma_gpu.features.alignment import align

_CORNERS = [36, 39, 42, 45]
_RADIUS = 10.5 / 90  # from an adult eye's centre of rotation to its pupil

# These three are set so that the people in the portraits and the acted clips read near 0 when they
# look into the camera, however their heads are turned.
_ABOVE = 0.02  # from midway between an eye's corners up to its centre
_BEHIND = 0.07  # and back to its centre
_VERTICAL_GAIN = 2.0  # the mesh shows only half of an iris's travel up and down


def gaze(landmarks: np.ndarray, irises: np.ndarray) -> np.ndarray:
    """Yaw and pitch (frames, 2) in degrees, for both eyes together.

    Takes finite landmarks (frames, 68, 3) and the irises' centres (frames, 2, 2) in their pixels.
    Positive is towards the picture's left, and down.

    >>> from padma_gpu.features.alignment import TEMPLATE
    >>> irises = TEMPLATE[[36, 42], :2] / 2 + TEMPLATE[[39, 45], :2] / 2 - (0, _ABOVE)
    >>> gaze(TEMPLATE[None], irises[None] - (_RADIUS / 2, 0)).round().astype(int).tolist()
    [[30, 0]]
    """
    landmarks = landmarks.astype(np.float64)
    aligned, rotation = align(landmarks)
    span = _spread(landmarks) / _spread(aligned)
    down, back = rotation[:, :2, 1], rotation[:, :2, 2]  # the head's axes, as the picture has them
    offset = (irises.mean(1) - landmarks[:, _CORNERS, :2].mean(1)) / span + _ABOVE * down
    offset += (_VERTICAL_GAIN - 1) * (offset * down).sum(1, keepdims=True) * down
    x, y = ((offset - _BEHIND * back) / _RADIUS).T
    yaw = np.arcsin(-x.clip(-1, 1))
    pitch = np.arctan2(y, np.sqrt((1 - x * x - y * y).clip(0)))
    return np.degrees(np.stack([yaw, pitch], 1)).astype(np.float32)


def _spread(landmarks: np.ndarray) -> np.ndarray:
    return np.linalg.norm(landmarks[:, 45] - landmarks[:, 36], axis=1, keepdims=True)


def direction(yaw: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Unit vectors (frames, 3) of a gaze in degrees: x right, y down, z away from the camera."""
    yaw, pitch = np.radians(yaw), np.radians(pitch)
    return np.stack([-np.sin(yaw), np.sin(pitch) * np.cos(yaw), -np.cos(pitch) * np.cos(yaw)], 1)


def turned_gaze(
    yaw: np.ndarray, pitch: np.ndarray, degrees: float | np.ndarray
) -> list[np.ndarray]:
    """Yaw and pitch once the picture has been turned clockwise by so much."""
    x, y, z = direction(yaw, pitch).T
    plane = (x + 1j * y) * np.exp(1j * np.radians(degrees))
    angles = np.arcsin(-plane.real.clip(-1, 1)), np.arctan2(plane.imag, -z)
    return [np.degrees(angle).astype(np.float32) for angle in angles]
