"""The folds of a user-dependent or user-independent evaluation."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from padma_gpu.affect.folds import Fold, hold_out, members
from padma_gpu.affect.labelled import Labelled
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.errors import InputError
from padma_gpu.notices import Noted, listed
from padma_gpu.options import check_choice, check_count

MOST_LEFT_OUT, MANY_FOLDS = 60, 10


@dataclass(frozen=True)
class Protocol:
    name: str = "dependent"
    folds: int | None = None

    def __post_init__(self) -> None:
        check_choice("protocol", self.name, ("dependent", "independent"))
        if self.folds is not None:
            check_count("folds", self.folds, least=2)

    @property
    def personal(self) -> bool:
        return self.name == "dependent"

    def grouped(self, corpus: Corpus) -> Corpus:
        """The corpus, with `data.groups` naming what this protocol holds out whole."""
        return corpus if self.personal else corpus.pooled()

    def split(self, corpus: Corpus, seed: int) -> Noted[list[Fold]]:
        """Folds that test every row once. No row without a label is ever trained on."""
        step = self._within(corpus, seed) if self.personal else self._across(corpus, seed)
        blocked = [fold for fold in step.value if corpus.data.obstacle(fold.train)]
        if not blocked:
            return step
        people = ", ".join(dict.fromkeys(corpus.subjects[fold.test[0]] for fold in blocked))
        kind = "ratings" if corpus.study.rating else "affects"
        message = (
            f"{len(blocked)} of {len(step.value)} folds (subject {people}) leave fewer than two "
            f"{kind} to train on, so their segments get no prediction"
        )
        if len(blocked) == len(step.value):
            raise InputError(f"{message}. Add segments, or use `fit`, which holds none out.")
        return step._replace(warnings=[*step.warnings, message])

    def _across(self, corpus: Corpus, seed: int) -> Noted[list[Fold]]:
        families = members(np.arange(len(corpus.rows)), corpus.families)
        if len(families) < 2:
            raise InputError("the independent protocol needs at least two people")
        folds = hold_out(families, corpus.data.membership, self._count(families), seed)
        return Noted([Fold(corpus.labelled(fold.train), fold.test) for fold in folds])

    def _count(self, units: list[np.ndarray]) -> int | None:
        """Leaving one out takes time as the square of their number, and gains little from many."""
        return self.folds or (MANY_FOLDS if len(units) > MOST_LEFT_OUT else None)

    def _within(self, corpus: Corpus, seed: int) -> Noted[list[Fold]]:
        people, data, folds = corpus.learnable(), corpus.data, []
        for rows in people.value.values():
            known = corpus.labelled(rows)
            units = members(known, data.groups)
            split = hold_out(units, data.membership, self._count(units), seed)
            folds += [_with_gap(fold, corpus.takes.near(fold.test), data) for fold in split]
            if len(known) < len(rows):
                folds.append(Fold(known, np.setdiff1d(rows, known)))
        counts = Counter((row.subject, affect) for row in corpus.rows for affect in row.affects)
        lone = [f"{affect} (subject {who})" for (who, affect), n in counts.items() if n == 1]
        typo = f"one segment alone has {listed(lone)}, so it cannot be got right; is that a typo?"
        return Noted(folds, people.errors, [typo] if lone and data.ratings is None else [])


def held_out_as(corpus: Corpus, folds: list[Fold]) -> dict[str, int]:
    """How many `groups` of labelled segments were tested, and the `most` of them in one fold."""
    counts = [len(set(corpus.data.groups[corpus.labelled(fold.test)])) for fold in folds]
    return {"groups": sum(counts), "most": max(counts)}


def _with_gap(fold: Fold, near: np.ndarray, data: Labelled) -> Fold:
    """Without the test rows' neighbours, unless the training set has no more of their label."""
    train = np.setdiff1d(fold.train, near)
    lost = ~data.membership[train].any(0)
    train = np.union1d(train, fold.train[data.membership[fold.train][:, lost].any(1)])
    return fold if len(near) and data.obstacle(train) else Fold(train, fold.test)
