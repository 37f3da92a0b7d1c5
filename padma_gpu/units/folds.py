"""Folds of people whose action units are about as frequent, and samples of their frames."""

from typing import NamedTuple

import numpy as np

from padma_gpu.units.scoring import mean

_SWEEPS = 5


def deal(rates: np.ndarray, families: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each person's fold, from their base rates (people, units). A family is never split."""
    centred = np.nan_to_num(rates - mean(rates))
    profiles = np.column_stack([centred / (centred.std(0) + 1e-9), ~np.isnan(rates)])
    family = np.unique(families, return_inverse=True)[1]
    sizes, sums = np.bincount(family), np.zeros((family.max() + 1, profiles.shape[1]))
    np.add.at(sums, family, profiles)
    order = np.random.default_rng(seed).permutation(len(sizes))
    fold, people = np.zeros(len(sizes), int), np.zeros(folds, int)
    for n in order[np.argsort(-sizes[order], kind="stable")]:
        fold[n] = people.argmin()
        people[fold[n]] += sizes[n]
    totals = np.eye(folds)[fold].T @ sums
    for n in np.tile(order, _SWEEPS):  # the swap that most lowers the folds' summed squares
        moved = sums - sums[n]
        change = (moved * (moved + totals[fold[n]] - totals[fold])).sum(1)
        other = np.where(sizes == sizes[n], change, 0).argmin()
        if sizes[other] == sizes[n] and change[other] < -1e-9:
            totals[fold[n]] += moved[other]
            totals[fold[other]] -= moved[other]
            fold[[n, other]] = fold[[other, n]]
    return fold[family]


class Round(NamedTuple):
    """The frames that train, that choose C and the threshold, and that test."""

    train: np.ndarray
    tune: np.ndarray
    test: np.ndarray


def roles(fold: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The people who train, tune and test in this round."""
    tune, test = fold == (number + 1) % (fold.max() + 1), fold == number
    return np.flatnonzero(~tune & ~test), np.flatnonzero(tune), np.flatnonzero(test)


def sample(
    frames: list[np.ndarray], people: np.ndarray, most: int | None, rng: np.random.Generator
) -> np.ndarray:
    """These people's `frames`, or `most` of each one's at random, in order."""
    parts = [frames[n] for n in people]
    if most:
        parts = [rng.choice(part, most, False) if len(part) > most else part for part in parts]
    return np.sort(np.concatenate([np.zeros(0, int), *parts]))
