"""The MLP's outputs and gradient. A layer's weights are a fan_in x width matrix, then its biases.

`forward` runs its vectors along the rows, in blocks that pass through every layer while in the
first-level cache. The gradient runs them along a layer's width, which also suits tiny batches.
"""

import math
from typing import Any

import numpy as np

from harness import Block
from harness.compiled import (
    LANES,
    WIDE,
    Kernels,
    Struct,
    add_row_products,
    address,
    aligned,
    at_least,
    floats,
    height,
    inline,
    integers,
    load,
    multiply,
    padded,
    prefetch,
    read,
    read_first,
    record,
    spread,
    store,
    structure,
    to_cotangents,
    transpose,
    write,
    write_first,
    zeros,
)
from harness_plugins.models.activations import NAMES, RELU, activate, through_slope
from harness_plugins.models.readout import readout, readout_gradient

BLOCK = WIDE * LANES  # rows that `forward` takes at once
CHUNK = 32  # and the gradient

_LINE, _CACHED = 16, 2**20  # floats in a cache line, and in rows that stay in some cache

# Layer l maps widths[l] to widths[l + 1], with its weights from offsets[l]; the readout is last.
NET = structure("x blocks layers widths offsets widest activation lines_ahead")


def bind(hidden: tuple[int, ...], activation: str, samples: Block) -> Kernels:
    x = np.ascontiguousarray(samples.x.reshape(len(samples), -1))
    widths = np.array([x.shape[1], *hidden], np.int64)
    offsets = np.cumsum([0, *(widths[:-1] + 1) * widths[1:]], dtype=np.int64)
    widest = padded.py_func(max(hidden))
    net = Struct(
        NET,
        x=x,
        blocks=_feature_major_blocks(x),
        layers=len(hidden),
        widths=widths,
        offsets=offsets,
        widest=widest,
        activation=NAMES.index(activation),
        lines_ahead=math.ceil(x.shape[1] * BLOCK / _LINE / len(hidden)) if x.size > _CACHED else 0,
    )
    kept = CHUNK * (1 + widest + sum(map(padded.py_func, widths))) + offsets[-1]
    return Kernels(net, max(2 * BLOCK * widest, int(kept)), forward, gradient)


def _feature_major_blocks(x: np.ndarray) -> np.ndarray:
    (whole, rest), features = divmod(len(x), BLOCK), x.shape[1]
    blocks = aligned((whole + 1) * features * BLOCK).reshape(-1, features, BLOCK)
    blocks[:whole] = x[: whole * BLOCK].reshape(whole, BLOCK, features).swapaxes(1, 2)
    blocks[whole, :, :rest] = x[whole * BLOCK :].T
    return blocks


@inline
def compute_units(zero: Any, unit: int, forecast: Any, layer: Any) -> Any:
    """Compute a layer's units for one block, height(zero) at a time, for as long as they fit."""
    w, fan_in, width, inputs, outputs, activation, is_last = layer
    while unit + height(zero) <= width:
        total = spread(zero, w + (fan_in * width + unit), 1)
        for i in range(fan_in):
            weights = spread(zero, w + (i * width + unit), 1)
            total += weights * load(zero, inputs + i * BLOCK, 0, None, None)
        place = outputs + unit * BLOCK
        if activation == RELU:
            total = at_least(total, 0)
        else:
            store(total, place, BLOCK, None, None)
            activate(activation, place, height(zero) * BLOCK)
            total = load(zero, place, BLOCK, None, None)
        if is_last:  # its outputs go straight into the forecast, and never to memory
            weights = spread(zero, w + ((fan_in + 1) * width + unit), 1)
            forecast = add_row_products(forecast, total, weights)
        else:
            store(total, place, BLOCK, None, None)
        unit += height(zero)
    return unit, forecast


@inline
def _fetch_ahead(net: Any, row: int, layer: int) -> None:
    """A long series waits on memory, unless each layer asks for its share of a later block."""
    share = floats(net.blocks) + (row * integers(net.widths)[0] + layer * net.lines_ahead * _LINE)
    for line in range(net.lines_ahead):
        prefetch(share + line * _LINE)


