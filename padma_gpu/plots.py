"""The report's plots, as matplotlib figures.

Each takes an output folder, or the result object of the run that wrote it. A figure's `savefig`
writes SVG or PNG. Nothing is registered with pyplot, so a figure needs no closing.
"""

import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from padma_gpu.description.reading import read_series
from padma_gpu.errors import InputError
from padma_gpu.options import check_choice
from padma_gpu.report import agreement, charts
from padma_gpu.report.contents import Contents
from padma_gpu.report.description import sketches
from padma_gpu.report.description.contents import Plotted
from padma_gpu.report.experiments import read_chart
from padma_gpu.report.figures import description
from padma_gpu.report.figures.charts import bars, lines, matrix, scatters
from padma_gpu.report.figures.segments import strips, timeline_rows
from padma_gpu.report.style import short

_MOST_TIMELINES = 100


def accuracy(source: Any) -> Figure:
    """Each method's accuracy and its 95% interval, beside chance and the other baselines.

    Of a rating, the mean errors.
    """
    metrics = _metrics(source)
    return bars((agreement.errors if metrics.get("rating") else charts.accuracy)(metrics))


def calibration(source: Any, *, method: str | None = None) -> Figure:
    """How often held-out predictions were right, against the probability that they stated."""
    if "calibration" not in (scores := _method(source, method)):
        raise InputError(
            "this result has no probabilities to check: that takes an evaluation of affects by "
            "the fused method, made with this release"
        )
    return scatters({"": agreement.calibration(scores)})


def ratings(source: Any) -> Figure:
    """Predicted against rated: of every segment, within people, and between their means."""
    if not (contents := _contents(source)).rated:
        raise InputError(f"{contents.study}: was evaluated for affects; give rating= a column")
    return scatters(agreement.ratings(contents.rated))


def confusion(source: Any, *, method: str | None = None, level: str = "segment") -> Figure:
    """Reported against predicted affects, of each "segment" or, given timed labels, "frame"."""
    check_choice("level", level, ("segment", "frame"))
    _need_affects(_metrics(source))
    scores = _method(source, method)
    if level == "frame" and "frames" not in scores:
        raise InputError("no frames were scored: that takes a study with a truth column")
    return matrix(charts.confusion(scores["frames"] if level == "frame" else scores))


def people(source: Any, *, method: str | None = None) -> Figure:
    """Each tested person's accuracy, or their mean error in a rating, beside their own chance."""
    if "mae" in (scores := _method(source, method)):
        return bars(agreement.people(scores, {}))
    return bars(charts.people(scores, {}, {}))


def timelines(
    source: Any, *, subject: str | None = None, rows: list[int] | range | None = None
) -> Figure:
    """What the first method saw through held-out segments, of which a figure holds 100.

    Choose them by `subject`, or by `rows`, their numbers in the study's table.
    """
    contents = _contents(source)
    _need_affects(contents.metrics)
    chosen = _only(contents.segments, "subject", subject, "held-out segment")
    if rows is not None and not (chosen := [each for each in chosen if each.row in rows]):
        raise InputError(f"none of the rows {short(str(rows), 60)} is such a held-out segment")
    if len(chosen) > _MOST_TIMELINES:
        raise InputError(
            f"{len(chosen):,} segments are too many for one figure, which holds "
            f"{_MOST_TIMELINES}; choose with subject= or rows="
        )
    return timeline_rows(chosen, contents.affects)


def gestures(source: Any, *, subject: str | None = None, affect: str | None = None) -> Figure:
    """Key gestures as strips of faces: each affect's most telling, or all those of one `affect`.

    The faces are photographs only if the run asked for them.
    """
    contents = _contents(source)
    _need_affects(contents.metrics)
    if not contents.strips:
        raise InputError(f"{contents.study}: no correctly labelled segment has a gesture to draw")
    chosen = _only(contents.strips, "subject", subject, "key gesture")
    chosen = _only(chosen, "affect", affect, "key gesture")
    if affect is None:
        chosen = [s for n, s in enumerate(chosen) if not n or s.affect != chosen[n - 1].affect]
    return strips(chosen, contents.affects)


def tracking(source: Any) -> Figure:
    """The share of each person's frames in which a face was found."""
    return bars(charts.tracking(_contents(source).subjects))


def learning_curve(source: Any, *, over: str | None = None) -> Figure:
    """Accuracy against training "segments" or "subjects": by default, whichever was run."""
    if over is None:
        names = [
            path.name for path in getattr(source, "written", None) or _folder(source).glob("*")
        ]
        only = "curve-subjects.json" in names and "curve-segments.json" not in names
        over = "subjects" if only else "segments"
    check_choice("over", over, ("segments", "subjects"))
    build = partial(charts.learning_curve, over=over)
    return lines(_experiment(source, f"curve-{over}.json", build))


