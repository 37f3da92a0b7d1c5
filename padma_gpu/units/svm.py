"""LIBLINEAR's L2-regularised squared-hinge SVM, for many units and costs on one matrix.

Each minimises ½|w|² + C·Σ max(0, 1 − y·w·x)², where x ends in a 1 for the bias. Units advance
together by Newton's method, and each cost starts from the solution at the one below.
"""

import math
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from padma_gpu.compute.arrays import is_tensor, to_numpy
from padma_gpu.compute.devices import device_for, total_memory
from padma_gpu.compute.threads import threads_for
from padma_gpu.errors import InputError
from padma_gpu.units.rows import Rows
from padma_gpu.units.steps import ConjugateGradients, Gram

COSTS = tuple(2.0**n for n in range(-9, 10))
"""The paper's values of C."""
_TOLERANCE = 5e-5  # of the objective, that one more step may promise
_FORCING = 0.1
_MOST_STEPS = 200
_GRAM_BYTES = 1 << 30  # on a CPU; a GPU gives a sixth of its memory


def fit_svms(
    x: Any, y: Any, costs: Any = COSTS, *, device: str = "auto", workers: int | None = None
) -> Any:
    """A linear SVM for each of `costs` and each column of `y`, as LIBLINEAR would fit it.

    `x` is (frames, features), and may be bytes or a memory map larger than the device. `y` is
    (frames, units) of 0, 1, or NaN where a frame is not coded for a unit. Returns weights
    (costs, units, features + 1) with the bias last: a tensor on `x`'s device if that is a tensor.

    >>> fit_svms([[-1.0], [1.0]], [[0], [1]], [1.0]).round(3) + 0
    array([[[0.8, 0. ]]])
    """
    values, codes = _as_tensor(x), _as_tensor(y).double()
    codes, costs = codes[:, None] if codes.ndim == 1 else codes, np.ravel(to_numpy(costs)).tolist()
    if values.ndim != 2 or codes.ndim != 2 or len(values) != len(codes) or not values.numel():
        shapes = f"{tuple(values.shape)} and {tuple(codes.shape)}"
        raise InputError(f"x and y must be (frames, features) and (frames, units), not {shapes}")
    if not codes.numel() or not ((codes == 0) | (codes == 1) | codes.isnan()).all():
        raise InputError("y must hold 0, 1, or NaN for a frame that is not coded")
    if not costs or not all(0 < cost < math.inf for cost in costs):
        raise InputError("costs must be numbers above 0")
    if not all(abs(float(extreme)) < 1e12 for extreme in values.aminmax()):
        raise InputError("x contains NaN, infinity or huge values; leave out frames with no face")
    rows = Rows(values, device_for(device, x), threads=workers or 0)
    weights = solve_svms(rows, codes, costs)
    return weights.to(x.device) if is_tensor(x) else to_numpy(weights)


def _as_tensor(array: Any) -> Tensor:
    """With no copy, where it is bytes or floats."""
    if not is_tensor(array):
        array = np.asarray(array)
        array = np.ascontiguousarray(array, array.dtype if array.dtype in ("u1", "f4") else float)
        with warnings.catch_warnings(action="ignore"):  # that it is read-only: we only read
            array = torch.from_numpy(array)
    kept = array.dtype in (torch.uint8, torch.float32, torch.float64)
    return array.detach() if kept else array.detach().float()


def solve_svms(rows: Rows, codes: Tensor, costs: Sequence[float]) -> Tensor:
    """Weights (costs, units, width) for `codes` (count, units) of 0, 1 or NaN."""
    with threads_for(rows.count * rows.width, rows.threads):
        path = _Path(rows, codes)
        solved = {cost: path.advance(cost).clone() for cost in sorted(set(costs))}
    return torch.stack([solved[cost] for cost in costs])


