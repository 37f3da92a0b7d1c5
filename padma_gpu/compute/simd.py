"""Register tiles for numba.

A tile is a small float32 matrix whose rows live in vector registers. Its shape is a compile-time
constant, so every operation on it unrolls fully; LLVM maps the rows onto whatever vectors the
processor has. Shapes broadcast as in NumPy. Nothing here checks bounds, and arrays are indexed
flat.
"""

import operator
from collections.abc import Callable
from typing import Any

import llvmlite.binding
from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from numba import config, types
from numba.core import cgutils
from numba.core.cgutils import pack_array
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Rows = list[ir.Value]
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)


def has(feature: str) -> bool:
    """Whether numba compiles for a processor with this feature, as LLVM names it."""
    if config.CPU_FEATURES is not None:
        return f"+{feature}" in config.CPU_FEATURES.split(",")
    return bool(llvmlite.binding.get_host_cpu_features().get(feature))


WIDE = has("avx512f")
"""Whether registers hold 24 rows of 16 floats with room to spare. Elsewhere 6 such rows fit."""


class Tile(types.Type):
    def __init__(self, rows: int, width: int) -> None:
        self.rows, self.width = rows, width
        super().__init__(f"Tile({rows}, {width})")


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(ir.VectorType(_FLOAT, tile.width), tile.rows))


def _one_wide(builder: Builder, number: ir.Value) -> ir.Value:
    return builder.insert_element(ir.VectorType(_FLOAT, 1)(None), number, _INDEX(0))


def _spread(builder: Builder, vector: ir.Value, width: int) -> ir.Value:
    if vector.type.count == width:
        return vector
    first = ir.Constant(ir.VectorType(_INDEX, width), [0] * width)
    return builder.shuffle_vector(vector, vector, first)


def rows_of(builder: Builder, tile: ir.Value, shape: Tile) -> Rows:
    """The rows of `tile`, broadcast to `shape`."""
    rows = [builder.extract_value(tile, n % tile.type.count) for n in range(shape.rows)]
    return [_spread(builder, row, shape.width) for row in rows]


def _pointers(context: Any, builder: Builder, kinds: Any, values: Any, shape: Tile) -> Rows:
    """Addresses of the rows. `values` are an array, a start, and a stride or a table of offsets."""
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    data = builder.gep(data, [context.cast(builder, values[1], kinds[1], types.intp)])
    if isinstance(kinds[2], types.BaseTuple):  # (table, first entry)
        table, first = cgutils.unpack_tuple(builder, values[2])
        table = context.make_array(kinds[2][0])(context, builder, table)
        entries = builder.gep(table.data, [first])
        offsets = [builder.load(builder.gep(entries, [_INDEX(n)])) for n in range(shape.rows)]
    else:
        stride = context.cast(builder, values[2], kinds[2], types.intp)
        offsets = [builder.mul(stride, stride.type(n)) for n in range(shape.rows)]
    vector = ir.VectorType(_FLOAT, shape.width).as_pointer()
    return [builder.bitcast(builder.gep(data, [offset]), vector) for offset in offsets]


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, step: Any, rows: Any, width: Any) -> Any:
    """Read a tile. Row n begins at `start + n * step`, or `start + table[first + n]` where `step`
    is the pair (table, first)."""
    if not isinstance(rows, types.IntegerLiteral) or not isinstance(width, types.IntegerLiteral):
        return None
    shape = Tile(rows.literal_value, width.literal_value)

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        pointers = _pointers(context, builder, signature.args, values, shape)
        return pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return shape(array, start, step, rows, width), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, step: Any, tile: Any) -> Any:
    """Write a tile; the addressing is that of `load`."""

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> None:
        pointers = _pointers(context, builder, signature.args, values, tile)
        for pointer, row in zip(pointers, rows_of(builder, values[3], tile), strict=True):
            builder.store(row, pointer, align=4)

    return types.void(array, start, step, tile), generate


@intrinsic(prefer_literal=True)
def full(typing: Any, value: Any, rows: Any, width: Any) -> Any:
    """A tile of one value."""
    if not isinstance(rows, types.IntegerLiteral) or not isinstance(width, types.IntegerLiteral):
        return None
    shape = Tile(rows.literal_value, width.literal_value)

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        number = context.cast(builder, values[0], value, types.float32)
        row = _spread(builder, _one_wide(builder, number), shape.width)
        return pack_array(builder, [row] * shape.rows)

    return shape(value, rows, width), generate


def broadcast(*tiles: Tile) -> Tile:
    return Tile(max(tile.rows for tile in tiles), max(tile.width for tile in tiles))


