"""Deciding which of a recording's sightings are one person, by appearance and by place."""

import bisect
import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from padma_gpu.face.life import Movement
from padma_gpu.face.limits import LIKELY, LIMIT, PERHAPS
from padma_gpu.face.regions import NEARBY, SAME, Region
from padma_gpu.face.sightings import Sighting
from padma_gpu.face.signatures import distance

TOGETHER = 8
"""Frames within which faces count as having come, or gone, at once."""
_EXPECTED = 1.1  # as `LIKELY`, for a face that was seen long enough to show its usual look
_LONG, _BRIEF, _MOMENT = 16, 4, 60  # frames: enough to know a face by, to be one, and to be away
_IN_PLACE = 0.7  # what unlikeness counts for in someone who is where they were
_CLEARLY = 1.2  # how much less alike the runner-up must be
_MOST_LOOKS = 64


@dataclass(eq=False)
class Person:
    sightings: list[Sighting]
    """In order of time."""
    perhaps: list["Person"] = field(default_factory=list)
    """Those whom they could not be told from."""

    def __post_init__(self) -> None:
        self._every_look = [look for sighting in self.sightings for look in sighting.looks]

    @property
    def frames(self) -> int:
        return sum(sighting.frames for sighting in self.sightings)

    @property
    def movement(self) -> Movement:
        return Movement.total(sighting.movement for sighting in self.sightings)

    @cached_property
    def looks(self) -> np.ndarray:
        """An even sample of their signatures."""
        return np.array(self._every_look[:: math.ceil(len(self._every_look) / _MOST_LOOKS) or 1])

    @cached_property
    def region(self) -> Region:
        """Where they were on average."""
        x, y, side = np.sum([each.sums for each in self.sightings], 0) / self.frames
        return Region(x, y, side, cmath.phase(sum(sighting.upward for sighting in self.sightings)))

    def add(self, sightings: Sequence[Sighting]) -> None:
        for sighting in sightings:
            bisect.insort(self.sightings, sighting, key=lambda each: each.first)
            self._every_look += sighting.looks
        for name in ("looks", "region"):
            vars(self).pop(name, None)

    def neighbours(self, new: Sighting) -> tuple[Sighting | None, Sighting | None]:
        n = bisect.bisect(self.sightings, new.first, key=lambda each: each.first)
        return self.sightings[n - 1] if n else None, next(iter(self.sightings[n : n + 1]), None)

    def beside(self, new: Sighting) -> bool:
        """Whether they were in view together, and so are two."""
        before, after = self.neighbours(new)
        return bool(before and before.stop > new.in_view_from) or bool(
            after and new.stop > after.in_view_from
        )

    def met(self, other: "Person") -> bool:
        return any(map(self.beside, other.sightings))

    def unlikeness(self, other: "Person") -> float:
        """Below 1 they look the same. With no signatures, everyone does."""
        if not (len(self.looks) and len(other.looks)):
            return 0.5
        return distance(self.looks, other.looks) / LIMIT


class Cast(NamedTuple):
    people: list[Person]
    unsure: list[Person]
    """Faces too brief to be known, each with those it `perhaps` was."""


class _Match(NamedTuple):
    cost: float
    """The unlikeness, less for someone who is in their place."""
    sure: bool
    newcomer: Person
    person: Person


def recognise(sightings: Sequence[Sighting], frames: int) -> Cast:
    """The long sightings are placed first, since they show best who is there."""
    cast = Cast([], [])
    for long in (True, False):
        chosen = [each for each in sightings if (each.frames >= _LONG) == long]
        for group in _arriving_together(chosen):
            _place([Person([each]) for each in group], cast, min(_BRIEF, frames))
        _merge(cast.people)
    return cast


def _arriving_together(sightings: list[Sighting]) -> Iterator[list[Sighting]]:
    group: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda each: each.first):
        if group and sighting.first >= min(group[0].first + TOGETHER, group[-1].stop):
            yield group
            group = []
        group.append(sighting)
    if group:
        yield group


