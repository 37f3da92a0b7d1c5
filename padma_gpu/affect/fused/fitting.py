"""Fitting the fused method. All that it tunes is tuned on folds inside the training segments."""

from collections.abc import Iterable

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor

from padma_gpu.affect.fused import moments
from padma_gpu.affect.fused.model import Fused, evidence, without_take
from padma_gpu.affect.fused.ridge import Examples
from padma_gpu.affect.fused.windows import Windows
from padma_gpu.affect.kmeans.solver import Solver
from padma_gpu.affect.measures import shared_measures
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.segments import Training
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.cuda import load_solvers
from padma_gpu.compute.executors import thread_map

_FOLDS = 4
_BRIEF, _LONG = 4, 24  # windows in a typical segment: too few to be sparse, and likely to be
_RESTING = ("neutral", "none", "rest", "baseline", "no pain")
_FALSE_ALARMS = 0.04  # of the held-out windows at rest


def fit_fused(trainings: list[Training], options: Learning, solver: Solver) -> list[Fused]:
    """Fit a model to each. See `fit_models`."""
    cache: dict = {}
    load_solvers(trainings[0].segments.features.device)
    return thread_map(lambda training: _Fitting(training, cache).run(), trainings, solver.threads)


class _Fitting:
    def __init__(self, training: Training, cache: dict) -> None:
        self.training, self.membership = training, training.membership
        extras = training.segments.extras
        self.posed = bool(extras)
        self.textured = self.posed and all(extra.appearance is not None for extra in extras)
        self.measures = shared_measures(extras)
        self.windows = Windows.of(
            training.segments, self.posed, self.textured, cache, self.measures
        )
        # Groups are dealt to the folds affect by affect, in the order of their first segments.
        _, firsts, group = np.unique(training.groups, return_index=True, return_inverse=True)
        turn = np.lexsort((firsts, self.membership.argmax(1)[firsts])).argsort()
        self.folds = turn[group] % _FOLDS
        elsewhere = np.array([self.membership[self.folds != n].any(0) for n in range(_FOLDS)])
        self.trusted = np.asarray((elsewhere[self.folds] >= self.membership).all(1))
        """Whether the other folds have a segment's affects."""

    def run(self) -> Fused:
        membership, length = self.membership, float(np.median(self.windows.counts))
        shown = membership.repeat(self.windows.counts, 0).astype(np.float32)
        novel, examples = moments.novelty(self.windows, membership), Examples(self.windows, shown)
        scores = self._held_out_scores(examples)
        # The segments' length says what to expect, and the held-out scores can overrule it.
        t = moments.sparseness(novel, _arrays(scores), membership, self.trusted)
        sparse = length >= _BRIEF and t > (-0.5 if length > _LONG else 0.5)
        shares, resting = np.ones(membership.shape[1]), -1
        if sparse:
            guess = Examples(self.windows, moments.most_novel(novel, membership))
            first_scores = _arrays(map(without_take, self._held_out_scores(guess)))
            shown, shares = moments.telling(novel, first_scores, membership)
            if (resting := self._resting(shown, novel, first_scores)) >= 0:
                shown[:, resting] = shares[resting] = 0
            examples = Examples(self.windows, shown)
            scores = list(map(without_take, self._held_out_scores(examples)))
        slope, middle, threshold = self._frame_scale(_arrays(scores), shown, sparse)
        amounts = torch.as_tensor(shares, device=scores[0].device)
        summed = to_numpy(torch.stack([evidence(slope * (s - middle), amounts) for s in scores]))
        confidence, offsets = self._segment_scale(summed, resting)
        linear = examples.fit(np.ones(len(membership), bool))
        return Fused(
            weights=linear.weights,
            biases=linear.biases,
            shares=amounts,
            offsets=torch.as_tensor(offsets, device=amounts.device),
            features=self.training.segments.features.shape[1],
            posed=self.posed,
            textured=self.textured,
            sparse=sparse,
            resting=resting,
            slope=slope,
            middle=middle,
            threshold=threshold,
            confidence=confidence,
            present=_best_cut(summed[:, shares > 0], membership[:, shares > 0]),
            mixed=bool((membership.sum(1) > 1).any()),
            measures=self.measures,
        )

    def _held_out_scores(self, examples: Examples) -> list[Tensor]:
        """Each segment's scores by a model that never saw it; or, if it has to, by one that did."""
        folds = np.where(self.trusted, self.folds, -1).tolist()
        models = {fold: examples.fit(self.folds != fold) for fold in set(folds)}
        parts = self.windows.vectors.split(self.windows.counts)
        return [models[fold](part) for fold, part in zip(folds, parts, strict=True)]

    def _resting(self, shown: np.ndarray, novel: list[np.ndarray], scores: list[np.ndarray]) -> int:
        """The affect whose name says so; or else one whose segments hold little that is novel,
        and next to nothing that carries over to another of them."""
        names = [str(affect).casefold() for affect in self.training.affects]
        for name in filter(names.__contains__, _RESTING):
            return names.index(name)
        totals = self.windows.counts @ self.membership
        novelty = np.concatenate(novel) @ shown / totals
        held_out = (np.concatenate(scores) * shown).sum(0) / totals
        least = int(novelty.argmin())
        usual_novelty, usual_score = np.median(np.delete([novelty, held_out], least, 1), 1)
        resting = novelty[least] < usual_novelty / 5 and held_out[least] < usual_score / 20
        return least if resting else -1

    def _frame_scale(
        self, scores: list[np.ndarray], shown: np.ndarray, sparse: bool
    ) -> tuple[float, float, float]:
        """`Fused.slope`, `middle` and `threshold`, as for two Gaussians of one variance."""
        score, shown = np.concatenate(scores).astype(float), shown + 1e-9
        absent = 1 + 2e-9 - shown.astype(float)
        high, low = np.average(score, weights=shown), np.average(score, weights=absent)
        spread = np.average((score - high) ** 2, weights=shown) * shown.mean() + 1e-3
        spread += np.average((score - low) ** 2, weights=absent) * absent.mean()
        # Segments, not windows, are the independent cases, so a few can be lucky.
        gap = max(high - low - np.sqrt(spread / len(scores)), 1e-3 * spread)
        threshold = (high + low) / 4
        if sparse:
            at_rest = np.quantile(
                score.max(1), 1 - _FALSE_ALARMS, weights=absent.min(1), method="inverted_cdf"
            )
            threshold = max(threshold, at_rest)
        return float(gap / spread), float(high + low) / 2, float(threshold)

    def _segment_scale(self, summed: np.ndarray, resting: int) -> tuple[float, np.ndarray]:
        """`Fused.confidence` and `offsets`, by likelihood. The labels are softened by Laplace's
        rule, so that a few right answers give no certainty."""
        affects = summed.shape[1]
        targets = self.membership / self.membership.sum(1, keepdims=True) * self.trusted.sum()
        targets = targets + 1 / affects if self.trusted.any() else self.membership + 1 / affects
        size = float(np.ptp(summed, axis=1).mean()) + 1e-9
        shifts = np.linspace(-0.5, 1, 31) * size if resting >= 0 else np.zeros(1)
        offsets = np.outer(shifts, np.arange(affects) == resting)
        levels = np.geomspace(0.05, 100, 40) / size
        fits = [
            (log_softmax(level * (summed + offsets[:, None]), 2) * targets).sum((1, 2))
            for level in levels
        ]
        level, shift = np.unravel_index(np.argmax(fits), (len(levels), len(shifts)))
        return float(levels[level]), offsets[shift]


def _arrays(scores: Iterable[Tensor]) -> list[np.ndarray]:
    return [to_numpy(segment) for segment in scores]


def _best_cut(values: np.ndarray, truth: np.ndarray) -> float:
    """The threshold on `values` that gets most of `truth` right."""
    order = np.argsort(values, None, kind="stable")
    ranked, gains = values.ravel()[order], 1 - 2 * truth.ravel()[order].astype(int)
    at = int(gains.cumsum().argmax())
    return float(ranked[at : at + 2].mean())
