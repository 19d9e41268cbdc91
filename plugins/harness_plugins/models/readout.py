"""The linear output unit that ends every compiled network: `width` weights, then a bias.

`top` is (the last layer's outputs in padded rows, their count, width, the unit's weights).
"""

from typing import Any

from harness.compiled import (
    LANES,
    dot,
    inline,
    load,
    padded,
    read_first,
    row_dots,
    store,
    sum_of,
    write_first,
    zeros,
)
from harness_plugins.models.activations import through_slope


@inline
def readout(top: Any, outputs: Any) -> None:
    """It may read the rows up to a multiple of LANES."""
    values, count, width, w = top
    stride = padded(width)
    if count == 1:
        outputs[0] = dot(values, w, width) + w[width]
        return
    for r in range(0, count, LANES):
        sums = row_dots((values + r * stride, stride), w, width)
        write_first(sums + w[width], outputs + r, count - r)


@inline
def _strips(zero: Any, size: int, column: int, operands: Any) -> int:
    """Go through the columns, `size` at a time, for as long as they fit; returns the first left."""
    (values, count, width, w), activation, d_output, d_sums, d_biases, out, adding = operands
    stride = padded(width)
    while column + size <= stride:
        left = width - column
        weights = load(zero, w + column, 0, None, left)
        d_weights = load(zero, out + column, 0, None, left if adding else 0)
        d_bias = load(zero, d_biases + column, 0, None, left if adding else 0)
        for r in range(count):
            outputs = load(zero, values + (r * stride + column), 0, None, None)
            d_weights += outputs * d_output[r]
            delta = through_slope(activation, weights * d_output[r], outputs)
            store(delta, d_sums + (r * stride + column), 0, None, None)
            d_bias += delta
        store(d_weights, out + column, 0, None, left)
        store(d_bias, d_biases + column, 0, None, left)
        column += size
    return column


@inline
def readout_gradient(
    top: Any, activation: int, d_output: Any, d_sums: Any, d_biases: Any, out: Any, adding: bool
) -> None:
    """Start the backward pass from each row's cotangent, in `d_output`.

    `out` gets the unit's gradient. `d_sums` gets that of the last layer before its `activation`,
    and `d_biases` the total of that over the rows.
    """
    _, count, width, _ = top
    total = zeros(1, 1)
    for r in range(0, count, LANES):
        total += read_first(d_output + r, count - r)
    out[width] = sum_of(total) + (out[width] if adding else 0)
    operands = (top, activation, d_output, d_sums, d_biases, out, adding)
    column = _strips(zeros(1, 2), 2 * LANES, 0, operands)  # two sums that wait for no other
    _strips(zeros(1, 1), LANES, column, operands)
