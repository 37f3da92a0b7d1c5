"""The CPU runtime: runs a program that `lowering` made from a torch network.

Each function here does for one picture what the torch layer of the same name does for a batch.
"""

import math
from typing import Any

import numpy as np

from padma_gpu.compute.jit import compiled, inner
from padma_gpu.compute.simd import fma, full, load, store
from padma_gpu.face.cpu import instructions as ins
from padma_gpu.face.cpu.convolve import convolve
from padma_gpu.face.cpu.instructions import LANES, ORIGIN, PITCH, ROW, SIZE
from padma_gpu.face.cpu.strips import convolve_strips
from padma_gpu.face.regions import MARGIN
from padma_gpu.face.vertices import PATCH, STRIDE

_MEANS = 2048  # where in the scratch array a band's means begin, past the longest row of a map


@inner
def _blend(source: np.ndarray, x: float, y: float, channel: int, arena: np.ndarray) -> Any:
    """One vector of channels at a point between pixels, at most one pixel outside the map."""
    left, top = min(math.floor(x), source[SIZE] - 1), min(math.floor(y), source[SIZE] - 1)
    at = source[ORIGIN] + top * source[ROW] + left * source[PITCH] + channel
    across, down = full(x - left, 1, 1), full(y - top, 1, 1)
    a, b = load(arena, at, 0, 1, LANES), load(arena, at + source[PITCH], 0, 1, LANES)
    at += source[ROW]
    c, d = load(arena, at, 0, 1, LANES), load(arena, at + source[PITCH], 0, 1, LANES)
    upper, lower = fma(across, b - a, a), fma(across, d - c, c)
    return fma(down, lower - upper, upper)


@inner
def _clamp(value: float, low: float, high: float) -> float:
    """NaN becomes `low`, so that no address is ever made from it."""
    return (value if value < high else high) if value > low else low


@inner
def _upsample_add(step: np.void, arena: np.ndarray) -> None:
    coarse, fine, out = step["a"], step["b"], step["out"]
    for y in range(out[SIZE]):
        v = _clamp(y / 2 - 0.25, 0.0, coarse[SIZE] - 1.0)
        for x in range(out[SIZE]):
            u = _clamp(x / 2 - 0.25, 0.0, coarse[SIZE] - 1.0)
            for channel in range(0, out[PITCH], LANES):
                at = y * out[ROW] + x * out[PITCH] + channel
                total = load(arena, fine[ORIGIN] + at, 0, 1, LANES)
                store(arena, out[ORIGIN] + at, 0, total + _blend(coarse, u, v, channel, arena))


@inner
def _frame(step: np.void, arena: np.ndarray, tables: np.ndarray) -> None:
    mesh, out = step["a"][ORIGIN], step["out"][ORIGIN]
    start, end = mesh + 3 * step["ends"][0], mesh + 3 * step["ends"][1]
    dx, dy = arena[end] - arena[start], arena[end + 1] - arena[start + 1]
    length = max(math.sqrt(dx * dx + dy * dy), 1e-12)
    cos, sin = dx / length, dy / length
    left, top, right, bottom = math.inf, math.inf, -math.inf, -math.inf
    for n in range(step["count"]):
        at = mesh + 3 * tables[step["subset"] + n]
        x, y = arena[at] / STRIDE, arena[at + 1] / STRIDE
        u, v = cos * x + sin * y, cos * y - sin * x
        left, top, right, bottom = min(left, u), min(top, v), max(right, u), max(bottom, v)
    width, height = (right - left) * MARGIN, (bottom - top) * MARGIN
    u, v = (left + right - width) / 2, (top + bottom - height) / 2
    arena[out], arena[out + 1] = cos * width / PATCH, -sin * height / PATCH
    arena[out + 3], arena[out + 4] = sin * width / PATCH, cos * height / PATCH
    arena[out + 2], arena[out + 5] = cos * u - sin * v, sin * u + cos * v


@inner
def _apply(arena: np.ndarray, matrix: int, x: float, y: float, shift: float) -> tuple[float, float]:
    return (
        arena[matrix] * x + arena[matrix + 1] * y + arena[matrix + 2] * shift,
        arena[matrix + 3] * x + arena[matrix + 4] * y + arena[matrix + 5] * shift,
    )


@inner
def _sample(step: np.void, arena: np.ndarray) -> None:
    features, out = step["a"], step["out"]
    for y in range(PATCH):
        for x in range(PATCH):
            u, v = _apply(arena, step["b"][ORIGIN], x + 0.5, y + 0.5, 1.0)
            edge = float(features[SIZE])
            u, v = _clamp(u - 0.5, -1.0, edge), _clamp(v - 0.5, -1.0, edge)
            for channel in range(0, out[PITCH], LANES):
                at = out[ORIGIN] + y * out[ROW] + x * out[PITCH] + channel
                store(arena, at, 0, _blend(features, u, v, channel, arena))


@inner
def _refine(step: np.void, arena: np.ndarray, tables: np.ndarray) -> None:
    mesh, estimate, out = step["a"][ORIGIN], step["b"][ORIGIN], step["out"][ORIGIN]
    for n in range(0, step["out"][PITCH], LANES):
        store(arena, out + n, 0, load(arena, mesh + n, 0, 1, LANES))
    for n in range(step["count"]):
        at = out + 3 * tables[step["subset"] + n]
        x, y = float(arena[estimate + 2 * n]), float(arena[estimate + 2 * n + 1])
        arena[at], arena[at + 1] = _apply(arena, step["c"][ORIGIN], x, y, float(STRIDE))


