"""Each command hands its arguments, by name, to the Python function that does the work."""

from pathlib import Path
from typing import Annotated, Any

import typer

import padma_gpu as pg
from padma_gpu.cli import options as o
from padma_gpu.cli import summaries, units
from padma_gpu.cli.collect import collect
from padma_gpu.cli.describe import describe
from padma_gpu.cli.forget import forget
from padma_gpu.cli.overlay import overlay
from padma_gpu.cli.terminal import perform
from padma_gpu.errors import PadmaError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
experiment = typer.Typer(no_args_is_help=True, help="Study the method itself, as the paper does.")


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"padma-gpu {pg.__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _padma(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn face video into measures and affect labels. Start with `padma demo`."""


@app.command()
def demo(
    out: o.Out = Path("padma-demo"),
    method: o.Methods = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    workers: o.Workers = None,
) -> None:
    """Build a small synthetic study and run it."""
    arguments = dict(locals())
    from padma_gpu.demo.study import run_demo

    def caveat(result: Any) -> str:
        return "This study is synthetic, one warped portrait: it says nothing of real faces."

    perform(run_demo, arguments, summaries.inputs, summaries.evaluation, summaries.files, caveat)


app.command()(describe)


@app.command()
@o.also(o.LEARNING)
def run(
    study: o.Study,
    out: o.Out,
    rating: o.Rating = None,
    method: o.Methods = None,
    folds: o.Folds = None,
    photos: o.Photos = False,
    **options: Any,
) -> None:
    """Extract, evaluate, fit a model for each person, and report."""
    perform(pg.run, locals(), summaries.inputs, summaries.evaluation, summaries.files)


@app.command()
@o.also(o.EXTRACTION)
def extract(
    inputs: o.Inputs,
    out: o.Out,
    format: Annotated[
        str,
        typer.Option(metavar="parquet|csv|openface", help="Also write each track in this form."),
    ] = "parquet",
    appearance: Annotated[
        bool, typer.Option(help="Keep the texture that fused models use.")
    ] = True,
    sift: Annotated[bool, typer.Option("--sift", help="Keep SIFT for action units.")] = False,
    cell: o.Cell = 9.0,
    shard: o.Shard = None,
    **options: Any,
) -> None:
    """Write a track of landmarks, pose and features for each recording."""
    perform(pg.extract_all, locals(), summaries.inputs, lambda result: f"Tracks are in {out}")


@app.command()
@o.also(o.LEARNING)
def fit(
    study: o.Study,
    out: o.Out,
    pooled: Annotated[bool, typer.Option("--pooled", help="One model, for new people.")] = False,
    rating: o.Rating = None,
    method: o.Method = None,
    shard: o.Shard = None,
    **options: Any,
) -> None:
    """Fit a model for each person."""
    perform(pg.fit, locals(), summaries.inputs, summaries.files)


@app.command()
@o.also(o.READING)
def predict(
    model: o.Model,
    inputs: o.Inputs,
    out: o.Out,
    several: Annotated[
        bool, typer.Option("--several", help="Name every affect that a segment shows.")
    ] = False,
    tracks: o.Tracks = None,
    **options: Any,
) -> None:
    """Label segments and frames with saved models."""
    perform(
        pg.predict,
        locals(),
        summaries.inputs,
        summaries.prediction,
        summaries.training,
        summaries.files,
    )


@app.command()
@o.also(o.LEARNING)
def evaluate(
    study: o.Study,
    out: o.Out,
    protocol: o.Protocol = "dependent",
    rating: o.Rating = None,
    method: o.Methods = None,
    folds: o.Folds = None,
    photos: o.Photos = False,
    **options: Any,
) -> None:
    """Cross-validate within people, or across them."""
    perform(pg.evaluate, locals(), summaries.inputs, summaries.evaluation, summaries.files)


@app.command()
@o.also(o.READING)
def suggest(
    model: o.Model,
    inputs: o.Inputs,
    out: o.Out = Path("padma-suggestions"),
    seconds: Annotated[float, typer.Option(help="The longest stretch.")] = 30.0,
    top: Annotated[int, typer.Option(help="How many for each person.")] = 20,
    tracks: o.Tracks = None,
    **options: Any,
) -> None:
    """Rank the unlabelled stretches most worth labelling next."""
    perform(pg.suggest, locals(), summaries.inputs, summaries.suggestions, summaries.files)


app.add_typer(units.app, name="au")
app.command()(overlay)
app.command()(collect)
app.command()(forget)


@experiment.command()
@o.also(o.LEARNING)
def clusters(
    study: o.Study,
    out: o.Out,
    clusters: Annotated[Any, o.numbers("The fixed numbers to try.")] = "100,400,500,750,1000",
    protocol: o.Protocol = "dependent",
    folds: o.Folds = None,
    **options: Any,
) -> None:
    """Compare merged clusters with fixed numbers of them."""
    perform(pg.compare_clusters, locals(), summaries.experiment, summaries.files)


@experiment.command()
@o.also(o.LEARNING)
def curve(
    study: o.Study,
    out: o.Out,
    over: Annotated[
        str, typer.Option(metavar="segments|subjects", help="What grows.")
    ] = "segments",
    affect: Annotated[str | None, typer.Option(help="Add only this affect's segments.")] = None,
    sizes: Annotated[Any, o.numbers("How many to train on.")] = None,
    repeats: Annotated[int, typer.Option(help="Training sets of each size.")] = 5,
    method: o.Methods = None,
    **options: Any,
) -> None:
    """Measure accuracy against the amount of training data."""
    perform(pg.learning_curve, locals(), summaries.experiment, summaries.files)


app.add_typer(experiment, name="experiment")


@app.command("import")
def import_(
    name: Annotated[str, typer.Argument(metavar="unbc|disfa|bp4d", help="The data set.")],
    root: Annotated[Path, typer.Argument(help="Its top folder.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", help="The folder for the tables.", show_default="./NAME-tables"
        ),
    ] = None,
    fps: Annotated[float, typer.Option(help="The rate of its folders of frames.")] = 25.0,
) -> None:
    """Write the tables for a licensed data set that you hold."""
    out = out or Path(f"{name}-tables")
    perform(pg.import_dataset, locals(), summaries.files)


@app.command()
def doctor(
    device: o.Device = "auto",
    fetch: Annotated[bool, typer.Option("--fetch", help="Fetch missing weights now.")] = False,
) -> None:
    """Show the device, back ends and weights, and the reason for any fallback."""
    try:
        typer.echo(summaries.table([list(line) for line in pg.doctor(device, fetch).items()]))
    except PadmaError as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(2) from None
