"""How strongly each gesture speaks for each affect (Huang et al., equations 2 to 4)."""

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.gestures import NONE, cover, sparse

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
    rng, leads = np.random.default_rng(seed), []
    for _ in range(_SHUFFLES):
        shuffled = membership[rng.permutation(len(membership)).tolist()]
        leads.append(lead(covered @ rf_iaf(counts @ shuffled)))
    return float(torch.cat(leads).quantile(_QUANTILE, interpolation="higher"))
