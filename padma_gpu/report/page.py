"""`report.html`: one file that loads nothing and runs no script.

Its charts are HTML and inline SVG, so they reflow on a narrow screen and need no matplotlib.
"""

import base64
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.methods import METHODS
from padma_gpu.errors import InputError
from padma_gpu.features.alignment import STROKES
from padma_gpu.report import agreement, charts, findings, style, timelines
from padma_gpu.report.conclusion import conclude
from padma_gpu.report.contents import TALLEST, Contents, Segment
from padma_gpu.report.experiments import read_chart
from padma_gpu.report.faces import BOX
from padma_gpu.report.measures import sketches
from padma_gpu.report.measures.contents import Description
from padma_gpu.report.names import Names

NAME = "report.html"
_MARK = b'<meta name="padma-report" content="evaluation">'
_MOST_TIMELINES = 2000
_ACROSS, _FACE = 2000, 200  # SVG units along a timeline, and between the corners of the eyes


def evaluation_page(
    contents: Contents, folder: Path, of_study: Callable[[str], bool] = bool
) -> bytes:
    """An evaluation's page, with the experiments in the folder whose files are `of_study`."""
    metrics, notes = contents.metrics, list(contents.notes)
    if metrics.get("rating"):
        return render("rating.html", **_of_any_evaluation(contents))
    others = {
        name: figures for name, figures in metrics["methods"].items() if name != metrics["method"]
    }
    builders: dict[str, Any] = {
        "curve-segments": partial(charts.learning_curve, over="segments"),
        "curve-subjects": partial(charts.learning_curve, over="subjects"),
        "clusters": charts.clusters,
    }
    experiments = {}
    for stem, build in builders.items():
        if (path := folder / f"{stem}.json").exists() and of_study(path.name):
            try:
                experiments[stem] = read_chart(path, "experiment", build)
            except InputError as error:
                notes.append(str(error).replace(str(path), path.name))
    return render(
        "report.html",
        **_of_any_evaluation(contents) | {"notes": notes},
        affects=contents.affects,
        others=others,
        offers=METHODS[metrics["method"]],
        experiments=experiments,
        listed=_by_person(contents.segments),
    )


def _of_any_evaluation(contents: Contents) -> dict[str, Any]:
    """What the pages of affects and of a rating both show."""
    inputs = [{"flawed_share": None, "flaws": None} | each for each in contents.inputs]
    doubtful = [
        each
        for each in inputs
        if each["status"] != "ok" or each["other_faces"] or _sound_share(each) < 0.95
    ]
    segments: list[Any] = [*contents.segments, *contents.rated]
    files = [*(each["name"] for each in contents.inputs), *(each.name for each in segments)]
    names = Names([*contents.subjects, *contents.untested, *contents.affects, *files])
    return vars(contents) | {
        "names": names,
        "conclusion": conclude(contents.metrics, contents.untested, names),
        "doubtful": sorted(doubtful, key=_sound_share),
    }


def _sound_share(recording: dict[str, Any]) -> float:
    """Of its frames, those that have a face and no flaw."""
    return (recording["face_share"] or 0) - (recording["flawed_share"] or 0)


def has_evaluation(folder: Path) -> bool:
    """Whether the folder's page is of an evaluation."""
    try:
        with (folder / NAME).open("rb") as file:
            return _MARK in file.read(1024)
    except OSError:
        return False


def description_page(description: Description) -> bytes:
    """The page of `padma describe`."""
    texts = [doubt.name for doubt in description.doubts]
    for row in description.timelines:
        texts += [row.name, row.person, *row.levels]
    plotted = description.plotted
    for comparison in plotted.comparisons:
        texts += [comparison.column, *comparison.levels]
    names = Names([*texts, *plotted.course.levels, *plotted.course.measures])
    return render("description.html", **vars(description), sketches=sketches, names=names)


def _by_person(segments: list[Segment]) -> dict[str, dict[int, Segment]]:
    """Each person's segments, by their places; in a very large study, as many as the page holds."""
    people: dict[str, dict[int, Segment]] = defaultdict(dict)
    for n in charts.in_turns([each.subject for each in segments], _MOST_TIMELINES):
        people[segments[n].subject][n] = segments[n]
    return dict(people)


def _outline(shape: timelines.Shape) -> str:
    """An SVG path, in which y grows downwards from the top of the timeline."""
    xs, ys = (shape.edges[1:] * _ACROSS).round().astype(int), TALLEST - shape.tops
    base = TALLEST - shape.base
    return f"M0 {base}{''.join(map('V{}H{}'.format, ys.tolist(), xs.tolist()))}V{base}z"


def _drawing(face: np.ndarray) -> str:
    points = [f"{x} {y}" for x, y in (face * _FACE).round().astype(int).tolist()]
    return "".join("M" + " ".join(points[n] for n in stroke) for stroke in STROKES)


def _short(context: Any, text: str, most: int = 28) -> str:
    """A name stays apart from the page's other `names`, so macros are imported with context."""
    return context["names"].short(text, most)


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        write.__name__: write for write in (style.percent, style.number, style.counted, style.clock)
    }
    environment.filters |= {
        "short": jinja2.pass_context(_short),
        "place": lambda share: f"{100 * share:.1f}%",
        "outline": _outline,
        "drawing": _drawing,
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    environment.globals |= {
        "agreement": agreement,
        "charts": charts,
        "findings": findings,
        "timelines": timelines,
        "style": style,
        "zip": zip,
        "face_box": " ".join(str(round(_FACE * side)) for side in BOX),
        "across": _ACROSS,
        "tallest": TALLEST,
    }
    return environment


def render(template: str, **values: Any) -> bytes:
    values = {"names": Names()} | values
    return _environment().get_template(template).render(values).encode(errors="replace")
