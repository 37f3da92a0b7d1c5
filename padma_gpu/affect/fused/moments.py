"""Which windows of a training segment show its affect.

The idea is AMIL's: a face that also occurs under other labels tells nothing.
"""

import numpy as np
import torch
from scipy.special import expit, logit

from padma_gpu.affect.fused.windows import Windows

_REFERENCES, _REFERENCE_SEGMENTS = 600, 48
_SPACING = 5  # between the columns of texture that are compared; their neighbours are much alike
_FIRST_GUESS = 0.1  # of a segment's windows
_ROUNDS, _SETTLED = 100, 2e-3  # at most, and the change in a share, as a part of it, that ends them
_FEWEST = 4  # held-out segments that can say whether a study is sparse


def novelty(windows: Windows, membership: np.ndarray) -> list[np.ndarray]:
    """For each segment's windows: the log distance to the nearest face in a typical segment of
    other affects, less what is usual in its own, so that a change of light is no novelty."""
    x, counts, centre = windows.vectors, np.array(windows.counts), windows.centre
    gains = windows.balance(windows.variance)
    gains[windows.texture] *= _SPACING**0.5
    every = torch.arange(len(gains), device=x.device)  # movement is novel at both ends of a gesture
    columns = torch.cat([every[: windows.movement.start], every[windows.texture][::_SPACING]])
    x = x.index_select(1, columns).sub_(centre[columns]).mul_(gains[columns])
    order = np.argsort(membership.argmax(1), kind="stable")
    count = min(len(order), _REFERENCE_SEGMENTS)
    chosen, steps = order[np.arange(count) * len(order) // count], np.arange(_REFERENCES // count)
    steps = steps[: counts.max()]
    rows = (counts.cumsum() - counts)[chosen, None] + steps * counts[chosen, None] // len(steps)
    references = x[torch.as_tensor(rows.ravel(), device=x.device)]
    squared_norms, found = references.square().sum(1), []
    for labels, part in zip(membership, x.split(windows.counts), strict=True):
        others = ~(membership[chosen] & labels).any(1)
        others = others if others.any() else (membership[chosen] != labels).any(1)
        apart = torch.addmm(squared_norms, part, references.T, alpha=-2).view(len(part), count, -1)
        apart = (apart.amin(2) + part.square().sum(1, keepdim=True)).cpu().numpy()
        values = np.log(np.median(apart[:, others | ~others.any()], 1).clip(0) + 0.2)
        found.append(values - np.quantile(values, 0.25))
    return found


def most_novel(novel: list[np.ndarray], membership: np.ndarray) -> np.ndarray:
    """A first guess at `telling`."""
    parts = []
    for values, labels in zip(novel, membership, strict=True):
        ranks = (-values).argsort(kind="stable").argsort()
        parts.append(np.outer(ranks < max(1, round(_FIRST_GUESS * len(values))), labels))
    return np.concatenate(parts).astype(np.float32)


def telling(
    novel: list[np.ndarray], scores: list[np.ndarray], membership: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How likely each window is to show each affect, and the share of its time that each is shown.

    A mixture of two Gaussians, background and expression, is fitted to the windows' novelty and
    held-out `scores`. The scores count for less, or the model would keep only what it knew. They
    alone say which of a segment's several affects a window shows.
    """
    labelled, score = membership.repeat(list(map(len, novel)), 0), np.concatenate(scores)
    window, affect = labelled.nonzero()
    clues = np.column_stack([np.concatenate(novel)[window], score[window, affect]]).astype(float)
    lag = np.where(labelled, score, -np.inf).max(1)[window] - clues[:, 1]
    shown = most_novel(novel, membership)
    amounts = shown[window, affect].clip(0.01, 0.99)
    shares = np.zeros(membership.shape[1])
    for _ in range(_ROUNDS):
        usual, low = np.average(clues, 0, amounts), np.average(clues, 0, 1 - amounts)
        # Affects differ in how plainly they show, but noise must not pass for a faint one.
        masses = np.bincount(affect, amounts)
        highs = np.stack([np.bincount(affect, amounts * clue) for clue in clues.T], 1)
        high = np.maximum(highs / masses[:, None], (usual + low) / 2)[affect]
        spread = amounts @ (clues - high) ** 2 + (1 - amounts) @ (clues - low) ** 2
        slopes = (high - low).clip(0) * (1, 0.3) * len(clues) / (spread + 1e-9)
        before, shares = shares, (masses / np.bincount(affect)).clip(2e-3, 0.9)
        amounts = expit(((clues - (high + low) / 2) * slopes).sum(1) + logit(shares)[affect])
        amounts = (amounts * np.exp(-np.square(lag / 0.25))).clip(1e-6, 1 - 1e-6)
        if np.allclose(before, shares, rtol=_SETTLED):
            break
    shown[window, affect] = amounts
    return shown, shares


def sparseness(
    novel: list[np.ndarray], scores: list[np.ndarray], membership: np.ndarray, trusted: np.ndarray
) -> float:
    """Student's t for: a segment's most novel windows give away its label over three times as
    clearly as its most ordinary ones, by held-out `scores` that took every window to show it.

    It is well above 0 where an affect comes and goes, and well below where it lasts throughout.
    """
    excess = []
    for n in np.flatnonzero(trusted & ~membership.all(1)):
        labels, ranked = membership[n], scores[n][novel[n].argsort(kind="stable")]
        lead = ranked[:, labels].mean(1) - ranked[:, ~labels].mean(1)
        ordinary, unusual = lead[: max(1, len(lead) // 4)], lead[-max(1, len(lead) // 10) :]
        excess.append(unusual.mean() - 3 * ordinary.mean())
    if len(excess) < _FEWEST:
        return 0.0
    return float(np.mean(excess) * np.sqrt(len(excess) - 1) / (np.std(excess) + 1e-9))
