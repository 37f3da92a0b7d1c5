"""The options that commands share."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from padma_gpu.affect.methods import METHODS

_MACHINE, _VIDEO = "Machine", "Extraction"

Study = Annotated[Path, Argument(help="A CSV, TSV or xlsx table with path, subject and affect.")]
Inputs = Annotated[
    list[Path],
    Argument(help="Videos, images, folders, studies, tracks, or OpenFace or py-feat files."),
]
Model = Annotated[Path, Argument(help="A model, or a folder of them matched by subject.")]
Out = Annotated[Path, Option("--out", "-o", help="The folder for the results.")]
Tracks = Annotated[
    Path | None, Option(help="Where tracks are kept and reused.", show_default="OUT/tracks")
]
_METHODS = "|".join(METHODS)
Method = Annotated[str | None, Option(metavar=_METHODS, help="How to learn.", show_default="fused")]
Methods = Annotated[
    list[str] | None,
    Option(metavar=_METHODS, help="How to learn. Repeat it to compare.", show_default="fused"),
]
Rating = Annotated[
    str | None, Option(metavar="COLUMN", help="Learn the numbers in this column, and not affects.")
]
Protocol = Annotated[
    str, Option(metavar="dependent|independent", help="Hold out a person's segments, or people.")
]
Folds = Annotated[
    int | None,
    Option(help="Hold out this many sets in turn.", show_default="leave one out, of up to 60"),
]
Photos = Annotated[
    bool, Option("--photos", help="Show photographs in the report, which then identifies people.")
]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Kmeans = Annotated[
    str,
    Option(
        metavar="auto|builtin|cuml|sklearn",
        help="Who clusters, for AMIL.",
        rich_help_panel=_MACHINE,
    ),
]
Device = Annotated[
    str, Option(metavar="auto|cpu|cuda", help="Where to compute.", rich_help_panel=_MACHINE)
]
Workers = Annotated[
    int | None, Option(help="Cores to use.", show_default="all", rich_help_panel=_MACHINE)
]
BatchSize = Annotated[
    int | None,
    Option(
        help="Most frames under way in a process.",
        show_default="by memory",
        rich_help_panel=_MACHINE,
    ),
]
Landmarker = Annotated[
    str | None,
    Option(
        metavar="mesh|fan",
        help="The landmark network.",
        show_default="mesh",
        rich_help_panel=_VIDEO,
    ),
]
Decoder = Annotated[
    str, Option(metavar="pyav|decord", help="The video decoder.", rich_help_panel=_VIDEO)
]
Face = Annotated[
    str,
    Option(
        metavar="largest|left|right|all|N|PHOTO",
        help="Whom to follow: by a rule, everyone, a person's number, or a photograph.",
        rich_help_panel=_VIDEO,
    ),
]
Fps = Annotated[
    float | None,
    Option(
        help="The rate of files with no times. A folder's images are then one recording.",
        rich_help_panel=_VIDEO,
    ),
]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS", help="Run on this Dask scheduler's workers.", rich_help_panel=_MACHINE
    ),
]
Shard = Annotated[
    str | None,
    Option(metavar="I/N", help="Do one of N parts, as a job array does.", rich_help_panel=_MACHINE),
]

Cell = Annotated[
    float,
    Option(help="The side of SIFT's cells, in pixels of a 128×128 face.", rich_help_panel=_VIDEO),
]
KeepFlawed = Annotated[
    bool,
    Option(
        "--keep-flawed",
        help="Use frames that are covered, frozen, turned or otherwise flawed.",
        rich_help_panel=_VIDEO,
    ),
]

Borrow = Annotated[
    bool, Option(help="Let each person's fused model lean on the study's other people.")
]

EXTRACTION = {
    "landmarker": (Landmarker, None),
    "decoder": (Decoder, "pyav"),
    "face": (Face, "largest"),
    "fps": (Fps, None),
    "device": (Device, "auto"),
    "workers": (Workers, None),
    "batch_size": (BatchSize, None),
    "scheduler": (Scheduler, None),
}
READING = {**EXTRACTION, "keep_flawed": (KeepFlawed, False)}
"""For the commands that go on to use the frames."""
LEARNING = {
    "seed": (Seed, 0),
    "borrow": (Borrow, True),
    "tracks": (Tracks, None),
    **READING,
    "kmeans": (Kmeans, "auto"),
}


def numbers(help: str) -> Any:
    """An option that takes whole numbers with commas between."""

    def parse(text: str) -> list[int]:
        try:
            return [int(part) for part in text.split(",")]
        except ValueError:
            raise BadParameter(f"{text!r} is not whole numbers with commas between") from None

    return Option(parser=parse, metavar="N,N,...", help=help)


def also(shared: Mapping[str, tuple[Any, Any]]) -> Callable[[Any], Any]:
    """Give a command these options, which arrive in its `**options`."""

    def extend(command: Any) -> Any:
        *named, _ = signature(command).parameters.values()
        for name, (kind, default) in shared.items():
            named.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind))
        command.__signature__ = Signature(named)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
        return command

    return extend
