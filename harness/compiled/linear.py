"""Vector and matrix routines on tiles. A matrix is a tuple (pointer, row stride)."""

import math
from typing import Any

import numpy as np

from harness.compiled.jit import inline, routine, spliced
from harness.compiled.memory import address, as_variables
from harness.compiled.tiles import (
    LANES,
    WIDE,
    at_least,
    height,
    load,
    row_sums,
    spread,
    store,
    sum_of,
    transposed,
    zeros,
)


@inline
def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return (count + LANES - 1) & -LANES


@inline
def read(pointer: Any) -> Any:
    return load(zeros(1, 1), pointer, 0, None, None)


@inline
def read_first(pointer: Any, count: int) -> Any:
    return load(zeros(1, 1), pointer, 0, None, count)


@inline
def write(vector: Any, pointer: Any) -> None:
    store(vector, pointer, 0, None, None)


@inline
def write_first(vector: Any, pointer: Any, count: int) -> None:
    store(vector, pointer, 0, None, count)


@inline
def copy(source: Any, target: Any, count: int) -> None:
    for at in range(0, count, LANES):
        write_first(read_first(source + at, count - at), target + at, count - at)


@inline
def dot(first: Any, second: Any, count: int) -> float:
    total = zeros(1, 1)
    for at in range(0, count, LANES):
        total += read_first(first + at, count - at) * read_first(second + at, count - at)
    return sum_of(total)


@inline
def row_dots(matrix: Any, vector: Any, count: int) -> Any:
    """One vector that holds `dot` of each of LANES rows of a matrix with `vector`."""
    rows, stride = matrix
    total = zeros(LANES, 1)
    for at in range(0, count, LANES):
        factors = load(total, vector + at, 0, None, count - at)
        total += factors * load(total, rows + at, stride, None, count - at)
    return row_sums(total)


@routine
def transpose(source: Any, target: Any, rows: int, columns: int) -> None:
    """Both matrices are dense; `rows` and `columns` are the source's."""
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            down, across = rows - row, columns - column
            square = load(zeros(LANES, 1), source + (row * columns + column), columns, down, across)
            store(transposed(square), target + (column * rows + row), rows, across, down)


@inline
def _fill(zero: Any, row: int, rows: int, column: int, count: Any, operands: Any) -> int:
    """Fill a strip of the product with tiles shaped like `zero`; returns the first row left."""
    (out, out_stride), (start, start_stride), left, (right, right_stride), depth, floor = operands
    a, a_stride, a_step = left
    while row + height(zero) <= rows:
        total = zero
        if address(start):
            total = load(zero, start + (row * start_stride + column), start_stride, None, count)
        for k in range(depth):
            factors = spread(zero, a + (row * a_stride + k * a_step), a_stride)
            total += factors * load(zero, right + (k * right_stride + column), 0, None, count)
        total = at_least(total, floor)
        store(total, out + (row * out_stride + column), out_stride, None, count)
        row += height(zero)
    return row


@routine
def _multiply(task: Any) -> None:
    operands, rows, columns = task
    # Tiles of one row are slow, so those of five leave a multiple of four rows where they can.
    by_four, top = 4 * (-rows % 5), np.int64(0)
    by_five = rows - by_four if by_four <= rows else rows
    column = top
    while columns - column >= WIDE * LANES:
        row = _fill(zeros(5, WIDE), top, by_five, column, None, operands)
        row = _fill(zeros(4, WIDE), row, rows, column, None, operands)
        _fill(zeros(1, WIDE), row, rows, column, None, operands)
        column += WIDE * LANES
    while WIDE > 2 and columns - column > LANES:
        row = _fill(zeros(5, 2), top, by_five, column, columns - column, operands)
        row = _fill(zeros(4, 2), row, rows, column, columns - column, operands)
        _fill(zeros(1, 2), row, rows, column, columns - column, operands)
        column += 2 * LANES
    while column < columns:
        row = _fill(zeros(8, 1), top, rows, column, columns - column, operands)
        row = _fill(zeros(2, 1), row, rows, column, columns - column, operands)
        _fill(zeros(1, 1), row, rows, column, columns - column, operands)
        column += LANES


@spliced
def multiply(
    out: Any,
    start: Any,
    left: Any,
    right: Any,
    rows: int,
    depth: int,
    columns: int,
    floor: float = -math.inf,
) -> None:
    """out = max(start + left @ right, floor). Left is rows x depth, and right is depth x columns.

    `start` may be `out`, a bias (stride 0) or null. `left` is (pointer, row stride, column
    stride), so it can be read transposed.
    """
    _multiply(as_variables(((out, start, left, right, depth, floor), rows, columns)))
