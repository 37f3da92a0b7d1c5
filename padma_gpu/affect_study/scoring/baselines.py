"""The baselines that never see the face, and whether a method beats them.

Posture and light change slowly. Where like labels were recorded side by side, a model can follow
that drift and look as if it had learned affect. So the drift baseline copies the label of the
training segment nearest in time. The other sees only the `conditions`.
"""

from typing import Any

import numpy as np

from padma_gpu.affect import metrics
from padma_gpu.affect.folds import Fold
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.scoring import conditions
from padma_gpu.affect_study.scoring.held_out import HeldOut, with_labels


class Baselines:
    """Each one's guess for each segment: a place among the affects, or -1; or a rating."""

    def __init__(self, corpus: Corpus, folds: list[Fold], personal: bool) -> None:
        self._corpus, self._personal, data = corpus, personal, corpus.data
        measured = conditions.conditions_of(corpus.segments)
        self.confounds = conditions.confounds(corpus, measured, personal)
        keys = [str(row.source.key) for row in corpus.rows]
        self._recordings = np.unique(keys, return_inverse=True)[1]
        self._middles = np.array([(s.times[0] + s.times[-1]) / 2 for s in corpus.segments])
        labels = data.membership.argmax(1) if data.ratings is None else data.ratings
        self._drift, self._fitted, self._copied = (np.full_like(labels, -1) for _ in range(3))
        self.trained = np.full_like(labels, -1)
        """The mean rating that each segment's model was trained on."""
        self._timed = np.ones(len(labels), bool)
        for fold in filter(lambda fold: len(fold.train), folds):
            known = fold.train
            if corpus.takes.unsplit:  # no gap is wide enough within one take, so it is given none
                known = np.union1d(known, np.setdiff1d(corpus.takes.near(fold.test), fold.test))
            self._drift[fold.test] = labels[[self._nearest(known, n) for n in fold.test]]
            if data.ratings is None:
                guesses = conditions.guess_affects(measured, data.membership, fold)
            else:
                guesses = conditions.guess_ratings(measured, data.ratings, fold)
                self.trained[fold.test] = data.ratings[fold.train].mean()
            self._fitted[fold.test] = guesses
            self._copied[fold.test] = labels[conditions.nearest_in_conditions(measured, fold)]

    def _nearest(self, train: np.ndarray, place: int) -> int:
        """By time within a recording, and else by place in the table."""
        if len(beside := train[self._recordings[train] == self._recordings[place]]):
            return beside[np.abs(self._middles[beside] - self._middles[place]).round(6).argmin()]
        self._timed[place] = False
        return train[np.abs(train - place).argmin()]

    def figures(self, predictions: list[HeldOut]) -> dict[str, Any]:
        scored = with_labels(self._corpus, predictions)
        order = "time" if self._timed[[each.place for each in scored]].all() else "table"
        drift = self.beside(self._drift, scored) | {"order": order}
        # A fit finds a label's own conditions, and a copy finds other pieces of the same take.
        rivals = (self.beside(guesses, scored) for guesses in (self._fitted, self._copied))
        better = min(rivals, key=lambda own: own["mae"] if "mae" in own else -own["accuracy"])
        return {
            "drift_baseline": drift if self._personal else None,
            "conditions_baseline": better | {"differed": list(self.confounds)},
        }

    def beside(self, guesses: np.ndarray, scored: list[HeldOut]) -> dict[str, Any]:
        """`beaten` needs a one-sided test below 0.05: for affects a sign test on the segments.

        For a rating it is a t-test on whole groups, since a trace's pieces are not independent.
        """
        data, places = self._corpus.data, np.array([each.place for each in scored])
        if data.ratings is None:
            truth, predicted = data.membership[places], np.array([e.predicted for e in scored])
            ours, theirs = (metrics.is_right(truth, each) for each in (predicted, guesses[places]))
            p = metrics.sign_test(int((ours & ~theirs).sum()), int((theirs & ~ours).sum()))
            return {"accuracy": float(theirs.mean()), "p": p, "beaten": p < 0.05}
        truth, predicted = data.ratings[places], np.array([each.rating for each in scored])
        errors, groups = abs(guesses[places] - truth), data.groups[places]
        groups = np.unique(groups, return_inverse=True)[1]
        p = metrics.t_test(np.bincount(groups, errors - abs(predicted - truth)))
        return {"mae": float(errors.mean()), "p": p, "beaten": p < 0.05}