def _place(newcomers: list[Person], cast: Cast, least: int) -> None:
    """Give each newcomer to the one person who it clearly is, the clearest first."""
    matches = sorted(_matches(newcomers, cast.people), key=lambda match: match.cost)
    waiting = list(newcomers)
    while match := next((m for m in matches if m.sure and _unrivalled(m, matches)), None):
        match.person.add(match.newcomer.sightings)
        waiting.remove(match.newcomer)
        matches = [m for m in matches if not _compete(m, match)]
    nobody = not cast.people
    for newcomer in waiting:
        newcomer.perhaps = [match.person for match in matches if match.newcomer is newcomer]
        enough = _LONG if newcomer.perhaps else least
        (cast.people if nobody or newcomer.frames >= enough else cast.unsure).append(newcomer)


def _matches(newcomers: list[Person], people: list[Person]) -> Iterator[_Match]:
    """Every person who each newcomer may be."""
    begun = newcomers[0].sightings[0]
    left = [p for p in people if (last := p.neighbours(begun)[0]) and _just_before(last, begun)]
    changed_places = len(left) == len(newcomers) > 1  # as the tiles of a call do
    for newcomer, person in itertools.product(newcomers, people):
        (sighting,) = newcomer.sightings
        if person.beside(sighting) or (unlikeness := person.unlikeness(newcomer)) > PERHAPS:
            continue
        before, after = person.neighbours(sighting)
        pairs = (before, sighting), (sighting, after)
        moves = [_Move.between(first, second) for first, second in pairs if first and second]
        in_place = any(move.distance < NEARBY for move in moves)
        stayed = any(move.distance < SAME and move.frames <= _MOMENT for move in moves)
        allowed = 1.0
        if any(move.distance < SAME and move.frames == 0 for move in moves):
            allowed = PERHAPS  # it moved fast, but was never out of view
        elif stayed or (changed_places and person in left):
            allowed = LIKELY if sighting.frames < _LONG else _EXPECTED
        sure = unlikeness <= allowed if sighting.looks else in_place
        yield _Match(unlikeness * (_IN_PLACE if in_place else 1) + 0.05, sure, newcomer, person)


class _Move(NamedTuple):
    distance: float
    frames: int

    @classmethod
    def between(cls, before: Sighting, after: Sighting) -> "_Move":
        """Across a cut or a dissolve, a place says nothing."""
        frames = after.first - before.stop
        if after.faded_from or (after.at_cut and frames < TOGETHER):
            return cls(math.inf, frames)
        return cls(before.last_region.distance(after.first_region), frames)


def _just_before(last: Sighting, new: Sighting) -> bool:
    return abs(new.first - last.stop) < TOGETHER


def _compete(a: _Match, b: _Match) -> bool:
    return a.newcomer is b.newcomer or a.person is b.person


def _unrivalled(match: _Match, matches: list[_Match]) -> bool:
    rivals = (other for other in matches if other is not match and _compete(match, other))
    return all(other.cost > _CLEARLY * match.cost for other in rivals)


def _merge(people: list[Person]) -> None:
    """Join those who turn out to look the same, now that more has been seen of each."""
    for later in reversed(people[1:]):
        earlier = _twin_of(later, people) if len(later.looks) else None
        if earlier and people.index(earlier) < people.index(later) and _twin_of(earlier, people):
            earlier.add(later.sightings)
            people.remove(later)
            for person in people:
                doubts = (earlier if other is later else other for other in person.perhaps)
                person.perhaps = [other for other in doubts if other is not person]


def _twin_of(person: Person, people: list[Person]) -> Person | None:
    """The one who looks the same, unless somebody else does nearly as much."""
    apart = [other for other in people if other is not person and not person.met(other)]
    costs = {other: person.unlikeness(other) for other in apart}
    twin = min(costs, key=costs.__getitem__, default=None)
    if twin is None or costs[twin] > 1:
        return None
    close = [other for other in apart if costs[other] <= _CLEARLY * costs[twin] + 0.05]
    others = (other for other in close if other is not twin)
    return None if any(twin.met(other) or twin.unlikeness(other) > 1 for other in others) else twin
