"""The rules by which faces are followed through a stretch of frames.

Each frame is cropped from the landmarks of the one before. A stretch begins afresh from a
detection, so its landmarks depend on earlier stretches only through which faces are followed, and
stretches can be computed side by side. A face is followed only while it is surely the same one. Who
it is, is for `people` to say.
"""

import math
from dataclasses import dataclass, field

from padma_gpu.face.regions import NEARBY, SAME, Face, Region
from padma_gpu.face.requests import Request, Script
from padma_gpu.face.searching import (
    Picture,
    is_among,
    is_inverted,
    look,
    right_way_up,
    survey,
    turned_over,
    was_cut,
)
from padma_gpu.face.signatures import is_cut

STRETCH = 32
"""Frames in a stretch."""
_JUMP = 0.1  # the distance within which a detection is the same face, when another is nearby
_DRAGGED, _RECENT = 0.25, 6  # a move in so many frames may be a passer-by's, taking the crop along
_CENSUS = 256  # frames between looks for small faces while the subject is in view
_SEARCH = 16  # and while they are not
_GALLERY = 4  # small faces, among which a closer look is likely to find more
_SCHEDULE = 4  # frames between looks at an empty picture, unless something happens in it


def scheduled(length: int) -> list[int]:
    """The frames of a stretch that are always searched while no face is in view."""
    return [0, *range(_SCHEDULE - 1, length - 1, _SCHEDULE), length - 1]


@dataclass(frozen=True)
class Memory:
    """What the stretch before left."""

    faces: tuple[Face, ...] = ()
    """In its last frame: those that are to be followed on."""
    settled: bool = False
    """Whether they are the subject alone. Others in view are then only counted."""


@dataclass
class Piece:
    """One face through consecutive frames of a stretch."""

    first: int
    faces: list[Face]
    continues: int | None = None
    """Which of the memory's faces it goes on from."""
    at_cut: bool = False
    """Whether it began where the picture was cut."""
    earlier: bool = False
    """Whether it was in view, but not followed, at the end of the stretch before."""

    @property
    def stop(self) -> int:
        return self.first + len(self.faces)


