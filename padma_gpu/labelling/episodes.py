"""From labelled frames to stretches of time: episodes, and the moments that drove a result."""

from typing import Any, NamedTuple

import numpy as np

from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.frames import durations
from padma_gpu.files.study import Row
from padma_gpu.study.segments import Segment

EPISODE = ("path", "subject", "start", "end", "affect", "indicative_share")
MOMENT = ("path", "subject", "start", "end", "affect", "weight", "peak", "gesture")
_MOMENTS = 5  # for each of a segment's affects
_NAMED, _NOTABLE = 3, 0.5  # features in a gesture's description, and their least change in sd


class Timeline(NamedTuple):
    """What a model said of each frame of one segment."""

    times: np.ndarray
    shown: np.ndarray
    """Places in `affects`; -1 with no prediction, or at rest where no affect stands for that."""
    indicative: np.ndarray
    strength: np.ndarray
    """The intensity, where the method has one, and else the best score."""
    affects: list[Any]

    def edges(self) -> np.ndarray:
        return np.append(self.times, self.times[-1] + durations(self.times)[-1])


class Moment(NamedTuple):
    affect: Any
    start: int
    stop: int
    """Places among the segment's frames."""
    peak: int
    weight: float
    """Its share of the strength of all the frames that speak for this affect."""


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.flatnonzero(np.diff(values, prepend=-2))
    return starts, np.append(starts[1:], len(values))


def episodes(row: Row, line: Timeline) -> list[dict[str, Any]]:
    """The stretches of frames that show one affect."""
    (starts, stops), edges = _runs(line.shown), line.edges()
    flagged = np.add.reduceat(line.indicative.astype(int), starts) / (stops - starts)
    columns = edges[starts], edges[stops], line.shown[starts], flagged
    return [
        dict(zip(EPISODE, (row.path, row.subject, start, end, line.affects[n], share), strict=True))
        | row.numbered
        for start, end, n, share in zip(*(column.tolist() for column in columns), strict=True)
        if n >= 0
    ]


def moments(line: Timeline, affect: Any) -> list[Moment]:
    """The stretches that speak most for `affect`, the weightiest first.

    They are of indicative frames, if the affect has any.
    """
    telling = line.shown == line.affects.index(affect)
    if (telling & line.indicative).any():
        telling &= line.indicative
    strength = np.where(telling, np.nan_to_num(line.strength).clip(1e-6), 0).astype(float)
    starts, stops = _runs(telling.astype(int))
    sums = np.add.reduceat(strength, starts)
    found = []
    for n in np.argsort(-sums, kind="stable")[:_MOMENTS]:
        if sums[n]:
            start, stop = int(starts[n]), int(stops[n])
            peak = start + int(strength[start:stop].argmax())
            found.append(Moment(affect, start, stop, peak, float(sums[n] / sums.sum())))
    return found


def gesture(features: np.ndarray, about: dict[str, Any]) -> str:
    """The features that stand out most in these frames, in sd from a model's usual face."""
    if "usual" not in about or features.shape[1] != len(FEATURE_NAMES):
        return ""
    change = (features.mean(0) - about["usual"]) / np.clip(about["spread"], 1e-9, None)
    named = [n for n in np.argsort(-abs(change))[:_NAMED] if abs(change[n]) >= _NOTABLE]
    return ", ".join(f"{FEATURE_NAMES[n]} {change[n]:+.1f}" for n in named)


def moment_rows(
    segment: Segment, line: Timeline, chosen: list[Any], about: dict[str, Any]
) -> list[dict[str, Any]]:
    """The lines of `moments.csv` for a segment that was given the `chosen` affects."""
    row, edges, rows = segment.row, line.edges().tolist(), []
    for moment in (moment for affect in chosen for moment in moments(line, affect)):
        place = row.path, row.subject, edges[moment.start], edges[moment.stop]
        described = gesture(segment.features[moment.start : moment.stop], about)
        values = *place, moment.affect, round(moment.weight, 4), edges[moment.peak], described
        rows.append(dict(zip(MOMENT, values, strict=True)) | row.numbered)
    return rows
