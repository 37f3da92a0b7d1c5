"""How strongly each gesture speaks for each affect (Huang et al., equations 2 to 4)."""

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.amil.gestures import NONE, cover, sparse

# Weights are whole multiples of this, so their sums are exact in any order and on any device.
_GRAIN = 2.0**-30
_SHUFFLES, _SAMPLE = 10, 1000
_QUANTILE = 0.95  # of leads under shuffled labels; it leaves room below the promised 10%


def occurrences(found: Tensor, segment_of_run: Tensor, gestures: int, segments: int) -> Tensor:
    """The sparse matrix, gestures × segments, of how often each occurs in each."""
    cells, counts = (found * segments + segment_of_run)[found != NONE].unique(return_counts=True)
    return sparse(cells // segments, cells % segments, (gestures, segments), counts)


def rf_iaf(frequency: Tensor) -> Tensor:
    """The weights (gestures, affects), from each gesture's count in each affect's clip-set."""
    if not len(frequency):
        return frequency
    response = frequency / frequency.amax(0).clamp(min=1)
    rarity = torch.log((1 + frequency.shape[1]) / (frequency > 0).sum(1).clamp(min=1).double())
    return (response * rarity[:, None] / _GRAIN).round() * _GRAIN


def lead(scores: Tensor) -> Tensor:
    """By how much the best affect leads the next, against the spread that such counts have."""
    best, second = scores.topk(2).values.unbind(1)
    return (best - second) / (best + second).sqrt().clamp(min=_GRAIN)


def chance_lead(
    counts: Tensor, membership: Tensor, found: Tensor, bounds: Tensor, seed: int
) -> float:
    """The `lead` that few training frames exceed when the segments' labels are shuffled.

    The frames' own segments count towards their scores, which a new segment's cannot, so this errs
    on the side of flagging less.
    """
    frames = torch.arange(_SAMPLE, device=bounds.device) * bounds[-1] // _SAMPLE
    covered = cover(found, counts.shape[0], torch.searchsorted(bounds, frames, right=True) - 1)
    # Only the sample's gestures matter, and the single labels, among which is the most frequent.
    wanted = torch.arange(counts.shape[0], device=bounds.device) <= found[0].max()
    wanted[covered.indices()[1]] = True
    renumbered, size = wanted.cumsum(0) - 1, int(wanted.sum())
    kept = wanted[counts.indices()[0]]
    gesture, segment = counts.indices()[:, kept]
    counts = sparse(renumbered[gesture], segment, (size, len(membership)), counts.values()[kept])
    frame, gesture = covered.indices()
    covered = sparse(frame, renumbered[gesture], (_SAMPLE, size))
    rng = np.random.default_rng(seed)
    shuffled = [membership[rng.permutation(len(membership)).tolist()] for _ in range(_SHUFFLES)]
    weights = [rf_iaf(part) for part in (counts @ torch.cat(shuffled, 1)).chunk(_SHUFFLES, 1)]
    scores = (covered @ torch.cat(weights, 1)).reshape(-1, membership.shape[1])
    return float(lead(scores).quantile(_QUANTILE, interpolation="higher"))
