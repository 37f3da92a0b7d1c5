"""What one person's model borrows from the other people in a study."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from padma_gpu.affect.fused.people import Person, Population
from padma_gpu.affect.fused.windows import WINDOW, Layout, Windows

_RESIDUALS = 160  # rows, of all the lenders together


class Loan(NamedTuple):
    """One person's training segments, summed up for others to use."""

    person: Person
    affects: list[Any]
    layout: Layout


def pooled_loans(
    loans: Sequence[Loan], affects: list[Any], layout: Layout, device: torch.device
) -> Population | None:
    """For a model of these `affects`. Other affects still show which parts of a face tell."""
    if not (loans := [loan for loan in loans if loan.layout == layout]):
        return None
    names = list(dict.fromkeys([*affects, *(name for loan in loans for name in loan.affects)]))
    people = []
    for loan in loans:
        person, places = loan.person.to(device), list(map(names.index, loan.affects))
        people.append(fewer_residuals(person, _RESIDUALS // len(loans)).among(places, len(names)))
    others, count = Population.of(people, between=0), len(affects)
    if count == len(names):
        return others
    unshared = others.spread[:, count:] @ others.slopes[count:]
    return others._replace(
        targets=others.targets[:count],
        spread=others.spread[:, :count],
        slopes=others.slopes[:count],
        manners=torch.cat([others.manners, unshared]),
    )


def with_stand_ins(
    windows: Windows, membership: np.ndarray, others: Population
) -> tuple[Windows, np.ndarray]:
    """With one more segment for each affect that has none: the person's face, changed as other
    people's is by that affect."""
    lacking = np.eye(membership.shape[1], dtype=bool)[~membership.any(0)]
    means = torch.stack([part.mean(0) for part in windows.vectors.split(windows.counts)])
    faces = means.mean(0) + torch.as_tensor(lacking - membership.mean(0)).to(means) @ others.slopes
    faces[:, windows.movement].clamp_(min=0)
    more = replace(
        windows,
        vectors=torch.cat([windows.vectors, faces]),
        counts=windows.counts + [1] * len(faces),
        seconds=np.append(windows.seconds, [WINDOW] * len(faces)),
    )
    return more, np.concatenate([membership, lacking])


def fewer_residuals(person: Person, most: int = _RESIDUALS) -> Person:
    """With an even sample of them, which has about the same covariance."""
    count = len(person.residuals)
    if count <= most:
        return person
    sample = person.residuals[torch.arange(most) * count // most]
    return person._replace(residuals=sample * (count / most) ** 0.5)
