"""The CPU's k-means loops, the portable twin of `kernels/kmeans.cu`.

Points travel in blocks of 16, one to a vector lane, so that a block's distances to a centre are
one vector. Blocks hold neighbours. For each block and centre, `slack` bounds how much farther that
centre is than their own from the block's points, and a centre is measured again only once it, and
the points' own centres, have moved far enough to use that up. The result is Lloyd's.

Sums are whole multiples of a small unit, so the order in which they are added does not matter.
"""

import math
from typing import Any

import numpy as np

from padma_gpu.compute.jit import compiled, inner
from padma_gpu.compute.simd import (
    WIDE,
    fma,
    full,
    least,
    less_bits,
    load,
    lowest_bit,
    sqrt,
    store,
    where_less,
)

LANES = 16
SCAN = 64
"""Bounds checked at once; rows of `slack` are padded to a multiple of it."""
TRIALS = 8
"""Candidates for each new centre when seeding."""
_ROWS = 8 if WIDE else 4  # centres measured at once
_CHUNK = 16  # blocks that a thread takes in a row


@inner
def _distances(
    blocks: np.ndarray, block: int, centres: np.ndarray, starts: np.ndarray, first: int
) -> Any:
    """Squared distances from a block to the centres that begin at `starts[first:]`."""
    features = blocks.shape[1]
    total = full(0, _ROWS, LANES)
    for n in range(features):
        points = load(blocks, (block * features + n) * LANES, 0, 1, LANES)
        difference = points - load(centres, n, (starts, first), _ROWS, 1)
        total = fma(difference, difference, total)
    return total


@inner
def _fill(points: np.ndarray, rows: np.ndarray, first: int, block: np.ndarray) -> None:
    for lane in range(LANES):
        row = rows[min(first + lane, len(rows) - 1)]  # the last point fills the last block
        for n in range(points.shape[1]):
            block[n, lane] = points[row, n]


@compiled
def pack(points: np.ndarray, rows: np.ndarray, blocks: np.ndarray) -> None:
    """Lay `points[rows]` out as `blocks`, (blocks, features, 16)."""
    for block in range(len(blocks)):
        _fill(points, rows, block * LANES, blocks[block])


@compiled
def two_nearest(
    points: np.ndarray, centres: np.ndarray, first: np.ndarray, second: np.ndarray, gaps: np.ndarray
) -> None:
    """Each point's nearest centre, the next nearest, and the squared distance to the nearest."""
    count, features = centres.shape
    block = np.empty((1, features, LANES), np.float32)
    buffer = np.empty((_ROWS + 3, LANES), np.float32)
    starts, lanes = np.empty(count + _ROWS, np.int64), np.empty(LANES, np.int64)
    for centre in range(len(starts)):
        starts[centre] = min(centre, count - 1) * features
    for start in range(0, len(points), LANES):
        for lane in range(LANES):
            lanes[lane] = min(start + lane, len(points) - 1)
        _fill(points, lanes, 0, block[0])
        best, next_best = full(np.inf, 1, LANES), full(np.inf, 1, LANES)
        best_at, next_at = full(0, 1, LANES), full(0, 1, LANES)
        for centre in range(0, count, _ROWS):
            store(buffer, 0, LANES, _distances(block, 0, centres, starts, centre))
            for row in range(min(_ROWS, count - centre)):
                gap, at = load(buffer, row * LANES, 0, 1, LANES), full(centre + row, 1, LANES)
                loser = where_less(gap, best, best, gap)
                loser_at = where_less(gap, best, best_at, at)
                best, best_at = where_less(gap, best, gap, best), where_less(gap, best, at, best_at)
                next_at = where_less(loser, next_best, loser_at, next_at)
                next_best = where_less(loser, next_best, loser, next_best)
        store(buffer, 0, 0, best_at)
        store(buffer, LANES, 0, next_at)
        store(buffer, 2 * LANES, 0, best)
        for lane in range(min(LANES, len(points) - start)):
            first[start + lane], second[start + lane] = buffer[0, lane], buffer[1, lane]
            gaps[start + lane] = buffer[2, lane]