class _Path:
    def __init__(self, rows: Rows, codes: Tensor) -> None:
        self._rows = rows
        self._signs = (2 * codes.to(rows.device, torch.float64) - 1).nan_to_num(0).T.contiguous()
        units = len(self._signs)
        self._weights = self._signs.new_zeros(units, rows.width)
        self._outputs = torch.zeros_like(self._signs)
        self._iterations = [10] * units  # in each one's last conjugate gradients, or a guess
        entries = (total_memory(rows.device) // 6 if self._signs.is_cuda else _GRAM_BYTES) // 8
        if rows.count**2 <= entries:
            self._grams = [Gram(rows, rows.count)] * units
        else:
            self._grams = [Gram(rows, int((entries / units) ** 0.5)) for _ in range(units)]

    @cached_property
    def _iterative(self) -> ConjugateGradients:
        return ConjugateGradients(self._rows)

    def advance(self, cost: float) -> Tensor:
        """Take every unit to its minimum at this cost."""
        live = torch.arange(len(self._signs), device=self._rows.device)
        for _ in range(_MOST_STEPS):
            weights, signs = self._weights[live], self._signs[live]
            slack = signs * (signs - self._outputs[live])
            steps, exact = self._newton(live.tolist(), weights, signs, slack, cost)
            moved = self._rows.times(steps)
            inside, closing = slack.clamp(min=0), signs * moved
            objective = weights.square().sum(1) / 2 + cost * inside.square().sum(1)
            along, squared = (weights * steps).sum(1), steps.square().sum(1)
            promised = cost * (inside * closing).sum(1) - along / 2
            length = _line_search(along, squared, slack, closing, cost)[:, None]
            self._weights.index_add_(0, live, length * steps)
            self._outputs.index_add_(0, live, length * moved)
            going = promised > _TOLERANCE * objective
            # An exact step that keeps the support has reached the minimum.
            going[exact] &= ((slack[exact] > closing[exact]) != (slack[exact] > 0)).any(1)
            if not len(live := live[going]):
                break
        return self._weights

    def _newton(
        self, units: list[int], weights: Tensor, signs: Tensor, slack: Tensor, cost: float
    ) -> tuple[Tensor, list[int]]:
        """Each unit's step, and which of them are exact."""
        inside = slack > 0
        amounts = 2 * cost * signs * slack.clamp(min=0)
        exact: list[int] = []
        for n, (unit, size) in enumerate(zip(units, inside.sum(1).tolist(), strict=True)):
            if self._exact_is_cheaper(unit, size):
                exact.append(n)
                support = inside[n].nonzero()[:, 0]
                coded = slack[n].masked_fill(signs[n] == 0, -torch.inf)
                targets = signs[n, support]
                amounts[n, support] = self._grams[unit].solve(support, targets, cost, coded)
        # Solved exactly, this is the step itself. Otherwise it is minus the gradient.
        steps = self._rows.back(amounts) - weights
        if rest := [n for n in range(len(units)) if n not in exact]:
            gains = inside[rest].double().mul_(2 * cost)
            steps[rest], counts = self._iterative.solve(-steps[rest], gains, _FORCING)
            for n, count in zip(rest, counts.tolist(), strict=True):
                self._iterations[units[n]] = count
        return steps, exact

    def _exact_is_cheaper(self, unit: int, support: int) -> bool:
        """Whether solving exactly costs less. Its steps go further, and share their products."""
        rows = self._rows
        exact = support**3 + support**2 * rows.width / 10
        iterative = 4 * rows.count * rows.width * max(self._iterations[unit], 2)
        return support <= self._grams[unit].capacity and exact < iterative


def _line_search(
    along: Tensor, squared: Tensor, slack: Tensor, closing: Tensor, cost: float
) -> Tensor:
    """The length that minimises the objective along each step. Its slope is piecewise linear."""
    length, low, high = torch.ones_like(along), torch.zeros_like(along), along * 0 + torch.inf
    for _ in range(30):
        left = torch.addcmul(slack, closing, length[:, None], value=-1).clamp_(min=0)
        slope = along + length * squared - 2 * cost * torch.linalg.vecdot(left, closing)
        bend = squared + 2 * cost * torch.linalg.vecdot(left.sign_().mul_(closing), closing)
        low, high = torch.where(slope < 0, length, low), torch.where(slope > 0, length, high)
        guess = length - slope / bend.clamp(min=1e-300)
        settled = (guess - length).abs() <= 1e-3 * length
        within = (guess > low) & (guess < high)
        length = torch.where(within | settled, guess, (low + high) / 2)
        if settled.all():
            break
    return length
