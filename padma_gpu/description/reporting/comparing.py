"""Conditions side by side, and over time. Each person counts once, however long they were seen."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from padma_gpu.description.design import Design, Person
from padma_gpu.description.signals.events import EVENTS
from padma_gpu.description.summary import Summary, measures_in, pooled
from padma_gpu.files.study import Row
from padma_gpu.report.description.contents import Comparison, Course, known_mean
from padma_gpu.report.description.sketches import COLOURS

_STEPS = 120


class Trace(NamedTuple):
    """A row's measures as means over equal steps of time."""

    names: list[str]
    seconds: float
    values: np.ndarray
    """(steps, measures)."""


def _levels(cells: Mapping[Row, str]) -> list[str]:
    """In the table's order, or rising if they are all numbers."""
    levels = list(dict.fromkeys(cells.values()))
    if all(re.fullmatch(r"-?\d+(\.\d+)?", level) for level in levels):
        levels.sort(key=float)
    return levels


def compare(design: Design, column: str, summaries: Mapping[Row, Summary]) -> Comparison:
    cells = design.conditions[column]
    groups: dict[Person, dict[str, list[Summary]]] = defaultdict(lambda: defaultdict(list))
    for row, level in cells.items():
        if row in summaries:
            groups[design.people[row]][level].append(summaries[row])
    levels = _levels(cells)
    outcomes = [f"{event}_per_minute" for event in EVENTS]
    outcomes += [f"{name}_mean" for name in measures_in(summaries.values())]
    values = np.full((len(outcomes), len(groups), len(levels)), np.nan, np.float32)
    for n, person in enumerate(groups.values()):
        for level, rows in person.items():
            figures = pooled(rows)
            values[:, n, levels.index(level)] = [figures.get(name, np.nan) for name in outcomes]
    known = np.isfinite(values).any((1, 2))
    return Comparison(column, levels, np.array(outcomes)[known].tolist(), values[known])


def course(design: Design, traces: Mapping[Row, Trace], measures: list[str]) -> Course:
    """By the first column of conditions whose levels can be told apart by colour."""
    few = [name for name, cells in design.conditions.items() if len(_levels(cells)) <= len(COLOURS)]
    column = few[0] if few else ""
    cells = design.conditions[column] if few else dict.fromkeys(traces, "")
    levels, rows = _levels(cells), [row for row in cells if row in traces]
    lengths = sorted(traces[row].seconds for row in rows)
    seconds = lengths[len(lengths) // 4] if rows else 0.0  # later, the mean is of other people
    moments = (np.arange(_STEPS) + 0.5) * seconds / _STEPS
    groups: dict[tuple[str, Person], list[Row]] = defaultdict(list)
    for row in rows:
        groups[cells[row], design.people[row]].append(row)
    sums, counts = np.zeros((2, len(measures), len(levels), _STEPS))
    for (level, _), theirs in groups.items():
        mean = known_mean(np.array([_at(traces[row], moments, measures) for row in theirs]), 0)
        sums[:, levels.index(level)] += np.nan_to_num(mean)
        counts[:, levels.index(level)] += np.isfinite(mean)
    known = counts.any((1, 2))
    values = (sums / np.where(counts, counts, np.nan))[known].astype(np.float32)
    return Course(column, levels, np.array(measures)[known].tolist(), seconds, values)


def _at(trace: Trace, moments: np.ndarray, measures: list[str]) -> np.ndarray:
    """(measures, moments), along straight lines between the trace's steps; NaN past its end."""
    steps = len(trace.values)
    inside = moments[moments <= trace.seconds]
    places = (inside / trace.seconds * steps - 0.5).clip(0, steps - 1)
    before, after = np.floor(places).astype(int), np.ceil(places).astype(int)
    share = (places - before)[:, None]
    between = (1 - share) * trace.values[before] + share * trace.values[after]
    values = np.full((len(measures), len(moments)), np.nan, np.float32)
    values[[measures.index(name) for name in trace.names], : len(inside)] = between.T
    return values
