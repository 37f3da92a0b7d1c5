"""Colours and wording that the page and the figures share."""

import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#222222")
"""Okabe and Ito's colours, which stay apart in each common kind of colour blindness."""
INK, MUTED, GREY, GHOST, TROUGH = "#1c2430", "#566170", "#98a1ad", "#c3c9d1", "#f1f3f6"
_VIRIDIS = np.array([(122, 209, 81), (34, 168, 132), (42, 120, 142), (65, 68, 135), (68, 1, 84)])


def _hex(rgb: np.ndarray) -> str:
    return "#" + bytes(np.round(rgb).astype(np.uint8)).hex()


def ramp(count: int) -> list[str]:
    """Colours for ordered values, from light to dark."""
    places, stops = np.linspace(1, 0, count)[::-1], np.linspace(0, 1, len(_VIRIDIS))
    return list(map(_hex, np.transpose([np.interp(places, stops, tone) for tone in _VIRIDIS.T])))


class Shade(NamedTuple):
    cell: str
    text: str


def shade(share: float) -> Shade:
    """The colours of a cell that holds this share of its row."""
    colour = 255 + share * (np.array([0, 92, 153]) - 255)
    return Shade(_hex(colour), "#ffffff" if share > 0.7 else "#000000")


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def number(value: float | None, form: str = ".2f") -> str:
    return "–" if value is None else format(value, form).replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def clock(seconds: float) -> str:
    """As "4.2 s", "1:05.0" or "2:00:00"."""
    minutes, rest = divmod(round(seconds, 1), 60)
    if minutes >= 60:
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{int(rest):02}"
    return f"{minutes:.0f}:{rest:04.1f}" if minutes else f"{rest:.1f} s"


def local(text: str, table: Path) -> str:
    """With paths as the table has them, because a report is passed on to other people."""
    return re.sub(rf"(?<!\S){re.escape(f'{table.parent}{os.sep}')}", "", text)


def short(text: str, most: int = 28) -> str:
    """One line of at most `most` characters, which any SVG file can hold."""
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)
    head = (most - 1) // 2
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"
