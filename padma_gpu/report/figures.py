"""Drawing charts, timelines and faces with matplotlib. Nothing here touches pyplot."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from PIL import Image

from padma_gpu.features.alignment import STROKES
from padma_gpu.report import timelines
from padma_gpu.report.agreement import Scatter
from padma_gpu.report.charts import Bars, Lines, Matrix
from padma_gpu.report.contents import NO_FACE, TALLEST, Segment, Strip
from padma_gpu.report.faces import BOX, FACES
from padma_gpu.report.names import Names, shortened
from padma_gpu.report.style import (
    GHOST,
    GREY,
    INK,
    MUTED,
    PALETTE,
    TROUGH,
    clock,
    number,
    shade,
    short,
)

_MORE_SCRIPTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("PingFang SC", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS"),
)
_MARKERS = "osD^vP<X>"
_LONGEST = 200  # inches


@cache
def _settings() -> Any:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    more = [name for name in _MORE_SCRIPTS if name in installed]
    return {
        "font.family": ["DejaVu Sans", *more, "sans-serif"],
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "padma",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": MUTED,
        "axes.axisbelow": True,
        "grid.color": "#e3e7ec",
        "legend.frameon": False,
    }


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_settings()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


class Plot(Figure):
    """A figure whose labels stay plain text, and which saves as the same bytes each time."""

    def draw(self, renderer: Any) -> None:
        with styled():
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        if (options.get("format") or Path(str(fname)).suffix[1:]).lower() == "svg":
            options["metadata"] = {"Date": None, **(options.get("metadata") or {})}
        with styled():
            super().savefig(fname, **options)

    def encoded(self, kind: str) -> bytes:
        self.savefig(file := io.BytesIO(), format=kind)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encoded("png")


def new_plot(width: float, height: float) -> Plot:
    return Plot(figsize=(width, min(height, _LONGEST)), dpi=150, layout="constrained")


def add_legend(figure: Plot, entries: Iterable[tuple[str, Any]], columns: int = 5) -> None:
    if entries := list(entries):
        labels, handles = zip(*entries, strict=True)
        names = shortened(labels, 20)
        figure.legend(handles, names, loc="outside upper center", ncols=columns)


def label_rows(axes: Axes, labels: list[str]) -> None:
    """A labelled row at each whole y, from the top down."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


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


@styled()
def segments(chosen: list[Segment], affects: list[str]) -> Plot:
    figure, outlines, colours = new_plot(9, 1.3 + 0.38 * len(chosen)), [], []
    axes, unit, names = figure.subplots(), 0.6 / TALLEST, Names(affects)
    for y, segment in enumerate(chosen):
        length, floor = segment.end - segment.start, y + 0.28
        trough = timelines.Shape(TROUGH, 0, np.array([0, 1]), np.array([TALLEST]))
        for shape in (trough, *timelines.shapes(segment, affects)):
            tops = np.concatenate([[shape.base], shape.tops.repeat(2), [shape.base]])
            outlines.append(np.column_stack([length * shape.edges.repeat(2), floor - unit * tops]))
            colours.append(shape.colour)
        caption = " ".join(timelines.outcome(segment, names, 15))
        axes.text(1.01, y, caption, va="center", transform=axes.get_yaxis_transform())
    axes.add_collection(PolyCollection(outlines, facecolors=colours, linewidths=0))
    starts = [f" from {clock(each.start)}" if each.start else "" for each in chosen]
    files = shortened(each.name for each in chosen)
    label_rows(axes, [file + start for file, start in zip(files, starts, strict=True)])
    longest = max(each.end - each.start for each in chosen)
    axes.set(xlim=(0, longest), xlabel="Seconds from the segment's start")
    axes.spines["left"].set_visible(False)
    legend: Any = [(name, Patch(color=colour)) for name, colour in timelines.legend(affects)]
    if any(each.steps["flag"].any() for each in chosen):
        legend.append(("indicative", Line2D([], [], color=INK, linewidth=1)))
    if any((each.steps["affect"] == NO_FACE).any() for each in chosen):
        legend.append(("no face, or flawed", Patch(color=GHOST)))
    add_legend(figure, legend)
    return figure


@styled()
def strips(chosen: list[Strip], affects: list[str]) -> Plot:
    (left, top, width, height), gap = BOX, 0.4
    figure = new_plot(6.6, 0.2 + 1.25 * len(chosen))
    axes, strokes, colours = figure.subplots(), [], []
    names = Names([*affects, *(strip.subject for strip in chosen)])
    for row, strip in enumerate(chosen):
        colour, y = timelines.affect_colour(strip.affect, affects), row * (height + gap)
        axes.text(-0.3, y + height / 2, names.short(strip.affect, 20), ha="right", weight="bold")
        subject = names.short(strip.subject, 20)
        axes.text(-0.3, y + height / 2 + 0.35, subject, ha="right", color=MUTED)
        for n, (face, time) in enumerate(zip(strip.faces, strip.times, strict=True)):
            x = n * width
            if strip.photos:
                picture = np.asarray(Image.open(io.BytesIO(strip.photos[n])))
                bottom, upper = y + height - 0.1, y + height - width - 0.04
                axes.imshow(picture, extent=(x + 0.03, x + width - 0.03, bottom, upper))
            else:
                for points, ink in ((strip.usual, GHOST), (face, INK)):
                    strokes += [points[stroke] + (x - left, y - top) for stroke in STROKES]
                    colours += [ink] * len(STROKES)
            if n == strip.peak:
                axes.plot([x + 0.3, x + width - 0.3], [y + height] * 2, color=colour, lw=2.5)
            place = x + width / 2, y + height + 0.07
            axes.text(*place, clock(time), ha="center", va="top", color=MUTED, size=7)
    axes.add_collection(LineCollection(strokes, colors=colours, linewidths=0.9, capstyle="round"))
    axes.set(xlim=(-3, FACES * width), ylim=(len(chosen) * (height + gap), 0), aspect=1)
    axes.set_axis_off()
    return figure
