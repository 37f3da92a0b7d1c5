"""`padma describe`."""

from typing import Annotated, Any

from typer import Option

import padma_gpu as pg
from padma_gpu.cli import options as o
from padma_gpu.cli import summaries
from padma_gpu.cli.terminal import perform


@o.also(o.READING)
def describe(
    inputs: o.Inputs,
    out: o.Out,
    bin: Annotated[
        float | None, Option(metavar="SECONDS", help="Summarise each stretch of this length.")
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="rest|COLUMN=VALUE",
            help="Also give measures relative to each person's rest, or to those rows of theirs.",
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="A column of conditions for the report to compare. Repeat it for more.",
            show_default="chosen from the table",
        ),
    ] = None,
    tracks: o.Tracks = None,
    **options: Any,
) -> None:
    """Summarise expressions, gaze, blinks and nods. It needs no labels and no model."""
    perform(pg.describe, locals(), summaries.inputs, _events, _files)


def _files(result: Any) -> str:
    each, folder = "a .measures.csv and an .events.eaf for each input", result.written[-1].parent
    return f"Wrote summary.csv, events.csv, report.html, and {each} in {folder}"


def _events(result: Any) -> str:
    rows = [["event", "count", "per minute"]]
    for event, found in result.metrics["events"].items():
        if found["count"] is None:
            rows.append([event, "–", "–"])
        else:
            rows.append([event, f"{found['count']:,}", f"{found['per_minute']:.1f}"])
    return summaries.table(rows)
