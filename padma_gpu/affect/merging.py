"""Merging clusters between which the face jitters (Huang et al., Table 2)."""

import torch
from torch import Tensor

from padma_gpu.affect.runs import Runs, count_jitter


def merge_clusters(runs: Runs, centres: Tensor, brief: int, xi: float) -> tuple[Tensor, Runs]:
    """Merge until nothing more does. Returns each cluster's final label (int32), and the runs.

    The runs stay on their device; the choice among a few hundred centres is made on the host.
    """
    clusters, device = len(centres), centres.device
    centres = centres.to("cpu", torch.float64, copy=True)
    sizes = runs.bounds.new_zeros(clusters).index_add_(0, runs.labels, runs.bounds.diff()).tolist()
    final = torch.arange(clusters, dtype=torch.int32)
    while pairs := _pairs(count_jitter(runs, brief, clusters).cpu(), centres, final.unique(), xi):
        step = torch.arange(clusters, dtype=torch.int32)
        for p, q in pairs:
            centres[p] = (sizes[p] * centres[p] + sizes[q] * centres[q]) / (sizes[p] + sizes[q])
            sizes[p] += sizes[q]
            step[q] = p
        final, runs = step[final], runs.relabel(step.to(device))
    return final.to(device), runs


def _pairs(jitter: Tensor, centres: Tensor, live: Tensor, xi: float) -> list[tuple[int, int]]:
    """This round's merges, as (kept, absorbed)."""
    at = jitter.nonzero()
    if not len(at):
        return []
    counts = jitter[at[:, 0], at[:, 1]].double()
    high = counts > counts.mean() + xi * counts.std(correction=0)
    candidates = at[high][counts[high].argsort(descending=True, stable=True)]
    involved, places = candidates.unique(return_inverse=True)
    apart = torch.cdist(
        centres[involved], centres[live], compute_mode="donot_use_mm_for_euclid_dist"
    )
    others = involved[:, None] != live
    mean = apart.sum(1) / (len(live) - 1)
    spread = (((apart - mean[:, None]) * others).square().sum(1) / (len(live) - 1)).sqrt()
    limits = (mean - spread / 2)[places].amin(1)
    distances = apart[places[:, 0], torch.searchsorted(live, candidates[:, 1].int())]
    pairs, taken = [], set()
    for p, q in candidates[distances < limits].tolist():
        if p not in taken and q not in taken:
            pairs.append((p, q))
            taken |= {p, q}
    return pairs
