"""The CPU runtime's convolutions.

A layer runs a block of pixels at a time: the depthwise result and the shortcut go to a scratch
area in the first-level cache, and one pass of a register tile does the matrix product, the bias,
the shortcut and the activation.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from padma_gpu.compute.jit import inner
from padma_gpu.compute.simd import WIDE, fma, full, load, store, where_less
from padma_gpu.face.cpu.instructions import BLOCK, CHANNELS, CONV, LANES, ORIGIN, PITCH, ROW, SIZE

SPAN = 400
"""Floats of scratch for each pixel: the deepest layer's 384, plus a skew across cache sets."""
SCRATCH = 2 * BLOCK * SPAN
STRIP = 16
"""The two special cases take maps whose side is a multiple of this."""
_POOLED = BLOCK * SPAN
_GROUP = 8 if WIDE else 4  # pixels whose depthwise sums fit in registers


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
    for channel in range(0, step["a"][PITCH], LANES):
        taps = step["taps"] + 10 * channel
        for pixel in range(0, count, _GROUP):
            reads = (tables, step["reads"] + first + pixel)
            total = full(0, _GROUP, LANES) + load(weights, taps + 9 * LANES, 0, 1, LANES)
            for tap in range(
                step["kernel"] ** 2
            ):  # unrolled, its addresses would not fit registers
                values = load(arena, step["window"][tap] + channel, reads, _GROUP, LANES)
                total = fma(values, load(weights, taps + tap * LANES, 0, 1, LANES), total)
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


@inner
def _activate(total: Any, slopes: Any) -> Any:
    return where_less(total, full(0, 1, 1), total * slopes, total)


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
                total = _activate(total, load(weights, panel + span, 0, 1, width))
                writes = (tables, step["writes"] + first + pixel)
                store(arena, step["out"][ORIGIN] + channel, writes, total)

    return product


_single = _product(1, 64)
_product16 = _product(12 if WIDE else 6, 16)
_product32 = _product(12, 32) if WIDE else _product16
_product64 = _product(6, 64) if WIDE else _product16
_fours64 = _product(4, 64) if WIDE else _product(4, 16)  # leaves no spare rows in 2×2 and 4×4 maps


def _tile(pitch: int) -> tuple[int, int]:
    return (STRIP * LANES // pitch, pitch) if WIDE else (4, LANES)


def _stem(pitch: int) -> Callable[..., None]:
    """A first layer, of stride 2 over RGB, which reads the picture where it lies."""
    rows, width = _tile(pitch)

    @inner
    def stem(step: np.void, arena: np.ndarray, weights: np.ndarray, tables: np.ndarray) -> None:
        source, out, kernel = step["a"], step["out"], step["kernel"]
        corner, row = source[ORIGIN] + tables[step["reads"]], source[ROW]
        for y in range(out[SIZE]):
            for x in range(0, out[SIZE], rows):
                for channel in range(0, pitch, width):
                    at = step["weights"] + channel
                    total = full(0, rows, width) + load(weights, at, 0, 1, width)
                    slopes = load(weights, at + pitch, 0, 1, width)
                    for dy in range(kernel):
                        pixels = corner + (2 * y + dy) * row + 6 * x
                        factors = at + (2 + 3 * kernel * dy) * pitch
                        for k in range(3 * kernel):
                            column = load(arena, pixels + k, 6, rows, 1)
                            total = fma(
                                column, load(weights, factors + k * pitch, 0, 1, width), total
                            )
                    to = out[ORIGIN] + y * out[ROW] + x * pitch + channel
                    store(arena, to, pitch, _activate(total, slopes))

    return stem


def _shallow(pitch: int) -> Callable[..., None]:
    """A residual layer of few channels, a row at a time. With the pitch a constant, addresses cost
    nothing and neighbouring pixels share their loads."""
    rows, width = _tile(pitch)

    @inner
    def shallow(step: np.void, arena: np.ndarray, scratch: np.ndarray, weights: np.ndarray) -> None:
        size, row, depth = step["out"][SIZE], step["out"][ROW], step["depth"]
        source, out = step["a"][ORIGIN], step["out"][ORIGIN]
        for y in range(size):
            for channel in range(0, pitch, LANES):
                taps = step["taps"] + 10 * channel
                for x in range(0, size, _GROUP):
                    sums = full(0, _GROUP, LANES) + load(weights, taps + 9 * LANES, 0, 1, LANES)
                    for dy in range(3):
                        at = source + (y + dy - 1) * row + (x - 1) * pitch + channel
                        for dx in range(3):
                            tap = load(weights, taps + (3 * dy + dx) * LANES, 0, 1, LANES)
                            sums = fma(
                                load(arena, at + dx * pitch, pitch, _GROUP, LANES), tap, sums
                            )
                    store(scratch, x * pitch + channel, pitch, sums)
            for channel in range(0, pitch, width):
                panel = step["weights"] + channel
                for x in range(0, size, rows):
                    at = y * row + x * pitch + channel
                    total = load(arena, source + at, pitch, rows, width)
                    total = total + load(weights, panel, 0, 1, width)
                    for k in range(depth):
                        column = load(scratch, x * pitch + k, pitch, rows, 1)
                        total = fma(
                            column, load(weights, panel + (k + 2) * pitch, 0, 1, width), total
                        )
                    slopes = load(weights, panel + pitch, 0, 1, width)
                    store(arena, out + at, pitch, _activate(total, slopes))

    return shallow


_stem16, _stem32, _shallow16, _shallow32 = _stem(16), _stem(32), _shallow(16), _shallow(32)


@inner
def convolve(
    step: np.void, arena: np.ndarray, scratch: np.ndarray, weights: np.ndarray, tables: np.ndarray
) -> None:
    """Run one CONV or SEPARABLE instruction."""
    pitch = step["out"][PITCH]
    if pitch <= 32 and step["out"][SIZE] % STRIP == 0:
        if step["a"][PITCH] == 3 and step["stride"] == 2:
            if pitch == 16:
                return _stem16(step, arena, weights, tables)
            return _stem32(step, arena, weights, tables)
        if (
            step["a"][PITCH] == pitch
            and step["b"][ORIGIN] == step["a"][ORIGIN]
            and step["stride"] == 1
        ):
            if pitch == 16:
                return _shallow16(step, arena, scratch, weights)
            return _shallow32(step, arena, scratch, weights)
    return _blocked(step, arena, scratch, weights, tables)


@inner
def _blocked(
    step: np.void, arena: np.ndarray, scratch: np.ndarray, weights: np.ndarray, tables: np.ndarray
) -> None:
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
        elif pixels in (4, 16) and step["width"] == 64:
            _fours64(step, first, count, pooled, arena, scratch, weights, tables)
        elif step["width"] == 64:
            _product64(step, first, count, pooled, arena, scratch, weights, tables)
        elif step["width"] == 32:
            _product32(step, first, count, pooled, arena, scratch, weights, tables)
        else:
            _product16(step, first, count, pooled, arena, scratch, weights, tables)
