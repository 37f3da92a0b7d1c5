"""Matrix products of 16-bit integers on x86-64, where they take half the time that floats do.

The operands travel in `simd` tiles, whose lanes are then only 32 bits: a pair of 16-bit integers,
or one 32-bit sum. Integer sums are exact, so every x86 processor gives the same ones.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from numba.core import cgutils
from numba.extending import intrinsic

from padma_gpu.compute.simd import Tile, elementwise, has, rows_of

_SHORT, _WHOLE, _FLOAT = ir.IntType(16), ir.IntType(32), ir.FloatType()

# The lanes of a register, and its instructions to multiply pairs and to round. LLVM joins the first
# with the addition after it where the processor has VNNI.
if has("avx512bw"):
    LANES, _MULTIPLY, _ROUND = 16, "avx512.pmaddw.d.512", "avx512.mask.cvtps2dq.512"
elif has("avx2"):
    LANES, _MULTIPLY, _ROUND = 8, "avx2.pmadd.wd", "avx.cvt.ps2dq.256"
else:
    LANES, _MULTIPLY, _ROUND = 4, "sse2.pmadd.wd", "sse2.cvtps2dq"
_REGISTER = ir.VectorType(_WHOLE, LANES)
_AS_THE_PROCESSOR_ROUNDS = 4


def x86(builder: Builder, name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
    """One instruction, by LLVM's name for it."""
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}")
    return builder.call(function, operands)


def multiply_pairs(builder: Builder, a: ir.Value, b: ir.Value) -> ir.Value:
    """The dot product of the pairs in each lane of two registers."""
    pairs = [builder.bitcast(each, ir.VectorType(_SHORT, 2 * LANES)) for each in (a, b)]
    return x86(builder, _MULTIPLY, _REGISTER, *pairs)


def _lanes(builder: Builder, first: ir.Value, second: ir.Value, start: int, count: int) -> ir.Value:
    chosen = ir.VectorType(_WHOLE, count)(list(range(start, start + count)))
    return builder.shuffle_vector(first, second, chosen)


def _by_register(builder: Builder, operation: Callable[..., ir.Value], *rows: ir.Value) -> ir.Value:
    """Apply `operation` to each register of the rows, whose width is a power of two."""
    width = rows[0].type.count
    if width == LANES:
        return operation(*rows)
    halves = [
        _by_register(builder, operation, *(_lanes(builder, r, r, start, width // 2) for r in rows))
        for start in (0, width // 2)
    ]
    return _lanes(builder, halves[0], halves[1], 0, width)


def _rounded(builder: Builder, register: ir.Value) -> ir.Value:
    unmasked = [_REGISTER(None), _SHORT(-1), _WHOLE(_AS_THE_PROCESSOR_ROUNDS)]
    return x86(builder, _ROUND, _REGISTER, register, *(unmasked if LANES == 16 else []))


@intrinsic
def to_pairs(typing: Any, tile: Any) -> Any:
    """Round floats to 16-bit integers, two to a lane. What does not fit becomes the nearest end."""
    shape = Tile(tile.rows, tile.width // 2)

    def pack(builder: Builder, row: ir.Value) -> ir.Value:
        whole = _by_register(builder, lambda register: _rounded(builder, register), row)
        for beyond, end in ((">", 32767), ("<", -32768)):
            ends = whole.type([end] * tile.width)
            whole = builder.select(builder.icmp_signed(beyond, whole, ends), ends, whole)
        shorts = builder.trunc(whole, ir.VectorType(_SHORT, tile.width))
        return builder.bitcast(shorts, ir.VectorType(_FLOAT, shape.width))

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        rows = rows_of(builder, values[0], tile)
        return cgutils.pack_array(builder, [pack(builder, row) for row in rows])

    return shape(tile), generate


@intrinsic
def add_products(typing: Any, a: Any, b: Any, sums: Any) -> Any:
    """In each lane, add the dot product of the pairs in `a` and `b` to the sum."""

    def row(builder: Builder, a: ir.Value, b: ir.Value, sums: ir.Value) -> ir.Value:
        def register(a: ir.Value, b: ir.Value, sums: ir.Value) -> ir.Value:
            total = builder.add(builder.bitcast(sums, _REGISTER), multiply_pairs(builder, a, b))
            return builder.bitcast(total, sums.type)

        return _by_register(builder, register, a, b, sums)

    return elementwise(row, a, b, sums)


@intrinsic
def to_floats(typing: Any, sums: Any) -> Any:
    def row(builder: Builder, sums: ir.Value) -> ir.Value:
        whole = builder.bitcast(sums, ir.VectorType(_WHOLE, sums.type.count))
        return builder.sitofp(whole, sums.type)

    return elementwise(row, sums)
