"""Segments' timelines, and strips of their faces."""

import io
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from PIL import Image

from padma_gpu.features.alignment import STROKES
from padma_gpu.report import timelines
from padma_gpu.report.contents import NO_FACE, TALLEST, Segment, Strip
from padma_gpu.report.faces import BOX, FACES
from padma_gpu.report.figures.canvas import Plot, add_legend, label_rows, new_plot, styled
from padma_gpu.report.names import Names, shortened
from padma_gpu.report.style import (
    GHOST,
    INK,
    MUTED,
    TROUGH,
    clock,
)


@styled()
def timeline_rows(chosen: list[Segment], affects: list[str]) -> Plot:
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
