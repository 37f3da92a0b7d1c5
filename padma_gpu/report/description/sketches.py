"""Scales, names and SVG paths for the page's small charts, which span 0 to `SIDE` both ways."""

from typing import NamedTuple

import numpy as np

from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.measures import GAZE_NAMES
from padma_gpu.report.description.contents import known_mean
from padma_gpu.report.style import PALETTE, number, round_ticks

SIDE = 400
MOST_PEOPLE = 40
"""Drawn one by one. The mean is always of all."""
COLOURS = (*PALETTE[:6], PALETTE[7], "#8c6d31")  # a yellow line is lost on white
_DEGREES = (*POSE_NAMES, *GAZE_NAMES)
_EVENTS = {"look_away": "Looks away", "head_shake": "Head shakes", "brow_raise": "Brow raises"}

mean = known_mean


class Scale(NamedTuple):
    ticks: list[float]

    def place(self, values: np.ndarray | float) -> np.ndarray:
        """From 0 to 1."""
        return (np.asarray(values) - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def labels(self) -> list[tuple[float, str]]:
        return [(float(self.place(tick)), number(tick, "g")) for tick in self.ticks]


def scale(name: str, *shown: np.ndarray) -> Scale:
    """Round ticks around all that is `shown`. It is never so narrow that noise would fill it."""
    values = np.concatenate([each.ravel() for each in shown])
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    if unit(name) == "degrees":
        spare = max(0, 6 - (high - low)) / 2
        low, high = low - spare, high + spare
    else:
        low, high = min(low, 0), max(high, 1 if unit(name) == "per minute" else 0.1)
    return Scale(round_ticks(low, high, 4))


def lane_scale(name: str, values: np.ndarray) -> Scale:
    """A strength's whole range, or at least 24°, so that rows can be compared by eye."""
    ends = np.array([0, 1])
    if unit(name) == "degrees":
        ends = np.nan_to_num(known_mean(values, 0)) + np.array([-12, 12])
    elif "gaze" in name:
        ends = np.nan_to_num(known_mean(values, 0)) + np.array([-0.2, 0.2])
    elif name.endswith("_r"):
        ends = np.array([0, 4])
    return scale(name, values, ends)


def plural(event: str) -> str:
    return _EVENTS.get(event, f"{event.capitalize()}s")


def title(name: str) -> str:
    """Of a measure, or of a column of the summary. A measure keeps its name in the files."""
    if name.endswith("_per_minute"):
        return plural(name.removesuffix("_per_minute"))
    return name.removesuffix("_mean")


def unit(name: str) -> str:
    if name.endswith("_per_minute"):
        return "per minute"
    return "degrees" if name.removesuffix("_mean") in _DEGREES else ""


def line(xs: np.ndarray, ys: np.ndarray, dots: bool = False) -> str:
    """Through places from 0 to 1, with a break at each NaN. A lone point becomes a dot."""
    known = np.isfinite(xs + ys)
    points = (np.column_stack([xs, ys])[known] * SIDE).round().astype(int)
    if dots:
        return "".join(f"M{x} {y}h0" for x, y in points.tolist())
    places = np.flatnonzero(known)
    pieces = np.split(points, np.flatnonzero(np.diff(places) > 1) + 1) if len(places) else []
    return "".join(
        "M{} {}l".format(*piece[0]) + (_steps(np.diff(piece, axis=0)) or "0 0") for piece in pieces
    )


def _steps(moves: np.ndarray) -> str:
    return " ".join(map(str, moves.ravel().tolist())).replace(" -", "-")


def over_time(values: np.ndarray, scale: Scale) -> str:
    return line(_middles(len(values)), 1 - scale.place(values))


def across_levels(values: np.ndarray, scale: Scale, dots: bool = False) -> str:
    """Of (people, levels), with the levels from the top down."""
    rows = _middles(values.shape[1])
    return "".join(line(scale.place(person), rows, dots) for person in values)


def some_people(values: np.ndarray) -> np.ndarray:
    """At most `MOST_PEOPLE` rows, from all through the table."""
    return values[:: -(-len(values) // MOST_PEOPLE)]


def _middles(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def blocks(filled: np.ndarray) -> str:
    """Full-height blocks over the steps that are `filled`."""
    edges = np.flatnonzero(np.diff(filled, prepend=False, append=False)) * SIDE / len(filled)
    pairs = edges.round(1).reshape(-1, 2).tolist()
    return "".join(f"M{start:g} 0H{end:g}V{SIDE}H{start:g}z" for start, end in pairs)


def covered(spans: np.ndarray) -> np.ndarray:
    """(SIDE,) whether any of the spans, in shares of the whole, touches each step."""
    changes = np.zeros(SIDE + 1, int)
    np.add.at(changes, np.floor(spans[:, 0] * SIDE).astype(int), 1)
    np.add.at(changes, np.ceil(spans[:, 1] * SIDE).astype(int), -1)
    return changes.cumsum()[:-1] > 0


def leading(outcomes: list[str], measures: list[str]) -> list[str]:
    """Of the summary's columns, every rate and the means of these measures."""
    return [name for name in outcomes if unit(name) == "per minute" or title(name) in measures]


def length(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} seconds"
    return f"{seconds / 60:.1f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"
