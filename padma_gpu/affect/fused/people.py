"""How one person's face varies with their labels, and what several people have in common.

A face is taken to be the person's own centre, plus a slope for each target, plus noise. A target
is an affect, from 0 to 1, or a rating.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

_FLAT = 1e-5  # of the largest variance among the targets; a direction with less has none


class Person(NamedTuple):
    """All that is kept of one person's training segments."""

    targets: Tensor
    """(targets,): their mean."""
    spread: Tensor
    """(directions, targets). As everywhere here, `rows.T @ rows` is a covariance."""
    centre: Tensor
    """(width,): the mean face."""
    slopes: Tensor
    """(targets, width), along the directions in which the targets vary."""
    residuals: Tensor
    """(rows, width): how segments with the same label differ."""
    error: Tensor
    """(1,): how much of the variance of `spread @ slopes` those alone would give."""

    @classmethod
    def fit(cls, faces: Tensor, targets: Tensor, weights: Tensor) -> "Person":
        """By least squares, with `weights` that sum to 1."""
        centre, base, roots = weights @ faces, weights @ targets, weights.sqrt()[:, None]
        faces, targets = (faces - centre) * roots, (targets - base) * roots
        spread = principal_axes(targets)
        slopes = inverse(spread.T @ spread) @ (targets.T @ faces)
        residuals, freedom = faces - targets @ slopes, len(faces) - len(spread) - 1
        error = residuals.square().sum()[None] * len(spread) / max(freedom, 1)
        return cls(base, spread, centre, slopes, residuals, error)

    def to(self, device: torch.device | str) -> "Person":
        return Person(*(part.to(device) for part in self))

    def among(self, places: list[int], count: int) -> "Person":
        """With their targets at these `places` among `count`, and the others at 0."""
        embedding = torch.eye(count).to(self.centre)[places]
        return self._replace(
            targets=self.targets @ embedding,
            spread=self.spread @ embedding,
            slopes=embedding.T @ self.slopes,
        )


class Population(NamedTuple):
    targets: Tensor
    spread: Tensor
    centre: Tensor
    slopes: Tensor
    residuals: Tensor
    """As those of a `Person`, for the typical one."""
    manners: Tensor
    """(rows, width): how people differ in their ways of showing the same thing."""
    looks: Tensor
    """(people, width): how they differ whatever they show."""
    individuality: float
    """The share of the variance of `manners` that is not just error."""

    @classmethod
    def of(cls, people: Sequence[Person], between: float) -> "Population":
        """`between` is how much a difference between people says of the slopes, against one within
        a person. It decides only where nobody has shown both of two affects."""
        root = len(people) ** 0.5
        targets = torch.stack([person.targets for person in people])
        centres = torch.stack([person.centre for person in people])
        base, centre = targets.mean(0), centres.mean(0)
        targets, centres = (targets - base) / root, (centres - centre) / root
        spreads = torch.cat([person.spread for person in people]) / root
        shown = torch.cat([person.spread @ person.slopes for person in people]) / root
        system = spreads.T @ spreads + between * targets.T @ targets
        slopes = inverse(system) @ (spreads.T @ shown + between * targets.T @ centres)
        residuals = torch.cat([person.residuals for person in people]) / root
        typical = base, principal_axes(torch.cat([spreads, targets])), centre, slopes, residuals
        manners, count = shown - spreads @ slopes, len(people)
        error = torch.cat([person.error for person in people]).mean() * (count - 1) / count
        individuality = float(1 - error / (manners.square().sum() + 1e-20))
        return cls(*typical, manners, centres - targets @ slopes, max(individuality, 0))


def principal_axes(rows: Tensor) -> Tensor:
    """The fewest rows that have the same covariance as these."""
    variances, axes = torch.linalg.eigh((rows.T @ rows).double().cpu())  # too small for a GPU
    kept = variances > (_FLAT * variances[-1]).clamp(min=1e-10)
    return (axes[:, kept] * variances[kept].sqrt()).T.to(rows)


def inverse(covariance: Tensor) -> Tensor:
    """Within the directions that have any variance."""
    return torch.linalg.pinv(covariance.double().cpu(), rtol=_FLAT, hermitian=True).to(covariance)
