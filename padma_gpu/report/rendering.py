"""Filling a template, to give one file that loads nothing and runs no script.

Its charts are HTML and inline SVG, so they reflow on a narrow screen and need no matplotlib.
"""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.features.alignment import STROKES
from padma_gpu.report import agreement, charts, findings, style, timelines
from padma_gpu.report.contents import TALLEST
from padma_gpu.report.faces import BOX
from padma_gpu.report.names import Names

_ACROSS, _FACE = 2000, 200  # SVG units along a timeline, and between the corners of the eyes


def _outline(shape: timelines.Shape) -> str:
    """An SVG path, in which y grows downwards from the top of the timeline."""
    xs, ys = (shape.edges[1:] * _ACROSS).round().astype(int), TALLEST - shape.tops
    base = TALLEST - shape.base
    return f"M0 {base}{''.join(map('V{}H{}'.format, ys.tolist(), xs.tolist()))}V{base}z"


def _drawing(face: np.ndarray) -> str:
    points = [f"{x} {y}" for x, y in (face * _FACE).round().astype(int).tolist()]
    return "".join("M" + " ".join(points[n] for n in stroke) for stroke in STROKES)


def _short(context: Any, text: str, most: int = 28) -> str:
    """A name stays apart from the page's other `names`, so macros are imported with context."""
    return context["names"].short(text, most)


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        write.__name__: write for write in (style.percent, style.number, style.counted, style.clock)
    }
    environment.filters |= {
        "short": jinja2.pass_context(_short),
        "place": lambda share: f"{100 * share:.1f}%",
        "outline": _outline,
        "drawing": _drawing,
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    environment.globals |= {
        "agreement": agreement,
        "charts": charts,
        "findings": findings,
        "timelines": timelines,
        "style": style,
        "zip": zip,
        "face_box": " ".join(str(round(_FACE * side)) for side in BOX),
        "across": _ACROSS,
        "tallest": TALLEST,
    }
    return environment


def render(template: str, **values: Any) -> bytes:
    values = {"names": Names()} | values
    return _environment().get_template(template).render(values).encode(errors="replace")
