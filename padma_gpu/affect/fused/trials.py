"""The folds inside a training set, on which the fused method tunes all that it tunes."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from padma_gpu.affect.fused.examples import Bundle, Examples
from padma_gpu.affect.fused.familiarity import Familiar
from padma_gpu.affect.fused.lending import pooled_loans, with_stand_ins
from padma_gpu.affect.fused.linear import Linear
from padma_gpu.affect.fused.windows import Windows
from padma_gpu.affect.segments import Training

_FOLDS = 4


class Trial(NamedTuple):
    """Read-outs of some examples, and what they say of the segments that they did not see."""

    examples: Examples
    models: dict[int, Linear]
    """By fold. That of -1 has seen every segment."""
    scores: list[Tensor]
    """Each segment's (windows, targets)."""


class Trials:
    def __init__(self, training: Training, cache: dict) -> None:
        membership, ratings = training.membership, training.ratings
        self.windows = Windows.of(training.segments, cache)
        layout, device = self.windows.layout, self.windows.vectors.device
        self._others = pooled_loans(training.loans, training.affects, layout, device)
        groups, people = training.groups, training.people
        if self._others and not membership.any(0).all():
            self.windows, membership = with_stand_ins(self.windows, membership, self._others)
            groups, people = np.append(groups, -1 - np.arange(len(membership) - len(groups))), None
        self.membership = membership
        self.people = np.zeros(len(membership), int) if people is None else people
        # Groups are dealt to the folds in the order of their first segments' labels.
        _, firsts, group = np.unique(groups, return_index=True, return_inverse=True)
        labels = membership.argmax(1) if ratings is None else ratings
        self.groups = group
        count = _FOLDS
        if ratings is None and len(set(self.people)) == 1:  # a fold takes one of each affect
            count = int(np.clip(np.median(membership[firsts].sum(0)), 2, _FOLDS))
        self.dealt = np.lexsort((firsts, labels[firsts])).argsort()[group] % count
        if ratings is None:
            elsewhere = np.array([membership[self.dealt != n].any(0) for n in range(count)])
            self.trusted = np.asarray((elsewhere[self.dealt] >= membership).all(1))
            """Whether the other folds have what it takes to score a segment."""
        else:
            varied = [len(set(ratings[self.dealt != n])) > 1 for n in range(count)]
            self.trusted = np.array(varied)[self.dealt]
        self.folds = np.where(self.trusted, self.dealt, -1)

    @property
    def tested(self) -> np.ndarray:
        """The segments to calibrate on: the trusted ones, or for want of any, all."""
        return self.trusted | ~self.trusted.any()

    def examples(self, bundles: list[Bundle]) -> Examples:
        return Examples(self.windows, bundles, self.people, self._others)

    def run(self, bundles: list[Bundle]) -> Trial:
        """Score each segment by a model that never saw it; or, if it has to, by one that did."""
        examples, folds = self.examples(bundles), self.folds.tolist()
        models = {fold: examples.fit(self.dealt != fold) for fold in set(folds)}
        parts = zip(folds, self.windows.vectors.split(self.windows.counts), strict=True)
        return Trial(examples, models, [models[fold](part) for fold, part in parts])

    def final(self, trial: Trial) -> Linear:
        return trial.models.get(-1) or trial.examples.fit(np.ones(len(self.folds), bool))

    def reading(self) -> dict[str, Any]:
        """A `Reader`'s fields, but for its weights and biases."""
        windows = self.windows
        return windows.layout._asdict() | {
            "measures": list(windows.layout.measures),
            "familiar": Familiar.fit(windows, self.groups.max() + 1),
            "ceilings": windows.vectors[:, windows.movement].amax(0),
        }
