"""`padma describe`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.description import outputs
from padma_gpu.description.design import Design, read_design
from padma_gpu.description.lacks import Lacks, fault_of
from padma_gpu.description.people import Appearance, find_appearances
from padma_gpu.description.recordings import Recording, load_recordings
from padma_gpu.description.reporting.gathered import Gathered
from padma_gpu.description.rows import Fault, failures, read_rows
from padma_gpu.description.signals.summaries import bin_edges
from padma_gpu.description.summary import Summary, baselines, summarise
from padma_gpu.description.table import summary_table
from padma_gpu.errors import InputError
from padma_gpu.files.study import Row, Study, overlapping
from padma_gpu.files.tables import Table, to_json
from padma_gpu.notices import Progress, silent
from padma_gpu.report import page
from padma_gpu.report.description import contents
from padma_gpu.report.description.page import description_page
from padma_gpu.runs.inputs import Inputs
from padma_gpu.runs.results import AsDataFrame, Result
from padma_gpu.runs.run import Run

_FILES = ("summary.csv", "events.csv", "description.json", page.NAME, contents.NAME)
_UNUSED = ("appearance", "sift", "cell", "measures")
SHORTEST_BIN, MOST_BINS = 0.1, 500_000


@dataclass(frozen=True)
class Described(Result):
    summary = AsDataFrame()
    events = AsDataFrame()


def describe(
    inputs: Inputs,
    out: str | Path,
    *,
    bin: float | None = None,
    baseline: str | None = None,
    by: str | Sequence[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Described:
    """Write `summary.csv`, `events.csv` and `report.html` to `out`, and for each recording a
    `.measures.csv` and an ELAN file. It needs no labels and no model.

    The summary has a line for each recording or row of a table, or for each `bin` seconds of one.
    `baseline` adds columns relative to each person's "rest", or to their rows that "COLUMN=VALUE"
    names, or that say yes in "COLUMN". `by` names the columns of conditions that the report
    compares; by default it chooses them. `options` are those of `Run`.

    Events are estimates from a face's movement. A frown is lowered brows, and not a feeling.
    """
    if bin is not None and not (isinstance(bin, Real) and SHORTEST_BIN <= bin < math.inf):
        raise InputError(f"bin must be at least {SHORTEST_BIN} seconds, not {bin!r}")
    with Run(out, progress, "describe", **options) as run:
        study, rows, invalid = read_rows(run, inputs)
        design = read_design(study.rows, [by] if isinstance(by, str) else by, baseline)
        endings = outputs.MEASURES, outputs.ELAN
        names = [f"{source.name}{ending}" for source in study.sources for ending in endings]
        run.folder.prepare([*_FILES, *names], study.files)
        gathered = Gathered(study, design)
        summaries, events = _describe_recordings(run, study, design, bin, gathered)
        faults = invalid | failures(run, study, [row for row in study.rows if row not in summaries])
        described: dict[Row, Summary | Fault] = {**summaries, **faults}
        levels = run.note(baselines(design, summaries))
        run.write_table("summary.csv", summary_table(rows, described, design, levels, bool(bin)))
        run.write_table("events.csv", Table(events, outputs.EVENT_COLUMNS))
        settings = run.settings(bin=bin and float(bin), baseline=design.baseline)
        settings = {name: value for name, value in settings.items() if name not in _UNUSED}
        settings["by"] = list(design.conditions)
        metrics = {"events": gathered.events(), "settings": settings}
        shown = gathered.description(run, rows, described, metrics)
        run.write("description.json", to_json(metrics))
        run.write(contents.NAME, shown.plotted.to_bytes())
        run.write(page.NAME, description_page(shown))
        return run.result(Described, metrics=metrics)


def _describe_recordings(
    run: Run, study: Study, design: Design, width: float | None, gathered: Gathered
) -> tuple[dict[Row, Summary], list[dict[str, Any]]]:
    """Write each recording's files. Returns the rows' summaries, and the lines of `events.csv`."""
    summaries: dict[Row, Summary] = {}
    events, lacks, bins = {}, Lacks(), 0
    with outputs.recording_writer(run) as write:
        for recording, appearances in _recordings(run, study, design):
            edges = _edges(recording, width)
            bins += sum(len(each) - 1 for each in edges.values())
            _check_bins(width, bins)
            summaries |= _summaries(appearances, edges, gathered)
            lines = [line for each in appearances for line in outputs.event_lines(each)]
            lines.sort(key=lambda line: line["start"])
            events[recording.key] = lines
            write(recording, lines)
            lacks.add(recording, appearances)
    if not summaries:
        raise InputError("nothing could be described")
    run.warnings += lacks.warnings()
    return summaries, [line for source in study.sources for line in events.get(source.key, [])]


def _recordings(
    run: Run, study: Study, design: Design
) -> Iterator[tuple[Recording, list[Appearance]]]:
    for batch in load_recordings(run, study, design):
        appearances = defaultdict(list)
        for each in find_appearances(batch, design):
            appearances[each.recording].append(each)
        for recording in batch:
            yield recording, appearances[recording]


def _edges(recording: Recording, width: float | None) -> dict[Row, np.ndarray]:
    limits = {row: recording.limits(row) for rows in recording.rows.values() for row in rows}
    if width:  # before any are made
        _check_bins(width, sum(end - start for start, end in limits.values()) / width)
    return {row: bin_edges(*each, width, recording.clock.step) for row, each in limits.items()}


def _check_bins(width: float | None, count: float) -> None:
    if width and count > MOST_BINS:
        raise InputError(
            f"bins of {width:g} s would give summary.csv over {MOST_BINS:,} rows; choose a longer "
            f"bin, or read single frames from the {outputs.MEASURES} files"
        )


def _summaries(
    appearances: list[Appearance], edges: dict[Row, np.ndarray], gathered: Gathered
) -> dict[Row, Summary]:
    """Of one recording's rows, which are also added to the report."""
    recording, summaries = appearances[0].recording, {}
    values = np.column_stack(list(recording.measures.values()))
    for appearance in appearances:
        rows, fault = recording.rows[appearance.person], fault_of(appearance)
        for row in rows:
            summaries[row] = summarise(appearance, values, edges[row], fault)
            gathered.add(row, appearance, values)
        if any(overlapping(rows)):
            covered = [summarise(appearance, values, each, fault) for each in recording.union(rows)]
        else:
            covered = [summaries[row] for row in rows]
        gathered.covered += covered
    return summaries