def clusters(source: Any) -> Figure:
    """AMIL's accuracy with merged clusters, and with each fixed number of them."""
    return bars(_experiment(source, "clusters.json", charts.clusters))


def scaling(source: Any, over: str = "subjects") -> Figure:
    """Each action unit's AUC against the number of training "subjects", or "frames" of each."""
    check_choice("over", over, ("subjects", "frames"))
    build = partial(charts.scaling, over=over)
    if "cells" in getattr(source, "metrics", ()):
        return lines(build(source.metrics))
    return lines(read_chart(_folder(source) / "scaling.json", "au scaling", build))


def measures(
    source: Any,
    path: str | Path | None = None,
    *,
    names: Sequence[str] | None = None,
    start: float = 0.0,
    end: float = math.inf,
) -> Figure:
    """Every frame of one recording that `describe` read, with its events shaded.

    `path` is as in `summary.csv`, or the name of its `.measures.csv` less that ending; it may be
    left out if there is one recording. `names` are measures, and `start` and `end` seconds.
    """
    plotted = Plotted.load(folder := _folder(source))
    series = read_series(folder, plotted, None if path is None else str(path))
    chosen = _chosen(names, [*series.measures], plotted.leading, "measure")
    return description.series(series.between(start, end), chosen, plotted.drawn_on)


def time_course(source: Any, *, names: Sequence[str] | None = None) -> Figure:
    """The mean over people of each measure, by condition and the time since a segment began."""
    plotted = Plotted.load(_folder(source))
    chosen = _chosen(names, plotted.course.measures, plotted.leading, "measure")
    return description.course(plotted.course, chosen)


def conditions(source: Any, by: str | None = None, *, names: Sequence[str] | None = None) -> Figure:
    """Each person's rates and means in each condition of the column `by`, and the mean of all.

    `names` are columns of `summary.csv`, such as "smile_mean" or "blink_per_minute".
    """
    plotted = Plotted.load(folder := _folder(source))
    if not plotted.comparisons:
        raise InputError(f"{folder}: no conditions were compared; give `describe` a column as by=")
    comparison = _only(plotted.comparisons, "column", by, "comparison")[0]
    leading = sketches.leading(comparison.outcomes, plotted.leading)
    chosen = _chosen(names, comparison.outcomes, leading, "mean or rate")
    return description.conditions(comparison, chosen)


def _chosen(
    names: Sequence[str] | None, known: list[str], leading: list[str], what: str
) -> list[str]:
    if isinstance(names, str):
        names = [names]
    chosen = list(names or (name for name in known if name in leading))
    if unknown := [name for name in chosen if name not in known]:
        there = short(", ".join(known), 400) or "none"
        raise InputError(f"no {what} named {unknown[0]!r} has any value; there are {there}")
    if not chosen:
        raise InputError("there is nothing to draw: no frame has a usable face")
    return chosen


def _folder(source: Any) -> Path:
    if isinstance(source, str | os.PathLike):
        if not Path(source).is_dir():
            raise InputError(f"{source}: no such folder")
        return Path(source)
    if not getattr(source, "written", None):
        raise InputError(f"a plot takes an output folder or a result, not {type(source).__name__}")
    return source.written[0].parent


def _contents(source: Any) -> Contents:
    contents = Contents.load(folder := _folder(source))
    if getattr(source, "metrics", {}).get("methods") not in (None, contents.metrics["methods"]):
        raise InputError(f"{folder}: a later run has replaced this result's report")
    return contents


def _metrics(source: Any) -> dict[str, Any]:
    metrics = getattr(source, "metrics", {})
    return metrics if "methods" in metrics else _contents(source).metrics


def _need_affects(metrics: dict[str, Any]) -> None:
    if rating := metrics.get("rating"):
        raise InputError(f"this plot is of affects, and the result is of the rating {rating}")


def _method(source: Any, method: str | None) -> dict[str, Any]:
    metrics = _metrics(source)
    method = method or metrics["method"]
    check_choice("method", method, tuple(metrics["methods"]))
    return metrics["methods"][method]


def _experiment(source: Any, name: str, build: Any) -> Any:
    if points := getattr(source, "metrics", {}).get(name.removesuffix(".json")):
        return build(points)
    return read_chart(_folder(source) / name, "experiment", build)


def _only(items: list[Any], field: str, value: str | None, what: str) -> list[Any]:
    chosen = [item for item in items if value in (None, getattr(item, field))]
    if not chosen:
        known = ", ".join(dict.fromkeys(repr(getattr(item, field)) for item in items))
        raise InputError(f"no {what} has the {field} {value!r}; there are {short(known, 200)}")
    return chosen
