"""Lloyd's algorithm on a GPU: all problems with as many clusters advance in one launch."""

import itertools
from collections import defaultdict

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
        each = 4 if features <= 24 else 1  # as many as the registers hold
        threads = count * -(-longest // (kernels.BLOCK * each)) * kernels.BLOCK
        given = self.points, self.spans, self.active, self.origins, self.scales, self.centres
        results = self.labels, self.gaps, self.sums
        kernels.launch(
            "kmeans.assign", threads, *given, clusters, longest, *results, DIM=features, EACH=each
        )


def _size(points: Points) -> int:
    return len(points.values)


def nearest(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    batch = _Batch([Problem(Points(points), centres)], summed=False)
    batch.assign()
    return batch.labels[0], batch.gaps[0]


def solve(problems: list[Problem], max_iter: int, tol: float) -> list[Solution]:
    alike = defaultdict(list)
    for n, problem in enumerate(problems):
        alike[problem.centres.shape].append(n)
    solutions: dict[int, Solution] = {}
    for group in alike.values():
        solutions.update(
            zip(group, _solve([problems[n] for n in group], max_iter, tol), strict=True)
        )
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
        active, wanting = torch.stack([batch.active, batch.active & empty.any(1)]).cpu()
        if not active.any():
            break
        means = (batch.sums[..., :-1] * (units / sizes.clamp(min=1))).float()
        goals = torch.where((empty | ~batch.active[:, None])[..., None], batch.centres, means)
        for n in wanting.nonzero()[:, 0].tolist():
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
