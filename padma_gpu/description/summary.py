"""The figures of each row of a table, and the lines of `summary.csv`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from padma_gpu.description.design import REST, Design, Person
from padma_gpu.description.people import Appearance
from padma_gpu.description.rows import Fault
from padma_gpu.description.signals.events import EVENTS
from padma_gpu.description.signals.summaries import Moments, Tally, moments, tally, usable_seconds
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.flaws import flaw_cells
from padma_gpu.features.measures import MEASURE_NAMES
from padma_gpu.files.study import Row
from padma_gpu.files.tables import Table
from padma_gpu.notices import Noted, listed

_TIME = ("seconds", "usable_seconds", "usable_share")


@dataclass(frozen=True)
class Summary:
    """One row's windows of time: the whole of it, or its bins."""

    edges: np.ndarray
    usable: np.ndarray
    """(windows,) seconds."""
    flaws: dict[str, np.ndarray]
    """(windows,) seconds for each flaw of its recording."""
    names: list[str]
    moments: Moments
    tallies: dict[str, Tally]
    rest: dict[str, float]
    rest_recordings: int
    fault: Fault
    """What is amiss with its recording, if anything."""

    @property
    def seconds(self) -> float:
        return float(self.edges[-1] - self.edges[0])

    @cached_property
    def totals(self) -> dict[str, tuple[float, float]]:
        """Each mean and rate over all its windows, as an amount and the seconds to divide it by."""
        seconds = self.moments.seconds
        amounts = np.nansum(self.moments.mean * seconds, 0).tolist()
        pairs = zip(amounts, seconds.sum(0).tolist(), strict=True)
        totals = dict(zip((f"{name}_mean" for name in self.names), pairs, strict=True))
        for event, each in self.tallies.items():
            count, watched = float(np.nansum(each.counts)), float(each.watched.sum())
            totals[f"{event}_per_minute"] = 60 * count, watched
        return totals


def summarise(
    appearance: Appearance, values: np.ndarray, edges: np.ndarray, fault: Fault
) -> Summary:
    """`values` are the recording's measures side by side."""
    clock = appearance.recording.clock
    seconds = {clock: usable_seconds(clock, edges)}
    tallies = {}
    for event, found in appearance.events.items():
        if found.watched not in seconds:
            seconds[found.watched] = usable_seconds(found.watched, edges)
        tallies[event] = tally(found, edges, seconds[found.watched])
    names, figures = list(appearance.recording.measures), moments(clock, values, edges)
    flaws = {name: usable_seconds(each, edges) for name, each in appearance.recording.flaws.items()}
    rest = appearance.rest, appearance.rest_recordings
    return Summary(edges, seconds[clock], flaws, names, figures, tallies, *rest, fault)


def pooled(summaries: Iterable[Summary]) -> dict[str, float]:
    """Each mean and rate of several rows together, weighted by time, under its column's name."""
    amounts: dict[str, float] = defaultdict(float)
    seconds: dict[str, float] = defaultdict(float)
    for summary in summaries:
        for name, (amount, time) in summary.totals.items():
            amounts[name] += amount
            seconds[name] += time
    return {name: amounts[name] / time for name, time in seconds.items() if time}


def flawed_seconds(summaries: Iterable[Summary]) -> dict[str, float]:
    """Of each flaw, in several rows together."""
    seconds: dict[str, float] = defaultdict(float)
    for summary in summaries:
        for name, windows in summary.flaws.items():
            seconds[name] += float(windows.sum())
    return dict(seconds)


def measures_in(summaries: Iterable[Summary]) -> list[str]:
    """Ours, whether or not any source gave them, then the pose, then other tools'."""
    given = (name for summary in summaries for name in summary.names)
    return list(dict.fromkeys([*MEASURE_NAMES, *POSE_NAMES, *given]))


