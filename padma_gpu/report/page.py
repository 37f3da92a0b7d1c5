"""`report.html` of an evaluation, of affects or of a rating."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from padma_gpu.affect.methods import METHODS
from padma_gpu.errors import InputError
from padma_gpu.report import charts
from padma_gpu.report.conclusion import conclude
from padma_gpu.report.contents import Contents, Segment
from padma_gpu.report.experiments import read_chart
from padma_gpu.report.names import Names
from padma_gpu.report.rendering import render

NAME = "report.html"
_MARK = b'<meta name="padma-report" content="evaluation">'
_MOST_TIMELINES = 2000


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
        "affects.html",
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


def _by_person(segments: list[Segment]) -> dict[str, dict[int, Segment]]:
    """Each person's segments, by their places; in a very large study, as many as the page holds."""
    people: dict[str, dict[int, Segment]] = defaultdict(dict)
    for n in charts.in_turns([each.subject for each in segments], _MOST_TIMELINES):
        people[segments[n].subject][n] = segments[n]
    return dict(people)
