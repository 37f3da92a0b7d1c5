"""Numbering a recording's people, and choosing one of them."""

from collections.abc import Callable

from padma_gpu.face.people import LIKELY, TOGETHER, Person
from padma_gpu.face.regions import Region
from padma_gpu.face.sightings import is_alive

_ROW = 0.5  # of a region's side: faces whose heights differ by less are on one row
_PHOTOGRAPH, _CLEARLY = 1.6, 1.25  # the most unlikeness to a photograph, and the runner-up's lead


def living(people: list[Person]) -> list[Person]:
    """Pictures of faces do not count while anyone moves."""
    if not any(is_alive(person.sightings) for person in people):
        return people
    return [person for person in people if is_alive(person.sightings) is not False]


def numbered(people: list[Person]) -> list[Person]:
    """By first appearance, and those who appear together in reading order."""
    order = []
    for group in _arrivals(people):
        rows = _runs(group, lambda p: _entry(p).y, lambda p: _ROW * _entry(p).side)
        order += [person for row in rows for person in sorted(row, key=lambda p: _entry(p).x)]
    return order


def by_rule(people: list[Person], rule: str, width: int) -> Person | None:
    """The "largest" of the first to appear, or the first who is outermost on the "left" or "right".

    A face that appears alone must be in that half of the picture.
    """
    sign, seen = 1 if rule == "right" else -1, list[Person]()
    for group in _arrivals(people):
        if rule == "largest":
            return max(group, key=lambda person: _entry(person).side)
        outer = max(group, key=lambda person: sign * _entry(person).x)
        company = [p for p in seen + group if p is not outer and p.beside(outer.sightings[0])]
        if company:
            return max([outer, *company], key=lambda person: sign * _entry(person).x)
        if sign * (_entry(outer).x - width / 2) > 0:
            return outer
        seen += group
    return None


def by_photograph(people: list[Person], photograph: Person) -> Person | None:
    """None unless one of them is clearly the most alike."""
    ranked = sorted(people, key=photograph.unlikeness)
    costs = [photograph.unlikeness(person) for person in ranked[:2]]
    if len(costs) == 1:
        return ranked[0] if costs[0] <= LIKELY else None
    clear = costs and costs[0] <= _PHOTOGRAPH and costs[1] > _CLEARLY * costs[0]
    return ranked[0] if clear else None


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
