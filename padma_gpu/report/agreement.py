"""The charts of what was predicted against what was so: of probabilities, and of ratings."""

from typing import NamedTuple

import numpy as np

from padma_gpu.report.charts import Bar, Bars, Figures, Point, in_turns, with_untested
from padma_gpu.report.contents import Rated
from padma_gpu.report.findings import findings_of
from padma_gpu.report.style import GREY, number, round_ticks

_MOST_POINTS = 1500
_FEWEST_PEOPLE = 3  # for a chart of their means
_WORST = 10


class Scatter(NamedTuple):
    """Both axes have the same `ticks`, so agreement is the diagonal."""

    x_label: str
    y_label: str
    ticks: list[float]
    form: str
    points: list[Point]
    """A point has a whisker where `low` and `high` differ."""

    def place(self, value: float) -> float:
        """From 0 to 1."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def opacity(self) -> float:
        """Of a point, so that a crowd of them still shows where it is thickest."""
        return round(float(np.clip(6 / np.sqrt(len(self.points)), 0.2, 1)), 2)


def calibration(figures: Figures) -> Scatter:
    points = [
        Point(band["probability"], band["right"], band["low"], band["high"])
        for band in figures["calibration"]["bands"]
    ]
    return Scatter("Stated probability", "Share right", round_ticks(0, 1), ".0%", points)


def ratings(rated: list[Rated]) -> dict[str, Scatter]:
    """Predicted against rated, by title: as they are, within people, and between them."""
    pairs = np.array([(each.rating, each.predicted) for each in rated])
    people = np.unique([each.subject for each in rated], return_inverse=True)[1]
    means = np.column_stack([np.bincount(people, side) / np.bincount(people) for side in pairs.T])
    shown = in_turns(people.tolist(), _MOST_POINTS)
    panels = {"Every segment": _scatter("Rated", "Predicted", pairs[shown])}
    if len(means) > 1:
        within = (pairs - means[people])[shown]
        less = "less the person's mean"
        panels["Within people"] = _scatter(f"Rated, {less}", f"Predicted, {less}", within)
    if len(means) >= _FEWEST_PEOPLE:
        panels["Between people"] = _scatter("Mean rating", "Mean prediction", means)
    return panels


def _scatter(x_label: str, y_label: str, pairs: np.ndarray) -> Scatter:
    points = [Point(x, y, y, y) for x, y in pairs.tolist()]
    return Scatter(x_label, y_label, round_ticks(pairs.min(), pairs.max()), "g", points)


def errors(metrics: Figures) -> Bars:
    """A rating's mean error, beside those of the baselines that never see a face."""
    interval = metrics["intervals"]["mae"]
    span = "\N{NO-BREAK SPACE}to ".join(number(limit, ".3g") for limit in interval)
    rows = [Bar(metrics["method"], metrics["mae"], (span, ""), interval)]
    for name in ("drift", "conditions", "chance"):
        if own := metrics[f"{name}_baseline"]:
            label = name if name == "chance" else f"{name} baseline"
            rows.append(Bar(label, own["mae"], ("", "yes" if own["beaten"] else "no"), colour=GREY))
    return _of_errors("Method", ("95% interval", "Clearly beaten"), rows)


def people(metrics: Figures, untested: dict[str, str]) -> Bars:
    rows = []
    for subject, own in metrics["per_subject"].items():
        cells = number(own["chance_mae"], ".3g"), number(own["pearson"]), f"{own['n']:,}"
        rows.append(Bar(subject, own["mae"], cells, chance=own["chance_mae"]))
    rows = with_untested(rows, findings_of(metrics).weak, untested)
    return _of_errors("Subject", ("Chance", "Correlation", "Segments"), rows)


def _of_errors(name: str, headings: tuple[str, ...], rows: list[Bar]) -> Bars:
    ends = [end or 0 for row in rows for end in (row.value, row.chance, *(row.interval or ()))]
    return Bars(name, "Mean error", headings, rows, 1.05 * max(ends) or 1, ".3g")


def worst(rated: list[Rated]) -> list[Rated]:
    """The segments whose predictions were furthest off."""
    return sorted(rated, key=lambda each: -abs(each.predicted - each.rating))[:_WORST]
