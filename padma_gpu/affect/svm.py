"""A polynomial SVM for several classes, its degree and cost chosen by cross-validation."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

GRID = tuple(itertools.product((2, 1, 3), (1.0, 10.0, 0.1)))
"""(degree, C); the earlier wins a tie."""
_FOLDS = 3
_SEARCH_VECTORS = 2400  # the search runs on whole bags up to this many vectors: SVMs are quadratic
_CHUNK = 1 << 22  # kernel values held at once


class Svm(NamedTuple):
    support: Tensor
    """(vectors, features)."""
    weights: Tensor
    """(vectors, pairs of classes)."""
    biases: Tensor
    degree: int

    def votes(self, vectors: Tensor) -> Tensor:
        """(vectors, classes): the pairings that a class wins, give or take a third by margin."""
        classes = (1 + math.isqrt(1 + 8 * len(self.biases))) // 2
        first, second = torch.triu_indices(classes, classes, 1, device=vectors.device)
        sides = torch.eye(classes, dtype=torch.float64, device=vectors.device)
        votes = []
        for part in vectors.double().split(max(1, _CHUNK // len(self.support))):
            kernel = (part @ self.support.T / part.shape[1] + 1) ** self.degree
            decisions = kernel @ self.weights + self.biases
            wins = (decisions > 0).double()
            margins = decisions @ (sides[first] - sides[second])
            won = wins @ sides[first] + (1 - wins) @ sides[second]
            votes.append(won + margins / (3 * (margins.abs() + 1)))
        return torch.cat(votes)


def fit_svm(vectors: np.ndarray, labels: np.ndarray, degree: int, cost: float) -> Svm:
    """LIBSVM's one-against-one machine. Every class from 0 up must occur in `labels`."""
    from sklearn.svm import SVC

    model = SVC(C=cost, kernel="poly", degree=degree, gamma=1 / vectors.shape[1], coef0=1)
    model.fit(vectors, labels)
    class_of = np.repeat(np.arange(len(model.classes_)), model.n_support_)
    duals, sign = model.dual_coef_, -1 if len(model.classes_) == 2 else 1  # two are turned round
    weights = [
        duals[second - 1] * (class_of == first) + duals[first] * (class_of == second)
        for first, second in itertools.combinations(range(len(model.classes_)), 2)
    ]
    arrays = model.support_vectors_, sign * np.stack(weights, 1), sign * model.intercept_
    support, pairings, biases = map(torch.from_numpy, arrays)
    return Svm(support, pairings, biases, degree)


def search(
    bags: list[np.ndarray], labels: np.ndarray, groups: np.ndarray, seed: int
) -> tuple[int, float]:
    """The (degree, C) under which most held-out bags of vectors get their label by majority."""
    order = np.random.default_rng(seed).permutation(len(bags))
    order = order[np.cumsum([len(bags[n]) for n in order]) <= _SEARCH_VECTORS]
    order = order[np.argsort(labels[order], kind="stable")]
    dealt = {group: n % _FOLDS for n, group in enumerate(dict.fromkeys(groups[order]))}
    fold_of = np.repeat([dealt[group] for group in groups[order]], [len(bags[n]) for n in order])
    bag_of = np.repeat(order, [len(bags[n]) for n in order])
    vectors, right = np.concatenate([bags[n] for n in order]), np.zeros(len(GRID))
    for fold in range(_FOLDS):
        held = fold_of == fold
        classes, known = np.unique(labels[bag_of[~held]], return_inverse=True)
        if len(classes) < 2 or not held.any():
            continue
        tested, tested_bag = np.unique(bag_of[held], return_inverse=True)
        for n, setting in enumerate(GRID):
            votes = fit_svm(vectors[~held], known, *setting).votes(torch.from_numpy(vectors[held]))
            chosen = majority(votes, torch.from_numpy(tested_bag), len(tested)).argmax(1)
            right[n] += (classes[chosen.numpy()] == labels[tested]).sum()
    return GRID[int(right.argmax())]


def majority(votes: Tensor, bag_of: Tensor, bags: int) -> Tensor:
    """(bags, classes): the share of a bag's vectors that each class wins. NaN for an empty bag.

    The mean of the `votes`, made too small to outweigh one vector, breaks ties.
    """
    votes, bag_of = votes.cpu(), bag_of.cpu()  # summed in a fixed order
    classes = votes.shape[1]
    sizes = torch.bincount(bag_of, minlength=bags)[:, None]
    wins = torch.nn.functional.one_hot(votes.argmax(1), classes)
    ballots = wins + votes / ((classes + 1) * 10 * sizes[bag_of])
    return votes.new_zeros(bags, classes).index_add_(0, bag_of, ballots) / sizes
