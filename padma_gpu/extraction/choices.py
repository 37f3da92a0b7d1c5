"""Which of a recording's people each wanted face is, and what its track says of that."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.face.choosing import by_photograph, by_rule, numbered, outshone, pictures_among
from padma_gpu.face.life import Life
from padma_gpu.face.people import Person, recognise
from padma_gpu.face.regions import MARGIN
from padma_gpu.face.sightings import Sighting
from padma_gpu.files.faces import EVERYONE, RULES
from padma_gpu.files.sources import Source

_LOOKS = 4  # signatures in a track, by which a subject's recordings are compared


class Seen(NamedTuple):
    """All that was learned of the faces in a recording."""

    sightings: list[Sighting]
    times: np.ndarray
    width: int
    crowd: int = 0
    subject: Person | None = None
    """Whom the tracker has already taken for the one that a rule chooses."""


class Choice(NamedTuple):
    source: Source
    person: Person | None
    metadata: dict[str, Any]
    error: str = ""


def choose(
    seen: Seen, wanted: Sequence[Source], photographed: Callable[[Path], Person]
) -> Iterator[Choice]:
    """For each wanted source. One that wants everyone gives a choice for each, or a blank one."""
    roster = _Roster(seen)
    for given in wanted:
        everyone = [given.person(n + 1) for n in range(len(roster.people) or 1)]
        for source in everyone if given.face == EVERYONE else [given]:
            person, error = roster.find(source, photographed)
            metadata = roster.metadata(source, person)
            yield Choice(source, person, metadata, error and f"{source.path}: {error}")


class _Roster:
    """A recording's faces in the order of their numbers: its people, and then its pictures."""

    def __init__(self, seen: Seen) -> None:
        self.seen, cast = seen, recognise(seen.sightings, len(seen.times))
        duration = float(np.ptp(seen.times)) if len(seen.times) else 0.0
        rate = len(seen.times) / duration if duration else 0.0
        self.pictures = numbered(pictures_among(cast.people, rate))
        self.people = numbered([person for person in cast.people if person not in self.pictures])
        self.faces, self.unsure = self.people + self.pictures, cast.unsure
        self.quiet = outshone(self.people)

    def find(
        self, source: Source, photographed: Callable[[Path], Person]
    ) -> tuple[Person | None, str]:
        """The person, or else why it is an error that there is none, if it is."""
        if source.photograph:
            if person := by_photograph(self.faces, photographed(source.photograph)):
                return person, ""
            return None, (
                f"nobody in it is clearly the person in {source.photograph}. Give a frame "
                "of this recording, or a number from `padma overlay --face all`"
            )
        if not source.face.isdigit():
            return self._by_rule(source.face), ""
        if int(source.face) <= len(self.faces):
            return self.faces[int(source.face) - 1], ""
        if self.people or source.face != "1":
            return None, f"there is no person {source.face}; it shows {len(self.people)}"
        return None, ""

    def metadata(self, source: Source, person: Person | None) -> dict[str, Any]:
        people, pictures = len(self.people), len(self.pictures)
        others = max(people, self.seen.crowd - pictures) - (person in self.people)
        known: dict[str, Any] = {"people": people, "others": others, "pictures": pictures}
        if person is None:
            return known | {"doubt": ""}
        numbers = self.faces if source.face.isdigit() else []
        known |= _about(person, self.seen)
        known["doubt"] = _doubt(person, self.faces + self.unsure, numbers)
        if stillness := self._stillness(source, person):
            known["stillness"] = stillness
        return known

    def _by_rule(self, rule: str) -> Person | None:
        """A face that hardly moves is taken only if no livelier one fits."""
        if self.seen.subject:
            first = self.seen.subject.sightings[0]
            if taken := [person for person in self.faces if first in person.sightings]:
                return taken[0]
        lively = [person for person in self.people if person not in self.quiet]
        return by_rule(lively, rule, self.seen.width) or by_rule(self.people, rule, self.seen.width)

    def _stillness(self, source: Source, person: Person) -> str:
        """A warning, if it matters to this choice whether a face is a person or a picture."""
        if person in self.quiet and person.movement.life <= Life.STILL:
            return "this face keeps one expression throughout, and may be a picture"
        if source.face in RULES and self.quiet:
            plain = by_rule(self.people, source.face, self.seen.width)
            if plain in self.quiet and plain is not person:
                return (
                    "a face that hardly moves may be a picture, and was passed over for a livelier "
                    f"one; --face {self.people.index(plain) + 1} follows it"
                )
        return ""


def _about(person: Person, seen: Seen) -> dict[str, Any]:
    first, last = person.sightings[0].first, person.sightings[-1].stop - 1
    x, y, _, _ = person.sightings[0].first_region
    where = {"first": seen.times[first], "last": seen.times[last], "x": x, "y": y}
    where["size"] = person.region.side / MARGIN
    looks = person.looks[:: -(-len(person.looks) // _LOOKS) or 1]
    return {
        "person": {name: round(float(value), 3) for name, value in where.items()},
        "signatures": looks.astype(float).round(3).tolist(),
    }


def _doubt(person: Person, faces: list[Person], numbers: list[Person]) -> str:
    """`numbers` are the people, if the user knows them by their numbers."""
    alike = [face for face in faces if person in face.perhaps or face in person.perhaps]
    if not alike:
        return ""
    doubt = f"{sum(face.frames for face in alike):,} frames have a face that may be this person's"
    if others := [str(numbers.index(face) + 1) for face in alike if face in numbers]:
        doubt += f" (see person {' and '.join(others)})"
    return f"{doubt}. That could not be told, so the track has a gap there."
