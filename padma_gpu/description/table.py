"""The lines of `summary.csv`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from padma_gpu.description.columns import BinnedTable
from padma_gpu.description.design import Design, Person
from padma_gpu.description.rows import Fault
from padma_gpu.description.signals.events import EVENTS
from padma_gpu.description.summary import Summary, measures_in
from padma_gpu.features.flaws import flaw_cells
from padma_gpu.files.study import Row
from padma_gpu.files.tables import Table

_PLACE = ("row", "start", "end")
_TIME = ("seconds", "usable_seconds", "usable_share")
_FLAWED = Fault("flawed", "every frame that has a face is flawed")
_NO_FACE = Fault("no face", "no frame has a usable face")


def summary_table(
    rows: list[Row],
    described: Mapping[Row, Summary | Fault],
    design: Design,
    levels: Mapping[Person, Mapping[str, float]],
    binned: bool,
) -> Table:
    """A line for each window of each row. `levels` are those of `baselines`."""
    measures = measures_in(each for each in described.values() if isinstance(each, Summary))
    columns, relative = _columns(design, measures, binned)
    blank, labelled = dict.fromkeys(columns, np.nan), any(row.affects for row in rows)
    lines: list[dict[str, Any]] = []
    for row in rows:
        line, summary = row.beside(blank), described[row]
        if not labelled:
            del line["affect"]
        if isinstance(summary, Fault):
            lines.append(line | summary._asdict())
            continue
        cells = _cells(summary, relative, levels.get(design.people[row], {}))
        if binned:
            line |= cells | {"bin": np.arange(1, len(summary.edges))}
        else:
            line |= {name: values.item() for name, values in cells.items()}
        lines.append(line | {"rest_recordings": summary.rest_recordings})
    own = [name for name in Table(lines).columns if name not in blank and name not in _PLACE]
    return (BinnedTable if binned else Table)(lines, [*own, *_PLACE, *columns])


def _columns(design: Design, measures: list[str], binned: bool) -> tuple[list[str], dict[str, str]]:
    """The columns of results, and for each relative one the column that it is worked out from."""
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
    return columns, relative


def _cells(
    summary: Summary, relative: Mapping[str, str], baseline: Mapping[str, float]
) -> dict[str, np.ndarray]:
    """(windows,) for each column that the row has values for."""
    figures = _figures(summary)
    for name, absolute in relative.items():
        if absolute in figures and absolute in baseline:
            figures[name] = figures[absolute] - baseline[absolute]
    rounded = np.array(list(figures.values())).round(6) + 0.0  # which leaves no -0
    return dict(zip(figures, rounded, strict=True)) | _states(summary)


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


def _states(summary: Summary) -> dict[str, np.ndarray]:
    """Each window's status, its cause, and its flaws."""
    lengths = np.diff(summary.edges)
    shares, words = np.zeros(len(lengths)), np.full(len(lengths), None)
    flawed = sum(summary.flaws.values(), np.zeros(len(lengths))) > 0
    for n in np.flatnonzero(flawed):
        flaws = {name: float(seconds[n]) for name, seconds in summary.flaws.items()}
        cells = flaw_cells(flaws, float(lengths[n]))
        shares[n], words[n] = cells["flawed_share"], cells["flaws"]
    seen = (summary.usable > 0) | (summary.fault.status == "partial")
    faults = np.array([summary.fault, _FLAWED, _NO_FACE], object)
    status, cause = faults[np.where(seen, 0, np.where(flawed, 1, 2))].T
    return {"status": status, "cause": cause, "flawed_share": shares, "flaws": words}
