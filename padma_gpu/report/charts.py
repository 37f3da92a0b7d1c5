"""What each chart shows, whether it is then drawn on the page or by matplotlib."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.features.flaws import in_words
from padma_gpu.report.findings import findings_of
from padma_gpu.report.style import GREY, PALETTE, counted, number, percent, ramp

Figures = dict[str, Any]
"""One method's part of `metrics.json`, or one point of an experiment."""
_MOST_AFFECTS = 40
_MOST_TICKS = 6
_ACROSS_PAPER = 60  # digits that a matrix has room for, beside its names and its scores


class Bar(NamedTuple):
    label: str
    value: float | None
    """None where there is no result."""
    cells: Sequence[str] = ()
    """What the page's table adds, under `Bars.headings`."""
    interval: Sequence[float] | None = None
    chance: float | None = None
    colour: str = PALETTE[0]
    note: str = ""
    """What the page says beneath the row."""


class Bars(NamedTuple):
    """Values from 0 to `most`, one to a row."""

    name: str
    measure: str
    headings: Sequence[str]
    rows: list[Bar]
    most: float = 1
    form: str = ".1%"
    """How a value is written."""


class Point(NamedTuple):
    x: float
    y: float
    low: float
    high: float


class Series(NamedTuple):
    label: str
    colour: str
    points: list[Point]
    dashed: bool = False


class Lines(NamedTuple):
    """Panels that share their axes and their series' names. The x axis is logarithmic."""

    x_label: str
    y_label: str
    sizes: list[int]
    floor: float
    """The y axis runs from here to 1."""
    form: str
    """How y is written."""
    panels: dict[str, list[Series]]

    def x_limits(self) -> tuple[float, float]:
        margin = (self.sizes[-1] / self.sizes[0]) ** 0.07 if self.sizes[1:] else 2
        return self.sizes[0] / margin, self.sizes[-1] * margin

    def across(self, x: float) -> float:
        """The place of `x` on its axis, from 0 to 1."""
        low, high = self.x_limits()
        return math.log(x / low) / math.log(high / low)

    def x_ticks(self) -> list[int]:
        """The sizes that have room for a label."""
        ticks = self.sizes[-1:]
        for size in self.sizes[-2::-1]:
            if self.across(ticks[0]) - self.across(size) >= 0.8 / _MOST_TICKS:
                ticks.insert(0, size)
        return ticks

    def y_ticks(self) -> list[float]:
        tenths = round(10 * self.floor)
        return [n / 10 for n in range(10, tenths - 1, -1 if tenths >= 4 else -2)]


class Matrix(NamedTuple):
    rows: list[str]
    columns: list[str]
    """The rows' affects, and then the other outcomes that occurred."""
    counts: np.ndarray

    def shares(self) -> np.ndarray:
        return self.counts / self.counts.sum(1, keepdims=True).clip(1)

    def sheets(self) -> list[range]:
        """Its columns, in as few even sets as each fit across a sheet of paper."""
        count, cell = len(self.columns), max(3, len(f"{self.counts.max():,}") + 1)
        each = math.ceil(count / math.ceil(count * cell / _ACROSS_PAPER))
        return [range(n, min(n + each, count)) for n in range(0, count, each)]


def in_turns(owners: Sequence[Hashable], most: int) -> list[int]:
    """The places of at most `most` items, in order: each owner's first, then their second..."""
    seen: Counter[Hashable] = Counter()
    turns = []
    for owner in owners:
        turns.append(seen[owner])
        seen[owner] += 1
    return np.sort(np.argsort(turns, kind="stable")[:most]).tolist()


def chance_to_beat(figures: Figures, personal: bool) -> float:
    return figures["personal_chance" if personal else "chance"]


def _scored(label: str, figures: Figures, personal: bool, *cells: str) -> Bar:
    span = "\N{NO-BREAK SPACE}to ".join(map(percent, figures["interval"]))
    cells = (span, number(figures["pooled"]["f1"]), *cells)
    chance = chance_to_beat(figures, personal)
    return Bar(label, figures["accuracy"], cells, figures["interval"], chance)


def accuracy(metrics: Figures) -> Bars:
    """Each method beside the baselines that never see a face."""
    personal = metrics["protocol"] == "dependent"
    rows = [_scored(name, figures, personal) for name, figures in metrics["methods"].items()]
    baselines = {}
    if drift := metrics["drift_baseline"]:
        baselines["drift baseline"] = drift["accuracy"]
    if conditions := metrics.get("conditions_baseline"):
        baselines["conditions baseline"] = conditions["accuracy"]
    if personal and metrics["personal_chance"] > metrics["chance"] + 0.005:
        baselines["chance, by person"] = metrics["personal_chance"]
    baselines["chance"] = metrics["chance"]
    rows += [Bar(name, value, ("", ""), colour=GREY) for name, value in baselines.items()]
    return Bars("Method", "Accuracy", ("95% interval", "F1"), rows)


