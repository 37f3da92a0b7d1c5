"""`padma collect`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import padma_gpu as pg
from padma_gpu.cli import options as o
from padma_gpu.cli.terminal import perform


def collect(
    stimuli: Annotated[Path, Argument(help="A folder of clips, or a table with their path.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for study.csv and recordings.")],
    subject: Annotated[str, Option(metavar="ID", help="Who is watching.")],
    affects: Annotated[
        str | None,
        Option(
            metavar="A,B,...",
            help='The choices, besides "neutral" and "none of these".',
            show_default="the paper's seven",
        ),
    ] = None,
    scale: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:1..9[:LOW:HIGH[:QUESTION]]]",
            help="A rating scale after each clip, such as valence. Repeat it for several.",
        ),
    ] = None,
    rest: Annotated[
        float, Option(metavar="SECONDS", help="Of the resting face, recorded first. 0 is none.")
    ] = 5.0,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Give each subject an order of their own.")
    ] = False,
    seed: o.Seed = 0,
    consent: Annotated[
        Path | None, Option(help="A text file to show before the person agrees.")
    ] = None,
    port: Annotated[
        int | None, Option(help="The port on 127.0.0.1.", show_default="8765, or a free one")
    ] = None,
    max_mb: Annotated[int, Option(help="The largest recording to accept, in MB.")] = 2048,
) -> None:
    """Record a person in the browser as they watch clips and report how each felt."""
    perform(pg.collect_study, locals(), _summary)


def _summary(result: Any) -> str:
    if result.withdrawn:
        command = ["padma", "forget", result.subject, str(result.study.parent)]
        return (
            f"{result.subject} withdrew. Their recordings, answers and consent were removed"
            f"{', but for the errors above' if result.errors else ''}.\n"
            f"If they were analysed, give {shlex.join(command)} and the results' folders."
        )
    lines = [f"Clips answered: {result.answered} of {result.clips}"]
    if result.written:
        command = ["padma", "run", str(result.study), "-o", str(result.study.parent / "results")]
        lines.append(f"Next: {shlex.join(command)}")
    return "\n".join(lines)
