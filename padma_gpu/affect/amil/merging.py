"""Merging clusters between which the face jitters (Huang et al., Table 2).

The paper merges "similar clusters", and goes round until none is left. But a merged cluster has
more jitter than any other for being larger, and so takes in a neighbour each round until few are
left. Here two clusters are similar only if each is the other's nearest, so none merges twice.
"""

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.amil.runs import Runs, count_jitter
from padma_gpu.compute.arrays import to_numpy


def merge_clusters(runs: Runs, centres: Tensor, brief: int, xi: float) -> tuple[Tensor, Runs]:
    """Each cluster's final label (int32), and the runs of those labels.

    The runs stay on their device. The choice among a few hundred centres is made on the host.
    """
    jitter = to_numpy(count_jitter(runs, brief, len(centres)))
    final = np.arange(len(centres), dtype=np.int32)
    if jitter.any() and len(centres) > 2:  # of two clusters, neither is closer than its mean
        absorbed, kept = _pairs(jitter, to_numpy(centres).astype(np.float64), xi)
        final[absorbed] = kept
    labels = torch.from_numpy(final).to(centres.device)
    return labels, runs.relabel(labels)


def _pairs(jitter: np.ndarray, centres: np.ndarray, xi: float) -> tuple[np.ndarray, np.ndarray]:
    """The later and the earlier cluster of each pair that is to merge."""
    from scipy.spatial import KDTree  # slow to load, and applying a model does not need it

    counts, each = jitter[jitter > 0], np.arange(len(centres))
    gaps, nearest = (found[:, 1] for found in KDTree(centres).query(centres, 2))
    most = np.maximum(jitter[each, nearest], jitter[nearest, each])
    high = most > counts.mean() + xi * counts.std()
    later = np.flatnonzero(high & (nearest[nearest] == each) & (nearest < each))
    limit = np.minimum(_limits(centres, later), _limits(centres, nearest[later]))
    later = later[gaps[later] < limit]
    return later, nearest[later]


def _limits(centres: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The paper's τ: the mean distance to the other centres, less half their deviation."""
    from scipy.spatial.distance import cdist

    distances, others = cdist(centres[chosen], centres), len(centres) - 1
    means = distances.sum(1) / others  # a cluster's distance from itself adds nothing
    return means - np.sqrt((np.square(distances).sum(1) / others - means**2).clip(0)) / 2
