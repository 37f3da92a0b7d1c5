"""Fitting the fused method to affects: which windows show them, and how far to trust the scores."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.fused import calibration, moments, typicality
from padma_gpu.affect.fused.examples import bundles_shown
from padma_gpu.affect.fused.model import Fused, evidence, stretches, without_take
from padma_gpu.affect.fused.strangers import FEWEST_PEOPLE, Strangers
from padma_gpu.affect.fused.trials import Trial, Trials
from padma_gpu.affect.fused.typicality import Typical
from padma_gpu.affect.fused.windows import running_mean
from padma_gpu.affect.segments import Training
from padma_gpu.compute.arrays import to_numpy

_BRIEF, _LONG = 4, 24  # windows in a typical segment: too few to be sparse, and likely to be
_RESTING = ("neutral", "none", "rest", "baseline", "no pain")
_SWITCHING = 0.75  # logits times seconds
_STRETCH = 2.0, 10.0  # seconds at least and at most, by which a stranger's video is taken in
_MOST_FRAMES = 2000  # windows that calibrate the probabilities of frames
_FRAME = 0.5  # what a frame's logits are expected to be worth, against a segment's


class AffectFitting:
    def __init__(self, training: Training, trials: Trials) -> None:
        self.affects, self.membership = training.affects, trials.membership
        self.trials, self.windows = trials, trials.windows
        self.shown = self.membership.repeat(self.windows.counts, 0).astype(np.float32)
        """(windows, affects): how likely each is to show each."""
        self.shares, self.resting, self.sparse = np.ones(len(self.affects)), -1, False
        self.trial = self._trial(self.shown)
        extras, length = training.segments.extras, float(np.median(self.windows.counts))
        self.rest = extras[0].rest if extras else None
        timed = sum(extra.timed for extra in extras) > len(self.membership) / 2
        if length >= _BRIEF and not timed and training.membership.any(0).all():
            # The segments' length says what to expect, and the held-out scores can overrule it.
            novel, scores = moments.novelty(self.windows, self.membership), self.trial.scores
            t = moments.sparseness(novel, _arrays(scores), self.membership, trials.trusted)
            if t > (-0.5 if length > _LONG else 0.5):
                self._keep_what_tells(novel)

    def model(self) -> Fused:
        scores, membership, tested = self.trial.scores, self.membership, self.trials.tested
        slope, middle, threshold = calibration.frame_scale(_arrays(scores), self.shown, self.sparse)
        shares = torch.as_tensor(self.shares, device=scores[0].device)
        summed = to_numpy(torch.stack([evidence(slope * (s - middle), shares) for s in scores]))
        present = calibration.best_cut(summed[:, self.shares > 0], membership[:, self.shares > 0])
        linear, mixed = self.trials.final(self.trial), bool((membership.sum(1) > 1).any())
        more: dict[str, Any] = {} if self.sparse else {"typical": self._typical()}
        if single := not self.sparse and not mixed:
            summed, factor = self._held_out_logits()
            more |= {"contrast": factor * linear.contrast, "levels": factor * linear.levels}
            more |= {"strangers": self._strangers()}
        priors = calibration.base_rates(membership)
        scale = calibration.logit_scale(
            summed[tested], membership[tested], self._cases(), priors, self.resting, single
        )
        if single:  # the model's logits are a frame's, which say less than a segment's
            scale = scale._replace(factor=scale.factor / factor, offsets=scale.offsets * factor)
        return Fused(
            weights=linear.weights,
            biases=linear.biases,
            shares=shares,
            offsets=torch.as_tensor(scale.offsets, device=shares.device),
            blind=torch.as_tensor(scale.blind, device=shares.device),
            sparse=self.sparse,
            resting=self.resting,
            slope=slope,
            middle=middle,
            threshold=threshold,
            confidence=scale.factor,
            present=present,
            mixed=mixed,
            switching=_SWITCHING,
            **self.trials.reading() | more,
        )

    def _cases(self) -> int:
        return int(self.trials.trusted.sum())

    def _trial(self, shown: np.ndarray) -> Trial:
        trial = self.trials.run(bundles_shown(shown, self.windows.counts))
        return (
            trial._replace(scores=list(map(without_take, trial.scores))) if self.sparse else trial
        )

    def _keep_what_tells(self, novel: list[np.ndarray]) -> None:
        self.sparse = True
        scores = _arrays(self._trial(moments.most_novel(novel, self.membership)).scores)
        self.shown, self.shares = moments.telling(novel, scores, self.membership)
        self.resting = self._resting(novel, scores)
        if self.resting >= 0:
            self.shown[:, self.resting] = self.shares[self.resting] = 0
        self.trial = self._trial(self.shown)

    def _named_rest(self) -> int:
        names = [str(affect).casefold() for affect in self.affects]
        return next((names.index(name) for name in _RESTING if name in names), -1)

    def _resting(self, novel: list[np.ndarray], scores: list[np.ndarray]) -> int:
        """The affect whose name says so; or else one whose segments hold little that is novel,
        and next to nothing that carries over to another of them."""
        if (named := self._named_rest()) >= 0:
            return named
        totals = self.windows.counts @ self.membership
        novelty = np.concatenate(novel) @ self.shown / totals
        held_out = (np.concatenate(scores) * self.shown).sum(0) / totals
        least = int(novelty.argmin())
        usual_novelty, usual_score = np.median(np.delete([novelty, held_out], least, 1), 1)
        resting = novelty[least] < usual_novelty / 5 and held_out[least] < usual_score / 8
        return least if resting else -1

    def _held_out_logits(self) -> tuple[np.ndarray, float]:
        """Each segment's mean, and the factor that suits a single frame's."""
        pairs = zip(self.trials.folds.tolist(), self.trial.scores, strict=True)
        logits = _arrays(self.trial.models[fold].likelihoods(scores) for fold, scores in pairs)
        rows = np.flatnonzero(self.trials.tested.repeat(self.windows.counts))
        rows = rows[:: -(-len(rows) // _MOST_FRAMES)]
        sample = _FRAME * np.concatenate(logits)[rows], self.shown[rows], self._cases()
        scale = calibration.logit_scale(*sample, np.zeros(len(self.affects)), natural=True)
        return np.array([each.mean(0) for each in logits], float), _FRAME * scale.factor

    def _typical(self) -> Typical:
        trials, counts = self.trials, np.array(self.windows.counts)
        shape, movement = self.windows.layout.expression(self.windows.vectors)
        shown, scores = torch.as_tensor(self.shown).to(shape), torch.cat(self.trial.scores)
        affects, dealt = (scores - 1e3 * (1 - shown)).argmax(1), trials.dealt.repeat(counts)
        whole = Typical.fit(shape, movement, shown)
        half = int(typicality.SECONDS * counts.sum() / self.windows.seconds.sum() / 2)
        averaged = running_mean(
            whole.parts(scores, shape, movement), half, np.r_[0, counts.cumsum()]
        )
        clues = []
        for fold in np.unique(trials.folds[trials.tested]):
            train = torch.as_tensor(dealt != fold, device=shape.device)
            test = torch.as_tensor((trials.folds == fold).repeat(counts), device=shape.device)
            own = Typical.fit(shape[train], movement[train], shown[train], whole.stillness)
            clues.append(own.clues(averaged[test], affects[test]))
        whole = whole.tested(torch.cat(clues), bool(trials.trusted.any()))
        if self.rest is None or self._named_rest() >= 0:
            return whole
        return whole._replace(rests=torch.as_tensor(self.rest[None]).to(shape))

    def _strangers(self) -> Strangers | None:
        trials, rows = self.trials, np.flatnonzero(self.trials.trusted)
        if len(set(trials.people[rows])) < FEWEST_PEOPLE:
            return None
        seconds = self.windows.seconds
        each = float(np.clip(np.median(seconds), *_STRETCH))
        parts = [stretches(self.trial.scores[n], seconds[n], each) for n in rows]
        rows = rows.repeat([len(part) for part in parts])
        shown = self.membership[rows].argmax(1)
        return Strangers.fit(torch.cat(parts), shown, trials.people[rows], each)


def _arrays(scores: Iterable[Tensor]) -> list[np.ndarray]:
    return [to_numpy(segment) for segment in scores]
