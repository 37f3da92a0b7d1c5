"""The linear read-out of a face, for one person or for strangers.

Both discount the directions in which faces vary for other reasons than the label. The constants
are in units where a training set's variance is about 2 in all.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from padma_gpu.affect.fused.people import Person, Population, inverse

_NOISE = 0.006  # in every direction, beyond what the training segments show
_STRANGERS_NOISE, _STRANGERS_TRUST = 0.02, 0.5
_MANNER = 0.006  # the same for how a person's expressions may differ from other people's
_USUALLY_OWN, _LEAST_OWN = 0.7, 0.1  # where people differ less than usual, more is borrowed
_STRENGTH = 0.5  # how much stronger or weaker than other people's they may be, as a variance
_HALF_TRUSTED = 3.5  # segments of each affect, at which log-likelihoods are twice too large


def product(vectors: Tensor, weights: Tensor) -> Tensor:
    """`vectors @ weights`. With few columns of weights, this way round is four times as fast."""
    return (weights.T.contiguous() @ vectors.T).T


class Linear(NamedTuple):
    weights: Tensor
    """(width, targets)."""
    biases: Tensor
    """These give scores, which estimate the targets."""
    contrast: Tensor
    """(targets, targets)."""
    levels: Tensor
    """These take scores to log-likelihoods, if exactly one affect is shown."""

    def __call__(self, vectors: Tensor) -> Tensor:
        return product(vectors, self.weights) + self.biases

    def likelihoods(self, scores: Tensor) -> Tensor:
        return torch.addmm(self.levels, scores, self.contrast)


def for_person(
    person: Person,
    movement: Tensor,
    count: int,
    gains: Tensor,
    others: Population | None,
    sparse: bool,
) -> Linear:
    """From `count` segments, and rows that say how the face moves within them.

    Slopes from a few segments are mostly noise along the directions in which like segments
    differ. There they give way to what `others` show, or to nothing.
    """
    each = count / (len(person.spread) + 1)  # segments behind a slope
    residuals, manners, expected = person.residuals, movement[:0], torch.zeros_like(person.slopes)
    unseen = _MANNER
    if others:
        own = min(1, _LEAST_OWN + others.individuality / _USUALLY_OWN)
        # A few people do not show every manner, and the fewer the columns, the more each holds.
        unseen = own * (_MANNER + float((others.manners * gains).square().sum(0).mean()))
        varying = inverse(person.spread.T @ person.spread) @ person.spread.T @ person.spread
        residuals, expected = torch.cat([residuals, others.residuals]), varying @ others.slopes
        manners = torch.cat(
            [own**0.5 * others.manners, _STRENGTH**0.5 * others.spread @ others.slopes]
        )
    residuals, manners, expected = residuals * gains, manners * gains, expected * gains
    # In a sparse study the residuals lie along the slopes, where it is unsure what is shown.
    errors = residuals[len(person.residuals) if sparse else 0 :] / each**0.5
    doubt = torch.cat([errors, manners])
    surprise = _solve(doubt, unseen + _NOISE / each, person.slopes * gains - expected)
    slopes = expected + unseen * surprise + surprise @ manners.T @ manners
    filters = _solve(torch.cat([residuals, movement * gains]), _NOISE, slopes)
    return _read_out(person, slopes, filters, gains, each / (each + _HALF_TRUSTED))


def for_strangers(people: Population, movement: Tensor, gains: Tensor) -> Linear:
    """For someone whose looks and manner are unknown, and so count as noise."""
    rows = torch.cat([people.residuals, movement, people.manners, people.looks]).mul_(gains)
    slopes = people.slopes * gains
    filters = _solve(rows, _STRANGERS_NOISE, slopes)
    return _read_out(people, slopes, filters, gains, _STRANGERS_TRUST)


def _read_out(
    of: Person | Population, slopes: Tensor, filters: Tensor, gains: Tensor, trust: float
) -> Linear:
    """`filters` are the `slopes` divided by the noise. `trust` scales the log-likelihoods."""
    covariance, separation = (of.spread.T @ of.spread).double(), (filters @ slopes.T).double()
    identity = torch.eye(len(covariance)).to(covariance)
    # Slopes that were drawn in would make the scores overshoot.
    responses = (filters @ (of.slopes * gains).T).double()
    size = ((covariance * responses).sum() / (covariance * separation).sum()).nan_to_num(1).clip(1)
    mixing = size * torch.linalg.solve(identity + size**2 * covariance @ separation, covariance)
    weights = (filters * gains).T @ mixing.float()
    steps = identity - of.targets  # from the mean to each affect alone
    contrast = (inverse(covariance) / size + size * separation) @ steps.T
    levels = -((steps @ separation) * steps).sum(1) / 2 - of.targets.double() @ contrast
    biases = of.targets - of.centre @ weights
    return Linear(weights, biases, trust * contrast.float(), trust * levels.float())


def _solve(rows: Tensor, floor: float, vectors: Tensor) -> Tensor:
    """`vectors @ inverse(rows.T @ rows + floor)`, among the rows or the columns if fewer."""
    wide = len(rows) < rows.shape[1]
    system = rows @ rows.T if wide else rows.T @ rows
    system.diagonal().add_(floor)
    factor, failed = torch.linalg.cholesky_ex(system)
    if failed and rows.dtype != torch.float64:  # a few rows dwarf the rest
        return _solve(rows.double(), floor, vectors.double()).to(vectors)
    if not wide:
        return torch.cholesky_solve(vectors.T, factor).T
    return (vectors - torch.cholesky_solve(rows @ vectors.T, factor).T @ rows) / floor
