"""Training linear detectors on SIFT or shape, and one round of testing them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from padma_gpu.compute.cuda import load_solvers
from padma_gpu.compute.devices import Machine
from padma_gpu.compute.threads import threads_for
from padma_gpu.features.appearance import SIFT_UNIT
from padma_gpu.features.shape import ShapeModel
from padma_gpu.units import scoring
from padma_gpu.units.rows import Rows
from padma_gpu.units.svm import COSTS, solve_svms

_BLOCK = 16384  # frames that are scored at a time


class Coded(NamedTuple):
    values: Any
    """Gives a range of frames as SIFT's bytes, or as canonical shapes."""
    codes: np.ndarray
    """(frames, units) of 0, 1 or NaN."""


def _rows(values: Tensor, machine: Machine) -> Rows:
    unit = 1 / SIFT_UNIT if values.dtype == torch.uint8 else 1.0
    return Rows(values, machine.device, unit, machine.cores)


def train(data: Coded, costs: Sequence[float], machine: Machine) -> Tensor:
    """Weights (costs, units, features + 1) on the CPU, for `detect`."""
    load_solvers(machine.device)
    values, codes = torch.from_numpy(data.values[:]), torch.from_numpy(data.codes)
    if values.dtype == torch.uint8:
        return solve_svms(_rows(values, machine), codes, costs).cpu()
    # The modes are orthonormal, so an SVM on their amounts is the SVM on the rebuilt shapes.
    with threads_for(values.numel(), machine.cores):
        model = ShapeModel.fit(shapes := values.to(machine.device))
        amounts = model.amounts(shapes).float() / model.spread
    weights = solve_svms(_rows(amounts, machine), codes, costs)
    slopes = weights[..., :-1] @ model.modes.T / model.spread
    return torch.cat([slopes, weights[..., -1:] - slopes @ model.mean[:, None]], 2).cpu()


def detect(weights: Tensor, values: Any, machine: Machine) -> np.ndarray:
    """Scores (..., frames) from weights (..., features + 1)."""
    flat = weights.to(machine.device, torch.float64).flatten(0, -2)
    scores = np.empty((len(flat), len(values)), np.float32)
    for start in range(0, len(values), _BLOCK):
        block = _rows(torch.from_numpy(values[start : start + _BLOCK]), machine)
        with threads_for(block.count * block.width, machine.cores):
            scores[:, start : start + _BLOCK] = block.times(flat).cpu().numpy()
    return scores.reshape(*weights.shape[:-1], -1)


def choose(areas: np.ndarray) -> np.ndarray:
    """Each unit's best cost by AUC (costs, units). Of equals, or with no AUC, the middle one."""
    tied = np.nan_to_num(areas) >= np.nan_to_num(areas).max(0) - 1e-9
    return (tied.cumsum(0) > tied.sum(0) // 2).argmax(0)


def trial(training: Coded, tuning: Coded, testing: Coded, machine: Machine) -> dict[str, Any]:
    """One round of the paper's protocol. Each result has the units as its last axis.

    With nothing to test, there is a threshold for every cost, and not only for the chosen one.
    """
    weights, units = train(training, COSTS, machine), range(training.codes.shape[1])
    scores, codes = detect(weights, tuning.values, machine), tuning.codes.T.copy()
    areas = np.stack([scoring.auc(scores[:, u], codes[u]) for u in units], 1)
    if not len(testing.codes):
        every = [[scoring.best_threshold(row[u], codes[u]) for u in units] for row in scores]
        return {"auc": areas, "threshold": np.where(np.isnan(areas), np.nan, every)}
    chosen = choose(areas)
    cuts = [scoring.best_threshold(scores[chosen[u], u], codes[u]) for u in units]
    scores = detect(weights[chosen.tolist(), list(units)], testing.values, machine)
    tested = np.array([scoring.auc(scores[u, None], testing.codes[:, u])[0] for u in units])
    return {
        "auc": tested,
        "cost": np.array(COSTS)[chosen],
        "counts": scoring.counts(cuts < scores.T, testing.codes),
    }
