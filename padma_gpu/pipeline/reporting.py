"""Gathering what `report.html` shows of an evaluation."""

from pathlib import Path
from typing import Any

from padma_gpu.pipeline.outcome import Result
from padma_gpu.pipeline.tally import Tally
from padma_gpu.report.page import write_report


def report_evaluation(
    out: Path, study: Path, metrics: dict[str, Any], tally: Tally, result: Result, photos: bool
) -> None:
    name = "/".join(study.absolute().parts[-2:])
    inputs = [outcome.row() for outcome in result.inputs]
    write_report(out / "report.html", name, metrics, inputs, result.errors + result.warnings)
