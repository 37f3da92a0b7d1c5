"""Merging clusters between which the face jitters (Huang et al., Table 2)."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.runs import Runs, count_jitter
from padma_gpu.compute.arrays import to_numpy


def merge_clusters(runs: Runs, centres: Tensor, brief: int, xi: float) -> tuple[Tensor, Runs]:
    """Merge until nothing more does. Returns each cluster's final label (int32), and the runs.

    The runs stay on their device. The choice among a few hundred centres is made on the host, in
    NumPy, whose small operations are quicker: there can be a round for every cluster.
    """
    clusters, device = len(centres), centres.device
    means = to_numpy(centres).astype(np.float64)
    sizes = runs.bounds.new_zeros(clusters).index_add_(0, runs.labels, runs.bounds.diff()).tolist()
    final, live = np.arange(clusters, dtype=np.int32), np.ones(clusters, bool)
    while pairs := _pairs(to_numpy(count_jitter(runs, brief, clusters)), means, live, xi):
        for p, q in pairs:
            means[p] = (sizes[p] * means[p] + sizes[q] * means[q]) / (sizes[p] + sizes[q])
            sizes[p] += sizes[q]
            final[final == q], live[q] = p, False
        runs = runs.relabel(torch.from_numpy(final).to(device))
    return torch.from_numpy(final).to(device), runs


def _pairs(
    jitter: np.ndarray, means: np.ndarray, live: np.ndarray, xi: float
) -> list[tuple[int, int]]:
    """This round's merges, as (kept, absorbed)."""
    cells = np.flatnonzero(jitter != 0)
    if not len(cells) or live.sum() < 3:  # of two clusters, neither is closer than its mean
        return []
    counts = jitter.ravel()[cells]
    high = counts > counts.mean() + xi * counts.std()
    centres = means[live]

    @cache
    def limit(n: int) -> float:
        gaps = centres - means[n]
        squares = np.einsum("ij,ij->i", gaps, gaps)  # its own is 0, and adds nothing
        mean = np.sqrt(squares).sum() / (len(centres) - 1)
        return mean - max(squares.sum() / (len(centres) - 1) - mean**2, 0) ** 0.5 / 2

    pairs, taken = [], set()
    for cell in cells[high][np.argsort(-counts[high], kind="stable")].tolist():
        p, q = divmod(cell, len(means))
        if p in taken or q in taken:
            continue
        if np.sqrt(np.square(means[p] - means[q]).sum()) < min(limit(p), limit(q)):
            pairs.append((p, q))
            taken |= {p, q}
    return pairs
