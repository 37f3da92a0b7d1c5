"""Study tables: one row for each segment of a recording."""

import difflib
import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from padma_gpu.errors import InputError
from padma_gpu.files.answers import find_losses
from padma_gpu.files.faces import EVERYONE, WhoseFace, parse_face
from padma_gpu.files.sheets import (
    DATAFRAME,
    Sheet,
    TableLike,
    dataframe_sheet,
    is_dataframe,
    parse_number,
    parse_span,
    read_sheet,
)
from padma_gpu.files.sources import Source, digest, distinct
from padma_gpu.notices import Noted

_STANDARD = ("path", "subject", "affect", "start", "end")
_CODERS = ("labels", "labels2")
_MEANT = {name: name for name in ("start", "end", "group", "truth")}
_MEANT |= {"begin": "start", "onset": "start", "stop": "end", "offset": "end", "finish": "end"}


@dataclass(frozen=True, eq=False)
class Row:
    """One segment."""

    path: str
    """As the table has it."""
    source: Source
    number: int = 0
    subject: str = ""
    affects: tuple[str, ...] = ()
    start: float | None = None
    end: float | None = None
    group: str = ""
    truth: Path | None = None
    tier: str = ""
    """Which of the truth file's tiers or subjects is meant."""
    labels: tuple[Path, ...] = ()
    """The files of timed labels, or of action-unit codes, that it names."""
    extra: dict[str, str] = field(default_factory=dict)
    """The cells that pass through to the results, by their headings."""
    typed: dict[str, Any] = field(default_factory=dict)
    """From a DataFrame, its cells with their types."""
    person: int | None = None
    """Their number, if the row stands for one of everyone in the recording."""
    rating: float | None = None
    """If a rating is to be learned, the row's, or NaN where it has none."""
    timed: bool = False
    """Whether it is one stretch of a file of timed labels, and so shows its label throughout."""
    guess: bool = False
    """Whether that label is a model's own, which nobody has confirmed."""
    baseline: bool = False
    """Whether it shows the person at rest."""

    @property
    def label(self) -> tuple[str, ...] | tuple[float]:
        """What is learned from it, if anything: its affects, or else its rating."""
        if self.rating is None:
            return self.affects
        return () if math.isnan(self.rating) else (self.rating,)

    @property
    def numbered(self) -> dict[str, int]:
        """The cell that says so in a result table."""
        return {} if self.person is None else {"person": self.person}

    def beside(self, results: dict[str, Any]) -> dict[str, Any]:
        """A line of a result table. The study's own columns follow, renamed where they clash."""
        line: dict[str, Any] = {"path": self.path, "subject": self.subject}
        line |= {"start": self.start, "end": self.end, **self.numbered}
        line |= {"affect": "+".join(self.affects)}
        line |= {} if self.rating is None else {"rating": next(iter(self.label), None)}
        line |= {**results, "row": self.number or None}
        for title, text in self.extra.items():
            line[f"study_{title}" if title in line else title] = self.typed.get(title, text)
        return line

    @property
    def span(self) -> tuple[float, float]:
        return self.start or 0.0, math.inf if self.end is None else self.end


@dataclass(frozen=True)
class Study:
    rows: list[Row]
    tables: list[Path]
    """Those that the rows were read from."""
    rejected: int = 0
    """How many more rows they have, that are not valid."""
    invalid: dict[Row, str] = field(default_factory=dict)
    """Those with a bad cell, as far as they could be read, and what is wrong with each."""
    rating: str = ""
    """The name of the rating that is to be learned, if one is."""

    @property
    def name(self) -> Path:
        return self.tables[0] if self.tables else self.rows[0].source.path

    @property
    def title(self) -> str:
        """For a report, which is passed on, and so should not hold a whole path."""
        if self.name == DATAFRAME:
            return str(DATAFRAME)
        return "/".join(Path(os.path.abspath(self.name)).parts[-2:])  # noqa: PTH100

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(row.subject for row in self.rows))

    @cached_property
    def sources(self) -> list[Source]:
        """Each face of each recording once, under a name of its own."""
        return distinct(row.source for row in self.rows)

    @cached_property
    def digest(self) -> str:
        """Of what its rows say. A part of a study has that of the whole."""
        return digest(repr([(r.path, r.subject, r.label, r.span) for r in self.rows]))[:16]

    @property
    def files(self) -> list[str]:
        """The real paths of all that is read for it."""
        labels = {path for row in self.rows for path in (row.truth, *row.labels) if path}
        return [*map(os.path.realpath, [*self.tables, *labels]), *(s.key[0] for s in self.sources)]

    def only(self, rows: Iterable[Row]) -> "Study":
        """Some of its rows. Their recordings keep the names that they have among all."""
        part = replace(self, rows=list(rows))
        wanted = {row.source.key for row in part.rows}
        vars(part)["sources"] = [source for source in self.sources if source.key in wanted]
        vars(part)["digest"] = self.digest
        return part