@inner
def _locate(step: np.void, arena: np.ndarray) -> None:
    estimate, out = step["a"][ORIGIN], step["out"][ORIGIN]
    for n in range(0, step["a"][ins.CHANNELS], 2):
        x, y = float(arena[estimate + n]), float(arena[estimate + n + 1])
        arena[out + n], arena[out + n + 1] = _apply(arena, step["b"][ORIGIN], x, y, float(STRIDE))


@inner
def _place(step: np.void, arena: np.ndarray, tables: np.ndarray) -> None:
    mesh, crop, out = step["a"][ORIGIN], step["c"][ORIGIN], step["out"][ORIGIN]
    left, top, right, bottom = math.inf, math.inf, -math.inf, -math.inf
    for at in range(mesh, mesh + step["a"][ins.CHANNELS], 3):
        x, y = _apply(arena, crop, float(arena[at]), float(arena[at + 1]), 1.0)
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    start, end = mesh + 3 * step["ends"][0], mesh + 3 * step["ends"][1]
    dx, dy = float(arena[end] - arena[start]), float(arena[end + 1] - arena[start + 1])
    arena[out] = 1 / (1 + math.exp(-arena[step["b"][ORIGIN]]))
    arena[out + 1], arena[out + 2], arena[out + 3], arena[out + 4] = left, top, right, bottom
    arena[out + 5], arena[out + 6] = _apply(arena, crop, dx, dy, 0.0)
    scale = math.sqrt(arena[crop] * arena[crop] + arena[crop + 3] * arena[crop + 3])
    for n in range(step["count"]):
        at, to = mesh + 3 * tables[step["subset"] + n], out + 7 + 3 * n
        arena[to], arena[to + 1] = _apply(arena, crop, float(arena[at]), float(arena[at + 1]), 1.0)
        arena[to + 2] = arena[at + 2] * scale


@inner
def _average(step: np.void, arena: np.ndarray, sums: np.ndarray) -> None:
    source, cells, out = step["a"], step["count"], step["out"][ORIGIN]
    side, pitch, channels = source[SIZE] // cells, source[PITCH], source[ins.CHANNELS]
    share = full(1 / side**2, 1, 1)
    for band in range(cells):
        top = source[ORIGIN] + band * side * source[ROW]
        for at in range(0, source[SIZE] * pitch, LANES):  # down the band
            total = full(0, 1, LANES)
            for y in range(side):
                total = total + load(arena, top + y * source[ROW] + at, 0, 1, LANES)
            store(sums, at, 0, total * share)
        # Across each cell. What a vector holds past the channels, the next cell overwrites.
        for cell in range(cells):
            for channel in range(0, channels, LANES):
                total = full(0, 1, LANES)
                for x in range(cell * side, (cell + 1) * side):
                    total = total + load(sums, x * pitch + channel, 0, 1, LANES)
                store(sums, _MEANS + cell * channels + channel, 0, total)
        for n in range(cells * channels):
            arena[out + band * cells * channels + n] = sums[_MEANS + n]


@inner
def _clear_border(out: np.ndarray, arena: np.ndarray) -> None:
    zero = full(0, 2, LANES)
    size, pitch, row = out[SIZE], out[PITCH], out[ROW]
    corner = out[ORIGIN] - row - pitch
    for at in range(corner, corner + row, LANES):
        store(arena, at, (size + 1) * row, zero)
    for y in range(1, size + 1):
        for at in range(corner + y * row, corner + y * row + pitch, LANES):
            store(arena, at, row - pitch, zero)


@inner
def _collect(outputs: np.ndarray, arena: np.ndarray, results: np.ndarray) -> None:
    for out in outputs:
        for y in range(out[SIZE]):
            for x in range(out[SIZE]):
                pixel = arena[out[ORIGIN] + y * out[ROW] + x * out[PITCH] :]
                for n in range(out[ins.CHANNELS]):
                    results[n] = pixel[n]
                results = results[out[ins.CHANNELS] :]


@compiled
def execute(
    code: np.ndarray,
    arena: np.ndarray,
    scratch: np.ndarray,
    weights: np.ndarray,
    tables: np.ndarray,
    outputs: np.ndarray,
    results: np.ndarray,
) -> None:
    """Run `code` on the inputs that lie in `arena`, and lay the `outputs`, which are operands,
    end to end in `results`."""
    for n in range(len(code)):
        step = code[n]
        if step["kind"] == ins.UPSAMPLE_ADD:
            _upsample_add(step, arena)
        elif step["kind"] == ins.FRAME:
            _frame(step, arena, tables)
        elif step["kind"] == ins.SAMPLE:
            _sample(step, arena)
        elif step["kind"] == ins.REFINE:
            _refine(step, arena, tables)
        elif step["kind"] == ins.LOCATE:
            _locate(step, arena)
        elif step["kind"] == ins.PLACE:
            _place(step, arena, tables)
        elif step["kind"] == ins.AVERAGE:
            _average(step, arena, scratch)
        elif not convolve_strips(step, arena, scratch, weights, tables):
            convolve(step, arena, scratch, weights, tables)
        if step["out"][SIZE] > 1:
            _clear_border(step["out"], arena)
    _collect(outputs, arena, results)
