"""The gradient of one small hidden layer over a long run of consecutive rows, as in a full batch.

On a small network, the general kernel spends its time between its matrix products. Here the vectors
run along the rows, and each weight's gradient is a vector of sums until the end.
"""

from dataclasses import replace
from typing import Any

from harness.compiled import (
    LANES,
    WIDE,
    Kernels,
    add_row_products,
    address,
    floats,
    inline,
    integers,
    load,
    read,
    record,
    routine,
    spread,
    store,
    sum_of,
    to_cotangents,
    write,
    zeros,
)
from harness_plugins.models import mlp_kernels
from harness_plugins.models.activations import through_slope
from harness_plugins.models.mlp_kernels import BLOCK, NET, compute_units

MOST_WEIGHTS = 300  # beyond these, the general kernel is as fast
FEWEST_ROWS = 256  # that repay adding up the lanes at the end

_general_gradient = routine(mlp_kernels.gradient)


def with_full_batches(kernels: Kernels, fan_in: int, hidden: tuple[int, ...]) -> Kernels:
    """An MLP's kernels, with this gradient if the network is one that gains by it."""
    n_weights = (fan_in + 2) * hidden[0] + 1
    if len(hidden) > 1 or n_weights > MOST_WEIGHTS:
        return kernels
    scratch = max(kernels.scratch, BLOCK * (1 + hidden[0]) + LANES * n_weights)
    return replace(kernels, scratch=scratch, gradient=gradient)


@inline
def _is_long_run(rows: Any, n: int) -> bool:
    if n < FEWEST_ROWS or rows[0] % BLOCK or rows[n - 1] != rows[0] + n - 1:
        return False
    strays = 0
    for at in range(n):
        strays |= rows[at] - rows[0] - at
    return strays == 0


@inline
def _block(pointer: Any) -> Any:
    return load(zeros(1, WIDE), pointer, 0, None, None)


@inline
def _add_products(sums: Any, first: Any, second: Any) -> None:
    write(add_row_products(read(sums), first, second), sums)


@inline
def _column(pointer: Any) -> Any:
    """A block's values with each vector as a row, so that `add_row_products` sums them."""
    return load(zeros(WIDE, 1), pointer, LANES, None, None)


def gradient(context: int, scratch: Any, w: Any, rows: Any, n: int, job: int, out: Any) -> int:
    if not (address(out) and _is_long_run(rows, n)):
        return _general_gradient(context, scratch, w, rows, n, job, out)
    net = record(context, NET)
    fan_in, width = integers(net.widths)[0], integers(net.widths)[1]
    readout = (fan_in + 1) * width  # where its weights start
    # The scratch memory holds a block's cotangents, its hidden outputs, and each weight's sums.
    d_output, hidden, sums = scratch, scratch + BLOCK, scratch + BLOCK * (1 + width)
    for weight in range(readout + width + 1):
        write(zeros(1, 1), sums + weight * LANES)
    ones = zeros(WIDE, 1) + 1
    for first in range(0, n, BLOCK):
        count, inputs = min(BLOCK, n - first), floats(net.blocks) + rows[first] * fan_in
        forecast = spread(zeros(1, WIDE), w + (readout + width), 0)
        layer = (w, fan_in, width, inputs, hidden, net.activation, False)
        unit, _ = compute_units(zeros(4, WIDE), 0, forecast, layer)
        compute_units(zeros(1, WIDE), unit, forecast, layer)
        for unit in range(width):
            forecast += _block(hidden + unit * BLOCK) * w[readout + unit]
        store(forecast, d_output, 0, None, None)
        to_cotangents(job, rows + first, count, d_output)
        for spare in range(count, BLOCK):
            d_output[spare] = 0
        cotangents = _column(d_output)
        _add_products(sums + (readout + width) * LANES, cotangents, ones)
        for unit in range(width):
            outputs = _column(hidden + unit * BLOCK)
            _add_products(sums + (readout + unit) * LANES, cotangents, outputs)
            delta = through_slope(net.activation, cotangents, outputs)  # less the readout's weight
            _add_products(sums + (fan_in * width + unit) * LANES, delta, ones)
            for i in range(fan_in):
                _add_products(sums + (i * width + unit) * LANES, delta, _column(inputs + i * BLOCK))
    for weight in range(readout + width + 1):
        out[weight] = sum_of(read(sums + weight * LANES))
    for i in range(fan_in + 1):
        for unit in range(width):
            out[i * width + unit] *= w[readout + unit]
    return 0