def read_study(
    table: TableLike, face: str = "largest", labelled: bool = True, rating: str = ""
) -> Noted[Study]:
    """Read and check a table. Only a `labelled` one needs `subject`, and `affect` or `labels`.

    With the name of a `rating`, that column takes the place of `affect`.
    """
    column = rating.strip().casefold()
    with_labels = [("path", "subject", name) for name in (column or "affect", "labels")]
    layouts = with_labels if labelled else [("path",)]
    if is_dataframe(table):
        sheet = dataframe_sheet(table, *layouts)
    else:
        sheet = read_sheet(Path(table), *layouts)
    rating = sheet.titles.get(column, rating.strip())
    path, usual = sheet.path, parse_face(face, Path(face))
    spelling = spellings(
        a for _, cells in sheet.rows for a in split_affects(cells.get("affect", ""))
    )
    rows, invalid, problems = [], {}, list(sheet.problems)
    for number, cells in sheet.rows:
        origin = f"{path}, row {number}"
        affects = {spelling[a.casefold()] for a in split_affects(cells.get("affect", ""))}
        row = Row(
            cells["path"],
            Source(path, PurePosixPath(), origin=origin),  # until its path has been checked
            number,
            unicodedata.normalize("NFC", cells.get("subject", "")),
            tuple(sorted(affects, key=str.casefold)),
            group=cells.get("group", ""),
            tier=cells.get("tier", ""),
            extra={sheet.titles[name]: cells[name] for name in cells if name not in _STANDARD},
            typed=sheet.typed.get(number, {}),
            baseline=cells.get("baseline", "").casefold() in ("yes", "true"),
        )
        try:
            for name in _STANDARD[:2] if labelled else _STANDARD[:1]:
                if not cells[name]:
                    raise ValueError(f"{name} is blank")
            if rating:
                row = replace(row, rating=parse_number(rating, cells.get(column, "")))
            rows.append(_completed(row, cells, path.parent, usual))
            if labelled and rows[-1].source.face == EVERYONE:
                del rows[-1]
                raise ValueError(
                    "a label is one person's, so face cannot be all; give their number"
                )
        except ValueError as error:
            problems.append(f"{origin}: {error}")
            invalid[row] = str(error)
    if labelled:
        rows = without_leaks(path, rows, problems)

    def number_in(problem: str) -> int:
        return int(problem.removeprefix(f"{path}, row ").partition(":")[0])

    for problem in sheet.problems:
        origin = f"{path}, row {number_in(problem)}"
        row = Row("", Source(path, PurePosixPath(), origin=origin), number_in(problem))
        invalid[row] = problem.removeprefix(f"{origin}: ")
    problems.sort(key=number_in)
    if not rows:
        raise InputError("\n".join(problems) or f"{path}: the table has no rows")
    return Noted(Study(rows, [path], len(problems), invalid, rating), problems, _doubts(sheet))


def _doubts(sheet: Sheet) -> list[str]:
    """Warnings about the table as a whole."""
    path = sheet.path
    doubts = [
        f"{path}: the column {title} only passes through; should it be {_MEANT[near]}?"
        for name, title in sheet.titles.items()
        for near in difflib.get_close_matches(re.split("[ _(]", name)[0], _MEANT, 1, 0.8)
        if _MEANT[near] not in sheet.titles
    ]
    if losses := find_losses(sheet):
        doubts.append(
            f"{path}: {len(losses)} row(s) that padma collect saved are lost or undone, as when a "
            "spreadsheet saves an older copy. Repeat your last collect command to put them back."
        )
    return doubts


