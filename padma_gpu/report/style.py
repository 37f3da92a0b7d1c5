"""Colours and wording that the page and the figures share."""

import math
import os
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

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


def round_ticks(low: float, high: float, steps: int = 5) -> list[float]:
    """Round numbers that span these two in about so many even `steps`."""
    if high - low <= 1e-9 * max(abs(low), 1):
        low, high = low - 1, high + 1
    power = 10 ** math.floor(math.log10((high - low) / steps))
    step = next(n * power for n in (1, 2, 5, 10) if n * power >= (high - low) / steps)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(n * step, 10) for n in range(first, last + 1)]


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def number(value: float | None, form: str = ".2f") -> str:
    if value is None:
        return "–"
    if form.endswith("g") and abs(value) >= 999.5:  # which would get an exponent
        form = ",.0f"
    return format(value, form).replace("-", "−")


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


def in_a_list(items: list[str]) -> str:
    """As "a, b and c"."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if items[1:] else "".join(items)


def folds_in_words(metrics: dict[str, Any]) -> str:
    """What each fold held out."""
    held, folds = metrics["held_out"], counted(metrics["folds"], "fold")
    if metrics["protocol"] == "independent":
        many = f"Up to {held['most']:,} people were" if held["most"] > 1 else "One person was"
        return f"{many} held out at a time ({folds}); people who share frames count as one."
    if held["most"] > 1:
        how = (
            f"This was not leave-one-out: {held['groups']:,} segments or groups of segments were "
            f"held out in {folds}, up to {held['most']:,} at a time."
        )
    else:
        how = f"One segment or group of segments was held out at a time ({folds})."
    but = ", except where a label had no other take" if metrics["single_takes"] else ""
    return f"{how} Copies and neighbouring pieces of one take were held out together{but}."


def one_line(text: str) -> str:
    """With a space for each character that an SVG file cannot hold."""
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)


def short(text: str, most: int = 28) -> str:
    """One line of at most `most` characters. Names that must stay apart need `names.py`."""
    text, head = one_line(text), (most - 1) // 2
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"
