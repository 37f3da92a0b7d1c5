"""`padma au agreement`."""

from pathlib import Path
from typing import Any

from padma_gpu.errors import InputError
from padma_gpu.files.sheets import TableLike
from padma_gpu.files.tables import Table
from padma_gpu.notices import Progress, silent
from padma_gpu.runs.run import Run
from padma_gpu.unit_study.coded import load_coded
from padma_gpu.unit_study.features import extraction_for
from padma_gpu.unit_study.table import read_coded_table
from padma_gpu.unit_study.trials import UnitResult


def agreement(
    table: TableLike, out: str | Path, *, progress: Progress = silent, **options: Any
) -> UnitResult:
    """Write `agreement.csv`: the MCC over frames between the `labels` and `labels2` of a table."""
    with Run(out, progress, "au agreement", **extraction_for("shape", options)) as run:
        coded = run.note(read_coded_table(table, run.extraction.face))
        name = coded.study.name
        if not any(coders.second for coders in coded.codes.values()):
            raise InputError(f"{name}: no row has a second coder's file in a column named labels2")
        if not (metrics := load_coded(run, coded, ["agreement.csv"]).agreement()):
            raise InputError(f"{name}: the two coders have no frame and unit in common")
        rows = [{"unit": unit, **agreed} for unit, agreed in metrics.items()]
        run.write_table("agreement.csv", Table(rows), "rows")
        return run.result(UnitResult, metrics=metrics)
