"""A linear score for each affect, fitted to the windows that show it against all the others."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.fused.windows import Windows

_PENALTY = 0.015
_WITHIN = 0.5  # how much movement within a segment counts, against differences between segments
_BACKGROUND = 0.5  # its weight in a sparse study, against that of all the affects together
_SAMPLE = 1000  # windows that stand for that movement


class Linear(NamedTuple):
    weights: Tensor
    """(width, affects)."""
    biases: Tensor

    def __call__(self, vectors: Tensor) -> Tensor:
        return torch.addmm(self.biases, vectors, self.weights)


class Examples:
    """Each segment as a few bundles: its windows that show each of its affects, and the rest.

    `shown` (windows, affects) is how likely each window is to show each affect. A bundle is the
    exact mean of its windows, and an even sample of their deviations from it.
    """

    def __init__(self, windows: Windows, shown: np.ndarray) -> None:
        self._windows, self._affects = windows, shown.shape[1]
        amounts = np.column_stack([shown, 1 - shown.max(1)]).astype(np.float32)
        most = max(2, _SAMPLE // (2 * len(windows.counts)))  # deviations in a bundle
        bundles, means, samples = [], [], []
        by_segment = np.split(amounts, np.cumsum(windows.counts)[:-1])
        vectors = windows.vectors.split(windows.counts)
        for n, (likelihoods, x) in enumerate(zip(by_segment, vectors, strict=True)):
            for kind in np.flatnonzero(likelihoods.mean(0) > 1e-3):
                mass = likelihoods[:, kind].cumsum(dtype=np.float64)
                count, weights = int(min(most, np.ceil(mass[-1]))), likelihoods[:, kind] / mass[-1]
                chosen = np.searchsorted(mass, (np.arange(count) + 0.5) / count * mass[-1])
                sample = x[torch.as_tensor(chosen, device=x.device)]
                target = np.zeros(self._affects)  # as it stays for the windows that show none
                if kind < self._affects:
                    target = weights @ likelihoods[:, :-1]
                    target[kind] = 1
                bundles.append((n, kind, mass[-1] / len(x), count, target))
                means.append(torch.as_tensor(weights).to(x) @ x)
                samples.append(sample - sample.mean(0))
        self._segments, self._kinds, self._shares, self._counts, self._targets = map(
            np.array, zip(*bundles, strict=True)
        )
        self._means, self._deviations = torch.stack(means), torch.cat(samples)

    def _weights(self, chosen: np.ndarray) -> np.ndarray:
        """Affects count alike, unless one is hardly ever shown; segments by how much they show."""
        kinds, shares = self._kinds[chosen], self._shares[chosen]
        totals = np.bincount(kinds, shares, self._affects + 1)
        usual = totals / np.bincount(kinds, minlength=len(totals)).clip(1)
        present = usual[:-1][usual[:-1] > 0]
        share = present.mean() if len(present) else 1e-3
        worth = usual / (usual + 0.1 * share)
        worth[-1] = max(1 - share, 1e-3) * self._affects * _BACKGROUND
        weights = shares * worth[kinds] / totals[kinds]
        return weights / weights.sum()

    def fit(self, segments: np.ndarray) -> Linear:
        """Ridge regression on the bundles of the segments that are true in `segments`."""
        chosen = segments[self._segments]
        tensor = partial(torch.as_tensor, device=self._means.device)
        weights, counts = tensor(self._weights(chosen)).float(), tensor(self._counts[chosen])
        means, targets = self._means[tensor(chosen)], tensor(self._targets[chosen]).float()
        rows = self._deviations[tensor(chosen.repeat(self._counts))]
        bundle = torch.repeat_interleave(counts)
        centre, base, per_row = weights @ means, weights @ targets, (weights / counts)[bundle]
        means -= centre
        # A column counts by the share of its variance between bundles that the labels explain.
        members = tensor(self._kinds[chosen] == np.unique(self._kinds[chosen])[:, None]) * weights
        between = ((members @ means).square() / members.sum(1, keepdim=True)).sum(0)
        overall = weights @ means.square()
        variance = overall + per_row @ rows.square()
        gains = self._windows.balance(variance, between / (overall + 1e-20))
        roots = per_row.sqrt()[:, None]
        rows = rows.mul_(_WITHIN).add_(means[bundle]).mul_(gains).mul_(roots)
        slopes = _ridge(rows, (targets - base)[bundle] * roots) * gains[:, None]
        return Linear(slopes, base - centre @ slopes)


def _ridge(rows: Tensor, targets: Tensor) -> Tensor:
    """In the space of the rows or of the columns, whichever is smaller."""
    wide = rows.shape[1] > len(rows)
    system = rows @ rows.T if wide else rows.T @ rows
    system.diagonal().add_(_PENALTY)
    factor = torch.linalg.cholesky(system)
    if wide:
        return rows.T @ torch.cholesky_solve(targets, factor)
    return torch.cholesky_solve(rows.T @ targets, factor)
