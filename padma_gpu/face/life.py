"""Telling a living face from a picture of one, by how it moves."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from padma_gpu.face.regions import MARGIN, Face

_SMOOTHED = 4  # frames that are averaged before their movement is measured
# What noise does not give a photograph within a stretch: a deviation of any strength, and of the
# face's shape as a share of its width.
_STRENGTH, _SHAPE = 0.1, 0.003
_TILT = 0.15  # radians that a head may tilt within a stretch, and a camera seldom does
_STIRRING = 0.55  # of those, which nine photographs in ten stay below
_SWAY = 0.001  # of its width: the deviation of a face's place, which a head at rest exceeds
_LIVELY_SHARE = 0.08  # of its frames, in which a living face moves that much; blinks are enough
_STRAY_SHARE = 0.02  # and in which something that passes may make a picture seem to


class Life(IntEnum):
    FIXED = 0
    """It is `STILL`, and does not even sway."""
    STILL = 1
    """Its expression never changes."""
    QUIET = 2
    """It moves more than most photographs, and less than most people."""
    UNKNOWN = 3
    """It was seen too briefly to tell."""
    ALIVE = 4


class Movement(NamedTuple):
    """Counts of frames."""

    watched: int = 0
    """Those in which movement could be measured."""
    swaying: int = 0
    """Those in which the face moved as a whole."""
    stirring: int = 0
    """Those in which it changed a little."""
    lively: int = 0
    """Those in which it changed as a photograph does not."""

    def plus(self, other: "Movement") -> "Movement":
        return Movement(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    @classmethod
    def total(cls, movements: Iterable["Movement"]) -> "Movement":
        return cls(*map(sum, zip(*movements, strict=True)))

    @property
    def life(self) -> Life:
        if not self.watched:
            return Life.UNKNOWN
        often = _LIVELY_SHARE * self.watched
        if self.lively >= often:
            return Life.ALIVE
        if self.stirring >= often:
            return Life.QUIET
        if self.swaying < often:
            return Life.FIXED
        return Life.QUIET if self.lively >= _STRAY_SHARE * self.watched else Life.STILL


def movement_of(faces: Sequence[Face], strengths: np.ndarray) -> Movement:
    """Of one face within a stretch, given its expression strengths (frames, strengths)."""
    frames = len(faces)
    if frames < 3 * _SMOOTHED:
        return Movement()
    width = faces[0].region.side / MARGIN
    points = _smoothed(np.array([face.landmarks for face in faces]).reshape(-1, 68, 3)[:, 17:, :2])
    sway = np.linalg.norm(points.mean(1).std(0)) / width
    evened = np.arcsin(np.sqrt(strengths.clip(0, 1)))  # strengths are noisiest around a half
    change = _smoothed(evened).std(0).max() / _STRENGTH
    if change < 1:  # or else the rest could not matter
        tilt = np.ptp(np.unwrap([face.region.angle for face in faces]))
        change = max(change, tilt / _TILT, _bending(points) / width / _SHAPE)
    reached = sway >= _SWAY, change >= _STIRRING, change >= 1
    return Movement(frames, *(frames if each else 0 for each in reached))


def _smoothed(values: np.ndarray) -> np.ndarray:
    whole = len(values) // _SMOOTHED * _SMOOTHED
    return values[:whole].reshape(-1, _SMOOTHED, *values.shape[1:]).mean(1)


def _bending(points: np.ndarray) -> float:
    """The deviation that no affine map of the mean shape explains, as a shaking camera's would."""
    flat = np.column_stack([points.mean(0), np.ones(points.shape[1])])
    return float((points - flat @ np.linalg.pinv(flat) @ points).std())
