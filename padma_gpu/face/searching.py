"""Finding the faces in one frame, the right way up."""

import math
from dataclasses import dataclass

from padma_gpu.face.detections import Detection
from padma_gpu.face.regions import NEARBY, PRESENT, SAME, Face, Region
from padma_gpu.face.requests import Request, Script
from padma_gpu.face.signatures import is_cut

_LEAST_TILE = 240  # pixels; a face that needs a smaller window is too small to measure
_SMALL = 0.14  # of the picture's width: regions below it are easily missed without tiles
_MIDDLE = 0.25  # of a region's side: from its centre to the mouth
_FAINT = 0.65  # below this score, a face that was turned over is not looked at more closely
_SURE, _PLAIN = 0.85, 0.78  # the detector's scores for a face as it is, and turned over


def look(frame: int, region: Region) -> Script[Face | None]:
    face: Face = yield Request("mesh", frame, region)
    return face if face.confidence >= PRESENT else None


def is_among(region: Region, others: list[Region]) -> bool:
    return any(region.distance(other) <= SAME or _is_part(region, other) for other in others)


def _is_part(region: Region, whole: Region) -> bool:
    """The mesh can fit a face to the lower half of one, with nostrils for eyes. A real face of that
    size would hide the other."""
    offset = math.hypot(region.x - whole.x, region.y - whole.y)
    return whole.side / 2 < region.side < whole.side and offset < _MIDDLE * whole.side


def survey(frame: int, detector: str, window: Region, known: list[Region]) -> Script[list[Region]]:
    """`known`, and the further faces that `detector` proposes and the mesh confirms."""
    seen = list(known)
    for proposal in (yield Request(detector, frame, window)):
        if is_among(proposal.region, seen):
            continue
        face = yield from look(frame, proposal.region)
        if face is None or is_among(face.region, seen):
            continue
        if detector == "far":  # lettering and patterns can fool both it and the mesh
            x, y, side, _ = face.region
            closer = yield Request("near", frame, Region(x, y, 1.5 * side))
            if not is_among(face.region, [each.region for each in closer]):
                continue
        seen.append(face.region)
    return seen


def _detected_at(frame: int, region: Region, reach: float = SAME) -> Script[Detection]:
    """What the near detector makes of a face there, from close by and at the region's angle."""
    window = region._replace(side=(1 + reach) * region.side)
    found: list[Detection] = yield Request("near", frame, window)
    return next((d for d in found if d.region.distance(region) <= reach), Detection(region, 0))


def turned_over(frame: int, region: Region) -> Script[Detection]:
    """A face that the mesh has fitted upside down, the other way round."""
    region = region._replace(angle=math.remainder(region.angle + math.pi, math.tau))
    region, score = yield from _detected_at(frame, region, NEARBY)
    if score < _FAINT:
        return Detection(region, score)
    region = (yield Request("mesh", frame, region)).region
    return Detection(region, (yield from _detected_at(frame, region)).score)


def is_inverted(region: Region) -> bool:
    return math.cos(region.angle) < -0.5


def right_way_up(frame: int, region: Region, expected: bool = False) -> Script[Region]:
    """The mesh fits an upright face to an inverted one, and is sure of it. The detector is not.

    Unless it is `expected`, the other way must be plainly better: a dark mask can pass for eyes.
    """
    _, upright = yield from _detected_at(frame, region)
    if upright > _SURE:
        return region
    other, score = yield from turned_over(frame, region)
    better = score > (upright if expected else max(upright + 0.05, _PLAIN))
    return other if better and math.cos(other.angle - region.angle) < 0 else region


def was_cut(frames: tuple[int, int], before: Face, after: Face) -> Script[bool]:
    """Whether a face may have given way to another between two frames.

    A quick movement leaves the crop behind, which looks like a cut. So where one is suspected, both
    frames are cropped again from their own landmarks.
    """
    if not is_cut(before, after):
        return False
    before = yield Request("mesh", frames[0], before.region)
    after = yield Request("mesh", frames[1], after.region)
    return is_cut(before, after)


@dataclass(frozen=True)
class Picture:
    """The windows in which the detectors look."""

    width: int
    height: int

    @property
    def whole(self) -> Region:
        return Region(self.width / 2, self.height / 2, max(self.width, self.height))

    def is_small(self, region: Region) -> bool:
        return region.side < _SMALL * self.whole.side

    def tiles(self, across: int = 3) -> list[Region]:
        """Overlapping windows, of which so many span the picture, for faces too small for it."""
        if (side := self.whole.side / across) < _LEAST_TILE:
            return []

        def centres(length: int) -> list[float]:
            count = max(1, math.ceil((length - side) / (0.8 * side)) + 1)
            return [side / 2 + (length - side) * n / max(1, count - 1) for n in range(count)]

        return [Region(x, y, side) for y in centres(self.height) for x in centres(self.width)]