def baselines(
    design: Design, summaries: Mapping[Row, Summary]
) -> Noted[dict[Person, dict[str, float]]]:
    """What is taken from each person's means and rates, by their columns' names."""
    if design.baseline is None:
        return Noted({})
    rows: dict[Person, list[Row]] = defaultdict(list)
    for row in summaries:
        rows[design.people[row]].append(row)
    levels, lacking = {}, []
    for person, theirs in rows.items():
        if design.baseline == REST:
            rest = summaries[theirs[0]].rest
            levels[person] = {f"{name}_mean": level for name, level in rest.items()}
        else:
            levels[person] = pooled(summaries[row] for row in theirs if row in design.baseline_rows)
            if not levels[person]:
                lacking.append(person.name or theirs[0].path)
    if not lacking:
        return Noted(levels)
    warning = f"no usable baseline row for {listed(lacking)}, whose relative columns are blank"
    if not all(person.name for person in rows):
        warning += ". A subject column says which recordings are of one person."
    return Noted(levels, warnings=[warning])


def summary_table(
    rows: list[Row],
    described: Mapping[Row, Summary | Fault],
    design: Design,
    levels: Mapping[Person, Mapping[str, float]],
    binned: bool,
) -> Table:
    """A line for each window of each row. `levels` are those of `baselines`."""
    measures = measures_in(each for each in described.values() if isinstance(each, Summary))
    columns, relative = ["bin"] if binned else [], {}
    columns += ["status", "cause", *_TIME, "flawed_share", "flaws", "rest_recordings"]
    for event in EVENTS:
        columns += [f"{event}_count", f"{event}_per_minute", f"{event}_share"]
        if design.baseline_rows:
            columns.append(name := f"{event}_per_minute_relative")
            relative[name] = f"{event}_per_minute"
    for measure in measures:
        columns += [f"{measure}_mean", f"{measure}_sd"]
        if design.baseline:
            columns.append(name := f"{measure}_relative")
            relative[name] = f"{measure}_mean"
    blank = dict.fromkeys(columns, np.nan)
    lines: list[dict[str, Any]] = []
    headings: Counter[str] = Counter()
    for row in rows:
        line, summary = row.beside(blank), described[row]
        headings.update(name for name in line if name not in blank)
        if isinstance(summary, Fault):
            lines.append(line | summary._asdict())
            continue
        figures, level = _figures(summary), levels.get(design.people[row], {})
        for name, absolute in relative.items():
            if absolute in figures and absolute in level:
                figures[name] = figures[absolute] - level[absolute]
        matrix = np.array(list(figures.values())).T.round(6) + 0.0  # which leaves no -0
        for n, values in enumerate(matrix.tolist()):
            lines.append(line | dict(zip(figures, values, strict=True)) | _state(summary, n))
            if binned:
                lines[-1]["bin"] = n + 1
    if not any(row.affects for row in rows):
        del headings["affect"]
        for line in lines:
            del line["affect"]
    times = ("row", "start", "end")
    return Table(lines, [*(name for name in headings if name not in times), *times, *columns])


def _figures(summary: Summary) -> dict[str, np.ndarray]:
    edges, lengths = summary.edges, np.diff(summary.edges)
    figures = {"start": edges[:-1], "end": edges[1:]}
    figures |= zip(_TIME, (lengths, summary.usable, summary.usable / lengths), strict=True)
    for event, each in summary.tallies.items():
        watched = np.where(each.watched > 0, each.watched, np.nan)
        figures[f"{event}_count"] = each.counts
        figures[f"{event}_per_minute"] = 60 * each.counts / watched
        figures[f"{event}_share"] = each.during / watched
    for n, name in enumerate(summary.names):
        figures[f"{name}_mean"] = summary.moments.mean[:, n]
        figures[f"{name}_sd"] = summary.moments.sd[:, n]
    return figures


def _state(summary: Summary, window: int) -> dict[str, Any]:
    flaws = {name: float(seconds[window]) for name, seconds in summary.flaws.items()}
    cells = flaw_cells(flaws, float(summary.edges[window + 1] - summary.edges[window]))
    cells["rest_recordings"] = summary.rest_recordings
    if summary.usable[window] or summary.fault.status == "partial":
        return summary.fault._asdict() | cells
    if cells["flaws"]:
        return Fault("flawed", "every frame that has a face is flawed")._asdict() | cells
    return Fault("no face", "no frame has a usable face")._asdict() | cells