def people(figures: Figures, others: dict[str, Figures], untested: dict[str, str]) -> Bars:
    """Each person's accuracy. `others` are more methods, for the page's table."""
    rows = []
    for subject, person in figures["per_subject"].items():
        cells = [percent(person["chance"]), number(person["f1"]), f"{person['n']:,}"]
        cells += [percent(other["per_subject"][subject]["accuracy"]) for other in others.values()]
        rows.append(Bar(subject, person["accuracy"], cells, chance=person["chance"]))
    rows = with_untested(rows, findings_of(figures).weak, untested)
    return Bars("Subject", "Accuracy", ("Chance", "F1", "Segments", *others), rows)


def with_untested(rows: list[Bar], weak: list[str], untested: dict[str, str]) -> list[Bar]:
    """Everyone's row, with a note for each person who has a poor result or none."""
    notes = dict.fromkeys(weak, "No better than chance.") | untested
    known = {row.label for row in rows}
    rows = rows + [Bar(subject, None) for subject in untested if subject not in known]
    return [row._replace(note=notes.get(row.label, "")) for row in rows]


def tracking(subjects: dict[str, dict[str, Any]]) -> Bars:
    rows = []
    for subject, counts in subjects.items():
        turned = counts["turned"] / counts["faces"] if counts["faces"] else None
        flaws = in_words(counts.get("flaws", {}), counts["frames"]) or "none"
        cells = percent(turned), flaws, f"{counts['frames']:,}"
        rows.append(Bar(subject, counts["faces"] / counts["frames"], cells))
    return Bars("Subject", "Frames with a face", ("Turned away", "Flawed", "Frames"), rows)


def confusion(figures: Figures) -> Matrix:
    """Of very many affects, the commonest."""
    affects, counts = figures["confusion"]["affects"], np.array(figures["confusion"]["counts"])
    kept = np.sort(np.argsort(-counts.sum(1), kind="stable")[:_MOST_AFFECTS])
    names, square, none = [affects[n] for n in kept], counts[np.ix_(kept, kept)], counts[kept, -1]
    rest = {"(another)": counts[kept].sum(1) - square.sum(1) - none, "(no prediction)": none}
    rest = {name: column for name, column in rest.items() if column.any()}
    return Matrix(names, [*names, *rest], np.column_stack([square, *rest.values()]))


def clusters(points: list[Figures]) -> Bars:
    rows = []
    for point in points:
        merged = point["clustering"] == "adaptive"
        label = f"{'merged from' if merged else 'fixed,'} K = {point['k']:,}"
        bar = _scored(label, point, False, number(point["labels"], ",.0f"))
        rows.append(bar._replace(chance=None, colour=PALETTE[0 if merged else 4]))
    return Bars("Clusters", "Accuracy", ("95% interval", "F1", "Labels"), rows)


def learning_curve(points: list[Figures], over: str) -> Lines:
    methods: dict[str, list[Point]] = {}
    chances = {}
    for point in points:
        size, chance = point["size"], chance_to_beat(point, over == "segments")
        place = Point(size, float(point["accuracy"]), *map(float, point["interval"]))
        methods.setdefault(point["method"], []).append(place)
        chances[size] = Point(size, chance, chance, chance)
    series = [Series(name, PALETTE[n], line) for n, (name, line) in enumerate(methods.items())]
    if any(point.y < 1 for point in chances.values()):  # else one affect alone was tested
        series.append(Series("chance", GREY, list(chances.values()), dashed=True))
    label = "Training segments for each person" if over == "segments" else "Training subjects"
    return Lines(label, "Accuracy", sorted(chances), 0, ".0%", {"": series})


def scaling(study: dict[str, Any], over: str) -> Lines:
    """A panel for each action unit, with a line for each amount of what is not `over`."""
    other = "frames" if over == "subjects" else "subjects"
    amounts, cells = sorted(study[other]), sorted(study["cells"], key=lambda cell: cell[over])

    def line(unit: str, amount: int, colour: str) -> Series:
        points = []
        for cell in cells:
            auc, sd = cell["auc"].get(unit), cell["sd"].get(unit) or 0
            if cell[other] == amount and auc is not None:
                points.append(Point(cell[over], auc, max(auc - sd, 0), min(auc + sd, 1)))
        return Series(counted(amount, other.removesuffix("s")), colour, points)

    coloured = list(zip(amounts, ramp(len(amounts)), strict=True))
    panels = {unit: [line(unit, *pair) for pair in coloured] for unit in study["units"]}
    lows = [point.low for panel in panels.values() for series in panel for point in series.points]
    floor = math.floor(10 * min([0.5, *lows])) / 10
    label = "Training subjects" if over == "subjects" else "Training frames for each subject"
    return Lines(label, "AUC", sorted(study[over]), floor, ".1f", panels)
