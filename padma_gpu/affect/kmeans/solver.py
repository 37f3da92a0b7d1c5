"""Choosing who runs Lloyd's algorithm, and the paper's scheme of restarts."""

import importlib
import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.kmeans import cpu, cuda
from padma_gpu.affect.kmeans.problems import Points, Problem, Solution
from padma_gpu.compute import kernels
from padma_gpu.compute.executors import thread_map
from padma_gpu.errors import SetupError
from padma_gpu.options import installed

CUML_FROM = 500_000
"""Frames from which a single fit on a GPU goes to cuML, where that is installed."""
MAX_FEATURES = 1024


def nearest(points: Tensor, centres: Tensor, threads: int = 1) -> tuple[Tensor, Tensor]:
    """Each point's nearest centre (int32), and its squared distance."""
    if kernels.uses_kernels(points):
        return cuda.nearest(points, centres)
    labels, _, gaps = cpu.two_nearest(points.numpy(), centres.numpy(), threads)
    return torch.from_numpy(labels), torch.from_numpy(gaps)


def choose_backend(request: str, frames: list[int], device: torch.device) -> str:
    """Resolve "auto" for fits of so many `frames` each, which are to be made together."""
    if request == "cuml" and device.type != "cuda":
        raise SetupError("kmeans cuml needs a GPU, and this fit is on the CPU")
    if request != "auto":
        return request
    large = len(frames) == 1 and frames[0] >= CUML_FROM and device.type == "cuda"
    return "cuml" if large and installed("cuml") else "builtin"


@dataclass(frozen=True)
class Solver:
    backend: str = "builtin"
    threads: int = 1
    max_iter: int = 300
    tol: float = 1e-4
    """As in scikit-learn: the summed squared steps of the centres, over the mean variance."""

    def solve(self, problems: list[Problem]) -> list[Solution]:
        if self.backend != "builtin":
            return [self._with_library(problem) for problem in problems]
        if kernels.uses_kernels(problems[0].centres):
            return cuda.solve(problems, self.max_iter, self.tol)
        return cpu.solve(problems, self.max_iter, self.tol, self.threads)

    def _with_library(self, problem: Problem) -> Solution:
        """Through scikit-learn's interface, which cuML shares."""
        points = problem.points.values
        # cuML compares the centres' squared steps with the tolerance as it stands.
        tol = self.tol * (problem.points.variance if self.backend == "cuml" else 1)
        model = importlib.import_module(f"{self.backend}.cluster").KMeans(
            n_clusters=len(problem.centres),
            init=problem.centres.cpu().numpy(),
            n_init=1,
            max_iter=self.max_iter,
            tol=tol,
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Number of distinct clusters")
            model.fit(points.cpu().numpy())
        centres = torch.as_tensor(model.cluster_centers_, device=points.device).contiguous()
        return Solution(centres, *nearest(points, centres, self.threads), int(model.n_iter_))

    def restarts(
        self, sets: list[Tensor], sizes: list[int], count: int, seed: int
    ) -> list[Solution]:
        """For each set of points, the most compact of `count` clusterings.

        Each is seeded by clustering a random tenth of the points, and at least three to a cluster.
        A set's result does not depend on the other sets.
        """
        wholes = [Points(points) for points in sets]
        tasks = [(n, restart) for n in range(len(sets)) for restart in range(count)]

        def preliminary(task: tuple[int, int]) -> Problem:
            n, restart = task
            points, clusters, rng = sets[n], sizes[n], np.random.default_rng([seed, restart])
            size = min(len(points), max(len(points) // 10, 3 * clusters))
            rows = np.sort(rng.choice(len(points), size, replace=False))
            sample = points.index_select(0, torch.from_numpy(rows).to(points.device))
            return Problem(Points(sample), cpu.plus_plus(sample, clusters, rng))

        starts = self.solve(thread_map(preliminary, tasks, self.threads))
        pairs = zip(tasks, starts, strict=True)
        solutions = self.solve([Problem(wholes[n], start.centres) for (n, _), start in pairs])
        spreads = thread_map(lambda solution: solution.spread, solutions, self.threads)
        best = np.reshape(spreads, (len(sets), count)).argmin(1)
        return [solutions[n * count + restart] for n, restart in enumerate(best)]
