"""Tiles: small float32 matrices that live in vector registers.

LLVM does not find register blocking in plain loops, so kernels spell it out with tiles. A tile is
`height` rows of whole vectors, with elementwise + - * / and `abs` between tiles of one shape, or
with a number. A comparison gives a tile of ones and zeros, which `select(condition, yes, no)`
takes. Functions that make a tile take another, `like`, for its shape.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
WIDE = 4 if LANES == 16 else 2  # vectors in a row, such that five rows still fit the registers

_INT, _FLOAT = ir.IntType(32), ir.FloatType()
_VECTOR, _INDICES = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)
_Emit = Callable[..., Any]


class Tile(types.Type):
    def __init__(self, height: int, vectors: int) -> None:
        self.height, self.vectors = height, vectors
        self.places = [(row, vector) for row in range(height) for vector in range(vectors)]
        super().__init__(f"tile {height}x{vectors}")


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(_VECTOR, len(tile.places)))


def _emitting(emit: _Emit) -> _Emit:
    """Adapt `emit(builder, *arguments)`, to which a tile is a list of vectors, for numba."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def unpack(value: Any, kind: Any) -> Any:
            if isinstance(kind, Tile):
                return cgutils.unpack_tuple(builder, value, len(kind.places))
            return None if kind == types.none else value

        result = emit(builder, *map(unpack, args, signature.args))
        if isinstance(result, list):
            return cgutils.pack_array(builder, result)
        return context.get_dummy_value() if result is None else result

    return lower


def _call(builder: Any, name: str, result: Any, *args: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **flags)


def _splat(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INT(0)), empty, _INDICES(0))


def _place(builder: Any, pointer: Any, stride: Any, row: int, vector: int) -> Any:
    offset = builder.add(builder.mul(stride, stride.type(row)), stride.type(vector * LANES))
    return builder.gep(pointer, [offset])


def _mask(builder: Any, rows: Any, columns: Any, row: int, vector: int) -> Any:
    """Which lanes of one vector lie within the first `rows` and `columns` (None for all)."""
    if columns is None:
        return ir.VectorType(ir.IntType(1), LANES)(1)
    columns = builder.trunc(columns, _INT)
    if rows is not None:
        columns = builder.select(builder.icmp_signed(">", rows, rows.type(row)), columns, _INT(0))
    lanes = _INDICES([vector * LANES + lane for lane in range(LANES)])
    return builder.icmp_signed("<", lanes, _splat(builder, columns))


def _count(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.none


@intrinsic(prefer_literal=True)
def zeros(typing: Any, height: Any, vectors: Any) -> Any:
    tile = Tile(height.literal_value, vectors.literal_value)
    return tile(height, vectors), _emitting(lambda *_: [_VECTOR(0.0)] * len(tile.places))


@intrinsic
def height(typing: Any, tile: Any) -> Any:
    return types.int64(tile), _emitting(lambda *_: ir.IntType(64)(tile.height))


@intrinsic
def load(typing: Any, like: Any, pointer: Any, stride: Any, rows: Any, columns: Any) -> Any:
    """Rows that lie `stride` apart. Beyond `rows` and `columns` (None for all) it holds zeros."""

    def emit(builder: Any, _: Any, pointer: Any, stride: Any, rows: Any, columns: Any) -> Any:
        name = f"llvm.masked.load.v{LANES}f32.p0"
        return [
            _call(
                builder, name, _VECTOR, _place(builder, pointer, stride, *place), _INT(4),
                _mask(builder, rows, columns, *place), _VECTOR(0.0),
            )
            for place in like.places
        ]  # fmt: skip

    return like(like, pointer, types.int64, _count(rows), _count(columns)), _emitting(emit)


@intrinsic
def store(typing: Any, tile: Any, pointer: Any, stride: Any, rows: Any, columns: Any) -> Any:
    """The reverse of `load`."""

    def emit(builder: Any, values: Any, pointer: Any, stride: Any, rows: Any, columns: Any) -> None:
        for value, place in zip(values, tile.places, strict=True):
            _call(
                builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), value,
                _place(builder, pointer, stride, *place), _INT(4),
                _mask(builder, rows, columns, *place),
            )  # fmt: skip

    return types.none(tile, pointer, types.int64, _count(rows), _count(columns)), _emitting(emit)


@intrinsic
def first_columns(typing: Any, tile: Any, columns: Any) -> Any:
    """The tile, with zeros beyond its first `columns`."""

    def emit(builder: Any, values: Any, columns: Any) -> Any:
        return [
            builder.select(_mask(builder, None, columns, *place), value, _VECTOR(0.0))
            for value, place in zip(values, tile.places, strict=True)
        ]

    return tile(tile, types.int64), _emitting(emit)


@intrinsic
def spread(typing: Any, like: Any, pointer: Any, stride: Any) -> Any:
    """A tile whose row r repeats the number at `pointer + r * stride`."""

    def emit(builder: Any, _: Any, pointer: Any, stride: Any) -> Any:
        rows = [
            _splat(builder, builder.load(_place(builder, pointer, stride, row, 0)))
            for row in range(like.height)
        ]
        return [rows[row] for row, _ in like.places]

    return like(like, pointer, types.int64), _emitting(emit)


