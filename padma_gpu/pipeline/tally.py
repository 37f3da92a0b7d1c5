"""Gathering what the folds predicted, and turning it into figures."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.affect import metrics
from padma_gpu.affect.folds import Fold, Tested, members
from padma_gpu.options import Learning
from padma_gpu.pipeline.corpus import Corpus
from padma_gpu.pipeline.episodes import Timeline, moment_rows
from padma_gpu.pipeline.learner import Learner
from padma_gpu.pipeline.outcome import Progress
from padma_gpu.pipeline.truth import FrameTruth


class Said(NamedTuple):
    """What a model said of a segment that it was not trained on."""

    choices: list[Any]
    scores: dict[Any, float]
    timeline: Timeline
    about: dict[str, Any]


class Tally:
    """One method's predictions over folds. A row tested in several folds counts in each."""

    def __init__(self, corpus: Corpus, truth: FrameTruth | None = None) -> None:
        self.corpus, self._truth = corpus, truth
        self.rows: list[int] = []
        self.predicted: list[int] = []
        self._margins: list[float] = []
        self._frames: dict[str, Any] = defaultdict(int)
        self._frame_totals: dict[str, Any] = defaultdict(int)
        self._with_rest: Any = 0
        names = [affect.casefold() for affect in corpus.data.affects]
        self._rest = [*names, "neutral"].index("neutral")
        self.said: dict[int, Said] = {}
        """By row, from the last fold that tested it."""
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
        edges = np.cumsum([0, *(len(self.corpus.times[row]) for row in fold.test)])
        if tested is None:
            tested = Tested.blank(len(fold.test), edges[-1])
        else:
            self.models.append(tested.about)
        affects = self.corpus.data.affects
        columns = np.array([*map(affects.index, tested.affects), -1], np.int16)
        for n, row in enumerate(fold.test.tolist()):
            own = slice(edges[n], edges[n + 1])
            frames, flags = columns[tested.frames[own]], tested.indicative[own]
            shown = np.where(tested.idle[own], -1, frames)
            line = Timeline(self.corpus.times[row], shown, flags, tested.strength[own], affects)
            scores = dict(zip(tested.affects, tested.scores[n].tolist(), strict=True))
            self.said[row] = Said(tested.choices[n], scores, line, tested.about)
            self.rows.append(row)
            self.predicted.append(int(columns[tested.segments[n]]))
            self._margins.append(tested.margins[n])
            if self._truth and (truth := self._truth.of(row)) is not None:
                self._add_frames(row, truth, frames, flags)

    def _add_frames(
        self, row: int, truth: np.ndarray, frames: np.ndarray, flags: np.ndarray
    ) -> None:
        if not (known := truth.any(1)).any():
            return
        truth, frames, subject = truth[known], frames[known], self.corpus.subjects[row]
        self._frames[subject] += metrics.confusion(truth, frames)
        self._frame_totals[subject] += truth.sum(0)
        # Labels that no segment has become one, and a frame that is not flagged answers "at rest".
        rest = len(self.corpus.data.affects)
        merged = np.pad(truth[:, :rest], ((0, 0), (0, 1)))
        merged[:, self._rest] |= ~merged.any(1)
        self._with_rest += metrics.confusion(merged, np.where(flags[known], frames, self._rest))

    def moments(self) -> list[dict[str, Any]]:
        """The rows of `moments.csv`."""
        return [
            line | {"row": cut.row.number}
            for row, (choices, _, timeline, about) in sorted(self.said.items())
            for cut in [self.corpus.cuts[row]]
            for line in moment_rows(cut.row, timeline, choices, cut.features, about)
        ]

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
        if (truth.sum(1) > 1).any():
            result["exact_match"] = float(
                np.mean(
                    [set(self.said[n].choices) == set(self.corpus.rows[n].affects) for n in rows]
                )
            )
        if sparse := [model["sparse"] for model in self.models if "sparse" in model]:
            result["sparse_share"] = float(np.mean(sparse))
        result["kmeans"] = "+".join(sorted({model["kmeans"] for model in self.models}))
        if self._truth and self._frames:
            frames = result["frames"] = _figures(
                self._frames, self._frame_totals, self._truth.affects
            )
            reported = np.sum(list(self._frames.values()), 0)[: truth.shape[1]]
            frames["accuracy_on_reported_affects"] = (
                float(np.trace(reported) / reported.sum()) if reported.any() else None
            )
            both = metrics.averages(self._with_rest[None], [*self.corpus.data.affects, ""])
            frames["balanced_accuracy_with_rest"] = both["balanced_accuracy"]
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
