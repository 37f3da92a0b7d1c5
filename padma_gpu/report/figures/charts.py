"""Bars, matrices, lines and scatters."""

import math
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from padma_gpu.report.agreement import Scatter
from padma_gpu.report.charts import Bars, Lines, Matrix
from padma_gpu.report.figures.canvas import Plot, add_legend, label_rows, new_plot, styled
from padma_gpu.report.names import shortened
from padma_gpu.report.style import (
    GREY,
    INK,
    MUTED,
    PALETTE,
    TROUGH,
    number,
    shade,
    short,
)

_MARKERS = "osD^vP<X>"


@styled()
def bars(chart: Bars) -> Plot:
    figure, rows = new_plot(6.4, 1 + 0.26 * len(chart.rows)), chart.rows
    axes, legend = figure.subplots(), {}
    axes.barh(range(len(rows)), [r.value or 0 for r in rows], 0.62, color=[r.colour for r in rows])
    if spans := [[(x, y) for x in row.interval] for y, row in enumerate(rows) if row.interval]:
        axes.add_collection(LineCollection(spans, colors=INK, linewidths=1.2))
        legend["95% interval"] = Line2D([], [], color=INK, linewidth=1.2)
    if marks := [(row.chance, y) for y, row in enumerate(rows) if row.chance is not None]:
        diamond: Any = {"marker": "D", "mfc": "white", "mec": INK, "ms": 5, "linestyle": ""}
        (legend["chance"],) = axes.plot(*np.array(marks).T, **diamond, clip_on=False)
    for y, row in enumerate(rows):
        value = number(row.value, chart.form)
        axes.annotate(value, (chart.most, y), (42, -3), textcoords="offset points", ha="right")
    label_rows(axes, shortened(row.label for row in rows))
    axes.set(xlim=(0, chart.most), xlabel=chart.measure)
    if chart.form.endswith("%"):
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x")
    add_legend(figure, legend.items())
    return figure


@styled()
def matrix(chart: Matrix) -> Plot:
    (height, width), shares = chart.counts.shape, chart.shares()
    cell = max(0.5 if width <= 12 else 0.3, 0.085 * len(f"{chart.counts.max():,}"))
    columns = shortened(chart.columns)
    margin = 0.07 * max(map(len, columns))
    figure = new_plot(1.8 + margin + cell * width, 0.9 + 0.7 * margin + cell * height)
    axes, colours = figure.subplots(), ListedColormap([shade(n / 100).cell for n in range(101)])
    xs, ys = np.arange(width + 1) - 0.5, np.arange(height + 1) - 0.5
    mesh = axes.pcolormesh(xs, ys, shares, cmap=colours, vmin=0, vmax=1, edgecolors=TROUGH, lw=0.5)
    for y, x in np.argwhere(chart.counts):
        colour = shade(shares[y, x]).text
        axes.text(x, y, f"{chart.counts[y, x]:,}", ha="center", va="center", color=colour)
    label_rows(axes, columns[:height])
    axes.set_xticks(range(width), columns, rotation=40, ha="right", rotation_mode="anchor")
    axes.set(xlabel="Predicted", ylabel="Reported", ylim=(height - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(mesh, label="Share of the row", format=PercentFormatter(1), shrink=0.8)
    return figure


@styled()
def lines(chart: Lines) -> Plot:
    count = len(chart.panels)
    columns = count if count <= 4 else min(6, math.ceil(math.sqrt(count)))
    rows, legend = math.ceil(count / columns), {}
    figure = new_plot(*((6, 4) if count == 1 else (max(6, 0.6 + 2.2 * columns), 0.9 + 1.8 * rows)))
    for n, (title, panel) in enumerate(chart.panels.items()):
        axes = figure.add_subplot(rows, columns, n + 1, xscale="log")
        for m, series in enumerate(panel):
            x, y, low, high = np.array(series.points).reshape(-1, 4).T
            marker = _MARKERS[m % len(_MARKERS)]
            look: Any = {"linestyle": "--"} if series.dashed else {"marker": marker, "ms": 4}
            axes.vlines(x, low, high, series.colour, alpha=0.45, linewidth=1)
            look |= {"color": series.colour, "clip_on": False, "in_layout": False}
            (legend[series.label],) = axes.plot(x, y, **look)
        if not any(series.points for series in panel):
            axes.text(0.5, 0.5, "not tested", ha="center", color=MUTED, transform=axes.transAxes)
        axes.minorticks_off()
        axes.set_xticks(chart.x_ticks(), [f"{size:,}" for size in chart.x_ticks()])
        axes.set_yticks(chart.y_ticks(), [format(y, chart.form) for y in chart.y_ticks()])
        axes.set(xlim=chart.x_limits(), ylim=(chart.floor, 1), title=short(title))
        axes.tick_params(labelleft=n % columns == 0)
        axes.grid(axis="y")
    figure.supxlabel(chart.x_label, fontsize=10)
    figure.supylabel(chart.y_label, fontsize=10)
    add_legend(figure, legend.items(), 4)
    return figure


@styled()
def scatters(panels: dict[str, Scatter]) -> Plot:
    figure = new_plot(0.4 + 3.2 * len(panels), 3.6)
    for n, (title, chart) in enumerate(panels.items()):
        axes, ends = figure.add_subplot(1, len(panels), n + 1), (chart.ticks[0], chart.ticks[-1])
        x, y, low, high = np.array(chart.points).T
        axes.plot(x, y, "o", color=PALETTE[0], ms=4, mew=0, alpha=chart.opacity(), clip_on=False)
        if (low < high).any():
            axes.vlines(x, low, high, PALETTE[0], alpha=0.45, linewidth=1)
        axes.plot(ends, ends, "--", color=GREY, linewidth=1, zorder=1)
        labels = [number(tick, chart.form) for tick in chart.ticks]
        axes.set_xticks(chart.ticks, labels)
        axes.set_yticks(chart.ticks, labels)
        axes.set(xlim=ends, ylim=ends, xlabel=chart.x_label, ylabel=chart.y_label, aspect=1)
        axes.set_title(title, fontsize=10)
        axes.grid()
    return figure
