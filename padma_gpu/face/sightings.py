"""What is remembered of a face that was followed without a break. It does not grow with time."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from padma_gpu.face.regions import Face, Region
from padma_gpu.face.signatures import signature

_LOOK, _MOST_LOOKS = 8, 32  # frames in one signature, and the signatures that are kept
_SMOOTHED = 4  # frames that are averaged before their movement is measured
_ALIVE = 0.02  # the deviation of a strength within a stretch, above what noise gives a photograph
_LIVELY_SHARE = 0.15  # of its frames, in which a living face moves that much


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
    watched: int = 0
    lively: int = 0
    """Frames in which movement of the face could be measured, and in which there was some."""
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

    def add(self, faces: Sequence[Face], strengths: np.ndarray) -> None:
        """Add the mesh's answers, with their expression strengths (frames, strengths)."""
        self.place([face.region for face in faces])
        for start in range(0, len(faces), _LOOK):
            if self._seen % self._stride == 0:
                self.looks.append(signature(faces[start : start + _LOOK]))
            self._seen += 1
            if len(self.looks) > _MOST_LOOKS:
                self.looks, self._stride = self.looks[::2], 2 * self._stride
        if (count := len(faces) // _SMOOTHED) >= 3:
            self.watched += len(faces)
            self.lively += len(faces) if movement(strengths, count) > _ALIVE else 0


def movement(strengths: np.ndarray, count: int) -> float:
    means = strengths[: count * _SMOOTHED].reshape(count, _SMOOTHED, -1).mean(1)
    return float(means.std(0).max())


def is_alive(sightings: Sequence[Sighting]) -> bool | None:
    """Whether the face moves as no photograph does. None if it was seen too briefly to tell."""
    watched, lively = sum(s.watched for s in sightings), sum(s.lively for s in sightings)
    return lively >= _LIVELY_SHARE * watched if watched else None
