"""The linear output unit that ends every compiled network: `width` weights, then a bias.

`top` is (the last layer's outputs in padded rows, their count, width, the unit's weights).
"""

from typing import Any

from harness.compiled import LANES, dot, inline, padded, read, read_first, write, write_first


@inline
def readout(top: Any, forecasts: Any) -> None:
    values, count, width, w = top
    for r in range(count):
        forecasts[r] = dot(values + r * padded(width), w, width) + w[width]


@inline
def readout_gradient(top: Any, d_output: Any, d_hidden: Any, out: Any, adding: bool) -> None:
    """Start the backward pass: from each row's cotangent to the gradient at the last layer."""
    values, count, width, w = top
    bias = out[width] if adding else 0.0
    for r in range(count):
        bias += d_output[r]
    out[width] = bias
    for column in range(0, width, LANES):
        weights = read_first(w + column, width - column)
        slopes = read_first(out + column, width - column if adding else 0)
        for r in range(count):
            at = r * padded(width) + column
            slopes += read(values + at) * d_output[r]
            write(weights * d_output[r], d_hidden + at)
        write_first(slopes, out + column, width - column)
