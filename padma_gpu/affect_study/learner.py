"""Fitting and testing many models: in batches, here or on a cluster, and none of them twice."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from padma_gpu import affect
from padma_gpu.affect.folds import Fold, FoldResult, cross_validate
from padma_gpu.affect.fused.fitting import lend
from padma_gpu.affect.fused.lending import Loan
from padma_gpu.affect.labelled import Labelled
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.model import Model, fit_models
from padma_gpu.affect.segments import Segments
from padma_gpu.affect_study.borrowing import choose_lenders
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.compute.devices import Machine
from padma_gpu.compute.executors import run_tasks
from padma_gpu.compute.threads import serial_torch
from padma_gpu.notices import Progress
from padma_gpu.runs.cache import Fields, code_digest, compute_once
from padma_gpu.runs.folder import OutputFolder

# The most training frames, and the most models, in one batch.
_BATCH = {"cpu": (400_000, 12), "cuda": (4_000_000, 64)}
_SHARED = 2_000_000, 32


class Learner:
    def __init__(
        self,
        corpus: Corpus,
        options: Learning,
        machine: Machine,
        progress: Progress,
        personal: bool,
    ) -> None:
        """`personal` models may borrow from the corpus's other people."""
        data, self._subjects, self._people = corpus.data, corpus.subjects, corpus.people()
        self.lenders = choose_lenders(corpus, options) if personal else {}
        self._loans: dict[str, Loan] = {}
        self._digests: dict[str, str] = {}
        if not options.offers.texture:
            data = data._replace(segments=replace(data.segments, extras=()))
        self._data, self._options, self._machine, self._progress = data, options, machine, progress
        self._contents = [_content(data.segments, n) for n in range(len(data.segments))]

    def test(self, folds: list[Fold], folder: OutputFolder, stage: str) -> list[FoldResult | None]:
        """Each fold's result. It is None if the training rows allow no model."""
        possible = [n for n, fold in enumerate(folds) if not self._data.obstacle(fold.train)]

        def compute(missing: list[int]) -> Iterator[tuple[int, Fields]]:
            chosen = {n: folds[possible[n]] for n in missing}
            return self._compute(_test, chosen, len(possible), stage)

        found = compute_once(folder, [self.digest(folds[n]) for n in possible], compute)
        results = {n: FoldResult(**fields) for n, fields in zip(possible, found, strict=True)}
        return [results.get(n) for n in range(len(folds))]

    def fit(self, folds: dict[Any, Fold], total: int) -> Iterator[tuple[Any, Model]]:
        """The model of each fold's training rows, as it is ready. They are some of `total`."""
        return self._compute(_fit, folds, total, "Fitting") if folds else iter(())

    def digest(self, fold: Fold) -> str:
        """Of all that a fold's result depends on, which the number of cores does not."""
        lenders = self._lenders_to(fold)
        for name in set(lenders) - self._digests.keys():
            self._digests[name] = self._digest_of(self._people[name])
        how = [code_digest(affect), asdict(self._options), self._machine.kind]
        strangers = _renumbered(self._data.people[fold.test])
        tested = [self._contents[n] for n in fold.test], strangers
        return _digest(
            [how, self._digest_of(fold.train), tested, [*map(self._digests.get, lenders)]]
        )

    def _digest_of(self, train: np.ndarray) -> str:
        data, rows = self._data, self._data.usable(train)
        labels = [[data.affects[a] for a in np.flatnonzero(data.membership[n])] for n in rows]
        ratings = None if data.ratings is None else data.ratings[rows].tolist()
        kinds = _renumbered(data.groups[rows]), _renumbered(data.people[rows])
        return _digest([[self._contents[n] for n in rows], labels, ratings, kinds])

    def _lenders_to(self, fold: Fold) -> list[str]:
        return self.lenders.get(self._subjects[fold.train[0]], []) if len(fold.train) else []

    def _borrow(self, folds: Iterable[Fold]) -> None:
        """Have the loans that these folds need."""
        names = sorted({n for fold in folds for n in self._lenders_to(fold)} - self._loans.keys())
        with serial_torch():
            rows = (self._data.usable(self._people[name]) for name in names)
            tasks = ((self._data.select(each),) for each in rows)
            for number, loan in run_tasks(self._machine, _lend, tasks):
                self._loans[names[number]] = loan

    def _compute(
        self, function: Callable[..., list[Any]], folds: dict[Any, Fold], total: int, stage: str
    ) -> Iterator[tuple[Any, Any]]:
        options = self._options
        if options.kmeans == "auto" and total > 1:  # cuML is for a single fit
            options = replace(options, kmeans="builtin")
        self._progress(stage, done := 0, 0)
        self._borrow(folds.values())
        batches = self._batches(folds)
        tasks = ((*self._compact([folds[key] for key in batch]), options) for batch in batches)
        for number, results in run_tasks(self._machine, function, tasks):
            yield from zip(batches[number], results, strict=True)
            done += len(results)
            self._progress(stage, done / len(folds), 0)

    def _batches(self, folds: dict[Any, Fold]) -> list[list[Any]]:
        most_frames, most_models = _BATCH[self._machine.kind]
        if self._options.offers.texture:  # its folds share their reading, and are fitted in turn
            most_frames, most_models = max(most_frames, _SHARED[0]), max(most_models, _SHARED[1])
        batches: list[list[Any]] = []
        total = 0
        for key, fold in folds.items():
            frames = self._data.segments.face_counts[fold.train].sum()
            if not batches or total + frames > most_frames or len(batches[-1]) == most_models:
                batches.append([])
                total = 0
            batches[-1].append(key)
            total += frames
        return batches

    @serial_torch()
    def _compact(self, folds: list[Fold]) -> tuple[Labelled, list[Fold]]:
        """Only the rows that these folds use, which is all that travels to a worker."""
        rows = np.unique(np.concatenate([part for fold in folds for part in fold]))
        renumbered = [Fold(*(np.searchsorted(rows, part) for part in fold)) for fold in folds]
        loans = {
            self._data.people[fold.train[0]]: [self._loans[name] for name in lenders]
            for fold in folds
            if (lenders := self._lenders_to(fold))
        }
        return self._data.select(rows)._replace(loans=loans), renumbered


