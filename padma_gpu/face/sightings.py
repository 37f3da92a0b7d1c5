"""What is remembered of a face that was followed without a break. It does not grow with time."""

import cmath
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from padma_gpu.face.regions import MARGIN, Face, Region
from padma_gpu.face.signatures import signatures

_LOOK, _MOST_LOOKS = 8, 32  # frames in one signature, and the signatures that are kept
_SMOOTHED = 4  # frames that are averaged before their movement is measured
# What noise does not give a photograph within a stretch: a deviation of any strength, and of the
# face's shape as a share of its width.
_STRENGTH, _SHAPE = 0.1, 0.003
_TILT = 0.15  # radians that a head may tilt within a stretch, and a camera seldom does
_STIRRING = 0.55  # of those, which nine photographs in ten stay below
_LIVELY_SHARE = 0.08  # of its frames, in which a living face moves that much; blinks are enough


class Life(IntEnum):
    STILL = 0
    QUIET = 1
    """It moves more than most photographs, and less than most people."""
    UNKNOWN = 2
    """It was seen too briefly to tell."""
    ALIVE = 3


@dataclass(eq=False)
class Sighting:
    first: int
    """Its first frame."""
    in_view_from: int
    """A frame earlier, if it was there before it was followed."""
    at_cut: bool
    first_region: Region
    last_region: Region
    frames: int = 0
    looks: list[np.ndarray] = field(default_factory=list)
    """Signatures from evenly spaced moments. Another tool's file gives none."""
    movement: np.ndarray = field(default_factory=lambda: np.zeros(3, int))
    """Frames in which it could be measured, in which there was a little, and enough for life."""
    sums: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """Of its regions' x, y and side."""
    upward: complex = 0
    """The sum of its regions' angles as unit vectors."""
    _seen: int = 0
    _stride: int = 1

    @property
    def stop(self) -> int:
        return self.first + self.frames

    def place(self, regions: Sequence[Region]) -> None:
        """Add frames."""
        self.frames, self.last_region = self.frames + len(regions), regions[-1]
        self.sums += np.sum(regions, 0)[:3]
        self.upward += cmath.rect(len(regions), regions[len(regions) // 2].angle)

    def add(self, faces: Sequence[Face], strengths: np.ndarray, clear: np.ndarray) -> None:
        """Add the mesh's answers, with their expression strengths (frames, strengths).

        Only `clear` frames can show life: something that passes before a poster moves it too.
        """
        self.place([face.region for face in faces])
        for look in signatures(faces, _LOOK):
            if self._seen % self._stride == 0:
                self.looks.append(look)
            self._seen += 1
            if len(self.looks) > _MOST_LOOKS:
                self.looks, self._stride = self.looks[::2], 2 * self._stride
        faces, strengths = list(itertools.compress(faces, clear)), strengths[clear]
        if len(faces) >= 3 * _SMOOTHED:
            reached = _movement(faces, strengths) >= np.array([0, _STIRRING, 1])
            self.movement += len(faces) * reached


def _smoothed(values: np.ndarray) -> np.ndarray:
    whole = len(values) // _SMOOTHED * _SMOOTHED
    return values[:whole].reshape(-1, _SMOOTHED, *values.shape[1:]).mean(1)


def _movement(faces: Sequence[Face], strengths: np.ndarray) -> float:
    """Above 1, the face changes as a photograph's does not, even if the camera shakes."""
    evened = np.arcsin(np.sqrt(strengths.clip(0, 1)))  # strengths are noisiest around a half
    tilt = np.ptp(np.unwrap([face.region.angle for face in faces]))
    points = _smoothed(np.array([face.landmarks for face in faces]).reshape(-1, 68, 3)[:, 17:, :2])
    flat = np.column_stack([points.mean(0), np.ones(points.shape[1])])
    bent = points - flat @ np.linalg.pinv(flat) @ points  # what no affine map of the mean explains
    shape = bent.std() / (faces[0].region.side / MARGIN)
    return float(max(_smoothed(evened).std(0).max() / _STRENGTH, tilt / _TILT, shape / _SHAPE))


def life_of(sightings: Sequence[Sighting]) -> Life:
    watched, stirring, lively = np.sum([each.movement for each in sightings], 0)
    if not watched:
        return Life.UNKNOWN
    if lively >= _LIVELY_SHARE * watched:
        return Life.ALIVE
    return Life.QUIET if stirring >= _LIVELY_SHARE * watched else Life.STILL
