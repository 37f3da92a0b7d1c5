"""Every row that the user gave, valid or not, and why one could not be described."""

import itertools
from typing import NamedTuple

from padma_gpu.extraction.everyone import with_everyone
from padma_gpu.files.study import Row, Study
from padma_gpu.runs.inputs import Inputs, read_inputs
from padma_gpu.runs.run import Run


class Fault(NamedTuple):
    status: str
    cause: str


class Given(NamedTuple):
    study: Study
    """The valid rows."""
    rows: list[Row]
    """Those and the invalid ones, in the order of their tables."""
    invalid: dict[Row, Fault]


def read_rows(run: Run, inputs: Inputs) -> Given:
    study = run.note(read_inputs(inputs, run.extraction, run.folder.path))
    study = with_everyone(run, study, run.extraction_with(appearance=False))
    rows, invalid = [*study.rows, *study.invalid], study.invalid
    if invalid:
        firsts = {_table(row): n for n, row in reversed(list(enumerate(rows)))}
        rows.sort(key=lambda row: (firsts[_table(row)], row.number))
    return Given(study, rows, {row: Fault("invalid", cause) for row, cause in invalid.items()})


def _table(row: Row) -> str:
    return row.source.origin.rpartition(", row ")[0]


def failures(run: Run, study: Study, rows: list[Row]) -> dict[Row, Fault]:
    """Why each of these valid rows came to no frames."""
    inputs = run.tables["inputs"].rows
    outcomes = {source.key: line for source, line in zip(study.sources, inputs, strict=True)}
    said = dict(error.split(": ", 1) for error in run.errors if ": " in error)
    faults = {}
    for row in rows:
        outcome = outcomes[row.source.key]
        if outcome["status"] == "failed":
            cause = outcome["cause"].removeprefix(f"{outcome['path']}: ")
        else:
            places = row.source.origin or row.path, outcome["track"]
            # An error that leaves out several rows is given under one of them.
            mentions = (text for text in said.values() if f" {row.path}," in text)
            causes = itertools.chain((said[each] for each in places if each in said), mentions)
            cause = next(causes, "it was left out; see the errors")
        faults[row] = Fault("failed", cause)
    return faults