@dataclass
class Follower:
    """Follows faces through one stretch. Frame -1 is the last of the stretch before."""

    start: int
    length: int
    picture: Picture
    memory: Memory
    thorough: bool = False
    """Whether a small face may be wanted while a large one is in view."""
    guessing: bool = False
    """Whether `memory` is some stretches old, so that its faces may have moved far since."""
    pieces: list[Piece] = field(default_factory=list)
    crowd: int = 0
    """The most faces seen at once."""

    def run(self, uneventful: frozenset[int] = frozenset()) -> Script["Follower"]:
        """`uneventful` frames show nothing that the `scheduled` ones around them do not."""
        settled = yield from self._begin()
        missing = len(self._at(0)) < len(self.memory.faces)
        for frame in range(1, self.length):
            if frame in uneventful and (yield from self._stays_empty(frame)):
                continue
            before = self._at(frame - 1)
            followed: list[Region] = []
            for piece in before:
                if face := (yield from self._extend(piece, followed)):
                    followed.append(face.region)
            lost = any(piece.stop == frame for piece in before)
            missing |= lost
            settled &= not lost
            due = frame == self.length - 1 or (frame % 8 == 7 and (missing or self.thorough))
            if lost or not followed or (due and not settled):
                seen = yield from self._search(frame, followed, lost)
                yield from self._take_up(frame, seen[len(followed) :])
        return self

    def _stays_empty(self, frame: int) -> Script[bool]:
        """Whether no face has been seen, and none is in sight at the next scheduled frame."""
        if self.pieces or self.memory.faces:
            return False
        ahead = next(each for each in scheduled(self.length) if each > frame)
        return not (yield Request("near", ahead, self.picture.whole))

    def _begin(self) -> Script[bool]:
        """Frame 0. Returns whether the subject is still known, and in view."""
        lasts = [face.region for face in self.memory.faces]
        if self.guessing and not (lasts or self.thorough) and (yield from self._presume()):
            return True
        seen = yield from self._search_again(lasts)
        self.crowd = len(seen)
        for n, before in enumerate(self.memory.faces):
            face = yield from self._afresh(before.region, seen)
            if face is None or (yield from self._differs(before, face)):
                face = yield from look(0, before.region)  # it can follow what detectors miss
                if face and (yield from self._differs(before, face)):
                    continue
            if face and not self._taken(0, face.region):
                self.pieces.append(Piece(0, [face], continues=n))
        if self.memory.settled and self.pieces:
            return True
        if len(self.pieces) < len(lasts):
            seen = yield from self._search(0, seen, lost=True)
        yield from self._take_up(0, seen)
        return False

    def _presume(self) -> Script[bool]:
        """The best guess when nothing is known yet: that a lone face is the subject."""
        seen = yield from survey(0, "near", self.picture.whole, [])
        if len(seen) == 1 and (face := (yield from self._first_look(0, seen[0]))):
            self.pieces.append(Piece(0, [face]))
        return bool(self.pieces)

    def _afresh(self, last: Region, seen: list[Region]) -> Script[Face | None]:
        """The face in frame 0 that was detected where one last was."""
        close = sorted((r for r in seen if last.distance(r) < NEARBY), key=last.distance)
        within = NEARBY if self.guessing else _JUMP if close[1:] else SAME
        if not close or last.distance(region := close[0]) >= within:
            return None
        if math.cos(region.angle - last.angle) < 0:
            region, _ = yield from turned_over(0, region)
        return (yield from self._first_look(0, region))

    def _first_look(self, frame: int, region: Region) -> Script[Face | None]:
        """Where two stretches meet, the crop settles for one more step, or the landmarks would
        jump there."""
        face = yield from look(frame, region)
        if face and frame == 0 and self.start:
            return (yield from look(frame, face.region))
        return face

    def _differs(self, before: Face, face: Face) -> Script[bool]:
        return not self.guessing and (yield from was_cut((-1, 0), before, face))

    def _extend(self, piece: Piece, taken: list[Region]) -> Script[Face | None]:
        """The face there in the next frame, which joins the piece if it is surely the same."""
        now, last = piece.stop, piece.faces[-1]
        face = yield from look(now, last.region)
        if face is None or is_among(face.region, taken):
            return None
        if (yield from was_cut((now - 1, now), last, face)):
            return None
        recent = piece.faces[-_RECENT:]
        moved = face.region.distance(recent[0].region) > _DRAGGED
        if moved and (yield from was_cut((now - len(recent), now), recent[0], face)):
            self.pieces.append(Piece(now, [face]))
        else:
            piece.faces.append(face)
        return face

    def _at(self, frame: int) -> list[Piece]:
        return [piece for piece in self.pieces if piece.first <= frame < piece.stop]

    def _left(self, frame: int) -> list[Face]:
        """The last of each face that was followed up to this frame, and no further."""
        if frame:
            return [piece.faces[-1] for piece in self.pieces if piece.stop == frame]
        kept = {piece.continues for piece in self.pieces}
        return [face for n, face in enumerate(self.memory.faces) if n not in kept]

    def _taken(self, frame: int, region: Region) -> bool:
        """Whether a piece already has the face there."""
        if frame < 0:
            return is_among(region, [face.region for face in self.memory.faces])
        return is_among(region, [p.faces[frame - p.first].region for p in self._at(frame)])

    def _take_up(self, frame: int, regions: list[Region]) -> Script[None]:
        """Begin a piece for each new face, and follow it back over the frames that missed it."""
        for region in (yield from self._righted(frame, regions)):
            face = yield from self._first_look(frame, region)
            if face is None or self._taken(frame, face.region):
                continue
            piece = Piece(frame, [face])
            for back in range(frame - 1, -2 if self.start else -1, -1):
                face = yield from look(back, piece.faces[0].region)
                if face is None or self._taken(back, face.region):
                    break
                if (yield from was_cut((back, back + 1), face, piece.faces[0])):
                    break
                if back < 0:
                    piece.earlier = True
                else:
                    piece.first, piece.faces = back, [face, *piece.faces]
            piece.at_cut = any(is_cut(last, piece.faces[0]) for last in self._left(piece.first))
            self.pieces.append(piece)
        self.crowd = max(self.crowd, len(self._at(frame)))

    def _righted(self, frame: int, regions: list[Region]) -> Script[list[Region]]:
        """Those that no piece has, the right way up. One inverted face suggests more."""
        new = []
        for region in regions:
            if not self._taken(frame, region):
                new.append((yield from right_way_up(frame, region)))
        if any(map(is_inverted, new + [piece.faces[-1].region for piece in self._at(frame)])):
            for n, region in enumerate(new):
                if not is_inverted(region):
                    new[n] = yield from right_way_up(frame, region, expected=True)
        return new

    def _search_again(self, lasts: list[Region]) -> Script[list[Region]]:
        """The faces in frame 0, with as few looks as it takes to find those that were followed."""
        if not lasts or (self.thorough and not self.memory.settled):
            return (yield from self._search(0, [], lost=False))
        seen = yield from survey(0, "near", self.picture.whole, [])
        if self.start % _CENSUS == 0 or not all(is_among(last, seen) for last in lasts):
            seen = yield from survey(0, "far", self.picture.whole, seen)
        for tile in self.picture.tiles() if self.start % _CENSUS == 0 else ():
            seen = yield from survey(0, "far", tile, seen)
        for last in lasts:
            for tile in sorted(self.picture.tiles(), key=last.distance)[:1]:
                if not is_among(last, seen):
                    seen = yield from survey(0, "far", tile, seen)
        return seen

    def _search(self, frame: int, known: list[Region], lost: bool) -> Script[list[Region]]:
        """`known`, and the other faces: near ones always, and small ones when worth the cost."""
        whole, number = self.picture.whole, self.start + frame
        earlier = [f.region for f in (*self.memory.faces, *(p.faces[-1] for p in self.pieces))]
        at_an_end = number == 0 or frame == self.length - 1
        seen = yield from survey(frame, "near", whole, known)
        due = at_an_end or frame % _SEARCH == _SEARCH - 1
        closely = lost or (seen and not earlier) or (self.thorough and (due or frame == 0))
        if closely or (due and not known):
            seen = yield from survey(frame, "far", whole, seen)
        if any(map(is_inverted, earlier)):
            return (yield from self._search_inverted(frame, seen, lost or at_an_end))
        if at_an_end and not seen:
            seen = yield from survey(frame, "near", whole._replace(angle=math.pi), seen)
        small, census = any(map(self.picture.is_small, seen + earlier)), number % _CENSUS == 0
        wanting = (at_an_end or lost) and (self.thorough or small or not seen)
        if census or wanting or (frame == 0 and small):
            for tile in self.picture.tiles():
                seen = yield from survey(frame, "far", tile, seen)
        if (census or lost) and sum(map(self.picture.is_small, seen)) >= _GALLERY:
            for tile in self.picture.tiles(across=5):
                seen = yield from survey(frame, "near", tile, seen)
        return seen

    def _search_inverted(self, frame: int, seen: list[Region], tiled: bool) -> Script[list[Region]]:
        """In a picture that is upside down, the detectors' windows are too."""
        for window in (self.picture.whole, *(self.picture.tiles() if tiled else ())):
            for detector in ("near", "far"):
                seen = yield from survey(frame, detector, window._replace(angle=math.pi), seen)
        return seen
