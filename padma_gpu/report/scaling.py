"""The page and the plots of a scaling study."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from padma_gpu.report import charts
from padma_gpu.report.rendering import render
from padma_gpu.units.regression import NEGLIGIBLE


def scaling_page(table: str, study: dict[str, Any], notes: list[str]) -> bytes:
    """The page of a scaling study, from what `scaling.json` holds. `notes` need attention."""
    cells = sorted(study["cells"], key=lambda cell: (cell["subjects"], cell["frames"]))
    means = [_mean_auc(cell) for cell in cells]
    verdicts = {
        over: Counter(study["regression"][unit][over]["verdict"] for unit in study["units"])
        for over in ("subjects", "frames")
    }
    values = {"cells": cells, "means": means, "verdicts": verdicts, "notes": notes}
    return render("scaling.html", study=table, scaling=study, negligible=NEGLIGIBLE, **values)


def _mean_auc(cell: dict[str, Any]) -> float | None:
    known = [auc for auc in cell["auc"].values() if auc is not None]
    return float(np.mean(known)) if known else None


def scaling_plots(study: dict[str, Any]) -> Iterator[tuple[str, bytes]]:
    """AUC by subjects and by frames, each as SVG and PNG."""
    from padma_gpu.report.figures.charts import lines  # and with it matplotlib

    for over in ("subjects", "frames"):
        figure = lines(charts.scaling(study, over))
        for kind in ("svg", "png"):
            yield f"auc-by-{over}.{kind}", figure.encoded(kind)
            figure.set_layout_engine("none")  # the first file's layout serves the second
