"""The CPU runtime's convolutions.

A layer runs a block of pixels at a time: the depthwise result and the shortcut go to a scratch
area in the first-level cache, and one pass of a register tile does the matrix product, the bias,
the shortcut and the activation.
"""

from collections.abc import Callable

import numpy as np

from padma_gpu.compute.jit import inner
from padma_gpu.compute.simd import WIDE, fma, full, load, store, where_less
from padma_gpu.face.instructions import BLOCK, CHANNELS, CONV, LANES, ORIGIN, PITCH, ROW, SIZE

SPAN = 400
"""Floats of scratch for each pixel: the deepest layer's 384, plus a skew across cache sets."""
SCRATCH = 2 * BLOCK * SPAN
_POOLED = BLOCK * SPAN
_GROUP = 12 if WIDE else 4  # pixels whose depthwise sums fit in registers


@inner
def _depthwise(
    step: np.void,
    first: int,
    count: int,
    arena: np.ndarray,
    scratch: np.ndarray,
    weights: np.ndarray,
    tables: np.ndarray,
) -> None:
    origin, pitch, row = step["a"][ORIGIN], step["a"][PITCH], step["a"][ROW]
    for channel in range(0, pitch, LANES):
        taps = step["taps"] + 10 * channel
        for pixel in range(0, count, _GROUP):
            reads = (tables, step["reads"] + first + pixel)
            total = full(0, _GROUP, LANES) + load(weights, taps + 9 * LANES, 0, 1, LANES)
            for y in range(3):
                for x in range(3):
                    values = load(
                        arena, origin + y * row + x * pitch + channel, reads, _GROUP, LANES
                    )
                    total = fma(
                        values, load(weights, taps + (3 * y + x) * LANES, 0, 1, LANES), total
                    )
            store(scratch, pixel * SPAN + channel, SPAN, total)


@inner
def _patches(
    step: np.void,
    first: int,
    count: int,
    arena: np.ndarray,
    scratch: np.ndarray,
    tables: np.ndarray,
) -> None:
    run = step["kernel"] * step["a"][CHANNELS]
    for pixel in range(0, count, _GROUP):
        reads = (tables, step["reads"] + first + pixel)
        for y in range(step["kernel"]):
            for x in range(0, run, LANES):  # what spills past a run, the next run overwrites
                values = load(
                    arena, step["a"][ORIGIN] + y * step["a"][ROW] + x, reads, _GROUP, LANES
                )
                store(scratch, pixel * SPAN + y * run + x, SPAN, values)


@inner
def _pool(
    step: np.void,
    first: int,
    count: int,
    arena: np.ndarray,
    scratch: np.ndarray,
    tables: np.ndarray,
) -> None:
    """Copy the shortcut to scratch, max-pooled if it is larger and padded if it is narrower."""
    origin, pitch, row = step["b"][ORIGIN], step["b"][PITCH], step["b"][ROW]
    for pixel in range(0, count, _GROUP):
        reads = (tables, step["shortcuts"] + first + pixel)
        for channel in range(0, step["out"][PITCH], LANES):
            best = full(0, _GROUP, LANES)
            if channel < pitch:
                best = load(arena, origin + channel, reads, _GROUP, LANES)
                if step["stride"] == 2:
                    for offset in (pitch, row, row + pitch):
                        other = load(arena, origin + channel + offset, reads, _GROUP, LANES)
                        best = where_less(best, other, other, best)
            store(scratch, _POOLED + pixel * SPAN + channel, SPAN, best)


def _product(rows: int, width: int) -> Callable[..., None]:
    @inner
    def product(
        step: np.void,
        first: int,
        count: int,
        pooled: bool,
        arena: np.ndarray,
        scratch: np.ndarray,
        weights: np.ndarray,
        tables: np.ndarray,
    ) -> None:
        depth, span = step["depth"], step["width"]
        for channel in range(0, step["out"][PITCH], width):
            within = channel & (span - 1)
            panel = step["weights"] + (depth + 2) * (channel - within) + within
            for pixel in range(0, count, rows):
                if pooled:
                    total = load(scratch, _POOLED + pixel * SPAN + channel, SPAN, rows, width)
                elif step["b"][SIZE]:
                    reads = (tables, step["shortcuts"] + first + pixel)
                    total = load(arena, step["b"][ORIGIN] + channel, reads, rows, width)
                else:
                    total = full(0, rows, width)
                total = total + load(weights, panel, 0, 1, width)
                for k in range(depth):
                    column = load(scratch, pixel * SPAN + k, SPAN, rows, 1)
                    total = fma(column, load(weights, panel + (k + 2) * span, 0, 1, width), total)
                slopes = load(weights, panel + span, 0, 1, width)
                total = where_less(total, full(0, 1, 1), total * slopes, total)
                writes = (tables, step["writes"] + first + pixel)
                store(arena, step["out"][ORIGIN] + channel, writes, total)

    return product


_single = _product(1, 64)
_product16 = _product(12 if WIDE else 6, 16)
_product32 = _product(12, 32) if WIDE else _product16
_product64 = _product(6, 64) if WIDE else _product16


@inner
def convolve(
    step: np.void, arena: np.ndarray, scratch: np.ndarray, weights: np.ndarray, tables: np.ndarray
) -> None:
    """Run one CONV or SEPARABLE instruction."""
    pixels = step["out"][SIZE] ** 2
    pooled = step["b"][SIZE] > 0 and (step["stride"] == 2 or step["b"][PITCH] < step["out"][PITCH])
    for first in range(0, pixels, BLOCK):
        count = min(BLOCK, pixels - first)
        if step["kind"] == CONV:
            _patches(step, first, count, arena, scratch, tables)
        else:
            _depthwise(step, first, count, arena, scratch, weights, tables)
        if pooled:
            _pool(step, first, count, arena, scratch, tables)
        if pixels == 1 and step["width"] == 64:
            _single(step, first, count, pooled, arena, scratch, weights, tables)
        elif step["width"] == 64:
            _product64(step, first, count, pooled, arena, scratch, weights, tables)
        elif step["width"] == 32:
            _product32(step, first, count, pooled, arena, scratch, weights, tables)
        else:
            _product16(step, first, count, pooled, arena, scratch, weights, tables)
