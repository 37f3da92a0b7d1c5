"""Rounds of training and testing detectors: here or on a cluster, and none of them twice."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu import features, units
from padma_gpu.compute.devices import choose_device
from padma_gpu.compute.executors import open_pool, worker_cores
from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, save_arrays
from padma_gpu.files.atomic import sweep
from padma_gpu.options import Extraction, check_count
from padma_gpu.pipeline.coded import CodedFrames
from padma_gpu.pipeline.learner import code_digest, device_kind
from padma_gpu.pipeline.outcome import Progress, Result
from padma_gpu.units.detectors import Coded, Machine, train, trial
from padma_gpu.units.folds import Round, deal


def machine_of(options: Extraction) -> Machine:
    return Machine(choose_device(options.device).first, worker_cores(options.workers))


def check_protocol(folds: int, seed: int) -> None:
    check_count("folds", folds, least=3)
    check_count("seed", seed, least=0)


def deal_subjects(data: CodedFrames, folds: int, seed: int, result: Result) -> np.ndarray:
    """Each subject's fold. With too few people there are fewer folds."""
    if (count := len(set(data.families.tolist()))) < 3:
        raise InputError(
            f"one person tests, one chooses C and the rest train, so it takes 3; there are {count}"
        )
    if count < folds:
        result.warnings.append(f"{count} people can be told apart, so there are {count} folds")
    return deal(data.rates, data.families, min(folds, count), seed)


def run_trials(
    data: CodedFrames,
    draw: Callable[[int], Round],
    weights: Sequence[float],
    out: Path,
    options: Extraction,
    progress: Progress,
) -> list[dict[str, np.ndarray]]:
    """The `trial` of each round that `draw` gives, kept in `out/.folds` by a digest of its inputs.

    `weights` say how long each takes, for the progress.
    """
    kind = device_kind(options).replace("auto", "cpu")
    common = data.digest + f"{code_digest(units)}{code_digest(features)}{kind}".encode()
    results: dict[int, dict[str, np.ndarray]] = {}
    paths = []
    for n in range(len(weights)):
        parts = b"".join(hashlib.sha256(part.data).digest() for part in draw(n))
        paths.append(out / ".folds" / hashlib.sha256(common + parts).hexdigest()[:32])
        with suppress(InputError):
            results[n] = load_arrays(paths[n], "a fold")[0]
    sweep([out / ".folds"])
    missing = [n for n in range(len(weights)) if n not in results]
    tasks = ((*map(data.select, draw(n)), options) for n in missing)
    progress("Training detectors", done := 0.0, 0)
    with open_pool(options.scheduler if missing else None) as pool:
        for number, found in pool.spread(_task, tasks):
            results[n := missing[number]] = found
            save_arrays(paths[n], found, {})
            done += weights[n]
            progress("Training detectors", done / sum(weights[n] for n in missing), 0)
    return [results[n] for n in range(len(weights))]


def run_training(data: Coded, costs: Sequence[float], options: Extraction) -> np.ndarray:
    """`train`, where the trials run."""
    with open_pool(options.scheduler) as pool:
        ((_, weights),) = pool.spread(_training, [(data, costs, options)])
    return weights


def _training(data: Coded, costs: Sequence[float], options: Extraction) -> np.ndarray:
    return train(data, costs, machine_of(options)).cpu().numpy()


def _task(training: Coded, tuning: Coded, testing: Coded, options: Extraction) -> dict[str, Any]:
    return trial(training, tuning, testing, machine_of(options))
