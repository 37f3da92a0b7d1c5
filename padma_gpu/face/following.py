"""The rules by which one person is followed through a stretch of frames.

Each frame is cropped from the landmarks of the one before. A stretch begins afresh from a
detection, so its landmarks depend on earlier stretches only through which face is chosen, and
stretches can be computed side by side.
"""

import math
from dataclasses import dataclass, replace

from padma_gpu.face.regions import Face, Region
from padma_gpu.face.requests import DETECTORS, Request, Script

STRETCH = 32
"""Frames in a stretch."""
SAME = 0.5
"""The distance within which two regions, a moment apart, are one face."""
_NEARBY = 1.0  # within which a face counts as having returned to its place
_JUMP = 0.1  # and from which a move between two frames may have been to someone else
_PRESENT = 0.5  # the confidence from which a crop holds a face
_CENSUS = 256  # frames between looks for small faces while the person is in view
_SEARCH = 16  # and while they are not
_TILED_FROM = 960  # pixels; in a smaller picture, a face that needs tiles is too small to measure


@dataclass(frozen=True)
class Memory:
    """What earlier frames showed."""

    last: Region | None = None
    """Where the person was last seen."""
    in_view: bool = False
    """Whether that was in the frame before."""
    others: tuple[Region, ...] = ()
    """Where other people were last seen."""
    crowd: int = 0
    """The most other people seen at once."""

    def recognise(self, seen: list[Region], within: float) -> Region | None:
        """The face at the person's last place, unless it is the one at someone else's."""
        if self.last is None or not seen:
            return None
        nearest = ((other, min(seen, key=other.distance)) for other in self.others)
        theirs = {region for other, region in nearest if other.distance(region) < SAME}
        for region in sorted((r for r in seen if r not in theirs), key=self.last.distance):
            if self.last.distance(region) < min(within, self.strangeness(region)):
                return region
        return None

    def strangeness(self, region: Region) -> float:
        return min(map(region.distance, self.others), default=math.inf)

    def choose(self, seen: list[Region], rule: str, width: int) -> Region | None:
        """The face to take up when the person has been lost, or has not yet been seen."""
        if not seen:
            return None
        if self.last is not None:
            # Away from the person's place, a face is theirs only if nobody else could be it.
            newcomer = max(seen, key=lambda region: (self.strangeness(region), region.side))
            return self.recognise(seen, _NEARBY) or (newcomer if len(seen) > self.crowd else None)
        if rule == "largest":
            return max(seen, key=lambda region: region.side)
        sign = 1 if rule == "right" else -1
        outer = max(seen, key=lambda region: sign * region.x)
        on_its_side = sign * (outer.x - width / 2) > 0 and self.strangeness(outer) > SAME
        return outer if len(seen) > 1 or on_its_side else None

    def noting(self, others: list[Region], keep: bool) -> "Memory":
        """With `others`; with `keep`, also the latest places of people who are out of view."""
        old = self.others if keep else ()
        gone = [region for region in old if all(region.distance(o) > _NEARBY for o in others)]
        crowd = max(self.crowd, len(others))
        return replace(self, others=(*others, *gone)[:crowd], crowd=crowd)


