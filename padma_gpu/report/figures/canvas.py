"""The figure that every plot is drawn on, its style, and its legend."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from padma_gpu.report.names import shortened
from padma_gpu.report.style import (
    MUTED,
)

_MORE_SCRIPTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("PingFang SC", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS"),
)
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
