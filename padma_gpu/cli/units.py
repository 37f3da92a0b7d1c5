"""`padma au`: action-unit detectors, and their training-size study."""

from pathlib import Path
from typing import Annotated, Any

import typer

import padma_gpu as pg
from padma_gpu.cli import options as o
from padma_gpu.cli import summaries
from padma_gpu.cli.terminal import perform

app = typer.Typer(no_args_is_help=True, help="Train, test and apply action-unit detectors.")

Table = Annotated[
    Path, typer.Argument(help="A table with path, subject, and labels or columns such as AU12.")
]
Features = Annotated[str, typer.Option(metavar="sift|shape", help="What the detectors see.")]
Frames = Annotated[int, typer.Option(help="The most training frames of each person.")]
Folds = Annotated[int, typer.Option(help="Sets of people.")]
_APPLYING = {"tracks": (o.Tracks, None), **o.READING}
_TRAINING = {"seed": (o.Seed, 0), "cell": (o.Cell, 9.0), **_APPLYING}


@app.command()
@o.also(_TRAINING)
def fit(
    table: Table,
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder, or a .padma file.")],
    features: Features = "sift",
    frames: Frames = 3600,
    **options: Any,
) -> None:
    """Fit a detector for each unit."""
    perform(pg.au.fit, locals(), summaries.inputs, summaries.files)


@app.command()
@o.also(_APPLYING)
def predict(
    model: Annotated[Path, typer.Argument(help="What `padma au fit` wrote, or its folder.")],
    inputs: o.Inputs,
    out: o.Out,
    **options: Any,
) -> None:
    """Give each frame a score and a presence for each unit."""
    perform(pg.au.predict, locals(), summaries.inputs, summaries.files)


@app.command()
@o.also(_TRAINING)
def evaluate(
    table: Table,
    out: o.Out,
    features: Features = "sift",
    folds: Folds = 10,
    frames: Frames = 3600,
    **options: Any,
) -> None:
    """Cross-validate across people: AUC, F1 and MCC."""
    perform(pg.au.evaluate, locals(), summaries.inputs, summaries.units, summaries.files)


@app.command()
@o.also(_TRAINING)
def scaling(
    table: Table,
    out: o.Out,
    features: Features = "sift",
    subjects: Annotated[Any, o.numbers("Numbers of training subjects.")] = "8,16,32,64",
    frames: Annotated[Any, o.numbers("Numbers of frames from each.")] = "450,900,1800,3600",
    folds: Folds = 10,
    **options: Any,
) -> None:
    """Find out whether more people or more frames help."""
    perform(pg.au.scaling, locals(), summaries.inputs, summaries.files, summaries.conclusions)


@app.command()
@o.also(_APPLYING)
def agreement(table: Table, out: o.Out, **options: Any) -> None:
    """Compare two coders, named by the columns labels and labels2."""
    perform(pg.au.agreement, locals(), summaries.inputs, summaries.units, summaries.files)
