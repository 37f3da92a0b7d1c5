"""Fitting and testing many models: in batches, here or on a cluster, and none of them twice.

A result is stored under a digest of all that it depends on, so a run that was killed goes on from
where it stopped, and a changed study is never answered from the past.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from padma_gpu import affect
from padma_gpu.affect.folds import Fold, Tested, cross_validate
from padma_gpu.affect.model import Labelled, Model, fit_models
from padma_gpu.affect.segments import Segments
from padma_gpu.compute.devices import choose_device
from padma_gpu.compute.executors import open_pool, worker_cores
from padma_gpu.compute.threads import serial_torch
from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, save_arrays
from padma_gpu.files.atomic import sweep
from padma_gpu.files.model import load_model, save_model
from padma_gpu.options import Extraction, Learning
from padma_gpu.pipeline.outcome import Progress

# The most training frames, and the most models, in one batch.
_BATCH = {"cpu": (400_000, 12), "auto": (400_000, 12), "cuda": (4_000_000, 64)}
_ARRAYS = Tested._fields[:7]


@cache
def code_digest(package: ModuleType) -> str:
    """Results are not reused across a change to how they are computed."""
    sources = sorted(Path(package.__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def device_kind(options: Learning | Extraction) -> str:
    """Where the learning runs. On a cluster, each worker resolves "auto" for itself."""
    return options.device if options.scheduler else choose_device(options.device).kind


def _content(segments: Segments, n: int) -> str:
    digest = hashlib.sha256(segments.features[segments.span(n)].numpy().tobytes())
    digest.update(segments.rates[n].tobytes())
    for pose, appearance in segments.extras[n : n + 1]:
        digest.update(pose.tobytes() + (appearance.identity() if appearance else b""))
    return digest.hexdigest()


class Learner:
    def __init__(self, data: Labelled, options: Learning, progress: Progress) -> None:
        if options.method != "fused":
            data = data._replace(segments=replace(data.segments, extras=()))
        self._data, self._options, self._progress = data, options, progress
        self._device = device_kind(options)
        self._contents = [_content(data.segments, n) for n in range(len(data.segments))]

    def test(self, folds: list[Fold], folder: Path, stage: str) -> list[Tested | None]:
        """Each fold's result, kept in `folder`. It is None if the training rows allow no model."""
        results: list[Tested | None] = [None] * len(folds)
        paths = {
            n: folder / self._digest(fold)
            for n, fold in enumerate(folds)
            if not self._data.obstacle(fold.train)
        }
        for n, path in paths.items():
            with suppress(InputError):
                arrays, metadata = load_arrays(path, "a fold")
                results[n] = Tested(**arrays, **metadata)  # type: ignore[arg-type]
        sweep([folder])
        missing = {n: folds[n] for n in paths if results[n] is None}
        for n, tested in self._compute(cross_validate, missing, len(paths), stage):
            results[n], fields = tested, tested._asdict()
            save_arrays(paths[n], {name: fields.pop(name) for name in _ARRAYS}, fields)
        return results

    def fit(
        self, subsets: list[np.ndarray], paths: list[Path], about: list[dict[str, Any]]
    ) -> None:
        """Have a model of each subset of rows at its path, with `about` in its description."""
        folds = [Fold(rows, rows[:0]) for rows in subsets]
        about = [
            own | {"digest": self._digest(fold)} for own, fold in zip(about, folds, strict=True)
        ]
        missing = dict(enumerate(folds))
        for n, path in enumerate(paths):
            with suppress(InputError):
                if about[n].items() <= load_model(path).about.items():
                    del missing[n]
        sweep(path.parent for path in paths)
        for n, model in self._compute(_fit, missing, len(folds), "Fitting"):
            save_model(paths[n], replace(model, about=model.about | about[n]))

    def _digest(self, fold: Fold) -> str:
        data, train = self._data, self._data.usable(fold.train)
        groups: dict[int, int] = {}
        rows = [
            [
                self._contents[n],
                [data.affects[a] for a in np.flatnonzero(data.membership[n])],
                groups.setdefault(data.groups[n], len(groups)),
            ]
            for n in train
        ]
        # A result repeats exactly on one kind of device, wherever and by how many cores it is made.
        kind = "cpu" if self._device == "auto" else self._device
        options = asdict(replace(self._options, device=kind, workers=None, scheduler=None))
        described = [code_digest(affect), options, rows, [self._contents[n] for n in fold.test]]
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]

    def _compute(
        self, function: Callable[..., list[Any]], folds: dict[int, Fold], total: int, stage: str
    ) -> Iterator[tuple[int, Any]]:
        options = self._options
        if (
            options.kmeans == "auto" and total > 1
        ):  # cuML is for a single fit, however they are split
            options = replace(options, kmeans="builtin")
        batches = list(self._batches(folds))
        tasks = (
            (function, *self._compact([folds[n] for n in batch]), options) for batch in batches
        )
        self._progress(stage, done := 0, 0)
        with open_pool(options.scheduler if folds else None) as pool:
            for number, results in pool.spread(_task, tasks):
                yield from zip(batches[number], results, strict=True)
                done += len(results)
                self._progress(stage, done / len(folds), 0)

    def _batches(self, folds: dict[int, Fold]) -> Iterator[list[int]]:
        budget, most = _BATCH[self._device]
        batch: list[int] = []
        total = 0
        for n, fold in folds.items():
            frames = self._data.segments.face_counts[fold.train].sum()
            if batch and (total + frames > budget or len(batch) == most):
                yield batch
                batch, total = [], 0
            batch.append(n)
            total += frames
        if batch:
            yield batch

    @serial_torch()
    def _compact(self, folds: list[Fold]) -> tuple[Labelled, list[Fold]]:
        """Only the rows that these folds use, which is all that travels to a worker."""
        rows = np.unique(np.concatenate([part for fold in folds for part in fold]))
        renumbered = [Fold(*(np.searchsorted(rows, part) for part in fold)) for fold in folds]
        return self._data.select(rows), renumbered


def _task(
    function: Callable[..., list[Any]], data: Labelled, folds: list[Fold], options: Learning
) -> list[Any]:
    here = replace(options, workers=worker_cores(options.workers))
    return function(data.to(choose_device(options.device).first), folds, here)


def _fit(data: Labelled, folds: list[Fold], options: Learning) -> list[Model]:
    return [model.to("cpu") for model in fit_models(data, [fold.train for fold in folds], options)]
