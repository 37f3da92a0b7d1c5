"""Lloyd's algorithm and its seeding on the CPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.kmeans import loops
from padma_gpu.affect.kmeans.loops import LANES
from padma_gpu.affect.kmeans.problems import Problem, Solution, refill
from padma_gpu.compute.arrays import aligned
from padma_gpu.compute.executors import thread_map

_POINTS_PER_THREAD = 8192  # with fewer, waking a thread costs more than it saves
_SHARED_FROM = 200_000  # points from which threads share one problem, to hold memory down


def _packed(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    blocks = aligned(-(-len(rows) // LANES), points.shape[1], LANES)
    loops.pack(points, rows, blocks)
    return blocks


def plus_plus(points: Tensor, clusters: int, rng: np.random.Generator) -> Tensor:
    """Greedy k-means++ centres. Made on the CPU for any device, so that all start alike."""
    centres = np.empty((clusters, points.shape[1]), np.float32)
    blocks = _packed(points.cpu().numpy(), np.arange(len(points)))
    loops.seed(blocks, len(points), rng.random((clusters, loops.TRIALS)), centres)
    return torch.from_numpy(centres).to(points.device)


def two_nearest(points: np.ndarray, centres: np.ndarray, threads: int) -> list[np.ndarray]:
    """Each point's nearest centre, the next nearest, and the squared distance to the nearest."""
    out = [np.empty(len(points), dtype) for dtype in (np.int32, np.int32, np.float32)]
    parts = max(1, min(threads, len(points) // _POINTS_PER_THREAD))

    def run(part: int) -> None:
        rows = slice(len(points) * part // parts, len(points) * (part + 1) // parts)
        loops.two_nearest(points[rows], centres, *(array[rows] for array in out))

    thread_map(run, range(parts), parts)
    return out


def solve(problems: list[Problem], max_iter: int, tol: float, threads: int) -> list[Solution]:
    """Threads take a problem each, or share each in turn. The result is the same."""
    if len(problems) < threads or any(len(p.points.values) >= _SHARED_FROM for p in problems):
        return [_solve(problem, max_iter, tol, threads) for problem in problems]
    return thread_map(lambda problem: _solve(problem, max_iter, tol, 1), problems, threads)


def _solve(problem: Problem, max_iter: int, tol: float, threads: int) -> Solution:
    points, unit = problem.points.values.numpy(), problem.points.unit
    centres, count = problem.centres.numpy().copy(), len(points)
    first, second, _ = two_nearest(points, centres, threads)
    order = loops.neighbours_first(centres, first, second)
    blocks = _packed(points, order)
    width = -(-len(centres) // loops.SCAN) * loops.SCAN
    slack, motion = aligned(len(blocks), width), aligned(3, width)
    loops.first_bounds(blocks, first[order], centres, slack)
    labels, gaps = np.full(len(blocks) * LANES, -1, np.int32), aligned(len(blocks) * LANES)
    parts = max(1, min(threads, count // _POINTS_PER_THREAD))
    sums = np.zeros((parts, len(centres), points.shape[1] + 1), np.int64)
    state = (count, unit, blocks, centres, motion, slack, aligned(len(blocks)), labels, gaps)

    def unsorted(values: np.ndarray) -> Tensor:
        out = np.empty(count, values.dtype)
        out[order] = values[:count]
        return torch.from_numpy(out)

    with ThreadPoolExecutor(parts) as pool:

        def assign() -> None:
            others = [pool.submit(loops.assign, n, parts, *state, sums[n]) for n in range(1, parts)]
            loops.assign(0, parts, *state, sums[0])
            for other in others:
                other.result()

        assign()
        goals, iterations, limit = np.empty_like(centres), 0, tol * problem.points.variance
        shift = np.inf
        while iterations < max_iter and shift > limit:
            if loops.means(sums, unit, centres, goals):
                empty = torch.from_numpy(sums[..., -1].sum(0) == 0)
                refill(torch.from_numpy(goals), empty, problem.points.values, unsorted(gaps))
            shift, iterations = loops.advance(centres, goals, motion), iterations + 1
            assign()
    return Solution(torch.from_numpy(centres), unsorted(labels), unsorted(gaps), iterations)
