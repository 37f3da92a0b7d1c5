"""The CPU runtime's first layers, whose maps are large and have few channels: a row at a time."""

from collections.abc import Callable

import numpy as np

from padma_gpu.compute.jit import inner
from padma_gpu.compute.simd import WIDE, fma, full, load, magnitudes, store
from padma_gpu.face.cpu.instructions import (
    BIASES,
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
    unit_for,
)

_STRIP = 16  # pixels, of which a map's side must be a multiple
_LINES, _LINE = 8, 608  # of a picture, that a first layer keeps in scratch, and the floats of each


def _tile(pitch: int) -> tuple[int, int]:
    return (_STRIP * LANES // pitch, pitch) if WIDE else (4, LANES)


def _stem(pitch: int) -> Callable[..., None]:
    """A first layer, of stride 2 over RGB between -1 and 1, a row at a time."""
    rows, width = _tile(pitch)

    @inner
    def stem(
        step: np.void,
        arena: np.ndarray,
        scratch: np.ndarray,
        weights: np.ndarray,
        tables: np.ndarray,
    ) -> None:
        source, out, kernel = step["a"], step["out"], step["kernel"]
        corner, row = source[ORIGIN] + tables[step["reads"]], source[ROW]
        run, unit = step["depth"] // kernel, unit_for(full(1, 1, LANES))
        gain = full(np.float32(1) / unit, 1, 1)
        for y in range(out[SIZE]):
            for line in range(2 * y + kernel - 2 if y else 0, 2 * y + kernel):
                for x in range(0, row, LANES):
                    values = load(arena, corner + line * row + x, 0, 1, LANES) * gain
                    store(scratch, line % _LINES * _LINE + x // PACKED, 0, to_operands(values))
            for x in range(0, out[SIZE], rows):
                for channel in range(0, pitch, width):
                    panel = step["weights"] + channel
                    sums = full(0, rows, width)
                    for dy in range(kernel):
                        pixels = (2 * y + dy) % _LINES * _LINE + 6 // PACKED * x
                        for k in range(run):
                            column = load(scratch, pixels + k, 6 // PACKED, rows, 1)
                            at = panel + (FACTORS + dy * run + k) * pitch
                            sums = multiply_add(column, load(weights, at, 0, 1, width), sums)
                    units = load(weights, panel + UNITS * pitch, 0, 1, width) * full(unit, 1, 1)
                    biases = load(weights, panel + BIASES * pitch, 0, 1, width)
                    slopes = load(weights, panel + SLOPES * pitch, 0, 1, width)
                    to = out[ORIGIN] + y * out[ROW] + x * pitch + channel
                    store(arena, to, pitch, activate(fma(from_sums(sums), units, biases), slopes))

    return stem


def _shallow(pitch: int) -> Callable[..., None]:
    """A residual layer of few channels, a row at a time. With the pitch a constant, addresses cost
    nothing and neighbouring pixels share their loads."""
    rows, width = _tile(pitch)
    words = pitch // PACKED

    @inner
    def shallow(step: np.void, arena: np.ndarray, scratch: np.ndarray, weights: np.ndarray) -> None:
        size, row, depth = step["out"][SIZE], step["out"][ROW], step["depth"]
        source, out = step["a"][ORIGIN], step["out"][ORIGIN]
        for y in range(size):
            peaks = full(0, 1, LANES)
            for channel in range(0, pitch, LANES):
                taps = step["taps"] + 10 * channel
                for x in range(0, size, GROUP):
                    sums = full(0, GROUP, LANES) + load(weights, taps + 9 * LANES, 0, 1, LANES)
                    for dy in range(3):
                        at = source + (y + dy - 1) * row + (x - 1) * pitch + channel
                        for dx in range(3):
                            tap = load(weights, taps + (3 * dy + dx) * LANES, 0, 1, LANES)
                            sums = fma(load(arena, at + dx * pitch, pitch, GROUP, LANES), tap, sums)
                    store(scratch, x * pitch + channel, pitch, sums)
                    peaks = magnitudes(sums, peaks)
            unit = unit_for(peaks)
            gain = full(np.float32(1) / unit, 1, 1)
            for at in range(0, size * pitch if PACKED == 2 else 0, 4 * LANES):
                values = load(scratch, at, LANES, 4, LANES) * gain
                store(scratch, at // PACKED, LANES // PACKED, to_operands(values))
            for channel in range(0, pitch, width):
                panel = step["weights"] + channel
                for x in range(0, size, rows):
                    total = full(0, rows, width)
                    for k in range(depth):
                        column = load(scratch, x * words + k, words, rows, 1)
                        factors = load(weights, panel + (FACTORS + k) * pitch, 0, 1, width)
                        total = multiply_add(column, factors, total)
                    at = y * row + x * pitch + channel
                    units = load(weights, panel + UNITS * pitch, 0, 1, width) * full(unit, 1, 1)
                    biases = load(weights, panel + BIASES * pitch, 0, 1, width)
                    shortcut = load(arena, source + at, pitch, rows, width)
                    total = fma(from_sums(total), units, shortcut + biases)
                    slopes = load(weights, panel + SLOPES * pitch, 0, 1, width)
                    store(arena, out + at, pitch, activate(total, slopes))

    return shallow


_stem16, _stem32, _shallow16, _shallow32 = _stem(16), _stem(32), _shallow(16), _shallow(32)


@inner
def convolve_strips(
    step: np.void, arena: np.ndarray, scratch: np.ndarray, weights: np.ndarray, tables: np.ndarray
) -> bool:
    """Run one CONV or SEPARABLE instruction, if it is of such a layer. Returns whether it was."""
    pitch, source = step["out"][PITCH], step["a"]
    if pitch > 32 or step["out"][SIZE] % _STRIP:
        return False
    is_stem = source[PITCH] == 3 and step["stride"] == 2
    keeps_shape = source[PITCH] == pitch and step["stride"] == 1
    if is_stem and pitch == 16:
        _stem16(step, arena, scratch, weights, tables)
    elif is_stem:
        _stem32(step, arena, scratch, weights, tables)
    elif not keeps_shape or step["b"][ORIGIN] != source[ORIGIN]:
        return False
    elif pitch == 16:
        _shallow16(step, arena, scratch, weights)
    else:
        _shallow32(step, arena, scratch, weights)
    return True