def forward(context: int, scratch: Any, w: Any, first: int, last: int, out: Any) -> int:
    net = record(context, NET)
    layers, widths, offsets = net.layers, integers(net.widths), integers(net.offsets)
    for row in range(first, last, BLOCK):
        inputs = floats(net.blocks) + row * widths[0]
        forecast = spread(zeros(1, WIDE), w + (offsets[layers] + widths[layers]), 0)
        for at in range(layers):
            if net.lines_ahead:
                _fetch_ahead(net, row + 2 * BLOCK, at)
            outputs = scratch + (at & 1) * BLOCK * net.widest
            shape = (w + offsets[at], widths[at], widths[at + 1])
            layer = (*shape, inputs, outputs, net.activation, at == layers - 1)
            unit, forecast = compute_units(zeros(5, WIDE), 0, forecast, layer)
            unit, forecast = compute_units(zeros(2, WIDE), unit, forecast, layer)
            unit, forecast = compute_units(zeros(1, WIDE), unit, forecast, layer)
            inputs = outputs
        store(forecast, out + (row - first), 0, None, None)
    return 0


@inline
def _forward(net: Any, w: Any, rows: Any, count: int, values: Any) -> Any:
    """Keep every layer's outputs, one after another; returns the last layer's."""
    widths, offsets = integers(net.widths), integers(net.offsets)
    features = widths[0]
    for r in range(count):
        source, target = floats(net.x) + rows[r] * features, values + r * padded(features)
        for at in range(0, features, LANES):
            write(read_first(source + at, features - at), target + at)
    for at in range(net.layers):
        fan_in, width, weights = widths[at], widths[at + 1], w + offsets[at]
        inputs = (values, padded(fan_in), 1)
        values += CHUNK * padded(fan_in)
        biases = (weights + fan_in * width, 0)
        sums, floor = (values, padded(width)), 0.0 if net.activation == RELU else -math.inf
        multiply(sums, biases, inputs, (weights, width), count, fan_in, width, floor)
        if net.activation != RELU:
            activate(net.activation, values, count * padded(width))
    return values


@inline
def _to_deltas(
    activation: int, values: Any, d_hidden: Any, count: int, width: int, biases: Any, adding: bool
) -> None:
    """Turn a layer's outputs into its deltas, in place, and sum those for its biases."""
    for column in range(0, width, LANES):
        total = read_first(biases + column, width - column if adding else 0)
        for r in range(count):
            at = r * padded(width) + column
            delta = through_slope(activation, read(d_hidden + at), read(values + at))
            write(delta, values + at)
            total += delta
        write_first(total, biases + column, width - column)


@inline
def _fetch_row(net: Any, row: int) -> None:
    """A batch's rows lie scattered over a long series."""
    features = integers(net.widths)[0]
    prefetch(floats(net.x) + row * features)
    prefetch(floats(net.x) + ((row + 1) * features - 1))


def gradient(context: int, scratch: Any, w: Any, rows: Any, n: int, job: int, out: Any) -> int:
    net = record(context, NET)
    layers, widths, offsets = net.layers, integers(net.widths), integers(net.offsets)
    # The scratch memory holds: each row's d loss / d forecast; the gradient at one layer's outputs;
    # the later layers' weights, transposed; and every layer's outputs.
    d_output, d_hidden = scratch, scratch + CHUNK
    weights_t = d_hidden + CHUNK * net.widest
    for at in range(1, layers):
        transpose(
            w + offsets[at], weights_t + (offsets[at] - offsets[1]), widths[at], widths[at + 1]
        )
    kept, null = weights_t + padded(offsets[layers] - offsets[1]), floats(0)
    for first in range(0, n, CHUNK):
        count, adding = min(CHUNK, n - first), first > 0
        for r in range(first + CHUNK, min(first + 2 * CHUNK, n) if net.lines_ahead else 0):
            _fetch_row(net, rows[r])
        values = _forward(net, w, rows + first, count, kept)
        top = (values, count, widths[layers], w + offsets[layers])
        readout(top, d_output)
        to_cotangents(job, rows + first, count, d_output)
        if not address(out):
            continue
        d_readout = out + offsets[layers]
        d_biases = d_readout + -widths[layers]
        readout_gradient(top, net.activation, d_output, values, d_biases, d_readout, adding)
        for at in range(layers - 1, -1, -1):
            fan_in, width, slopes = widths[at], widths[at + 1], out + offsets[at]
            deltas, values = values, values + -CHUNK * padded(fan_in)
            so_far, inputs = (slopes if adding else null, width), (values, 1, padded(fan_in))
            multiply((slopes, width), so_far, inputs, (deltas, padded(width)), fan_in, count, width)
            if at:
                left = (deltas, padded(width), 1)
                back = (weights_t + (offsets[at] - offsets[1]), fan_in)
                multiply((d_hidden, padded(fan_in)), (null, 0), left, back, count, width, fan_in)
                _to_deltas(
                    net.activation, values, d_hidden, count, fan_in, slopes + -fan_in, adding
                )
    return 0
