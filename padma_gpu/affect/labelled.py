"""Segments with their labels, from which training sets are drawn."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.affect.segments import Segments, Training

_SHORT = 6.0  # seconds; a longer segment may show its affect for only a part of its time


class Labelled(NamedTuple):
    segments: Segments
    affects: list[Any]
    """Or, with `ratings`, their name alone."""
    membership: np.ndarray
    """(segments, affects) booleans. A row with none is not for training."""
    groups: np.ndarray
    people: np.ndarray
    """A number for each segment."""
    ratings: np.ndarray | None = None
    loans: Mapping[int, Sequence[Any]] = {}
    """By a person's number: what others lend to a model of that person alone."""

    @classmethod
    def of(
        cls,
        segments: Segments,
        labels: Sequence[Sequence[Hashable]],
        groups: Any = None,
        people: Any = None,
    ) -> "Labelled":
        """By default each segment is a group, and all are one person's."""
        affects, count = _in_order({name for label in labels for name in label}), len(labels)
        membership = np.array([[affect in label for affect in affects] for label in labels], bool)
        groups = np.arange(count) if groups is None else _numbered(groups)
        people = np.zeros(count, int) if people is None else _numbered(people)
        return cls(segments, affects, membership.reshape(count, len(affects)), groups, people)

    def rated(self, name: str, ratings: np.ndarray) -> "Labelled":
        """With these in place of its affects. A NaN is not for training."""
        membership = np.isfinite(ratings)[:, None]
        return self._replace(affects=[name], membership=membership, ratings=ratings)

    def select(self, rows: np.ndarray) -> "Labelled":
        """These rows, and only the affects and the loans that they have."""
        present, people = self.membership[rows].any(0), self.people[rows]
        return Labelled(
            self.segments.select(rows),
            list(itertools.compress(self.affects, present)),
            self.membership[rows][:, present],
            self.groups[rows],
            people,
            None if self.ratings is None else self.ratings[rows],
            {person: self.loans[person] for person in self.loans.keys() & set(people)},
        )

    def training(self) -> Training:
        """All its rows must be `usable`."""
        alone = len(set(self.people)) == 1
        loans = self.loans.get(self.people[0], ()) if alone else ()
        affects = _in_order({*self.affects, *self._yet_to_come(loans)})
        membership = np.zeros((len(self.membership), len(affects)), bool)
        membership[:, list(map(affects.index, self.affects))] = self.membership
        labels = membership, self.groups, affects, self.people, self.ratings
        return Training(self.segments, *labels, loans)

    def _yet_to_come(self, loans: Sequence[Any]) -> set[Any]:
        """The affects of most lenders, for someone who has only begun to label short clips."""
        counts = Counter(affect for loan in loans for affect in loan.affects)
        usual = {affect for affect, count in counts.items() if count > len(loans) / 2}
        seconds = self.segments.face_counts / np.nan_to_num(self.segments.rates, nan=30)
        begun = len(seconds) < min(len(usual), 1.5 * len(self.affects))
        return usual if begun and np.median(seconds) <= _SHORT else set()

    def to(self, device: str) -> "Labelled":
        features = self.segments.features.to(device)
        return self._replace(segments=dataclasses.replace(self.segments, features=features))

    def usable(self, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` that have a label and a face."""
        return rows[self.membership[rows].any(1) & (self.segments.face_counts[rows] > 0)]

    def obstacle(self, rows: np.ndarray) -> str:
        """Why no model can be fitted to `rows`, if none can."""
        if not len(rows := self.usable(rows)):
            return "no labelled segment with a face"
        if self.ratings is None:
            kind = "affect"
            kinds = list(itertools.compress(self.affects, self.membership[rows].any(0)))
        else:
            kind, kinds = "rating", [f"{value:g}" for value in np.unique(self.ratings[rows])[:2]]
        return f"only one {kind} ({kinds[0]}); a model needs at least two" if len(kinds) < 2 else ""


def _in_order(affects: set[Any]) -> list[Any]:
    return sorted(affects, key=lambda a: (1, a.casefold(), a) if isinstance(a, str) else (0, a))


def _numbered(keys: Any) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]
