"""The rules by which one person is followed through a stretch of frames.

Each frame is cropped from the landmarks of the one before. A stretch begins afresh from a
detection, so its landmarks depend on earlier stretches only through which face is chosen, and
stretches can be computed side by side.
"""

from dataclasses import dataclass, replace

from padma_gpu.face.regions import Face, Region
from padma_gpu.face.requests import Request, Script

STRETCH = 32
"""Frames in a stretch."""
_PRESENT = 0.5  # the confidence from which a crop holds a face
_CENSUS = 256  # frames between looks for small faces while the person is in view
_SEARCH = 16  # and while they are not
_SAME = 0.5  # the distance within which two regions, a moment apart, are one face
_NEARBY = 1.0  # and within which a face counts as having returned to its place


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


@dataclass
class Follower:
    """Follows the person through one stretch. Frame -1 is the last of the stretch before."""

    start: int
    length: int
    size: tuple[int, int]
    rule: str
    memory: Memory

    def run(self) -> Script[tuple[list[Face | None], Memory]]:
        faces: list[Face | None] = []
        for frame in range(self.length):
            face = None
            if frame and self.memory.in_view:
                assert self.memory.last
                face = yield from self._look(frame, self.memory.last)
            if face is None:
                face = yield from self._find(frame)
                if face is not None:
                    yield from self._look_back(faces, face)
            faces.append(face)
            last = face.region if face else self.memory.last
            self.memory = Memory(last, face is not None, self.memory.others, self.memory.crowd)
        return faces, self.memory

    def _look(self, frame: int, region: Region) -> Script[Face | None]:
        face: Face = yield Request("mesh", frame, region)
        return face if face.confidence >= _PRESENT else None

    def _look_back(self, faces: list[Face | None], found: Face) -> Script[None]:
        """Follow a face that has just been found back over the frames where it was missed."""
        face: Face | None = found
        for frame in reversed(range(len(faces))):
            if face is None or faces[frame] is not None:
                return
            face = yield from self._look(frame, face.region)
            if face and any(face.region.distance(o) < _SAME for o in self.memory.others):
                return
            faces[frame] = face

    def _survey(self, frame: int, detector: str, known: list[Region]) -> Script[list[Region]]:
        """`known`, and the further faces that `detector` proposes and the mesh confirms."""
        width, height = self.size
        seen = list(known)
        for region in (
            yield Request(detector, frame, Region(width / 2, height / 2, max(self.size)))
        ):
            if all(region.distance(other) > _SAME for other in seen):
                face = yield from self._look(frame, region)
                if face is None or any(face.region.distance(other) <= _SAME for other in seen):
                    continue
                if detector == "near" or (yield from self._bears_a_closer_look(frame, face.region)):
                    seen.append(face.region)
        return seen

    def _bears_a_closer_look(self, frame: int, region: Region) -> Script[bool]:
        """From afar, lettering and patterns can fool both the detector and the mesh."""
        found = yield Request("near", frame, Region(region.x, region.y, 1.5 * region.side))
        return any(region.distance(other) < _SAME for other in found)

    def _find(self, frame: int) -> Script[Face | None]:
        """Look for the person afresh, and note who else is there."""
        memory, number = self.memory, self.start + frame
        seen = yield from self._survey(frame, "near", [])
        if memory.in_view:
            small_faces = not seen or number % _CENSUS == 0
        else:
            due = number == 0 or frame % _SEARCH == _SEARCH - 1 or frame == self.length - 1
            small_faces = due or (bool(seen) and memory.last is None and frame > 0)
        if small_faces:
            seen = yield from self._survey(frame, "far", seen)

        chosen = self._recognise(seen, _SAME)
        face = (yield from self._look(frame, chosen)) if chosen else None
        if face is None and memory.in_view:
            assert memory.last
            if frame == 0:  # the detectors miss poses that the mesh can still follow
                face = yield from self._look(frame, memory.last)
            if face is None:  # whoever was beside the person a frame ago is someone else
                before = yield from self._survey(frame - 1, "near", [memory.last])
                self._note((yield from self._survey(frame - 1, "far", before))[1:], keep=True)
        if face is None and (chosen := self._choose(seen)):
            face = yield from self._look(frame, chosen)
        others = [r for r in seen if r != chosen and not (face and r.distance(face.region) < _SAME)]
        self._note(others, keep=face is None)
        return face

    def _recognise(self, seen: list[Region], within: float) -> Region | None:
        """The face at the person's last place, unless someone else was nearer to it."""
        last, others = self.memory.last, self.memory.others
        if last is None:
            return None
        for region in sorted(seen, key=last.distance):
            if last.distance(region) < min([within, *map(region.distance, others)]):
                return region
        return None

    def _choose(self, seen: list[Region]) -> Region | None:
        """The face to take up when the person was not in view a frame ago."""
        memory = self.memory
        if not seen:
            return None

        def strangeness(region: Region) -> float:
            return min(map(region.distance, memory.others), default=float("inf"))

        if memory.last is not None:
            # Away from the person's place, a face is theirs only if nobody else could be it.
            newcomer = max(seen, key=lambda r: (strangeness(r), r.side))
            return self._recognise(seen, _NEARBY) or (
                newcomer if len(seen) > memory.crowd else None
            )
        if self.rule == "largest":
            return max(seen, key=lambda region: region.side)
        sign = 1 if self.rule == "right" else -1
        outer = max(seen, key=lambda region: sign * region.x)
        on_its_side = sign * (outer.x - self.size[0] / 2) > 0 and strangeness(outer) > _SAME
        return outer if len(seen) > 1 or on_its_side else None

    def _note(self, others: list[Region], keep: bool) -> None:
        """Remember `others`; with `keep`, also the latest places of people who are out of view."""
        old = self.memory.others if keep else ()
        gone = [region for region in old if all(region.distance(o) > _NEARBY for o in others)]
        crowd = max(self.memory.crowd, len(others))
        self.memory = replace(self.memory, others=(*others, *gone)[:crowd], crowd=crowd)
