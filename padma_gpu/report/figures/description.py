"""The charts of a description, drawn with matplotlib."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from padma_gpu.report.description import sketches
from padma_gpu.report.description.contents import Comparison, Course, Series, known_mean
from padma_gpu.report.figures.canvas import Plot, add_legend, label_rows, new_plot, styled
from padma_gpu.report.names import shortened
from padma_gpu.report.style import GREY, MUTED, PALETTE, short

_EVENT = "#f5cd7a"


def _label(name: str) -> str:
    title, unit = short(sketches.title(name)), sketches.unit(name)
    return f"{title} ({unit})" if unit else title


def _limits(scale: sketches.Scale) -> tuple[float, float]:
    margin = (scale.ticks[-1] - scale.ticks[0]) / 30
    return scale.ticks[0] - margin, scale.ticks[-1] + margin


def _panels(names: list[str], height: float) -> tuple[Plot, list[Axes]]:
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = new_plot(max(5, 3 * columns), 0.7 + height * rows)
    panels = [figure.add_subplot(rows, columns, n + 1) for n in range(len(names))]
    for axes, name in zip(panels, names, strict=True):
        axes.set_title(_label(name), loc="left", fontsize=10)
    return figure, panels


@styled()
def series(chart: Series, names: list[str], drawn_on: dict[str, list[str]]) -> Plot:
    figure = new_plot(9, 1 + 0.85 * len(names))
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, names, strict=True):
        values = chart.measures[name]
        axes.plot(chart.times, values, color=PALETTE[0], linewidth=1)
        axes.set_ylim(_limits(sketches.lane_scale(name, values)))
        axes.set_ylabel(_label(name).replace(" (", "\n("), rotation=0, ha="right", va="center")
        for event in (event for event, measures in drawn_on.items() if name in measures):
            spans = [(start, end - start) for start, end in chart.events.get(event, [])]
            upright = axes.get_xaxis_transform()
            axes.broken_barh(spans, (0, 1), color=_EVENT, linewidth=0.3, transform=upright)
            caption = sketches.plural(event).lower()
            axes.text(1.01, 0.5, caption, va="center", color=MUTED, transform=axes.transAxes)
    first, last = chart.times[[0, -1]]
    panels[-1].set(xlim=(first, max(last, first + 0.1)), xlabel="Seconds")
    panels[0].set_title(short(chart.name, 60), loc="left", fontsize=10)
    add_legend(figure, [("event", Patch(color=_EVENT))])
    return figure


@styled()
def course(chart: Course, names: list[str]) -> Plot:
    figure, panels = _panels(names, 1.9)
    steps, legend = chart.values.shape[2], {}
    times = (np.arange(steps) + 0.5) * chart.seconds / steps
    for axes, name in zip(panels, names, strict=True):
        values = chart.values[chart.measures.index(name)]
        for level, curve, colour in zip(chart.levels, values, sketches.COLOURS, strict=False):
            (legend[level],) = axes.plot(times, curve, color=colour, linewidth=1.2)
        axes.set(xlim=(0, chart.seconds), ylim=_limits(sketches.scale(name, values)))
        axes.grid(axis="y")
    figure.supxlabel("Seconds from the segment's start", fontsize=10)
    add_legend(figure, legend.items() if chart.column else [], min(6, 2 + 2 * len(names)))
    return figure


@styled()
def conditions(chart: Comparison, names: list[str]) -> Plot:
    figure, panels = _panels(names, 0.75 + 0.22 * len(chart.levels))
    rows, link = np.arange(len(chart.levels)), "-" if chart.paired else ""
    for n, (axes, name) in enumerate(zip(panels, names, strict=True)):
        values = chart.values[chart.outcomes.index(name)]
        # One line for everybody, with a break after each person, stays quick with thousands.
        xs = np.column_stack([values, np.full(len(values), np.nan)]).ravel()
        ys = np.tile(np.append(rows, np.nan), len(values))
        axes.plot(xs, ys, f"o{link}", color=GREY, markersize=3, linewidth=0.6, alpha=0.7)
        axes.plot(known_mean(values, 0), rows, f"o{link}", color=PALETTE[0], markersize=6)
        label_rows(axes, shortened(chart.levels, 20))
        axes.tick_params(labelleft=n % 3 == 0)
        axes.set_xlim(_limits(sketches.scale(name, values)))
        axes.grid(axis="x")
    entries = {"each person": GREY, "mean": PALETTE[0]}
    add_legend(figure, [(k, Line2D([], [], color=c, marker="o")) for k, c in entries.items()])
    return figure
