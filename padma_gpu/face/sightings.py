"""What is remembered of a face that was followed without a break. It does not grow with time."""

import cmath
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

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
        self.sums += [sum(each) for each in zip(*regions, strict=True)][:3]
        self.upward += cmath.rect(len(regions), regions[len(regions) // 2].angle)

    def add(self, glimpse: "Glimpse") -> None:
        """Add its next frames."""
        self.place(glimpse.regions)
        for look in glimpse.looks:
            if self._seen % self._stride == 0:
                self.looks.append(look)
            self._seen += 1
            if len(self.looks) > _MOST_LOOKS:
                self.looks, self._stride = self.looks[::2], 2 * self._stride
        self.movement += glimpse.movement


class Glimpse(NamedTuple):
    """What some consecutive frames of one face add to its sighting."""

    regions: list[Region]
    looks: np.ndarray
    movement: np.ndarray

    @classmethod
    def of(cls, faces: Sequence[Face], strengths: np.ndarray, clear: np.ndarray) -> "Glimpse":
        """From the mesh's answers, and their expression strengths (frames, strengths).

        Only `clear` frames can show life: something that passes before a poster moves it too.
        """
        telling, movement = list(itertools.compress(faces, clear)), np.zeros(3, int)
        if len(telling) >= 3 * _SMOOTHED:
            reached = _movement(telling, strengths[clear]) >= np.array([0, _STIRRING, 1])
            movement = len(telling) * reached
        return cls([face.region for face in faces], signatures(faces, _LOOK), movement)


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
