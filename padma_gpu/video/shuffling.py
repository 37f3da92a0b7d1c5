"""Blending samples of a plane with x86's byte shuffles, in place of two loads for each sample.

Four neighbouring samples of a crop mostly lie within 16 bytes of a few rows of the plane. Those
bytes are loaded at once, and a shuffle gives each sample its own.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from numba.core.cgutils import pack_array
from numba.extending import intrinsic

from padma_gpu.compute.jit import inner
from padma_gpu.compute.pairs import LANES, multiply_pairs, x86
from padma_gpu.compute.simd import fma, full, load, rows_of, store, where_less

RUN, GROUP = 16, 4
"""Bytes that are loaded at once, and the samples that share them."""
_BITS = 14  # of a sample's place between two bytes
_BYTE, _WHOLE, _LONG = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_INTEGERS, _BYTES = ir.VectorType(_WHOLE, LANES), ir.VectorType(_BYTE, 4 * LANES)


def _each(number: int) -> ir.Value:
    return _INTEGERS([number] * LANES)


def _runs(builder: Builder, address: ir.Value, starts: ir.Value) -> ir.Value:
    """A register of the runs of bytes that begin at each group's entry in `starts`."""
    parts = []
    for lane in range(0, LANES, GROUP):
        offset = builder.sext(builder.load(builder.gep(starts, [_WHOLE(lane)])), _LONG)
        run = builder.inttoptr(builder.add(address, offset), ir.VectorType(_BYTE, RUN).as_pointer())
        parts.append(builder.load(run, align=1))
    while len(parts) > 1:
        both = ir.VectorType(_WHOLE, 2 * parts[0].type.count)
        order, halves = both(list(range(both.count))), zip(parts[::2], parts[1::2], strict=True)
        parts = [builder.shuffle_vector(low, high, order) for low, high in halves]
    return parts[0]


@intrinsic
def _along(typing: Any, address: Any, starts: Any, first: Any, places: Any) -> Any:
    """Linear samples, times 2 ** `_BITS`, at `places` from 0 to 15 within their runs."""

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        table = context.make_array(starts)(context, builder, values[1]).data
        runs = _runs(builder, values[0], builder.gep(table, [values[2]]))
        (place,) = rows_of(builder, values[3], places)
        fixed = builder.fptosi(builder.fmul(place, place.type([2.0**_BITS] * LANES)), _INTEGERS)
        before, part = builder.lshr(fixed, _each(_BITS)), builder.and_(fixed, _each(2**_BITS - 1))
        # A lane takes its byte and the next, each with a zero above it, which index 0x80 gives.
        order = builder.add(builder.or_(before, builder.shl(before, _each(16))), _each(0x8001_8000))
        shuffle = "avx512.pshuf.b.512" if LANES == 16 else "avx2.pshuf.b"
        pairs = x86(builder, shuffle, _BYTES, runs, builder.bitcast(order, _BYTES))
        weights = builder.or_(builder.sub(_each(2**_BITS), part), builder.shl(part, _each(16)))
        sums = multiply_pairs(builder, pairs, weights)
        return pack_array(builder, [builder.sitofp(sums, place.type)])

    return places(address, starts, first, places), generate


@inner
def _share(down: Any, row: int) -> Any:
    """How much of the step from this row to the next a sample has taken."""
    share, none, whole = down - full(row, 1, 1), full(0, 1, 1), full(1, 1, 1)
    share = where_less(none, share, share, none)
    return where_less(share, whole, share, whole)


@inner
def blend_groups(
    address: int,
    pitch: int,
    rows: int,
    starts: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    out: np.ndarray,
) -> None:
    """Bilinear samples that lie `across` and `down` from their group's start, within a `RUN` of
    bytes and three or more `rows`. Their number is a multiple of 16."""
    for n in range(0, len(out), LANES):
        places, depths = load(across, n, 0, 1, LANES), load(down, n, 0, 1, LANES)
        first = _along(address, starts, n, places)
        second = _along(address + pitch, starts, n, places)
        above = _along(address + 2 * pitch, starts, n, places)
        total = fma(_share(depths, 0), second - first, first)
        total = fma(_share(depths, 1), above - second, total)
        for row in range(3, rows):
            below = _along(address + row * pitch, starts, n, places)
            total, above = fma(_share(depths, row - 1), below - above, total), below
        store(out, n, 0, total * full(2.0**-_BITS, 1, 1))
