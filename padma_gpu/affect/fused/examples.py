"""A training set condensed to a few rows for each segment, from which read-outs are fitted."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.fused.linear import Linear, for_person, for_strangers
from padma_gpu.affect.fused.people import Person, Population
from padma_gpu.affect.fused.windows import Windows

_WITHIN = 0.5  # how much movement within a segment counts, against differences between segments
_BACKGROUND = 0.5  # its weight in a sparse study, against that of all the affects together
_SAMPLE = 3000, 300  # windows that stand for that movement: without texture, and with it
_BARE = 0.5  # few columns need more noise each, or the first guess at what is shown sticks
_BETWEEN = 0.05  # how much a difference between people counts, against one within a person


class Bundle(NamedTuple):
    """The windows of one segment that show the same thing."""

    segment: int
    kind: int
    """An affect, or one more than the last for the windows that show none."""
    amounts: np.ndarray
    """How far each of the segment's windows belongs to it."""
    target: np.ndarray


def bundles_shown(shown: np.ndarray, counts: Sequence[int]) -> list[Bundle]:
    """`shown` (windows, affects) is how likely each window is to show each affect."""
    amounts, affects = np.column_stack([shown, 1 - shown.max(1)]), shown.shape[1]
    bundles = []
    for n, likelihoods in enumerate(np.split(amounts, np.cumsum(counts)[:-1])):
        for kind in np.flatnonzero(likelihoods.mean(0) > 1e-3).tolist():
            own, target = likelihoods[:, kind], np.zeros(affects)
            if kind < affects:
                target = own @ likelihoods[:, :-1] / own.sum()
                target[kind] = 1
            bundles.append(Bundle(n, kind, own, target))
    return bundles


class Examples:
    """Each bundle as the exact mean of its windows, and an even sample of their deviations.

    `people` has a number for each segment. With several, the read-outs are for strangers. With
    one, they may lean on `others`.
    """

    def __init__(
        self,
        windows: Windows,
        bundles: list[Bundle],
        people: np.ndarray,
        others: Population | None = None,
    ) -> None:
        self._tensor = partial(torch.as_tensor, device=windows.vectors.device)
        self._segments = np.array([bundle.segment for bundle in bundles])
        self._kinds = np.array([bundle.kind for bundle in bundles])
        self._shares = np.array([bundle.amounts.mean() for bundle in bundles])
        self._targets = self._tensor(np.array([bundle.target for bundle in bundles], np.float32))
        self._people, self._others = people[self._segments], others
        self._pooled = len(set(people)) > 1
        parts = windows.vectors.split(windows.counts)
        amounts = [self._tensor(np.float32(b.amounts / b.amounts.sum())) for b in bundles]
        self._means = torch.stack(
            [own @ parts[n] for own, n in zip(amounts, self._segments, strict=True)]
        )
        self._sampled, rows = _sample(bundles, windows.counts, _SAMPLE[windows.layout.textured])
        self._deviations = windows.vectors[self._tensor(rows)]
        self._deviations -= self._means[self._tensor(self._sampled)]
        self._known: dict[bytes, Person] = {}
        self._balance = partial(windows.balance, self._variance())
        self._textured = windows.layout.textured
        self._sparse = bool((self._kinds == self._targets.shape[1]).any())

    def fit(self, segments: np.ndarray) -> Linear:
        """From the bundles of the segments that are true in `segments`."""
        chosen = segments[self._segments]
        people, movement = self._each_person(chosen), _WITHIN * self._movement(chosen)
        if self._pooled:
            return for_strangers(Population.of(people, _BETWEEN), movement, self._balance())
        gains = self._balance(_explained(people[0]) if self._sparse else 1.0)
        if self._sparse and not self._textured:
            gains *= _BARE
        count = int(segments.sum())
        return for_person(people[0], movement, count, gains, self._others, self._sparse)

    def person(self) -> Person:
        """What another person's model may borrow of these."""
        return self._person(np.arange(len(self._kinds)))

    def _each_person(self, chosen: np.ndarray) -> list[Person]:
        return [self._person(rows) for rows in self._rows_by_person(chosen)]

    def _rows_by_person(self, chosen: np.ndarray) -> list[np.ndarray]:
        return [
            np.flatnonzero(chosen & (self._people == n)) for n in np.unique(self._people[chosen])
        ]

    def _person(self, rows: np.ndarray) -> Person:
        if (key := rows.tobytes()) not in self._known:
            at, weights = self._tensor(rows), self._tensor(self._weights(rows)).float()
            self._known[key] = Person.fit(self._means[at], self._targets[at], weights)
        return self._known[key]

    def _weights(self, rows: np.ndarray) -> np.ndarray:
        """Affects count alike, unless one is hardly ever shown; segments by how much they show."""
        kinds, shares, affects = self._kinds[rows], self._shares[rows], self._targets.shape[1]
        totals = np.bincount(kinds, shares, affects + 1)
        usual = totals / np.bincount(kinds, minlength=len(totals)).clip(1)
        present = usual[:-1][usual[:-1] > 0]
        share = present.mean() if len(present) else 1e-3
        worth = usual / (usual + 0.1 * share)
        worth[-1] = max(1 - share, 1e-3) * affects * _BACKGROUND
        weights = shares * worth[kinds] / totals[kinds]
        return weights / weights.sum()

    def _movement(self, chosen: np.ndarray) -> Tensor:
        """Rows with the covariance of the windows about their bundles' means."""
        weights = np.zeros(len(chosen))
        for rows in self._rows_by_person(chosen):
            weights[rows] = self._weights(rows)
        kept = np.flatnonzero(chosen[self._sampled])
        bundles = self._sampled[kept]
        weights = weights[bundles] / np.bincount(bundles, minlength=1)[bundles]
        roots = self._tensor(np.sqrt(weights / max(weights.sum(), 1e-30)), dtype=torch.float32)
        return self._deviations[self._tensor(kept)] * roots[:, None]

    def _variance(self) -> Tensor:
        """Of each column within a person, and a little of that between people."""
        everything = np.ones(len(self._kinds), bool)
        people = Population.of(self._each_person(everything), _BETWEEN)
        rows = people.spread @ people.slopes, people.residuals, people.manners
        within = sum(part.square().sum(0) for part in (*rows, self._movement(everything)))
        return within + _BETWEEN * people.looks.square().sum(0)


def _explained(person: Person) -> Tensor:
    """The share of each column's variance between bundles that the labels explain."""
    explained = (person.spread @ person.slopes).square().sum(0)
    return explained / (explained + person.residuals.square().sum(0) + 1e-20)


def _sample(bundles: list[Bundle], counts: list[int], most: int) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced windows of the bundles that have several: each one's bundle, and its row."""
    starts = np.cumsum(counts) - counts
    several = [n for n, bundle in enumerate(bundles) if counts[bundle.segment] > 1]
    several = several[:: -(-len(several) // most) or 1]
    owners, rows = [], []
    for n in several:
        mass = bundles[n].amounts.cumsum(dtype=np.float64)
        count = int(min(most // len(several), np.ceil(mass[-1])))
        chosen = np.searchsorted(mass, (np.arange(count) + 0.5) / count * mass[-1])
        owners += [n] * count
        rows += (starts[bundles[n].segment] + chosen).tolist()
    return np.array(owners, int), np.array(rows, int)
