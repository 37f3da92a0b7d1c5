"""The figures of each row of a table, and of several rows together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from padma_gpu.description.design import REST, Design, Person
from padma_gpu.description.people import Appearance
from padma_gpu.description.rows import Fault
from padma_gpu.description.signals.summaries import Moments, Tally, moments, tally, usable_seconds
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.measures import MEASURE_NAMES
from padma_gpu.files.study import Row
from padma_gpu.notices import Noted, listed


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
