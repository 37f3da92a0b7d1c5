"""The rating scales that follow each clip. Each is a column of the study."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from padma_gpu.collect.stimuli import RESERVED
from padma_gpu.collect.table import as_cell
from padma_gpu.errors import InputError

_RANGE = re.compile(r"([-+]?\d{1,4})\s*(?:\.\.|-|–|to)\s*([-+]?\d{1,4})")
_MOST_POINTS, _MOST_SCALES = 101, 20
_USUAL = {
    "valence": ("very unpleasant", "very pleasant", "How pleasant did you feel?"),
    "arousal": ("very calm", "very excited", "How calm or excited did you feel?"),
    "intensity": ("not at all", "extremely", "How strongly did you feel it?"),
}


class Scale(NamedTuple):
    name: str
    low: int
    high: int
    low_label: str
    high_label: str
    question: str

    def allows(self, text: str) -> bool:
        return text in map(str, range(self.low, self.high + 1))


def read_scales(typed: str | Iterable[str] | None) -> list[Scale]:
    """Each is NAME[:LOW..HIGH[:LOW LABEL:HIGH LABEL[:QUESTION]]].

    >>> read_scales("Liking:-3..3:dislike:like")[0]
    Scale(name='Liking', low=-3, high=3, low_label='dislike', high_label='like', question='Liking')
    """
    scales = [_scale(text) for text in ([typed] if isinstance(typed, str) else typed or ())]
    names = [scale.name.casefold() for scale in scales]
    for name in names:
        if name in RESERVED or name == "baseline" or names.count(name) > 1:
            raise InputError(f"scale: the study has another use for a column named {name}")
    if len(scales) > _MOST_SCALES:
        raise InputError(f"scale: there may be at most {_MOST_SCALES}")
    return scales


def _scale(text: str) -> Scale:
    name, *parts = (as_cell(part) for part in text.split(":", 4))
    if "," in name:
        raise InputError(f"scale {text!r}: give each scale a --scale of its own")
    limits = _RANGE.fullmatch(parts[0] if parts and parts[0] else "1..9")
    if not name or not limits or len(parts) == 2:
        raise InputError(
            f"scale {text!r} must be NAME[:LOW..HIGH[:LOW LABEL:HIGH LABEL[:QUESTION]]], as in "
            '"liking:1..7:not at all:very much"'
        )
    low, high = int(limits[1]), int(limits[2])
    if not 2 <= high - low + 1 <= _MOST_POINTS:
        raise InputError(
            f"scale {text!r} must rise from low to high, in 2 to {_MOST_POINTS} points"
        )
    usual = _USUAL.get(name.casefold(), ("not at all", "extremely", name))
    given = [*parts[1:], "", "", ""]
    return Scale(name, low, high, *(own or each for own, each in zip(given, usual, strict=False)))
