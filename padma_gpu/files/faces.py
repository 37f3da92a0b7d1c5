"""The ways in which a user says whose face is meant."""

import hashlib
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from padma_gpu.errors import InputError

RULES = ("largest", "left", "right")
EVERYONE = "all"
PERSON_COLUMN = re.compile(r"(subject|participant|(study_)?person)([ _.-]?(id|no|nr|number|code))?")
"""The names, in lower case, of a table's column that says who each row is of."""
_NUMBER = re.compile(r"(?:person[ _-]?)?0*([1-9]\d{0,5})(?:[.,]0*)?")


class WhoseFace(NamedTuple):
    face: str
    """One of the `RULES`, `EVERYONE`, a person's number, or a name for the photograph's bytes."""
    photograph: Path | None = None


def parse_face(text: str, path: Path) -> WhoseFace:
    """`path` is what the text would mean as one.

    >>> [parse_face(text, Path(text)).face for text in (" Left", "Person 02", "3.0")]
    ['left', '2', '3']
    """
    word = text.strip().lower()
    if word in (*RULES, EVERYONE):
        return WhoseFace(word)
    if number := _NUMBER.fullmatch(word):
        return WhoseFace(number[1])
    try:
        return WhoseFace(
            f"photo-{_digest(path.absolute(), path.stat().st_mtime_ns)}", path.absolute()
        )
    except OSError as error:
        raise InputError(
            f"face must be {', '.join(RULES)}, {EVERYONE}, a person's number from 1, or a "
            f"photograph, not {text!r} ({error.strerror})"
        ) from error


@lru_cache(64)
def _digest(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:8]