@dataclass
class Follower:
    """Follows the person through one stretch. Frame -1 is the last of the stretch before."""

    start: int
    length: int
    size: tuple[int, int]
    rule: str
    memory: Memory
    guessing: bool = False
    """Whether `memory` is some stretches old, so that the person may have moved far since."""

    def run(self) -> Script[tuple[list[Face | None], Memory]]:
        faces: list[Face | None] = []
        for frame in range(self.length):
            last, face = self.memory.last, None
            if last and self.memory.in_view:
                face = yield from self._keep_up(frame, last)
            elif face := (yield from self._take_up(frame, (yield from self._search(frame)))):
                yield from self._look_back(faces, face)
            faces.append(face)
            others, crowd = self.memory.others, self.memory.crowd
            self.memory = Memory(face.region if face else last, face is not None, others, crowd)
        return faces, self.memory

    def _keep_up(self, frame: int, last: Region) -> Script[Face | None]:
        """The face of a person who was at `last` a frame ago."""
        face, seen = None, None
        if frame == 0:
            seen = yield from self._search(frame)
            if self.guessing and (face := (yield from self._take_up(frame, seen))):
                return face
            within = _JUMP if self.memory.strangeness(last) < _NEARBY else SAME
            if chosen := self.memory.recognise(seen, within):
                face = yield from self._look(frame, chosen)
        # The detectors miss poses that the mesh can still follow.
        face = face or (yield from self._look(frame, last))
        if face and face.region.distance(last) < _JUMP:
            if seen is not None:
                others = [region for region in seen if region.distance(last) > SAME]
                self.memory = self.memory.noting(others, keep=False)
            return face
        # Whoever was beside the person a frame ago is someone else.
        before: list[Region] = []
        for detector in DETECTORS:
            before = yield from self._survey(frame - 1, detector, self._whole(), before)
        beside = [region for region in before if region.distance(last) > SAME / 2]
        self.memory = self.memory.noting(beside, keep=True)
        if face and self.memory.strangeness(face.region) > SAME:
            return face
        return (yield from self._take_up(frame, (yield from self._search(frame))))

    def _take_up(self, frame: int, seen: list[Region]) -> Script[Face | None]:
        chosen = self.memory.choose(seen, self.rule, self.size[0])
        face = (yield from self._look(frame, chosen)) if chosen else None
        self.memory = self.memory.noting([r for r in seen if r != chosen], keep=face is None)
        return face

    def _look(self, frame: int, region: Region) -> Script[Face | None]:
        face: Face = yield Request("mesh", frame, region)
        return face if face.confidence >= _PRESENT else None

    def _look_back(self, faces: list[Face | None], found: Face) -> Script[None]:
        """Follow a face that has just been found back over the frames where it was missed."""
        face: Face | None = found
        for frame in reversed(range(len(faces))):
            if face is None or faces[frame] is not None:
                return
            later, face = face.region, (yield from self._look(frame, face.region))
            if face and self.memory.crowd and face.region.distance(later) > _JUMP:
                return
            faces[frame] = face

    def _search(self, frame: int) -> Script[list[Region]]:
        """The faces in a frame: near ones always, and small ones when it is worth the cost."""
        memory, number = self.memory, self.start + frame
        seen = yield from self._survey(frame, "near", self._whole(), [])
        if memory.last and memory.in_view:
            if number % _CENSUS == 0 or not memory.recognise(seen, SAME):
                seen = yield from self._survey(frame, "far", self._whole(), seen)
            nearest = sorted(self._tiles(), key=memory.last.distance)[:1]
            tiles = [] if memory.recognise(seen, SAME) else nearest
        else:
            at_an_end = number == 0 or frame == self.length - 1
            first_sight = bool(seen) and memory.last is None and not memory.crowd and frame > 0
            if at_an_end or first_sight or frame % _SEARCH == _SEARCH - 1:
                seen = yield from self._survey(frame, "far", self._whole(), seen)
            wanting = at_an_end and not memory.choose(seen, self.rule, self.size[0])
            tiles = self._tiles() if wanting else []
        for tile in tiles:
            seen = yield from self._survey(frame, "far", tile, seen)
        return seen

    def _survey(
        self, frame: int, detector: str, window: Region, known: list[Region]
    ) -> Script[list[Region]]:
        """`known`, and the further faces that `detector` proposes and the mesh confirms."""
        seen = list(known)
        for region in (yield Request(detector, frame, window)):
            if any(region.distance(other) <= SAME for other in seen):
                continue
            face = yield from self._look(frame, region)
            if face is None or any(face.region.distance(other) <= SAME for other in seen):
                continue
            if detector == "far":  # lettering and patterns can fool both it and the mesh
                x, y, side, _ = face.region
                closer = yield Request("near", frame, Region(x, y, 1.5 * side))
                if all(face.region.distance(other) > SAME for other in closer):
                    continue
            seen.append(face.region)
        return seen

    def _whole(self) -> Region:
        return Region(self.size[0] / 2, self.size[1] / 2, max(self.size))

    def _tiles(self) -> list[Region]:
        """Overlapping windows, a third of the picture across, for faces too small to see in it."""
        if max(self.size) < _TILED_FROM:
            return []
        side = max(self.size) / 3
        counts = [math.ceil((length - side) / (0.8 * side)) + 1 for length in self.size]
        across, down = (
            [side / 2 + (length - side) * n / max(1, count - 1) for n in range(max(1, count))]
            for length, count in zip(self.size, counts, strict=True)
        )
        return [Region(x, y, side) for y in down for x in across]
