"""Adapting a model of other people to a new one, from video that has no labels.

A stranger's looks shift all their scores. Taking out their mean would remove that shift, but from
someone who shows one affect throughout it would remove the affect. So many mixes of affects are
tried. Each implies a shift, and counts by how well it explains the stretches and by how usual a
shift it needs. Someone who may well show one affect throughout is left as they are.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logsumexp, softmax
from torch import Tensor

from padma_gpu.compute.arrays import to_numpy

FEWEST_PEOPLE = 3
_SHRINKAGE = 0.4  # towards affects that are all equally far apart, and noise that is round
_LOOKS_SHRINKAGE = 0.8  # the same for people's looks, of which few have been seen
_MOSTLY, _RISK = 0.8, 0.4  # a share of one affect, and the chance of it that forbids adapting
_MIXES, _EVENNESS = 200, (0.3, 3.0)  # how many are drawn from Dirichlet's law at each parameter
_SINGLE = 0.3  # the prior chance that someone shows one affect throughout
_INDEPENDENT = 20  # the most stretches that one person's are worth
_MOST = 200  # stretches that are looked at


class Strangers(NamedTuple):
    """How the scores of people who were held out lay."""

    means: Tensor
    """(affects, affects): the scores of each affect."""
    within: Tensor
    between: Tensor
    """Covariances: of a stretch about its person's level, and of a person's mean for an affect."""
    seconds: Tensor
    """The length of a stretch."""

    @classmethod
    def fit(
        cls, scores: Tensor, shown: np.ndarray, people: np.ndarray, seconds: float
    ) -> "Strangers":
        """From stretches' held-out `scores`, with the affect and the person of each."""
        values, count = to_numpy(scores).astype(float), scores.shape[1]
        people = np.unique(people, return_inverse=True)[1]
        steps = np.eye(count)[shown] - 1 / count
        centred = steps - _means(steps, people)[people]
        along = centred if centred.any() else steps - steps.mean(0)
        gap = max((along * values).sum() / (along * steps).sum(), 1e-3)
        left = values - gap * steps
        own = _means(left - _means(left, people)[people], shown, count)
        means = gap * (np.eye(count) - 1 / count) + (1 - _SHRINKAGE) * own + left.mean(0)
        left = values - means[shown]
        cells = _means(left, np.unique(people * count + shown, return_inverse=True)[1])
        between = _round(cells, _LOOKS_SHRINKAGE)
        within = _round(left - _means(left, people)[people]) + 0.05 * between
        return cls(
            *(torch.as_tensor(part).to(scores) for part in (means, within, between, [seconds]))
        )

    def read_out(self, stretches: Tensor) -> tuple[Tensor, Tensor] | None:
        """A `contrast` and `levels` for the person who gave these scores, if those are varied."""
        means, within, between = (to_numpy(part).astype(float) for part in self[:3])
        values = to_numpy(stretches).astype(float)[:: -(-len(stretches) // _MOST)]
        mixes, priors = _mixes(len(means))
        shifts = values.mean(0) - mixes @ means
        contrast = np.linalg.solve(within, means.T)
        levels = -(means.T * contrast).sum(0) / 2
        # What does not depend on the affect is the same for every mix, but for one term.
        logits = (values @ contrast + levels) - (shifts @ contrast)[:, None]
        rest = values.mean(0) - shifts
        fits = logsumexp(logits + np.log(mixes + 1e-9)[:, None], 2).mean(1)
        fits -= (np.linalg.solve(within, rest.T).T * rest).sum(1) / 2
        worth = len(values) / (1 + len(values) / _INDEPENDENT)
        usual = -(np.linalg.solve(between, shifts.T).T * shifts).sum(1) / 2
        weights = softmax(worth * fits + usual + priors)
        if weights @ (mixes.max(1) > _MOSTLY) > _RISK:
            return None
        shift, mix = weights @ shifts, weights @ mixes
        unsure = (shifts - shift).T * weights @ (shifts - shift)
        contrast = np.linalg.solve(within + unsure, means.T)
        levels = -(means.T * contrast).sum(0) / 2 - shift @ contrast + np.log(mix + 1e-2)
        return torch.as_tensor(contrast).to(stretches), torch.as_tensor(levels).to(stretches)


def _means(values: np.ndarray, groups: np.ndarray, count: int = 0) -> np.ndarray:
    sizes = np.bincount(groups, minlength=count).clip(1)
    return np.stack([np.bincount(groups, column, count) / sizes for column in values.T], 1)


def _round(rows: np.ndarray, shrinkage: float = _SHRINKAGE) -> np.ndarray:
    """Their covariance, drawn towards a round one. Scores sum to 1, which takes one direction."""
    covariance, count = rows.T @ rows / len(rows), rows.shape[1]
    level = np.trace(covariance) / (count - 1) + 1e-6
    return (1 - shrinkage) * covariance + shrinkage * level * np.eye(count)


@cache
def _mixes(affects: int) -> tuple[np.ndarray, np.ndarray]:
    """Shares of the affects that someone might show, and the log of each one's prior chance."""
    random = np.random.RandomState(0)  # whose numbers no release of NumPy may change
    drawn = np.concatenate(
        [random.dirichlet([evenness] * affects, _MIXES) for evenness in _EVENNESS]
    )
    priors = np.repeat([_SINGLE / affects, (1 - _SINGLE) / len(drawn)], [affects, len(drawn)])
    return np.concatenate([np.eye(affects), drawn]), np.log(priors)
