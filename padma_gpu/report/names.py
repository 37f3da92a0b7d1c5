"""Shortening long names so that no two become the same text."""

import os
from collections import defaultdict
from collections.abc import Iterable

from padma_gpu.report.style import one_line, short

_ROUNDS = 6  # places at which alike names may be told apart, before they are numbered
_REACH = 8  # characters on each side of such a place, within its word


class Names:
    """All the names that one page shows."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names = list(dict.fromkeys(names))
        self._shortened: dict[int, dict[str, str]] = {}

    def short(self, text: str, most: int = 28) -> str:
        if most not in self._shortened:
            texts = shortened(self._names, most)
            self._shortened[most] = dict(zip(self._names, texts, strict=True))
        return self._shortened[most].get(text) or short(text, most)


def shortened(names: Iterable[str], most: int = 28) -> list[str]:
    """Each in `most` characters, or in as many more as keep it apart from the others.

    >>> shortened([f"pilot_study_of_pain_{who}_second_visit" for who in ("P07", "P12")], 16)
    ['pilo…P07…isit', 'pilo…P12…isit']
    """
    names = list(names)
    lines = {name: one_line(name) for name in names}
    texts = {name: short(name, most) for name in lines}
    shown: dict[str, set[int]] = defaultdict(set)
    for _ in range(_ROUNDS):
        for group in _alike(texts):
            place = len(os.path.commonprefix([lines[name] for name in group]))  # noqa: RUF071
            for name in group:
                shown[name].update(_word_at(lines[name], place))
                texts[name] = _with_gaps(lines[name], shown[name], most)
    for group in _alike(texts):
        for number, name in enumerate(group, 1):
            texts[name] += f" ({number})"
    return [texts[name] for name in names]


def _alike(texts: dict[str, str]) -> list[list[str]]:
    """The sets of names that share a text."""
    groups = defaultdict(list)
    for name, text in texts.items():
        groups[text].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _word_at(line: str, place: int) -> range:
    start, stop = place, place + 1
    while start > max(0, place - _REACH) and line[start - 1].isalnum():
        start -= 1
    while stop < min(len(line), place + _REACH) and line[stop].isalnum():
        stop += 1
    return range(start, min(stop, len(line)))


def _with_gaps(line: str, shown: set[int], most: int) -> str:
    """The line's ends, and its characters at the places to be `shown`."""
    if len(line) <= most:
        return line
    end, text, last = max(most // 4, (most - len(shown)) // 2 - 2), "", -1
    for place in sorted({*range(end), *shown, *range(len(line) - end, len(line))}):
        text += ("…" if place > last + 1 else "") + line[place]
        last = place
    return text
