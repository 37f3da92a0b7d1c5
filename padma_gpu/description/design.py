"""What a table's own columns say: who is who, the conditions, and which rows are a baseline."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from padma_gpu.errors import InputError
from padma_gpu.files.faces import PERSON_COLUMN
from padma_gpu.files.study import Row, spellings
from padma_gpu.notices import listed

REST = "rest"
_TECHNICAL = {"subject", "face", "fps", "truth", "tier", "labels", "labels2", "baseline"}
_TECHNICAL |= {"recorded", "recording_problem", "viewing_number"}  # from `collect`
_REMARKS = re.compile(r"(note|comment|remark)s?")
_YES, _NO = {"1", "yes", "y", "true", "x", "baseline"}, {"", "0", "no", "n", "false"}
_GUESSED_COLUMNS, _GUESSED_LEVELS = 3, 8
MOST_COLUMNS, MOST_LEVELS = 6, 24


class Person(NamedTuple):
    name: str
    """Blank if the table does not say. Each recording then stands for a person of its own."""
    recording: tuple[str, ...] = ()


@dataclass(frozen=True)
class Design:
    people: dict[Row, Person]
    conditions: dict[str, dict[Row, str]]
    """By heading, the level of each row that has one."""
    baseline: str | None
    """What measures are taken relative to: `REST`, the mark of `baseline_rows`, or nothing."""
    baseline_rows: set[Row]
    resting_rows: set[Row]
    """Those that a column named `baseline` marks as showing the face at rest."""


def read_design(rows: list[Row], by: Sequence[str] | None, baseline: str | None) -> Design:
    columns = _Columns(rows)
    naming = [name for name in columns.cells if PERSON_COLUMN.fullmatch(name)]
    people = {}
    for row in rows:
        name = next((columns.cells[each][row] for each in naming if row in columns.cells[each]), "")
        named = name and row.person is None  # a number holds in one recording
        people[row] = Person(name) if named else Person("", row.source.key)
    chosen = _likely_conditions(columns, people) if by is None else _named_conditions(columns, by)
    conditions = {columns.headings[name]: _spelt_alike(columns.cells[name]) for name in chosen}
    marks = {text.casefold() for text in columns.cells.get("baseline", {}).values()}
    resting = _marked(columns, "baseline") if marks & _YES and marks <= _YES | _NO else set()
    if baseline is None and resting:
        baseline = "baseline"
    marked = set() if baseline in (None, REST) else _marked(columns, str(baseline))
    return Design(people, conditions, baseline, marked, resting)


class _Columns:
    """The cells that are not blank, by their column's name in lower case."""

    def __init__(self, rows: list[Row]) -> None:
        self.headings: dict[str, str] = {}
        self.cells: dict[str, dict[Row, str]] = {}
        for row in rows:
            named = {"subject": row.subject, "affect": "+".join(row.affects), **row.extra}
            for heading, text in named.items():
                if text:
                    self.headings.setdefault(heading.casefold(), heading)
                    self.cells.setdefault(heading.casefold(), {})[row] = text

    def find(self, setting: str, heading: str) -> str:
        if (name := heading.strip().casefold()) not in self.cells:
            known = listed(list(self.headings.values()))
            there = f"there are {known}" if known else "the inputs hold no table with such columns"
            raise InputError(f"{setting}: no column named {heading!r} has any value; {there}")
        return name


def _spelt_alike(cells: dict[Row, str]) -> dict[Row, str]:
    spelling = spellings(cells.values())
    return {row: spelling[text.casefold()] for row, text in cells.items()}


def _named_conditions(columns: _Columns, by: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(columns.find("by", heading) for heading in by))
    if len(names) > MOST_COLUMNS:
        raise InputError(f"by: the report compares at most {MOST_COLUMNS} columns")
    for name in names:
        if (count := len(set(columns.cells[name].values()))) > MOST_LEVELS:
            raise InputError(
                f"by: {columns.headings[name]} has {count:,} values, and the report compares at "
                f"most {MOST_LEVELS}"
            )
    return names


def _likely_conditions(columns: _Columns, people: dict[Row, Person]) -> list[str]:
    """Columns of a few repeated values. Those that vary within a person come first."""
    ranks, splits = {}, set()
    for name, cells in columns.cells.items():
        if name in _TECHNICAL or PERSON_COLUMN.fullmatch(name) or _REMARKS.fullmatch(name):
            continue
        levels = {text.casefold() for text in cells.values()}
        called_so = "condition" in name or name == "affect"
        numbers = all(re.fullmatch(r"[-+\d.,]+", text) for text in levels)
        shown = defaultdict(set)
        for row, text in cells.items():
            shown[people[row]].add(text)
        within = any(len(each) > 1 for each in shown.values())
        if called_so:
            likely = len(levels) <= MOST_LEVELS
        elif numbers and not within:  # such as an age, unless it codes two or three groups
            likely = len(levels) <= min(3, len(cells) / 2)
        else:
            repeated = len(levels) < len(cells) or not numbers
            likely = len(levels) <= _GUESSED_LEVELS and repeated and 2 * len(cells) > len(people)
        if likely and len(levels) > 1:
            ranks[name] = (not called_so, not within, numbers)
    chosen = []
    for name in sorted(ranks, key=ranks.__getitem__):
        firsts: dict[str, Row] = {}
        split = tuple(firsts.setdefault(text, row) for row, text in columns.cells[name].items())
        if split not in splits:  # a column that only renames another's values adds nothing
            splits.add(split)
            chosen.append(name)
    return chosen[:_GUESSED_COLUMNS]


def _marked(columns: _Columns, baseline: str) -> set[Row]:
    """The rows that COLUMN=VALUE names, or that say yes in COLUMN."""
    heading, equals, value = baseline.partition("=")
    name = columns.find(f"baseline must be {REST}, COLUMN or COLUMN=VALUE", heading)
    wanted = {value.strip().casefold()} if equals else _YES
    cells = columns.cells[name]
    if not (rows := {row for row, text in cells.items() if text.casefold() in wanted}):
        raise InputError(
            f"baseline: no row has {value.strip() if equals else 'yes or 1'} under "
            f"{columns.headings[name]}; its values are {listed(sorted(set(cells.values())))}"
        )
    return rows
