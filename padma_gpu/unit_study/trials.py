"""Rounds of training and testing detectors: here or on a cluster, and none of them twice."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from padma_gpu import features, units
from padma_gpu.compute.executors import run_tasks
from padma_gpu.errors import InputError
from padma_gpu.notices import Noted
from padma_gpu.options import check_count
from padma_gpu.runs.cache import Fields, code_digest, compute_once
from padma_gpu.runs.results import AsDataFrame, Result
from padma_gpu.runs.run import Run
from padma_gpu.unit_study.coded import CodedFrames
from padma_gpu.units.detectors import trial
from padma_gpu.units.folds import Round, deal

FRAMES = 3600
"""The most training frames of each person in the paper."""


@dataclass(frozen=True)
class UnitResult(Result):
    """`rows` is the command's main table. From `fit`, `metrics` describe the detectors."""

    model: Path | None = None
    rows = AsDataFrame()


def check_protocol(folds: int, seed: int, sizes: Sequence[int]) -> None:
    check_count("folds", folds, least=3)
    check_count("seed", seed, least=0)
    for size in sizes:
        check_count("a number of subjects or frames", size)


def deal_people(data: CodedFrames, folds: int, seed: int) -> Noted[np.ndarray]:
    """Each subject's fold. With too few people there are fewer folds."""
    if (count := len(set(data.families))) < 3:
        raise InputError(
            f"one person tests, one chooses C and the rest train, so it takes 3; there are {count}"
        )
    dealt = deal(data.rates, data.families, min(folds, count), seed)
    fewer = f"{count} people can be told apart, so there are {count} folds"
    return Noted(dealt, warnings=[fewer] if count < folds else [])


def run_trials(
    run: Run, data: CodedFrames, draw: Callable[[int], Round], weights: Sequence[float]
) -> list[Fields]:
    """The `trial` of each round that `draw` gives. `weights` say how long each takes."""
    common = data.digest + f"{code_digest(units)}{code_digest(features)}{run.machine.kind}".encode()
    digests = []
    for n in range(len(weights)):
        parts = b"".join(hashlib.sha256(part.data).digest() for part in draw(n))
        digests.append(hashlib.sha256(common + parts).hexdigest())

    def compute(missing: list[int]) -> Iterator[tuple[int, Fields]]:
        tasks = (tuple(map(data.select, draw(n))) for n in missing)
        run.progress("Training detectors", done := 0.0, 0)
        for number, fields in run_tasks(run.machine, trial, tasks):
            yield missing[number], fields
            done += weights[missing[number]]
            run.progress("Training detectors", done / sum(weights[n] for n in missing), 0)

    return compute_once(run.folder, digests, compute)