def _completed(row: Row, cells: dict[str, str], folder: Path, usual: WhoseFace) -> Row:
    """The row with its files and times. Raises ValueError with the cause."""
    text = cells.get("face")
    face, photograph = parse_face(text, resolve(folder, text)) if text else usual
    path, name = _place(folder, cells["path"])
    source = Source(path, name, face, row.source.origin, _rate(cells), photograph)
    start, end = parse_span(cells)
    truth = resolve(folder, cells["truth"]) if cells.get("truth") else None
    labels = tuple(resolve(folder, cells[name]) for name in _CODERS if cells.get(name))
    return replace(row, source=source, start=start, end=end, truth=truth, labels=labels)


def split_affects(cell: str) -> list[str]:
    parts = unicodedata.normalize("NFKC", cell).split("+")
    return [" ".join(part.split()) for part in parts if part.strip()]


def spellings(affects: Iterable[str]) -> dict[str, str]:
    """One spelling for each affect, by its folded case: lower case if it was typed several ways."""
    chosen: dict[str, str] = {}
    for affect in affects:
        if chosen.setdefault(affect.casefold(), affect) != affect:
            chosen[affect.casefold()] = affect.lower()
    return chosen


def resolve(folder: Path, text: str) -> Path:
    if "\0" in text:
        raise ValueError(f"{text!r} is not a path")
    typed = folder / os.path.expanduser(text)  # noqa: PTH111 (this one never raises)
    return typed if os.path.exists(typed) else folder / text.replace("\\", "/")  # noqa: PTH110


def _rate(cells: dict[str, str]) -> float | None:
    if not cells.get("fps"):
        return None
    with suppress(ValueError):
        if 0 < (rate := float(cells["fps"].replace(",", "."))) < math.inf:
            return rate
    raise ValueError(f"fps {cells['fps']!r} is not a number above 0")


def _place(folder: Path, text: str) -> tuple[Path, PurePosixPath]:
    """A recording's path, and its name: the path within the table's folder, if it lies there."""
    path = resolve(folder, text)
    whole = os.path.abspath(path)  # noqa: PTH100 (as text, since a table may have a million)
    base = os.path.abspath(folder).removesuffix(os.sep) + os.sep  # noqa: PTH100
    is_inside = os.path.normcase(whole).startswith(os.path.normcase(base))
    name = whole[len(base) :] if is_inside else whole.rpartition(os.sep)[2]
    return path, PurePosixPath(name.replace(os.sep, "/"))


def overlapping(rows: Iterable[Row]) -> Iterator[tuple[Row, Row]]:
    """Each row of one recording that shares frames with an earlier one, after that one."""
    reach: Row | None = None
    for row in sorted(rows, key=lambda row: (row.span[0], row.number)):
        if reach and row.span[0] < reach.span[1] - 1e-6:
            yield reach, row
        if reach is None or row.span[1] > reach.span[1]:
            reach = row


def without_leaks(path: Path, rows: list[Row], problems: list[str]) -> list[Row]:
    """Drop labelled rows that share frames with another and would be in another fold."""
    by_recording = defaultdict(list)
    for row in rows:
        if row.label:
            by_recording[row.source.key].append(row)
    dropped = set()
    for shared in by_recording.values():
        kept: list[Row] = []  # those that reach the present row's start
        for row in sorted(shared, key=lambda row: (row.span[0], row.number)):
            kept = [old for old in kept if row.span[0] < old.span[1] - 1e-6]
            clash = next((old for old in kept if _leaks(old, row)), None)
            if clash is None:
                kept.append(row)
                continue
            dropped.add(row)
            verb = "repeats" if clash.span == row.span else "overlaps"
            problems.append(
                f"{path}, row {row.number}: {verb} row {clash.number} of {row.path}, which would "
                "leak between folds, so it was left out. Give both one group to keep it."
            )
    return [row for row in rows if row not in dropped]


def _leaks(a: Row, b: Row) -> bool:
    """Overlapping rows of two subjects are a graver fault, which is reported with their tracks."""
    return a.subject == b.subject and not (a.group and a.group == b.group)
