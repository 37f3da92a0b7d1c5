"""Numbering a recording's people, and choosing one of them."""

import math
from collections.abc import Callable

from padma_gpu.face.life import Life
from padma_gpu.face.people import TOGETHER, Person
from padma_gpu.face.regions import SAME, Region
from padma_gpu.face.sightings import Sighting

_ROW = 0.5  # of a region's side: faces whose heights differ by less are on one row
_MIDDLE = 0.08  # of the picture's width, on each side of its centre
_STAY, _STARE = 16, 300  # frames: the least that is a stay, and the most without a blink
_LIFELESS = 20  # seconds, for which nobody keeps one expression without a blink
_PHOTOGRAPH, _CLEARLY = 1.17, 1.2  # the most unlikeness to a photograph, and the runner-up's lead


def pictures_among(people: list[Person], rate: float) -> list[Person]:
    """The faces that are surely pictures, at `rate` frames a second.

    A person can keep one expression for some seconds, but sways meanwhile.
    """
    return [
        person
        for person in outshone(people, Life.STILL)
        if person.movement.life == Life.FIXED or person.movement.watched > _LIFELESS * rate
    ]


def outshone(people: list[Person], most: Life = Life.QUIET) -> list[Person]:
    """Faces with at `most` so much life, that are in view together with one that has more.

    Beside a face that was seen only briefly, someone who merely walks past does not count.
    """
    still = [person for person in people if person.movement.life <= most]
    others = [person for person in people if person not in still]
    staying = [person for person in others if any(map(_stays, person.sightings))]
    return [p for p in still if any(map(p.met, others if p.frames > _STARE else staying))]


def _stays(sighting: Sighting) -> bool:
    return sighting.frames >= _STAY and sighting.first_region.distance(sighting.last_region) < SAME


def numbered(people: list[Person]) -> list[Person]:
    """By first appearance, and those who appear together in reading order."""
    order = []
    for group in _arrivals(people):
        rows = _runs(group, lambda p: _entry(p).y, lambda p: _ROW * _entry(p).side)
        order += [person for row in rows for person in sorted(row, key=lambda p: _entry(p).x)]
    return order


def by_rule(people: list[Person], rule: str, width: int, final: bool = True) -> Person | None:
    """The "largest" of the first to appear, or the outermost on the "left" or "right".

    A face that appears alone must be in that half of the picture. If it is near the middle, it is
    taken only when the recording has ended, as `final` says, with no company.
    """
    sign, seen, middling = 1 if rule == "right" else -1, list[Person](), None
    for group in _arrivals(people):
        if rule == "largest":
            return max(group, key=lambda person: _entry(person).side)
        outer = max(group, key=lambda person: sign * _entry(person).x)
        entry, seen = outer.sightings[0], seen + group
        if len(places := {p: x for p in seen if (x := _place_during(p, entry)) is not None}) > 1:
            return max(places, key=lambda person: sign * places[person])
        if (offset := sign * (_entry(outer).x / width - 0.5)) > _MIDDLE:
            return outer
        if offset > 0 and final:
            middling = middling or outer
    return middling


def by_photograph(people: list[Person], photograph: Person) -> Person | None:
    """None unless one of them is clearly the most alike."""
    ranked = sorted(people, key=photograph.unlikeness)
    best, second, *_ = [*map(photograph.unlikeness, ranked[:2]), math.inf, math.inf]
    return ranked[0] if best <= _PHOTOGRAPH and second > _CLEARLY * best else None


def _place_during(person: Person, moment: Sighting) -> float | None:
    """How far across the picture they were, if they were in view with it."""
    for each in person.neighbours(moment):
        if each and each.stop > moment.in_view_from and moment.stop > each.in_view_from:
            return float(each.sums[0] / each.frames)
    return None


def _entry(person: Person) -> Region:
    return person.sightings[0].first_region


def _arrivals(people: list[Person]) -> list[list[Person]]:
    """A face that has gone before another comes was not there together with it."""

    def patience(person: Person) -> float:
        return min(TOGETHER // 2, person.sightings[0].frames)

    return _runs(people, lambda person: person.sightings[0].first, patience)


def _runs(
    people: list[Person], value: Callable[[Person], float], reach: Callable[[Person], float]
) -> list[list[Person]]:
    """In order of `value`, in groups that lie within the `reach` of their first."""
    groups: list[list[Person]] = []
    for person in sorted(people, key=value):
        if not groups or value(person) - value(groups[-1][0]) >= reach(groups[-1][0]):
            groups.append([])
        groups[-1].append(person)
    return groups
