"""`padma overlay`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import padma_gpu as pg
from padma_gpu.cli import options as o
from padma_gpu.cli import summaries
from padma_gpu.cli.terminal import perform


@o.also(o.READING)
def overlay(
    inputs: o.Inputs,
    out: Annotated[
        Path, Option("--out", "-o", help="The folder for the videos, or the name of one MP4.")
    ],
    model: Annotated[
        Path | None, Option(help="Show the affect by this model, or by a folder of them.")
    ] = None,
    picture: Annotated[
        bool, Option(help="Without it, landmarks on a plain background and no sound, for sharing.")
    ] = True,
    max_size: Annotated[
        int, Option(metavar="PIXELS", help="Shrink a video whose longer side is above this.")
    ] = 1920,
    tracks: o.Tracks = None,
    **options: Any,
) -> None:
    """Write videos that show the landmarks, head pose, measures and, given a model, the affect."""
    perform(pg.overlay, locals(), summaries.inputs, lambda result: _summary(result.written, out))


def _summary(videos: list[Path], out: Path) -> str:
    return f"Wrote {len(videos):,} videos in {out}" if videos[1:] else f"Wrote {videos[0]}"
