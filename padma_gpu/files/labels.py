"""Timed labels: plain tables, and the exports of ELAN, BORIS and Observer XT."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.elan import read_elan, read_untouched
from padma_gpu.files.guesses import CONFIRMED, Annotation
from padma_gpu.files.sheets import Sheet, parse_seconds, read_sheet
from padma_gpu.files.study import split_affects
from padma_gpu.files.track import span

_INTERVALS = [  # the columns of the start, the end, and the label
    ("start", "end", "affect"),
    ("start", "end", "unit"),
    ("start", "end", "label"),
    ("start (s)", "stop (s)", "behavior"),  # BORIS, aggregated
]
_EVENTS = [  # the columns of the time, the behaviour, and the kind of event
    ("time", "behavior", "behavior type"),
    ("time", "behavior", "status"),
    ("time_relative_sf", "behavior", "event_type"),
]
LAYOUTS = (*_INTERVALS, *_EVENTS)
_PREDICTED = {"affect", "indicative_share"}, {"affect", "gesture", "peak"}  # episodes, moments
_CONTEXT = (
    ("subject",),
    ("observation id", "observation", "path"),
    ("media file name", "media file", "media file path", "path"),
)
_KINDS = {"start": "start", "state start": "start", "stop": "stop", "state stop": "stop"}
_KINDS |= {"point": "point", "state point": "point"}
_NUMBER = r"[lrua]?0*(\d{1,2})(?:_?[a-e])?(?:_?[lr])?(?![a-z\d])"  # with any side and intensity
_NAMED = re.compile(rf"(?<![a-z\d])au[ _-]?{_NUMBER}")
_UNIT = re.compile(rf"(?:au[ _-]?)?{_NUMBER}")
_BETWEEN = re.compile(r"(?:[\s+,;/&]|and)*")
_UNCLEAR = re.compile(r"\b(?:absent|off|offset|no|not|without)\b|au[ _-]?\d+\s+[0-5]\b|\d\.\d")


class Label(NamedTuple):
    """Something that held from `start` up to `end`, in seconds. They are equal for an instant."""

    start: float
    end: float
    text: str
    tier: str = ""
    """ELAN's tier, or the subject in BORIS and Observer XT."""
    observation: str = ""
    media: str = ""
    """The name of the video that it was coded on, where the file says."""


def read_labels(path: str | Path) -> list[Label]:
    """Read an `.eaf`, a BORIS or Observer XT export, or rows of `start, end, affect` or `unit`."""
    path = Path(path)
    if path.suffix.lower() == ".eaf":
        return [label for label in starmap(Label, read_elan(path)) if label.text]
    return labels_in(read_sheet(path, *LAYOUTS))


def read_guesses(path: Path) -> set[Annotation]:
    """The labels in a file that are a model's own, and that nobody has confirmed."""
    if path.suffix.lower() == ".eaf":
        return read_untouched(path)
    sheet = read_sheet(path, *LAYOUTS, ("start", "end"))
    if not any(columns <= sheet.titles.keys() for columns in _PREDICTED):
        return set()
    return {label[:4] for label in labels_in(sheet) if not label.text.endswith(CONFIRMED)}


def labels_in(sheet: Sheet, layout: tuple[str, str, str] | None = None) -> list[Label]:
    """Of a sheet that has one of the `LAYOUTS`, or these columns of a start, an end and a label."""
    layout = layout or next(each for each in LAYOUTS if set(each) <= set(sheet.titles))
    read = _from_events if layout in _EVENTS else _from_intervals
    labels = list(read(sheet, *layout))
    if sheet.problems:
        raise InputError("\n".join(sheet.problems))
    return labels


def _context(sheet: Sheet) -> Callable[[dict[str, str]], tuple[str, ...]]:
    """What gives a row's tier, observation and media, as far as this sheet has them."""
    wanted = [[name for name in names if name in sheet.titles] for names in _CONTEXT]

    def of(cells: dict[str, str]) -> tuple[str, ...]:
        tier, observation, media = (next(filter(None, map(cells.get, each)), "") for each in wanted)
        return tier, observation, re.split(r"[\\/]", media)[-1]

    return of if any(wanted) else lambda cells: ()


def _time(cells: dict[str, str], name: str) -> float:
    seconds = parse_seconds(name, cells[name])
    if seconds is None:
        raise ValueError(f"{name} is blank")
    return seconds


def _from_intervals(sheet: Sheet, start: str, end: str, text: str) -> Iterator[Label]:
    context = _context(sheet)
    for number, cells in sheet.rows:
        try:
            label = Label(_time(cells, start), _time(cells, end), cells[text], *context(cells))
            if label.end < label.start:
                raise ValueError(f"{end} ({cells[end]}) is before {start} ({cells[start]})")
            yield label
        except ValueError as error:
            sheet.problems.append(f"{sheet.path}, row {number}: {error}")


