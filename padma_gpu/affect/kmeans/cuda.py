"""Lloyd's algorithm on a GPU: all problems with as many clusters advance in one launch."""

import itertools

import torch
from torch import Tensor

from padma_gpu.affect.kmeans.problems import Points, Problem, Solution, refill
from padma_gpu.compute import kernels


class _Batch:
    def __init__(self, problems: list[Problem], summed: bool = True) -> None:
        sets = list(dict.fromkeys(problem.points for problem in problems))
        starts = dict(zip(sets, itertools.accumulate([0, *map(_size, sets)]), strict=False))
        self.points = sets[0].values if len(sets) == 1 else torch.cat([s.values for s in sets])
        device = self.points.device
        spans = [(starts[problem.points], _size(problem.points)) for problem in problems]
        self.spans = torch.tensor(spans, device=device)
        self.centres = torch.stack([problem.centres for problem in problems])
        # Not their mean: a GPU sums in an order that depends on the other problems.
        self.origins = (self.centres.amin(1) + self.centres.amax(1)) / 2
        scales = [1 / problem.points.unit if summed else 0.0 for problem in problems]
        self.scales = torch.tensor(scales, dtype=torch.float32, device=device)
        self.active = torch.ones(len(problems), dtype=torch.bool, device=device)
        count, clusters, features = self.centres.shape
        shape = (count, max(map(_size, sets)))
        self.labels = torch.full(shape, -1, dtype=torch.int32, device=device)
        self.gaps = torch.zeros(shape, dtype=torch.float32, device=device)
        self.sums = torch.zeros(count, clusters, features + 1, dtype=torch.int64, device=device)

    def assign(self) -> None:
        (count, clusters, features), longest = self.centres.shape, self.labels.shape[1]
        per_thread = 4 if features <= 24 else 1  # points: as many as the registers hold
        threads = count * -(-longest // (kernels.BLOCK * per_thread)) * kernels.BLOCK
        given = self.points, self.spans, self.active, self.origins, self.scales, self.centres
        arguments = *given, clusters, longest, self.labels, self.gaps, self.sums
        kernels.launch("kmeans.assign", threads, *arguments, DIM=features, EACH=per_thread)


def _size(points: Points) -> int:
    return len(points.values)


def nearest(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    batch = _Batch([Problem(Points(points), centres)], summed=False)
    batch.assign()
    return batch.labels[0], batch.gaps[0]


def solve(problems: list[Problem], max_iter: int, tol: float) -> list[Solution]:
    solutions: dict[int, Solution] = {}
    for shape in dict.fromkeys(problem.centres.shape for problem in problems):
        alike = [n for n, problem in enumerate(problems) if problem.centres.shape == shape]
        solved = _solve([problems[n] for n in alike], max_iter, tol)
        solutions.update(zip(alike, solved, strict=True))
    return [solutions[n] for n in range(len(problems))]


def _solve(problems: list[Problem], max_iter: int, tol: float) -> list[Solution]:
    batch = _Batch(problems)
    variances = [problem.points.variance for problem in problems]
    limits = tol * torch.tensor(variances, dtype=torch.float64, device=batch.points.device)
    units = 1 / batch.scales.double()[:, None, None]
    iterations = torch.zeros_like(batch.active, dtype=torch.int64)
    batch.assign()
    for _ in range(max_iter):
        sizes = batch.sums[..., -1:]
        empty = sizes[..., 0] == 0
        active, with_empty = torch.stack([batch.active, batch.active & empty.any(1)]).cpu()
        if not active.any():
            break
        means = (batch.sums[..., :-1] * (units / sizes.clamp(min=1))).float()
        goals = torch.where((empty | ~batch.active[:, None])[..., None], batch.centres, means)
        for n in with_empty.nonzero()[:, 0].tolist():
            points = problems[n].points.values
            refill(goals[n], empty[n], points, batch.gaps[n, : len(points)])
        shifts = (goals.double() - batch.centres).square().sum((1, 2))
        batch.centres = goals
        batch.assign()
        iterations += batch.active
        batch.active &= shifts > limits
    counts = [_size(problem.points) for problem in problems]
    return [
        Solution(batch.centres[n], batch.labels[n, :count], batch.gaps[n, :count], steps)
        for n, (count, steps) in enumerate(zip(counts, iterations.tolist(), strict=True))
    ]
