"""Gathering what the folds predicted, and turning it into figures."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect import metrics
from padma_gpu.affect.folds import Fold, Tested, members
from padma_gpu.options import Learning
from padma_gpu.pipeline.corpus import Corpus
from padma_gpu.pipeline.learner import Learner
from padma_gpu.pipeline.outcome import Progress
from padma_gpu.pipeline.truth import FrameTruth


class Tally:
    """One method's predictions over folds. A row tested in several folds counts in each."""

    def __init__(self, corpus: Corpus, truth: FrameTruth | None = None) -> None:
        self.corpus, self._truth = corpus, truth
        self.rows: list[int] = []
        self.predicted: list[int] = []
        self._margins: list[float] = []
        self._frames: dict[str, Any] = defaultdict(int)
        self._frame_totals: dict[str, Any] = defaultdict(int)
        self.models: list[dict[str, Any]] = []
        """How each fold's model was made."""

    def run(
        self, folds: list[Fold], options: Learning, out: Path, progress: Progress, stage: str
    ) -> "Tally":
        results = Learner(self.corpus.data, options, progress).test(folds, out / ".folds", stage)
        for fold, tested in zip(folds, results, strict=True):
            self._add(fold, tested)
        return self

    def _add(self, fold: Fold, tested: Tested | None) -> None:
        edges = np.cumsum([len(self.corpus.times[row]) for row in fold.test])
        if tested is None:
            nothing = np.full(len(fold.test), -1)
            tested = Tested(nothing, nothing * np.nan, np.full(edges[-1], -1), [], {})
        else:
            self.models.append(tested.about)
        columns = np.array([*map(self.corpus.data.affects.index, tested.affects), -1])
        frames = np.split(columns[tested.frames], edges[:-1])
        for row in zip(
            fold.test.tolist(), columns[tested.segments], tested.margins, frames, strict=True
        ):
            self._add_row(*row)

    def _add_row(self, row: int, predicted: int, margin: float, frames: np.ndarray) -> None:
        self.rows.append(row)
        self.predicted.append(int(predicted))
        self._margins.append(margin)
        truth = self._truth.of(row) if self._truth else None
        if truth is not None and (known := truth.any(1)).any():
            subject = self.corpus.subjects[row]
            self._frames[subject] += metrics.confusion(truth[known], frames[known])
            self._frame_totals[subject] += truth.sum(0)

    def scored(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tested rows that have a label, their predictions, and their margins."""
        rows = np.array(self.rows, int)
        kept = self.corpus.data.membership[rows].any(1)
        return rows[kept], np.array(self.predicted, int)[kept], np.array(self._margins)[kept]

    def figures(self, units: np.ndarray, seed: int) -> dict[str, Any]:
        """All the figures. The interval resamples `units`, a number for each row."""
        rows, predicted, margins = self.scored()
        truth, subjects = self.corpus.data.membership[rows], self.corpus.subjects[rows]
        people = {
            subjects[own[0]]: own for own in members(np.argsort(rows, kind="stable"), subjects)
        }
        counts = {
            name: metrics.confusion(truth[own], predicted[own]) for name, own in people.items()
        }
        totals = {name: truth[own].sum(0) for name, own in people.items()}
        result = _figures(counts, totals, self.corpus.data.affects)
        result["personal_chance"] = sum(int(own.max()) for own in totals.values()) / len(rows)
        unit = np.unique(units[rows], return_inverse=True)[1]
        right = np.bincount(unit, metrics.is_right(truth, predicted))
        result["interval"] = metrics.interval(right, np.bincount(unit), seed)
        if truth.shape[1] == 2:
            single = truth.sum(1) == 1
            result["accuracy_at_eer"] = metrics.equal_error_accuracy(
                truth[single, 1], margins[single]
            )
        result["kmeans"] = "+".join(sorted({model["kmeans"] for model in self.models}))
        if self._truth and self._frames:
            frames = result["frames"] = _figures(
                self._frames, self._frame_totals, self._truth.affects
            )
            reported = np.sum(list(self._frames.values()), 0)[: truth.shape[1]]
            frames["accuracy_on_reported_affects"] = (
                float(np.trace(reported) / reported.sum()) if reported.any() else None
            )
        return result


def _figures(counts: dict[str, Any], totals: dict[str, Any], affects: list[str]) -> dict[str, Any]:
    per_subject = {
        name: metrics.summary(own, totals[name])
        | {"f1": metrics.averages(own[None], affects)["pooled"]["f1"]}
        for name, own in counts.items()
    }
    stacked = np.stack(list(counts.values()))
    overall = metrics.summary(stacked.sum(0), np.sum(list(totals.values()), 0))
    return overall | {"per_subject": per_subject} | metrics.averages(stacked, affects)


def tidy(figures: dict[str, Any], **keys: Any) -> list[dict[str, Any]]:
    """`Tally.figures` as rows of `keys`, level, subject, affect, metric and value."""
    rows = []

    def add(
        level: str, values: dict[str, Any], prefix: str = "", subject: str = "", affect: str = ""
    ) -> None:
        place = {**keys, "level": level, "subject": subject, "affect": affect}
        for name, value in values.items():
            if isinstance(value, int | float):
                rows.append({**place, "metric": prefix + name, "value": value})

    add("segment", dict(zip(("accuracy_low", "accuracy_high"), figures["interval"], strict=True)))
    add("segment", figures.get("drift_baseline") or {}, "drift_baseline_")
    for level, part in levels(figures).items():
        add(level, part)
        for subject, own in part["per_subject"].items():
            add(level, own, subject=subject)
        for kind in ("pooled", "subject_weighted"):
            add(level, part[kind], f"{kind}_")
            for affect, own in part[kind]["per_affect"].items():
                add(level, own, f"{kind}_", affect=affect)
    return rows


def levels(figures: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {"segment": figures} | ({"frame": figures["frames"]} if "frames" in figures else {})
