"""The CPU runtime's convolutions.

A layer runs a block of pixels at a time: the depthwise result and the shortcut go to a scratch
area in the first-level cache, and one pass of a register tile does the matrix product, the bias,
the shortcut and the activation. `operands` says what that product is made of.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from padma_gpu.compute.jit import inner
from padma_gpu.compute.simd import WIDE, fma, full, load, magnitudes, store, where_less
from padma_gpu.face.cpu.instructions import (
    BIASES,
    BLOCK,
    CHANNELS,
    CONV,
    FACTORS,
    LANES,
    ORIGIN,
    PACKED,
    PITCH,
    ROW,
    SIZE,
    SLOPES,
    UNITS,
)
from padma_gpu.face.cpu.operands import (
    GROUP,
    activate,
    from_sums,
    multiply_add,
    to_operands,
    unchanged,
    unit_for,
)

SPAN = 400
"""Floats of scratch for each pixel: the deepest layer's 384, plus a skew across cache sets."""
SCRATCH = 2 * BLOCK * SPAN
_POOLED = BLOCK * SPAN
_ONE = np.float32(1)


@inner
def _depthwise(
    step: np.void,
    first: int,
    count: int,
    arena: np.ndarray,
    scratch: np.ndarray,
    weights: np.ndarray,
    tables: np.ndarray,
) -> Any:
    """Fill scratch with the product's inputs. Returns their `magnitudes`, as `_patches` does."""
    peaks = full(0, 1, LANES)
    for channel in range(0, step["a"][PITCH], LANES):
        taps = step["taps"] + 10 * channel
        for pixel in range(0, count, GROUP):
            reads = (tables, step["reads"] + first + pixel)
            total = full(0, GROUP, LANES) + load(weights, taps + 9 * LANES, 0, 1, LANES)
            for tap in range(step["kernel"] ** 2):  # unrolled, its addresses would spill
                values = load(arena, step["window"][tap] + channel, reads, GROUP, LANES)
                total = fma(values, load(weights, taps + tap * LANES, 0, 1, LANES), total)
            store(scratch, pixel * SPAN + channel, SPAN, total)
            peaks = magnitudes(total, peaks)
    return peaks


@inner
def _patches(
    step: np.void,
    first: int,
    count: int,
    arena: np.ndarray,
    scratch: np.ndarray,
    tables: np.ndarray,
) -> Any:
    run, peaks = step["kernel"] * step["a"][CHANNELS], full(0, 1, LANES)
    for pixel in range(0, count, GROUP):
        reads = (tables, step["reads"] + first + pixel)
        for y in range(step["kernel"]):
            for x in range(0, run, LANES):  # what spills past a run, the next run overwrites
                values = load(
                    arena, step["a"][ORIGIN] + y * step["a"][ROW] + x, reads, GROUP, LANES
                )
                store(scratch, pixel * SPAN + y * run + x, SPAN, values)
                peaks = magnitudes(values, peaks)
    return peaks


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
    for pixel in range(0, count, GROUP):
        reads = (tables, step["shortcuts"] + first + pixel)
        for channel in range(0, step["out"][PITCH], LANES):
            best = full(0, GROUP, LANES)
            if channel < pitch:
                best = load(arena, origin + channel, reads, GROUP, LANES)
                if step["stride"] == 2:
                    for offset in (pitch, row, row + pitch):
                        other = load(arena, origin + channel + offset, reads, GROUP, LANES)
                        best = where_less(best, other, other, best)
            store(scratch, _POOLED + pixel * SPAN + channel, SPAN, best)


@inner
def _narrow(scratch: np.ndarray, count: int, channels: int, unit: float) -> None:
    """Turn the inputs of `count` pixels into operands, where they lie."""
    if PACKED == 1:
        return
    gain = full(_ONE / unit, 1, 1)
    for pixel in range(0, count, GROUP):
        for channel in range(0, channels, LANES):
            values = load(scratch, pixel * SPAN + channel, SPAN, GROUP, LANES)
            store(scratch, pixel * SPAN + channel // PACKED, SPAN, to_operands(values * gain))


def _product(rows: int, width: int, floats: bool = False) -> Callable[..., None]:
    add, to_floats = (fma, unchanged) if floats else (multiply_add, from_sums)

    @inner
    def product(
        step: np.void,
        first: int,
        count: int,
        pooled: bool,
        unit: float,
        arena: np.ndarray,
        scratch: np.ndarray,
        weights: np.ndarray,
        tables: np.ndarray,
    ) -> None:
        depth, span = step["depth"], step["width"]
        for channel in range(0, step["out"][PITCH], width):
            within = channel & (span - 1)
            panel = step["weights"] + (FACTORS + depth) * (channel - within) + within
            for pixel in range(0, count, rows):
                sums = full(0, rows, width)
                for k in range(depth):
                    column = load(scratch, pixel * SPAN + k, SPAN, rows, 1)
                    factors = load(weights, panel + (FACTORS + k) * span, 0, 1, width)
                    sums = add(column, factors, sums)
                units = load(weights, panel + UNITS * span, 0, 1, width) * full(unit, 1, 1)
                biases = load(weights, panel + BIASES * span, 0, 1, width)
                total = fma(to_floats(sums), units, biases)
                if pooled:
                    at = _POOLED + pixel * SPAN + channel
                    total = total + load(scratch, at, SPAN, rows, width)
                elif step["b"][SIZE]:
                    reads = (tables, step["shortcuts"] + first + pixel)
                    total = total + load(arena, step["b"][ORIGIN] + channel, reads, rows, width)
                total = activate(total, load(weights, panel + SLOPES * span, 0, 1, width))
                writes = (tables, step["writes"] + first + pixel)
                store(arena, step["out"][ORIGIN] + channel, writes, total)

    return product


_single = _product(1, 64, floats=True)
_floats16 = _product(12 if WIDE else 6, 16, floats=True)
_product16 = _product(12 if WIDE else 6, 16)
_product32 = _product(12, 32) if WIDE else _product16
_product64 = _product(6, 64) if WIDE else _product16
_fours64 = _product(4, 64) if WIDE else _product(4, 16)  # leaves no spare rows in 2×2 and 4×4 maps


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
            peaks = _patches(step, first, count, arena, scratch, tables)
        else:
            peaks = _depthwise(step, first, count, arena, scratch, weights, tables)
        if pooled:
            _pool(step, first, count, arena, scratch, tables)
        if pixels == 1:
            _single(step, first, count, pooled, _ONE, arena, scratch, weights, tables)
            continue
        if PACKED == 2 and not step["paired"]:
            _floats16(step, first, count, pooled, _ONE, arena, scratch, weights, tables)
            continue
        unit = unit_for(peaks)
        _narrow(scratch, count, PACKED * step["depth"], unit)
        if pixels in (4, 16) and step["width"] == 64:
            _fours64(step, first, count, pooled, unit, arena, scratch, weights, tables)
        elif step["width"] == 64:
            _product64(step, first, count, pooled, unit, arena, scratch, weights, tables)
        elif step["width"] == 32:
            _product32(step, first, count, pooled, unit, arena, scratch, weights, tables)
        else:
            _product16(step, first, count, pooled, unit, arena, scratch, weights, tables)
