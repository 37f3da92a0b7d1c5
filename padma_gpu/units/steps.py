"""Two ways to Newton's step for a squared-hinge SVM, whose Hessian is I + 2C·XₛᵀXₛ.

S is the support: the frames inside the margin. While it is large, conjugate gradients serve all
problems from one reading of the frames. As C grows, it shrinks and they slow down, and then it
pays to solve exactly, in the space of the support.
"""

from functools import cached_property

import torch
from torch import Tensor

from padma_gpu.units.rows import Rows, doubles

_MOST_ITERATIONS = 250
_SKETCH = 384  # leading directions that the preconditioner knows; twice that for many frames
_TILE = 1024  # rows


class ConjugateGradients:
    """Preconditioned by the leading eigenvectors of XᵀX, which no unit or C changes."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        rank = 2 * _SKETCH if rows.count > 4 * rows.width else _SKETCH
        if rows.width <= 2 * rank:
            basis = torch.eye(rows.width, dtype=torch.float64, device=rows.device)
        else:
            rank = min(rank, rows.count)
            chosen = torch.arange(rank, device=rows.device) * rows.count // rank
            basis = torch.linalg.qr(rows.take(chosen).T).Q.T
        images = torch.cat([self._covariance(part) for part in basis.split(256)])
        if len(basis) < rows.width:  # Nyström's approximation, from this sketch
            inner = images @ basis.T
            values, vectors = torch.linalg.eigh(inner + inner.T)
            root = (vectors / (values / 2).clamp(min=1e-7 * float(values[-1])).sqrt()).T @ images
            values, vectors = torch.linalg.eigh(root @ root.T)
            values = values.clamp(min=1e-14 * float(values[-1]))
            self._vectors = ((vectors / values.sqrt()).T @ root).float()
        else:
            values, vectors = torch.linalg.eigh(images)
            self._vectors = vectors.T
        self._values = values.clamp(min=0)

    def _covariance(self, vectors: Tensor) -> Tensor:
        return self._rows.through(vectors, vectors.new_ones(len(vectors), self._rows.count))

    def _precondition(self, residuals: Tensor, strength: Tensor) -> Tensor:
        """As if each problem's support were a fair sample of the frames."""
        inverse, vectors = 1 / (1 + strength * self._values), self._vectors
        rest = inverse[:, :1] if len(vectors) < self._rows.width else 0.0  # outside the sketch
        along = (residuals.to(vectors.dtype) @ vectors.T) * (inverse - rest)
        return rest * residuals + along.to(vectors.dtype) @ vectors

    def solve(self, gradients: Tensor, gains: Tensor, forcing: float) -> tuple[Tensor, Tensor]:
        """Steps (k, width), and each one's iterations.

        `gains` is 2C on the support. A problem stops when its residual has fallen by `forcing`.
        """
        steps = torch.zeros_like(gradients)
        strength, residual = gains.mean(1, keepdim=True), -gradients
        direction = self._precondition(residual, strength)
        size = (residual * direction).sum(1, keepdim=True)
        goal, live = size * forcing**2, torch.arange(len(gains), device=gains.device)
        iterations = torch.zeros_like(live)
        for _ in range(_MOST_ITERATIONS):
            if len(going := (size > goal).nonzero()[:, 0]) < len(live):
                state = live, gains, strength, residual, direction, size, goal
                live, gains, strength, residual, direction, size, goal = (t[going] for t in state)
                if not len(live):
                    break
            image = self._rows.through(direction, gains) + direction
            length = size / (direction * image).sum(1, keepdim=True)
            steps.index_add_(0, live, length * direction)
            iterations[live] += 1
            residual = residual - length * image
            preconditioned = self._precondition(residual, strength)
            size, before = (residual * preconditioned).sum(1, keepdim=True), size
            direction = preconditioned + size / before * direction
        return steps, iterations


class Gram:
    """The products of up to `capacity` rows with each other, worked out as they are needed."""

    def __init__(self, rows: Rows, capacity: int) -> None:
        self._rows, self.capacity = rows, capacity
        self._held = torch.zeros(0, dtype=torch.int64, device=rows.device)
        self._places = torch.full((rows.count,), -1, device=rows.device)

    @cached_property
    def _products(self) -> Tensor:
        return doubles(self.capacity, self.capacity, self._rows.device)

    def solve(self, support: Tensor, targets: Tensor, cost: float, slack: Tensor) -> Tensor:
        """The β that makes Xₛᵀβ the least-squares fit to `targets` on the support.

        `slack` says which other rows are near enough to be worth taking in with new ones.
        """
        if (self._places[support] < 0).any():
            near = slack.topk(min(self.capacity, len(slack), len(support) * 5 // 4 + 64)).indices
            self._hold(near[slack[near].isfinite()].sort().values)
        places = self._places[support]
        system = self._products[places[:, None], places]
        system.diagonal().mul_(1 + 1e-13).add_(1 / (2 * cost))
        factor = torch.linalg.cholesky_ex(system.T).L
        half = torch.linalg.solve_triangular(factor, targets[:, None], upper=False)
        return torch.linalg.solve_triangular(factor.T, half, upper=True)[:, 0]

    def _hold(self, wanted: Tensor) -> None:
        places, products = self._places[wanted], self._products
        new, known = wanted[places < 0], places[places >= 0]
        if len(self._held) + len(new) > self.capacity:
            self._held = self._held[known]
            products[: len(known), : len(known)] = products[known[:, None], known]
        start, self._held = len(self._held), torch.cat([self._held, new])
        for first in range(start, len(self._held), 2 * _TILE):
            last = min(first + 2 * _TILE, len(self._held))
            fresh = self._rows.take(self._held[first:last])
            for at in range(0, last, _TILE):
                part, after = slice(at, min(at + _TILE, last)), max(first, at)
                tile = self._rows.take(self._held[part]) @ fresh[after - first :].T
                products[part, after:last], products[after:last, part] = tile, tile.T
        self._places.fill_(-1)[self._held] = torch.arange(len(self._held), device=new.device)