@intrinsic
def add_row_products(typing: Any, total: Any, first: Any, second: Any) -> Any:
    """The one-row tile `total`, plus every row of `first * second`."""

    def emit(builder: Any, sums: Any, lefts: Any, rights: Any) -> Any:
        for (_, vector), left, right in zip(first.places, lefts, rights, strict=True):
            sums[vector] = _add(builder, sums[vector], _multiply(builder, left, right))
        return sums

    return total(total, first, second), _emitting(emit)


@intrinsic
def sum_of(typing: Any, tile: Any) -> Any:
    def emit(builder: Any, values: Any) -> Any:
        total = values[0]
        for value in values[1:]:
            total = builder.fadd(total, value)
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), total, fastmath=("reassoc",))

    return types.float32(tile), _emitting(emit)


@intrinsic
def transposed(typing: Any, square: Any) -> Any:
    """Of a LANES x 1 tile: interleave its upper and lower halves, log2(LANES) times."""
    half = LANES // 2
    zips = [[start + i // 2 + i % 2 * LANES for i in range(LANES)] for start in (0, half)]

    def emit(builder: Any, rows: Any) -> Any:
        for _ in range(half.bit_length()):
            rows = [
                builder.shuffle_vector(rows[row], rows[row + half], _INDICES(lanes))
                for row in range(half)
                for lanes in zips
            ]
        return rows

    return square(square), _emitting(emit)


@intrinsic
def row_sums(typing: Any, square: Any) -> Any:
    """Of a LANES x 1 tile: one vector with the sum of each row."""
    evens, odds = (_INDICES(list(range(start, 2 * LANES, 2))) for start in (0, 1))

    def emit(builder: Any, rows: Any) -> Any:
        while len(rows) > 1:  # add neighbouring lanes, so that two vectors fit in one
            rows = [
                builder.fadd(*(builder.shuffle_vector(a, b, lanes) for lanes in (evens, odds)))
                for a, b in zip(rows[::2], rows[1::2], strict=True)
            ]
        return rows

    return Tile(1, 1)(square), _emitting(emit)


def _elementwise(function: Any, operation: _Emit, arity: int = 2, on_numbers: bool = False) -> Any:
    """Teach numba `function` on tiles, where a number stands for a tile full of it.

    With `on_numbers`, it also takes numbers alone, and then gives a float32.
    """

    def result(*kinds: Any) -> Any:
        tiles = {kind for kind in kinds if isinstance(kind, Tile)}
        if len(tiles) == 1:
            return tiles.pop()
        return types.float32 if on_numbers and not tiles else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_tile = isinstance(signature.return_type, Tile)
        size = len(signature.return_type.places) if is_tile else 1
        operands = [
            cgutils.unpack_tuple(builder, value, size)
            if isinstance(kind, Tile)
            else [_splat(builder, context.cast(builder, value, kind, types.float32))] * size
            for value, kind in zip(args, signature.args, strict=True)
        ]
        vectors = [operation(builder, *each) for each in zip(*operands, strict=True)]
        if is_tile:
            return cgutils.pack_array(builder, vectors)
        return builder.extract_element(vectors[0], _INT(0))

    # numba reads a typer's parameters, so each arity has its own.
    typers = (lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c))
    type_callable(function)(lambda context: typers[arity - 1])
    if on_numbers:
        lower_builtin(function, types.VarArg(types.Any))(lower)
    else:
        for kinds in itertools.product((Tile, types.Number), repeat=arity):
            if Tile in kinds:
                lower_builtin(function, *kinds)(lower)
    return function


def _named(operation: _Emit, arity: int = 2) -> Any:
    return _elementwise(lambda *operands: None, operation, arity, on_numbers=True)


def _comparison(relation: str) -> _Emit:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(relation, a, b), _VECTOR)


def _arithmetic(instruction: str) -> _Emit:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))


def _unary(builder: Any, name: str, vector: Any) -> Any:
    return _call(builder, f"llvm.{name}.v{LANES}f32", _VECTOR, vector)


_add, _multiply = _arithmetic("fadd"), _arithmetic("fmul")
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _elementwise(getattr(operator, _prefix + _name), _arithmetic(_instruction))
for _name, _relation in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _elementwise(getattr(operator, _name), _comparison(_relation))
_elementwise(operator.neg, lambda b, x: b.fneg(x), arity=1)
_elementwise(abs, lambda b, x: _unary(b, "fabs", x), arity=1)

select = _named(lambda b, c, x, y: b.select(b.fcmp_ordered("!=", c, _VECTOR(0.0)), x, y), arity=3)

# These keep a NaN in their first operand, so that a broken network never looks sound.
at_least = _named(lambda b, x, low: b.select(b.fcmp_ordered("<", x, low), low, x))
at_most = _named(lambda b, x, high: b.select(b.fcmp_ordered(">", x, high), high, x))
where_positive = _named(
    lambda b, x, y: b.select(b.fcmp_ordered(">", y, _VECTOR(0.0)), x, x.type(0.0))
)
zero_below = _named(
    lambda b, x, tiny: b.select(b.fcmp_ordered("<", _unary(b, "fabs", x), tiny), x.type(0.0), x)
)
sqrt = _named(lambda b, x: _unary(b, "sqrt", x), arity=1)