def _from_events(sheet: Sheet, time: str, text: str, event: str) -> Iterator[Label]:
    """Pair each start with its stop. Observer XT's start also has the duration."""
    begun: dict[tuple[str, ...], tuple[int, Label]] = {}
    context = _context(sheet)
    for number, cells in sheet.rows:
        try:
            kind, now = _KINDS.get(cells[event].casefold()), _time(cells, time)
            label = Label(now, now, cells[text], *context(cells))
            modifiers = [cells[name] for name in cells if name.startswith("modifier")]
            key = (label.text, label.tier, label.observation, *modifiers)
            if kind is None:
                raise ValueError(f"{event} {cells[event]!r} is not a start, a stop or a point")
            if kind == "point":
                yield label
            elif "duration_sf" in cells:
                if kind == "start":
                    yield label._replace(end=round(now + _time(cells, "duration_sf"), 9))
            elif kind == "start":
                if key in begun:
                    raise ValueError(f"{label.text} starts twice")
                begun[key] = number, label
            elif key in begun:
                _, started = begun.pop(key)
                yield started._replace(end=now)
            else:
                raise ValueError(f"{label.text} stops unstarted")
        except ValueError as error:
            sheet.problems.append(f"{sheet.path}, row {number}: {error}")
    for number, label in begun.values():
        sheet.problems.append(f"{sheet.path}, row {number}: {label.text} never stops")


def select_labels(path: Path, labels: list[Label], video: str) -> list[Label]:
    """Of a file that may cover several observations and videos, the labels of this `video`."""
    if len({(label.observation, label.media) for label in labels}) <= 1:
        return labels
    stem = video.partition(".")[0].casefold()

    def is_ours(label: Label) -> bool:
        names = label.media, label.observation
        return video in names or stem in (name.partition(".")[0].casefold() for name in names)

    ours = [label for label in labels if is_ours(label)]
    observations = {label.observation for label in ours}
    if (count := len(observations)) != 1:
        raise InputError(f"{path}: holds {count} observations of {video}; export just one")
    others = [label for label in labels if label.observation in observations and not is_ours(label)]
    if any(label.start < ours[0].start for label in others):
        raise InputError(f"{path}: its times for {video} run on from an earlier video's")
    return ours


def of_one_tier(
    path: Path, labels: list[Label], tier: str, subject: str, affects: set[str]
) -> list[Label]:
    """The `tier` that is named; or the only one; or the subject's; or the one with `affects`."""
    tiers = list(dict.fromkeys(label.tier for label in labels))
    telling = {each.tier for each in labels if affects & set(split_affects(each.text.casefold()))}
    named = [each for each in tiers if each.casefold() == (tier or subject).casefold()]
    for choice in [named] if tier else [tiers, named, list(telling)]:
        if len(choice) == 1 or not tiers:
            return [label for label in labels if label.tier == choice[0]]
    raise InputError(f"{path}: give the study a tier column that names one of: {', '.join(tiers)}")


def frames_of(label: Label, time: np.ndarray) -> slice:
    """The frames that a label covers. An instant covers the frame then on show."""
    if label.end > label.start:
        return span(time, label.start, label.end)
    after = int(np.searchsorted(time, label.start + 1e-6))
    shown = 0 < after < len(time) or (after > 1 and label.start < 2 * time[-1] - time[-2])
    return slice(after - 1, after) if shown else slice(0)


def units_named(text: str) -> list[int] | None:
    """The action units in a label. It is None if the label might mean units, and might not.

    >>> [units_named(text) for text in ("6 + R12B", "smile (AU12)", "talks", "2 people talk")]
    [[6, 12], [12], [], None]
    """
    text = text.strip().casefold()
    listed = _BETWEEN.fullmatch(_UNIT.sub(" ", text))
    numbers = (_UNIT if listed else _NAMED).findall(text)
    doubtful = _UNCLEAR.search(text) if numbers else _UNIT.match(text)
    # Among words, a bare number that is joined to a unit would be lost.
    if doubtful or (not listed and numbers and re.search(r"[+,;/&]\s*\d", text)):
        return None
    return [int(number) for number in numbers if int(number)]  # FACS writes a neutral face as 0


def unit_codes(
    labels: Iterable[Label], time: np.ndarray, start: float, end: float
) -> dict[str, np.ndarray]:
    """For each action unit among `labels`, its code in frames shown at `time`: 1, 0 or NaN.

    Labels list only presences, so a unit is 0 in the coded span from `start` to `end`, and unknown
    outside it. "AU12", "au 12", "12B" and "6+12" all name units; other labels are passed over.

    >>> unit_codes([Label(1, 2, "AU06")], np.arange(4.0), 0, 3)
    {'AU6': array([ 0.,  1.,  0., nan])}
    """
    blank = np.full(len(time), np.nan)
    blank[span(time, start, end)] = 0
    codes: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(len(time)))
    named = cache(units_named)
    for label in labels:
        for unit in named(label.text) or ():
            codes[unit][frames_of(label, time)] = 1
    return {f"AU{unit}": codes[unit] + blank for unit in sorted(codes)}
