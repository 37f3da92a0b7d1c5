"""Who is held out, and who is trained on."""

from typing import Any, NamedTuple

import numpy as np

from padma_gpu.affect.labelled import Labelled
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.model import Model, fit_models
from padma_gpu.affect.segments import best, margin
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.executors import thread_map
from padma_gpu.compute.threads import serial_torch


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def members(rows: np.ndarray, keys: np.ndarray) -> list[np.ndarray]:
    """`rows` split by their `keys`, in order of first appearance."""
    parts: dict[object, list[int]] = {}
    for row in rows.tolist():
        parts.setdefault(keys[row], []).append(row)
    return [np.array(part) for part in parts.values()]


def by_affect(units: list[np.ndarray], membership: np.ndarray, seed: int) -> list[list[np.ndarray]]:
    """The units, shuffled, in one list for each leading affect."""
    order = np.random.default_rng(seed).permutation(len(units))
    leading = np.array([membership[unit].sum(0).argmax() for unit in units])
    return [[units[n] for n in part] for part in members(order, leading)]


def hold_out(
    units: list[np.ndarray], membership: np.ndarray, folds: int | None, seed: int
) -> list[Fold]:
    """Hold out each unit of rows in turn, or `folds` sets of them with like shares of affects."""
    rows = np.sort(np.concatenate(units))
    if folds is not None and folds < len(units):
        dealt = [unit for kind in by_affect(units, membership, seed) for unit in kind]
        units = [np.concatenate(dealt[n::folds]) for n in range(folds)]
    return [Fold(np.setdiff1d(rows, unit), np.sort(unit)) for unit in units]


def windows(units: list[np.ndarray], size: int, repeats: int) -> list[Fold]:
    """Train on `size` units in a row, going round, from up to `repeats` evenly spaced starts."""
    rows, count = np.concatenate(units), min(repeats, len(units))
    starts = [len(units) * n // count for n in range(count)] if size < len(units) else []
    trains = [np.sort(np.concatenate((units * 2)[start : start + size])) for start in starts]
    return [Fold(train, np.setdiff1d(rows, train)) for train in trains]


class FoldResult(NamedTuple):
    """What a fold's model said of its test rows. Affects are places in `affects`, or -1."""

    segments: np.ndarray
    margins: np.ndarray
    frames: np.ndarray
    indicative: np.ndarray
    idle: np.ndarray
    strength: np.ndarray
    """These three are for each frame; see `Scores`."""
    scores: np.ndarray
    """(segments, affects)."""
    choices: list[list[Any]]
    """See `Model.choices`."""
    affects: list[Any]
    about: dict[str, Any]
    """How the model was made."""
    doubts: list[str]
    limits: np.ndarray
    """These two are for each segment; see `Scores`."""

    @classmethod
    def blank(cls, segments: int, frames: int) -> "FoldResult":
        """For a fold that allows no model."""
        return cls(
            segments=np.full(segments, -1),
            margins=np.full(segments, np.nan),
            frames=np.full(frames, -1),
            indicative=np.zeros(frames, bool),
            idle=np.zeros(frames, bool),
            strength=np.zeros(frames),
            scores=np.zeros((segments, 0)),
            choices=[[]] * segments,
            affects=[],
            about={},
            doubts=[""] * segments,
            limits=np.full((segments, 2), np.nan),
        )


@serial_torch()
def cross_validate(
    data: Labelled, folds: list[Fold], options: Learning, threads: int
) -> list[FoldResult]:
    def test(fold: Fold, model: Model) -> FoldResult:
        segments, people = data.segments.select(fold.test), data.people[fold.test]
        scores = model.score_people(segments, people, max(1, threads // len(folds)))
        values = to_numpy(scores.segments)
        no_limits = np.full((len(values), 2), np.nan)
        return FoldResult(
            segments=best(scores.segments),
            margins=values[:, 0] if model.rates else margin(values),
            frames=best(scores.frames).astype(np.int16),
            indicative=to_numpy(scores.indicative),
            idle=to_numpy(scores.resting()),
            strength=to_numpy(scores.strength().float()),
            scores=values,
            choices=model.choices(scores),
            affects=model.affects,
            about=model.describe(),
            doubts=scores.doubts or [""] * len(values),
            limits=no_limits if scores.limits is None else to_numpy(scores.limits),
        )

    models = fit_models(data, [fold.train for fold in folds], options, threads)
    return thread_map(lambda pair: test(*pair), zip(folds, models, strict=True), threads)
