"""What is remembered of a face that was followed without a break. It does not grow with time."""

import cmath
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from padma_gpu.face.details import Details
from padma_gpu.face.flaws.evidence import Evidence
from padma_gpu.face.flaws.verdicts import MOST_BLUR, SURELY_COVERED
from padma_gpu.face.life import Movement, movement_of
from padma_gpu.face.regions import Face, Region
from padma_gpu.face.signatures import signatures

_MOMENT = 8  # frames in one signature
_MOST_LOOKS = 32  # signatures that are kept
_AVERTED = 35  # degrees, from which a small turn changes a signature greatly
_DIM = 0.08  # the light under which noise spoils a face's pattern


class Moment(NamedTuple):
    """Up to eight consecutive frames of one face."""

    regions: list[Region]
    look: np.ndarray
    """Their signature."""
    grey: np.ndarray
    """The green of the crop's thumbnail. This and the rest are of the first frame."""
    pitch: float
    yaw: float
    plain: bool
    """Whether the face is lit, sharp, uncovered and seen from the front."""


class Glimpse(NamedTuple):
    """What some consecutive frames of one face add to its sighting."""

    moments: list[Moment]
    movement: Movement

    @classmethod
    def of(cls, faces: Sequence[Face], strengths: np.ndarray, evidence: Evidence) -> "Glimpse":
        """From the mesh's answers, and their expression strengths (frames, strengths).

        Only clear frames can show life: something that passes before a poster moves it too.
        """
        regions, firsts = [face.region for face in faces], range(0, len(faces), _MOMENT)
        thumbnails = Details.gather([faces[n].details for n in firsts], "thumbnail")
        clear = evidence.cover < SURELY_COVERED
        plain = clear & (evidence.light > _DIM) & (evidence.blur < MOST_BLUR)
        plain &= np.hypot(evidence.pitch, evidence.yaw) < _AVERTED
        moments = [
            Moment(
                regions[n : n + _MOMENT],
                look,
                picture,
                evidence.pitch[n],
                evidence.yaw[n],
                plain[n],
            )
            for n, look, picture in zip(
                firsts, signatures(faces, _MOMENT), thumbnails[..., 1].copy(), strict=True
            )
        ]
        return cls(moments, movement_of(list(itertools.compress(faces, clear)), strengths[clear]))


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
    movement: Movement = field(default_factory=Movement)
    sums: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """Of its regions' x, y and side."""
    upward: complex = 0
    """The sum of its regions' angles as unit vectors."""
    faded_from: "Sighting | None" = None
    """After a dissolve, the sighting with which the tracker took up the face."""
    _moments: int = 0
    _stride: int = 1

    @property
    def stop(self) -> int:
        return self.first + self.frames

    @property
    def origin(self) -> "Sighting":
        return self.faded_from or self

    def place(self, regions: Sequence[Region]) -> None:
        """Add frames."""
        self._count(regions, 1)
        self.last_region = regions[-1]

    def add(self, glimpse: Glimpse) -> None:
        """Add its next frames."""
        self.place(_regions_of(glimpse.moments))
        for moment in glimpse.moments:
            if self._moments % self._stride == 0:
                self.looks.append(moment.look)
            self._moments += 1
            if len(self.looks) > _MOST_LOOKS:
                self.looks, self._stride = self.looks[::2], 2 * self._stride
        self.movement = self.movement.plus(glimpse.movement)

    def looks_before(self, moments: int) -> list[np.ndarray]:
        """Its signatures, but for those of its last so many moments."""
        return self.looks[: -(-(self._moments - moments) // self._stride)]

    def take_back(self, moments: Sequence[Moment]) -> None:
        """Remove these, its latest moments."""
        self.looks = self.looks_before(len(moments))
        self._count(_regions_of(moments), -1)
        self.last_region = moments[0].regions[0]

    def successor(self, moments: Sequence[Moment]) -> "Sighting":
        """A sighting of another face, which has these, its latest moments."""
        first, region = self.stop - len(_regions_of(moments)), moments[0].regions[0]
        new = Sighting(first, first, True, region, region, faded_from=self.origin)
        new.add(Glimpse(list(moments), Movement()))
        return new

    def _count(self, regions: Sequence[Region], sign: int) -> None:
        self.frames += sign * len(regions)
        self.sums += [sign * sum(each) for each in zip(*regions, strict=True)][:3]
        self.upward += sign * cmath.rect(len(regions), regions[len(regions) // 2].angle)


def _regions_of(moments: Sequence[Moment]) -> list[Region]:
    return [region for moment in moments for region in moment.regions]
