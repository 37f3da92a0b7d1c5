"""Which of a recording's people each wanted face is, and what its track says of that."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.face.choosing import by_photograph, by_rule, numbered, pictures_among
from padma_gpu.face.people import Person, recognise
from padma_gpu.face.regions import MARGIN
from padma_gpu.face.sightings import Life, Sighting
from padma_gpu.files.faces import EVERYONE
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
    cast = recognise(seen.sightings, len(seen.times))
    pictures = numbered(pictures_among(cast.people))
    people = numbered([person for person in cast.people if person not in pictures])
    faces = people + pictures
    for given in wanted:
        everyone = [given.person(n + 1) for n in range(len(people) or 1)]
        for source in everyone if given.face == EVERYONE else [given]:
            person, error = None, ""
            if source.photograph:
                if not (person := by_photograph(faces, photographed(source.photograph))):
                    error = (
                        f"nobody in it is clearly the person in {source.photograph}. Give a frame "
                        "of this recording, or a number from `padma overlay --face all`"
                    )
            elif not source.face.isdigit():
                first = seen.subject and seen.subject.sightings[0]
                taken = (person for person in cast.people if first in person.sightings)
                quiet = pictures_among(people, Life.QUIET)
                living = [person for person in people if person not in quiet]
                person = next(taken, None) or by_rule(living, source.face, seen.width)
            elif int(source.face) <= len(faces):
                person = faces[int(source.face) - 1]
            elif people or source.face != "1":
                error = f"there is no person {source.face}; it shows {len(people)}"
            others = max(len(people), seen.crowd - len(pictures)) - (person in people)
            metadata: dict[str, Any] = {"people": len(people), "others": others}
            metadata["pictures"] = len(pictures)
            metadata |= _about(person, seen) if person else {}
            numbers = faces if source.face.isdigit() else []
            metadata["doubt"] = _doubt(person, faces + cast.unsure, numbers) if person else ""
            yield Choice(source, person, metadata, error and f"{source.path}: {error}")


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
