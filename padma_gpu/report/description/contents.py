"""What the report of measures is made from, and the file that keeps a part of it for plots."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, pack_arrays

NAME = "description.data"
_FORMAT = 1


def known_mean(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean of what is not NaN; NaN, and no warning, where there is none."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis) / known.sum(axis)


class Comparison(NamedTuple):
    """One column of conditions."""

    column: str
    levels: list[str]
    outcomes: list[str]
    """Columns of `summary.csv`."""
    values: np.ndarray
    """(outcomes, people, levels); NaN where a person has no usable time at a level."""

    @property
    def people(self) -> list[int]:
        """How many have each level."""
        return np.isfinite(self.values).any(0).sum(0).tolist()

    @property
    def paired(self) -> bool:
        """Whether anybody has more than one level."""
        return bool((np.isfinite(self.values).any(0).sum(1) > 1).any())


class Course(NamedTuple):
    """The mean over people of each measure, by the time since a segment began."""

    column: str
    levels: list[str]
    """One blank level if there are no conditions to draw apart."""
    measures: list[str]
    seconds: float
    values: np.ndarray
    """(measures, levels, steps)."""


class Shown(NamedTuple):
    """A recording's files, and the rows' path for it."""

    name: str
    paths: list[str]
    face: str


@dataclass(frozen=True)
class Plotted:
    comparisons: list[Comparison]
    course: Course
    recordings: list[Shown]
    leading: list[str]
    """The measures that are drawn unless others are asked for."""
    drawn_on: dict[str, list[str]]
    """For each event, the measures in which it can be seen."""

    def to_bytes(self) -> bytes:
        arrays = {f"comparison{n}": each.values for n, each in enumerate(self.comparisons)}
        document = vars(self) | {
            "comparisons": [each._asdict() | {"values": None} for each in self.comparisons],
            "course": self.course._asdict() | {"values": None},
            "description": _FORMAT,
        }
        return pack_arrays(arrays | {"course": self.course.values}, document)

    @classmethod
    def load(cls, folder: Path) -> "Plotted":
        if not (path := folder / NAME).exists():
            raise InputError(f"{folder}: holds no {NAME}; `describe` writes one")
        arrays, document = load_arrays(path, "a description's data")
        if document.pop("description", None) != _FORMAT:
            raise InputError(f"{path}: not written by this release; describe again")
        document["comparisons"] = [
            Comparison(**each | {"values": arrays[f"comparison{n}"]})
            for n, each in enumerate(document["comparisons"])
        ]
        document["course"] = Course(**document["course"] | {"values": arrays["course"]})
        document["recordings"] = [Shown(*each) for each in document["recordings"]]
        return cls(**document)


class Series(NamedTuple):
    """Every frame of one recording."""

    name: str
    times: np.ndarray
    measures: dict[str, np.ndarray]
    events: dict[str, np.ndarray]
    """(events, 2) starts and ends of each kind."""

    def between(self, start: float, end: float) -> "Series":
        inside = (self.times >= start) & (self.times <= end)
        if not inside.any():
            raise InputError(f"{self.name}: no frame lies from {start:g} to {end:g} s")
        measures = {name: values[inside] for name, values in self.measures.items()}
        return self._replace(times=self.times[inside], measures=measures)


class Lane(NamedTuple):
    """One measure through a row, with the event that it shows."""

    measure: str
    values: np.ndarray
    """Means over equal steps of time."""
    event: str
    begun: int | None
    """How many of the event begin in the row; None if they were not counted."""
    spans: np.ndarray
    """(events, 2) starts and ends, as shares of the row's length."""


class Timeline(NamedTuple):
    name: str
    person: str
    levels: list[str]
    start: float
    end: float
    unusable: np.ndarray
    """Whether most of each step is."""
    lanes: list[Lane]


class Doubt(NamedTuple):
    """A recording, or a row, to check."""

    name: str
    usable_share: float | None
    causes: list[str]


@dataclass(frozen=True)
class Description:
    study: str
    recordings: int
    people: int
    """0 if the table names none."""
    rows: int
    seconds: float
    usable_seconds: float
    flaws: str
    """Each one's share of the time, in words."""
    events: dict[str, dict[str, Any]]
    """As in `description.json`."""
    plotted: Plotted
    timelines: list[Timeline]
    doubts: list[Doubt]
    notes: list[str]
    settings: dict[str, Any]