def _digest(described: Any) -> str:
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]


def _renumbered(numbers: np.ndarray) -> list[int]:
    """In the order of their first appearance, which other people's rows cannot change."""
    seen: dict[int, int] = {}
    return [seen.setdefault(number, len(seen)) for number in numbers.tolist()]


def _content(segments: Segments, n: int) -> str:
    digest = hashlib.sha256(segments.features[segments.span(n)].numpy().tobytes())
    digest.update(segments.rates[n].tobytes())
    for extra in segments.extras[n : n + 1]:
        digest.update(extra.pose.tobytes() + bytes(extra.timed))
        digest.update(b"" if extra.rest is None else extra.rest.tobytes())
        digest.update(extra.appearance.identity() if extra.appearance else b"")
        for name, values in sorted(extra.measures.items()):
            digest.update(name.encode() + values.tobytes())
    return digest.hexdigest()


@serial_torch()
def _lend(data: Labelled, machine: Machine) -> Loan:
    return lend(data.to(machine.device).training())


def _test(data: Labelled, folds: list[Fold], options: Learning, machine: Machine) -> list[Fields]:
    results = cross_validate(data.to(machine.device), folds, options, machine.cores)
    return [result._asdict() for result in results]


def _fit(data: Labelled, folds: list[Fold], options: Learning, machine: Machine) -> list[Model]:
    models = fit_models(data.to(machine.device), [f.train for f in folds], options, machine.cores)
    return [model.to("cpu") for model in models]