def elementwise(row: Callable[..., ir.Value], *tiles: Tile) -> Any:
    shape = broadcast(*tiles)

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        operands = [rows_of(builder, value, shape) for value in values]
        return pack_array(builder, [row(builder, *rows) for rows in zip(*operands, strict=True)])

    return shape(*tiles), generate


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, in one rounding where the processor can."""

    def row(builder: Builder, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
        return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

    return elementwise(row, a, b, c)


@intrinsic
def where_less(typing: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """`yes` where a < b, and `no` elsewhere."""

    def row(builder: Builder, a: ir.Value, b: ir.Value, yes: ir.Value, no: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered("<", a, b), yes, no)

    return elementwise(row, a, b, yes, no)


def _call(builder: Builder, name: str, result: ir.Type, vector: ir.Value, **flags: Any) -> ir.Value:
    signature = ir.FunctionType(result, [vector.type])
    name = f"llvm.{name}.v{vector.type.count}{vector.type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, [vector], **flags)


@intrinsic
def sqrt(typing: Any, tile: Any) -> Any:
    return elementwise(lambda builder, row: _call(builder, "sqrt", row.type, row), tile)


@intrinsic
def least(typing: Any, tile: Any) -> Any:
    """The smallest value of each row, as a tile one wide. There must be no NaN."""

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        minima = [
            _call(builder, "vector.reduce.fmin", _FLOAT, row, fastmath=["nnan", "nsz"])
            for row in rows_of(builder, values[0], tile)
        ]
        return pack_array(builder, [_one_wide(builder, minimum) for minimum in minima])

    return Tile(tile.rows, 1)(tile), generate


@intrinsic
def magnitudes(typing: Any, tile: Any, so_far: Any) -> Any:
    """The row `so_far`, raised to the greatest absolute value in each of the tile's columns."""

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        bits = ir.VectorType(_INDEX, tile.width)  # without their signs, floats order as integers
        unsigned = bits([2**31 - 1] * tile.width)
        (row,) = rows_of(builder, values[1], so_far)
        best = builder.bitcast(row, bits)
        for other in rows_of(builder, values[0], tile):
            size = builder.and_(builder.bitcast(other, bits), unsigned)
            best = builder.select(builder.icmp_signed(">", size, best), size, best)
        return pack_array(builder, [builder.bitcast(best, row.type)])

    return so_far(tile, so_far), generate


@intrinsic
def greatest(typing: Any, tile: Any) -> Any:
    """The largest value in a tile of one row, which has no negative ones."""

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        (row,) = rows_of(builder, values[0], tile)
        bits = builder.bitcast(row, ir.VectorType(_INDEX, tile.width))
        return builder.bitcast(_call(builder, "vector.reduce.smax", _INDEX, bits), _FLOAT)

    return types.float32(tile), generate


@intrinsic
def summed(typing: Any, tile: Any) -> Any:
    """The sum of a tile of one row, whose width is a power of two."""

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        (row,) = rows_of(builder, values[0], tile)
        for step in (1 << n for n in range(tile.width.bit_length() - 1)):
            partners = ir.VectorType(_INDEX, tile.width)([n ^ step for n in range(tile.width)])
            row = builder.fadd(row, builder.shuffle_vector(row, row, partners))
        return builder.extract_element(row, _INDEX(0))

    return types.float32(tile), generate


@intrinsic
def less_bits(typing: Any, a: Any, b: Any) -> Any:
    """For tiles of one row: a number whose n-th bit says whether a < b in column n."""
    shape = broadcast(a, b)

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        (left,), (right,) = (rows_of(builder, value, shape) for value in values)
        bits = builder.bitcast(builder.fcmp_ordered("<", left, right), ir.IntType(shape.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), generate


def _define(symbol: Callable[..., Any], instruction: Callable[..., ir.Value]) -> None:
    def typer(a: Any, b: Any) -> Tile | None:
        return broadcast(a, b) if isinstance(a, Tile) and isinstance(b, Tile) else None

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        return elementwise(instruction, *signature.args)[1](context, builder, signature, values)

    type_callable(symbol)(lambda context: typer)
    lower_builtin(symbol, Tile, Tile)(generate)


_define(operator.add, Builder.fadd)
_define(operator.sub, Builder.fsub)
_define(operator.mul, Builder.fmul)


@intrinsic
def byte_pair(typing: Any, address: Any) -> Any:
    """The bytes at `address` and after it, as one number with the first in its low half."""

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> ir.Value:
        return builder.load(builder.inttoptr(values[0], ir.IntType(16).as_pointer()), align=1)

    return types.uint16(types.int64), generate


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start loading the cache line at `address`. A bad address is harmless."""

    def generate(context: Any, builder: Builder, signature: Any, values: Any) -> None:
        pointer = builder.inttoptr(values[0], cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data

    return types.void(types.int64), generate
