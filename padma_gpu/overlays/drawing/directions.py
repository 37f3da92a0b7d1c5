"""Where the head and the eyes point in the picture."""

from collections.abc import Mapping

import numpy as np

from padma_gpu.features.measures import GAZE_NAMES

_EYES = slice(36, 48)


def head_axes(pose: np.ndarray) -> np.ndarray:
    """(frames, 3, 2): where the head's own left, up and ahead point in the picture."""
    (sp, sy, sr), (cp, cy, cr) = np.sin(np.radians(pose.T)), np.cos(np.radians(pose.T))
    across = cy * cr, cp * sr + sp * sy * cr
    up = cy * sr, sp * sy * sr - cp * cr
    return np.array([across, up, (-sy, sp * cy)]).transpose(2, 0, 1)


def turned_by(directions: np.ndarray, quarters: np.ndarray | int) -> np.ndarray:
    """(frames, directions, 2), as they lie in a picture that is turned clockwise."""
    plane = (directions[..., 0] + 1j * directions[..., 1]) * 1j ** np.reshape(quarters, (-1, 1))
    return np.stack([plane.real, plane.imag], -1, dtype=np.float32)


def gaze_lines(
    points: np.ndarray,
    measures: Mapping[str, np.ndarray],
    lengths: np.ndarray,
    turned: np.ndarray | int = 0,
) -> np.ndarray:
    """(frames, 4, 2): the middle of each eye, then the far end of its line. NaN with no gaze."""
    unknown = np.full(len(points), np.nan, np.float32)
    yaw, pitch = (measures.get(name, unknown) for name in GAZE_NAMES)
    ahead = turned_by(head_axes(np.column_stack([pitch, yaw, np.zeros_like(yaw)])), turned)[:, 2]
    eyes = points[:, _EYES].reshape(-1, 2, 6, 2).mean(2)
    return np.concatenate([eyes, eyes + (ahead * lengths[:, None])[:, None]], 1)
