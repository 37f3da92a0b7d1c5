"""Joining the pieces of one stretch after another into sightings.

It also spares work. Once the subject is known and in view, nobody else can be the subject, and so
nobody else is followed. Who is who is still decided at the end, from all the sightings.
"""

from padma_gpu.face.choosing import by_rule
from padma_gpu.face.dissolves import Dissolves
from padma_gpu.face.following import Follower, Memory
from padma_gpu.face.life import Life
from padma_gpu.face.people import Person, recognise
from padma_gpu.face.sightings import Glimpse, Sighting

_UNSETTLED = 64  # sightings, after which the subject is no longer looked for along the way
_SURELY = 0.8  # the unlikeness below which a new sighting is taken for the subject's


class Watcher:
    def __init__(self, rule: str | None) -> None:
        """With no `rule`, everyone is followed throughout."""
        self.rule, self.memory, self.crowd = rule, Memory(), 0
        self.sightings: list[Sighting] = []
        self.subject: Person | None = None
        """As they were known when they were chosen."""
        self._open: list[Sighting] = []
        self._leader: Sighting | None = None
        self._dissolves = Dissolves()

    def add(self, stretch: Follower, glimpses: list[Glimpse]) -> list[Sighting]:
        """The sighting of each piece of the stretch, given its glimpse.

        Of the pieces' faces it reads only the last of each.
        """
        owners = []
        for piece, glimpse in zip(stretch.pieces, glimpses, strict=True):
            if piece.continues is None:
                first, region = stretch.start + piece.first, glimpse.moments[0].regions[0]
                owner = Sighting(first, first - piece.earlier, piece.at_cut, region, region)
                self.sightings.append(owner)
            else:
                owner = self._open[piece.continues]
            owner.add(glimpse)
            if successor := self._dissolves.watch(owner, glimpse.moments):
                self.sightings = [each for each in self.sightings if each.frames] + [successor]
            owners.append(successor or owner)
        self.crowd, end = max(self.crowd, stretch.crowd), stretch.start + stretch.length
        last = {
            s: p.faces[-1] for s, p in zip(owners, stretch.pieces, strict=True) if s.stop == end
        }
        if self._leader not in last:
            self._leader = self._find_subject(list(last), end, stretch.picture.width)
        self._open = [self._leader] if self._leader else list(last)
        self._dissolves.keep_only(self._open)
        self.memory = Memory(tuple(last[each] for each in self._open), self._leader is not None)
        return owners

    def _find_subject(self, in_view: list[Sighting], frames: int, width: int) -> Sighting | None:
        if self.rule and self.subject is None and 0 < len(self.sightings) <= _UNSETTLED:
            people = recognise(self.sightings, frames).people
            chosen = by_rule(people, self.rule, width, final=False)
            self.subject = chosen if chosen and chosen.movement.life == Life.ALIVE else None
        if (subject := self.subject) is None:
            return None
        if known := [each for each in in_view if each in subject.sightings]:
            return known[0]
        apart = [each for each in in_view if not subject.beside(each)]
        alike = [each for each in apart if subject.unlikeness(Person([each])) < _SURELY]
        return alike[0] if len(alike) == 1 else None