@compiled
def neighbours_first(centres: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """An order of the points in which neighbours follow each other.

    Centres are ranked along a walk that always goes to the nearest one not yet visited, and points
    are sorted by the ranks of their nearest and next nearest centres.
    """
    count = len(centres)
    columns, apart = np.ascontiguousarray(centres.T), np.empty(count, np.float32)
    ranks, here = np.full(count, -1, np.int64), 0
    for rank in range(count):
        ranks[here] = rank
        _from_centre(columns, here, apart)
        closest = np.float32(np.inf)
        for centre in range(count):
            if apart[centre] <= closest and ranks[centre] < 0:
                here, closest = centre, apart[centre]
    order = np.arange(len(first))
    for keys in (second, first):  # a counting sort by each
        ends, out = np.zeros(count + 1, np.int64), np.empty_like(order)
        for key in keys:
            ends[ranks[key] + 1] += 1
        for rank in range(count):
            ends[rank + 1] += ends[rank]
        for point in order:
            out[ends[ranks[keys[point]]]] = point
            ends[ranks[keys[point]]] += 1
        order = out
    return order


@inner
def _from_centre(columns: np.ndarray, source: int, apart: np.ndarray) -> None:
    """The distances from one centre to all. `columns` is the centres, transposed."""
    count = columns.shape[1]
    for centre in range(count):
        apart[centre] = 0
    for n in range(len(columns)):
        origin, column = columns[n, source], columns[n]
        for centre in range(count):
            apart[centre] += (column[centre] - origin) * (column[centre] - origin)
    for centre in range(count):
        apart[centre] = math.sqrt(apart[centre])


@compiled
def seed(blocks: np.ndarray, count: int, draws: np.ndarray, centres: np.ndarray) -> None:
    """Greedy k-means++ over `count` packed points. `draws` is (centres, TRIALS) in 0..1."""
    features = blocks.shape[1]
    gaps = np.zeros(len(blocks) * LANES, np.float32)
    gaps[:count] = 1
    trials = np.empty((len(blocks), TRIALS, LANES), np.float32)
    picks, totals = np.empty((TRIALS, features), np.float32), np.empty((TRIALS, LANES), np.float32)
    starts, reach = np.empty(TRIALS, np.int64), np.empty(len(blocks) + 1, np.float64)
    for centre in range(len(centres)):
        reach[0] = 0
        for block in range(len(blocks)):
            reach[block + 1] = reach[block] + _sum_lanes(gaps, block * LANES)
        for trial in range(TRIALS):
            point = min(_draw(gaps, reach, draws[centre, trial if centre else 0]), count - 1)
            starts[trial] = trial * features
            for n in range(features):
                picks[trial, n] = blocks[point // LANES, n, point % LANES]
        if centre == 0:
            gaps[:count] = np.inf
        for first in range(0, TRIALS, _ROWS):
            total = full(0, _ROWS, LANES)
            for block in range(len(blocks)):
                new = _distances(blocks, block, picks, starts, first)
                old = load(gaps, block * LANES, 0, 1, LANES)
                new = where_less(new, old, new, old)
                store(trials, (block * TRIALS + first) * LANES, LANES, new)
                total = total + new
            store(totals, first * LANES, LANES, total)
        winner = 0
        for trial in range(TRIALS):
            if _sum_lanes(totals, trial * LANES) < _sum_lanes(totals, winner * LANES):
                winner = trial
        for n in range(features):
            centres[centre, n] = picks[winner, n]
        for block in range(len(blocks)):
            won = load(trials, (block * TRIALS + winner) * LANES, 0, 1, LANES)
            store(gaps, block * LANES, 0, won)


@inner
def _sum_lanes(values: np.ndarray, start: int) -> np.float32:
    """Added in pairs, which is a fixed order and a short chain."""
    flat = values.flat
    total = np.float32(0)
    for n in range(start, start + LANES, 4):
        total += (flat[n] + flat[n + 1]) + (flat[n + 2] + flat[n + 3])
    return total


@inner
def _draw(gaps: np.ndarray, reach: np.ndarray, share: float) -> int:
    """The point at `share` of the way through the running sum of `gaps`."""
    goal, low, high = share * reach[-1], 0, len(reach) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if reach[middle] <= goal else (low, middle)
    total = reach[low]
    for point in range(low * LANES, (low + 1) * LANES):
        total += gaps[point]
        if total > goal:
            return point
    return low * LANES


@compiled
def first_bounds(
    blocks: np.ndarray, labels: np.ndarray, centres: np.ndarray, slack: np.ndarray
) -> None:
    """Bounds from the triangle inequality, through the centre of each block's first point."""
    apart = np.full(slack.shape[1], np.inf, np.float32)
    columns = np.ascontiguousarray(centres.T)
    buffer = np.empty(1, np.float32)
    centre = -1
    for block in range(len(blocks)):
        if labels[block * LANES] != centre:
            centre = labels[block * LANES]
            _from_centre(columns, centre, apart)
        total = full(0, 1, LANES)
        for n in range(len(columns)):
            points = load(blocks, (block * len(columns) + n) * LANES, 0, 1, LANES)
            difference = points - full(columns[n, centre], 1, 1)
            total = fma(difference, difference, total)
        store(buffer, 0, 0, least(sqrt(total) * full(-2.001, 1, 1)))
        for start in range(0, len(apart), LANES):
            bound = load(apart, start, 0, 1, LANES) + load(buffer, 0, 0, 1, 1)
            store(slack, block * len(apart) + start, 0, bound)


@compiled
def assign(
    part: int,
    parts: int,
    count: int,
    unit: float,
    blocks: np.ndarray,
    centres: np.ndarray,
    motion: np.ndarray,
    slack: np.ndarray,
    spent: np.ndarray,
    labels: np.ndarray,
    gaps: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Give this part's points their nearest centres, and keep `sums` (centres, features + 1) true.

    `motion` has each centre's last step, its whole path, and that path again or -inf if it stood
    still. `spent` is how far each block's own centres have gone. `slack` is stored with both
    added, so that a bound is written only when it is measured. A label of -1 is in no sum yet.
    """
    features, width = blocks.shape[1], slack.shape[1]
    chosen, starts = np.empty(width + _ROWS, np.int64), np.empty(width + _ROWS, np.int64)
    buffer = np.empty((width + _ROWS) * LANES, np.float32)
    winners = np.empty(LANES, np.float32)
    for chunk in range(part * _CHUNK, len(blocks), parts * _CHUNK):
        for block in range(chunk, min(chunk + _CHUNK, len(blocks))):
            base, step, fresh = block * LANES, np.float32(0), labels[block * LANES] < 0
            if not fresh:
                for lane in range(LANES):
                    step = max(step, motion[0, labels[base + lane]])
            spent[block] += step
            # While the block's own centres stand still, only a centre that moved can win a point.
            anew = fresh or step > 0
            found, limit = 0, full(spent[block], 1, 1)
            for start in range(0, width, SCAN):
                path = load(motion, (1 if anew else 2) * width + start, 0, 1, SCAN)
                reach = fma(path + limit, full(1.0001, 1, 1), full(1e-30, 1, 1))
                bits = less_bits(load(slack, block * width + start, 0, 1, SCAN), reach)
                while bits:
                    chosen[found] = start + lowest_bit(bits)
                    found, bits = found + 1, bits & (bits - 1)
            if not found:
                continue
            for n in range(found + _ROWS):
                chosen[n] = chosen[min(n, found - 1)]
                starts[n] = chosen[n] * features
            for n in range(0, found, _ROWS):
                store(buffer, n * LANES, LANES, _distances(blocks, block, centres, starts, n))
            best = full(np.inf, 1, LANES) if anew else load(gaps, base, 0, 1, LANES)
            best_at = full(-1, 1, LANES)
            for n in range(found):
                gap, at = load(buffer, n * LANES, 0, 1, LANES), full(chosen[n], 1, LANES)
                best, best_at = where_less(gap, best, gap, best), where_less(gap, best, at, best_at)
            store(gaps, base, 0, best)
            store(winners, 0, 0, best_at)
            radius = sqrt(best)
            for n in range(0, found, _ROWS):
                margin = least(sqrt(load(buffer, n * LANES, LANES, _ROWS, LANES)) - radius)
                path = load(motion, width, (chosen, n), _ROWS, 1)
                store(slack, block * width, (chosen, n), margin + path + limit)
            for lane in range(LANES):
                old, new = labels[base + lane], np.int32(winners[lane])
                if new >= 0 and new != old:
                    labels[base + lane] = new
                    if base + lane < count:
                        _move(blocks[block], lane, unit, old, new, sums)


@inner
def _move(block: np.ndarray, lane: int, unit: float, old: int, new: int, sums: np.ndarray) -> None:
    features = len(block)
    for n in range(features + 1):
        amount = np.int64(block[n, lane] / unit) if n < features else 1
        sums[new, n] += amount
        if old >= 0:
            sums[old, n] -= amount


@compiled
def means(sums: np.ndarray, unit: float, centres: np.ndarray, out: np.ndarray) -> int:
    """Write the clusters' means from all parts' `sums`. Returns how many clusters are empty."""
    features, empty = centres.shape[1], 0
    total = np.empty(features + 1, np.int64)
    for centre in range(len(centres)):
        total[:] = 0
        for part in range(len(sums)):
            for n in range(features + 1):
                total[n] += sums[part, centre, n]
        empty += total[features] == 0
        share = unit / total[features]
        for n in range(features):
            out[centre, n] = total[n] * share if total[features] else centres[centre, n]
    return empty


@compiled
def advance(centres: np.ndarray, goals: np.ndarray, motion: np.ndarray) -> float:
    """Move the centres to `goals` and note it in `motion`. Returns the summed squared steps."""
    shift = 0.0
    for centre in range(len(centres)):
        squared = 0.0
        for n in range(centres.shape[1]):
            squared += (np.float64(goals[centre, n]) - centres[centre, n]) ** 2
            centres[centre, n] = goals[centre, n]
        shift += squared
        motion[0, centre] = math.sqrt(squared)
        motion[1, centre] += motion[0, centre]
        motion[2, centre] = motion[1, centre] if squared else -np.inf
    return shift
