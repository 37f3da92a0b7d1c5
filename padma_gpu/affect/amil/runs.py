"""Run-length encoding and jitter counting, by `kernels/runs.cu` or by its twins here."""

from typing import NamedTuple

import torch
from torch import Tensor

from padma_gpu.compute import kernels


class Runs(NamedTuple):
    """Runs of equal labels. None crosses from one piece to the next."""

    labels: Tensor
    """(runs,) int32."""
    pieces: Tensor
    """(runs,) int32, never falling."""
    bounds: Tensor
    """(runs + 1,) int64: run n covers the frames from `bounds[n]` up to `bounds[n + 1]`."""

    def relabel(self, mapping: Tensor) -> "Runs":
        """The runs after each label n has become `mapping[n]`."""
        return encode(mapping.index_select(0, self.labels), self.pieces, self.bounds)


def encode(labels: Tensor, pieces: Tensor, bounds: Tensor | None = None) -> Runs:
    """Encode frames' labels, or with `bounds` those of runs that may now have equal neighbours.

    >>> runs = encode(torch.tensor([7, 7, 3, 3]).int(), torch.tensor([0, 0, 0, 1]).int())
    >>> runs.labels.tolist(), runs.bounds.tolist()
    ([7, 3, 3], [0, 2, 3, 4])
    """
    starts = _starts(labels, pieces)
    edges = torch.cat([starts, starts.new_tensor([len(labels)])])
    bounds = edges if bounds is None else bounds.index_select(0, edges)
    return Runs(labels.index_select(0, starts), pieces.index_select(0, starts), bounds)


def _starts(labels: Tensor, pieces: Tensor) -> Tensor:
    count = len(labels)
    if kernels.uses_kernels(labels) and count:
        totals = labels.new_empty(-(-count // kernels.BLOCK), dtype=torch.int64)
        kernels.launch("runs.count_runs", count, labels, pieces, count, totals)
        ends = totals.cumsum(0)
        starts = ends.new_empty(int(ends[-1]))
        kernels.launch("runs.list_runs", count, labels, pieces, count, ends, starts)
        return starts
    begins = torch.ones_like(labels, dtype=torch.bool)
    begins[1:] = (labels[1:] != labels[:-1]) | (pieces[1:] != pieces[:-1])
    return begins.nonzero()[:, 0]


def count_jitter(runs: Runs, brief: int, clusters: int) -> Tensor:
    """Equation 1: how often a run of q shorter than `brief` lies between two longer runs of p.

    Returns (clusters, clusters) int32, indexed [p, q].
    """
    labels, pieces, bounds = runs
    jitter = labels.new_zeros(clusters, clusters)
    if kernels.uses_kernels(labels):
        count = len(labels)
        kernels.launch("runs.count_jitter", count, *runs, count, brief, clusters, jitter)
        return jitter
    lengths = bounds.diff()
    long = lengths > brief
    returns = (labels[:-2] == labels[2:]) & (pieces[:-2] == pieces[2:])
    at = (returns & long[:-2] & (lengths[1:-1] < brief) & long[2:]).nonzero()[:, 0]
    p, q = labels[at], labels[at + 1]
    return jitter.index_put_((p, q), torch.ones_like(p), accumulate=True)
