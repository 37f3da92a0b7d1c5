"""The few numbers of each frame that its flaws are judged by."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from padma_gpu.face.details import Details
from padma_gpu.face.flaws.change import changes
from padma_gpu.face.flaws.readout import load_flaw_readout
from padma_gpu.face.flaws.turn import rotations
from padma_gpu.face.regions import Face
from padma_gpu.features.alignment import pose

_FEATURES = slice(17, 68)  # the brows, nose, eyes and lips
_MIDDLE = slice(8, 16)  # the cells of a thumbnail that hold only the face


class Evidence(NamedTuple):
    """The columns of rows of evidence. What a source cannot say is NaN."""

    span: np.ndarray
    """Pixels between the eyes' outer corners, in three dimensions."""
    x: np.ndarray
    y: np.ndarray
    """The middle of the brows, nose, eyes and lips."""
    outside: np.ndarray
    """How far the furthest of those lies outside the picture, in spans. Inside is negative."""
    pitch: np.ndarray
    yaw: np.ndarray
    change: np.ndarray
    """Of the picture since the frame before, as a share of its contrast."""
    light: np.ndarray
    """The face's mean level, from 0 to 1."""
    cover: np.ndarray
    blur: np.ndarray
    """These two are a `readout.Reading`."""


def evidence_of(
    faces: Sequence[Face | None], before: Face | None, size: tuple[int, int]
) -> np.ndarray:
    """(frames, columns) of `Evidence`, for the mesh's answers for one person in consecutive frames.

    `before` is that person's face in the frame before the first, and `size` the picture's width and
    height. A frame with no face is all NaN. A row depends on its face and the one before alone.
    """
    rows = np.full((len(faces), len(Evidence._fields)), np.nan, np.float32)
    if not any(faces):
        return rows
    found = {n: face for n, face in enumerate([before, *faces], -1) if face}
    frames = np.array(list(found))
    gather = partial(Details.gather, [face.details for face in found.values()])
    landmarks = np.array([face.landmarks for face in found.values()]).reshape(-1, 68, 3)
    red, green, blue = np.moveaxis(gather("thumbnail"), -1, 0)
    greys = (red + green + blue) / 3
    change = changes(greys, gather("crops"))
    evidence = _of_shapes(landmarks, pose(rotations(landmarks)), size)._replace(
        change=np.where(np.diff(frames, prepend=np.nan) == 1, change, np.nan),
        light=greys[:, _MIDDLE, _MIDDLE].reshape(len(greys), -1).mean(1),
        **load_flaw_readout()(gather("lip_grid"), gather("activations"))._asdict(),
    )
    rows[frames[frames >= 0]] = np.column_stack(evidence)[frames >= 0]
    return rows


def evidence_of_landmarks(
    landmarks: np.ndarray, head: np.ndarray, size: tuple[int, int] | None
) -> np.ndarray:
    """As `evidence_of`, for another tool's landmarks (frames, 68, 3) in pixels and its pose.

    With no picture to look at, a frame has changed unless its landmarks repeat exactly.
    """
    steps = np.abs(np.diff(landmarks, axis=0, prepend=np.nan)).max((1, 2))
    evidence = _of_shapes(landmarks, head, size)._replace(change=np.sign(steps))
    return np.column_stack(evidence).astype(np.float32)


def _of_shapes(landmarks: np.ndarray, head: np.ndarray, size: tuple[int, int] | None) -> Evidence:
    unknown = np.full(len(landmarks), np.nan, np.float32)
    span = np.maximum(np.linalg.norm(landmarks[:, 45] - landmarks[:, 36], axis=1), 1e-3)
    points = np.ascontiguousarray(landmarks[:, _FEATURES, :2].mT)
    outside = np.maximum(-points.min(2), points.max(2) - size).max(1) / span if size else unknown
    (x, y), (pitch, yaw, _) = points.mean(2).T, head.T
    return Evidence(span, x, y, outside, pitch, yaw, unknown, unknown, unknown, unknown)
