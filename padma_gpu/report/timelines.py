"""A segment's frames as a few hundred steps, and those as outlines to fill."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.report.contents import NO_FACE, NOTHING, STEP, TALLEST, Segment
from padma_gpu.report.names import Names
from padma_gpu.report.style import GHOST, INK, PALETTE, clock

_ALL_STEPS, _FEWEST_STEPS, _MOST_STEPS = 240_000, 24, 480
TRUTH, FLAGS = (-5, -2), (TALLEST + 1, TALLEST + 2)
"""The bottom and top of the bands for true affects and for indicative frames. Steps stand on 0."""


def resolution(segments: int) -> int:
    """How many steps each of so many segments may have."""
    return int(np.clip(_ALL_STEPS // max(segments, 1), _FEWEST_STEPS, _MOST_STEPS))


def condense(
    edges: np.ndarray,
    shown: np.ndarray,
    strength: np.ndarray,
    indicative: np.ndarray,
    truth: np.ndarray,
    most: int,
) -> np.ndarray:
    """At most `most` steps, from each frame's values and the times of the frames' `edges`.

    A step has the affect with the most `strength` (0 to 1) in it, at its greatest height, so a
    brief expression survives in a long segment. It has no face if most of its frames have none.
    """
    count = min(most, len(shown))
    step = np.arange(len(shown)) * count // len(shown)
    starts = np.flatnonzero(np.diff(step, prepend=-1))

    def commonest(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        kinds, kind = np.unique(values, return_inverse=True)
        sums = np.bincount(step * len(kinds) + kind, weights, count * len(kinds))
        return kinds[sums.reshape(count, -1).argmax(1)]

    steps = np.zeros(count, STEP)
    steps["end"] = edges[np.append(starts[1:], len(shown))] - edges[0]
    steps["affect"] = commonest(shown, np.where(shown < 0, 1e-9, strength + 1e-3))
    winning = shown == steps["affect"][step]
    heights = np.maximum.reduceat(strength * winning, starts) * TALLEST
    steps["height"] = heights.round().clip(2, TALLEST)
    steps["flag"] = np.logical_or.reduceat(indicative & winning, starts)
    steps["affect"][commonest(shown == NO_FACE, np.ones(len(shown)))] = NO_FACE
    steps["truth"] = commonest(truth, np.where(truth < 0, 1e-9, 1))
    return steps


class Shape(NamedTuple):
    """Columns side by side, which stand on `base`. Their `edges` run from 0 to 1."""

    colour: str
    base: int
    edges: np.ndarray
    tops: np.ndarray


def legend(affects: list[str]) -> list[tuple[str, str]]:
    """Names and colours. Affects too many to tell apart are coloured as reported, or not."""
    names = affects if len(affects) <= len(PALETTE) else ["the reported affect", "another affect"]
    return list(zip(names, PALETTE, strict=False))


def affect_colour(affect: str, affects: list[str]) -> str:
    return PALETTE[affects.index(affect) if len(affects) <= len(PALETTE) else 0]


def shapes(segment: Segment, affects: list[str]) -> Iterator[Shape]:
    steps = segment.steps
    edges = np.append(0, steps["end"]) / max(steps["end"][-1], 1e-9)
    colours = np.arange(len(affects))
    if len(affects) > len(PALETTE):
        colours = np.array([affect not in segment.reported for affect in affects], int)
    colours = np.append(colours, [NO_FACE, NOTHING])
    shown, truth = colours[steps["affect"]], colours[steps["truth"]]

    def shape(colour: str, filled: np.ndarray, base: int, top: Any) -> Shape:
        tops = np.where(filled, np.asarray(top, int), base)
        changes = np.flatnonzero(np.diff(tops, prepend=2 * TALLEST))
        return Shape(colour, base, np.append(edges[changes], 1), tops[changes])

    for n in np.unique(shown[shown >= 0]):
        yield shape(PALETTE[n], shown == n, 0, steps["height"])
    if (flagged := steps["flag"] & (shown >= 0)).any():
        yield shape(INK, flagged, *FLAGS)
    if (shown == NO_FACE).any():
        yield shape(GHOST, shown == NO_FACE, 0, TALLEST)
    for n in np.unique(truth[truth >= 0]):
        yield shape(PALETTE[n], truth == n, *TRUTH)


def extent(segment: Segment) -> str:
    """Its length, or its place in the recording if it starts later."""
    end = clock(segment.end)
    return f"{clock(segment.start)} to {end}" if segment.start else end


def outcome(segment: Segment, names: Names, most: int = 28) -> tuple[str, str]:
    """A mark for right or wrong, and the labels in words."""
    reported, predicted = (
        "+".join(names.short(affect, most) for affect in affects)
        for affects in (segment.reported, segment.predicted)
    )
    mark = {True: "✓", False: "✗", None: "?"}[segment.right]
    if reported and reported == predicted:
        return mark, reported
    return mark, f"{reported or 'no label'} → {predicted or 'no prediction'}"
