"""The passes through time of the LSTM and the GRU, whose single steps are in `cells`.

A layer's weights are its input matrix, its biases (a GRU has two rows of them) and, if the window
has more than one step, its recurrent matrix. Each has gates x width columns. Rows go through in
chunks, a layer at a time.
"""

from typing import Any

import numpy as np

from harness import Block
from harness.compiled import (
    LANES,
    Kernels,
    Struct,
    address,
    dot,
    floats,
    inline,
    multiply,
    padded,
    read,
    read_first,
    record,
    routine,
    row_dots,
    spliced,
    structure,
    to_cotangents,
    transpose,
    write,
    zeros,
)
from harness_plugins.models.activations import IDENTITY
from harness_plugins.models.cells import (
    GRU_GATES,
    gru_backward,
    gru_forward,
    lstm_backward,
    lstm_forward,
)
from harness_plugins.models.readout import readout, readout_gradient

CHUNK = 16
_FEW = 4  # rows, up to which dot products are quicker than transposing the weights first
_CACHED = 2**16  # floats in a matrix, beyond which its product with so few rows waits on memory
_SLAB = 8  # rows of such a matrix that are taken at once
_HOT = 64  # steps x rows, whose share of the weights' gradient is summed while it is in cache
# The backward pass ends once the gradient has faded to this share, far below float32's rounding.
_VANISHED = 1e-12

# Weights are places in the flat vector, and the rest are places in the scratch memory, each with
# one row per step and sample. An LSTM's `cells` are followed by their tanh; a GRU keeps its
# recurrent sums there.
_LAYER = structure("fan_in width weights biases recurrent inputs hidden gates cells")
_LAYER_BYTES = _LAYER.itemsize
_NET = structure(
    "x steps gates layers n_layers readout d_hidden d_cells d_outputs d_outputs_size weights_t"
)
_ONE = CHUNK  # the place of a 1 in the scratch memory, after the outputs


def bind(gates: int, hidden: tuple[int, ...], samples: Block) -> Kernels:
    """The kernels of a stack of LSTM layers, which have four `gates`, or GRU layers, with three."""
    _, steps, fan_in = samples.x.shape
    rows, widest = CHUNK * steps, padded.py_func(max(hidden))
    layers, weights, inputs = np.zeros(len(hidden), _LAYER), 0, 2 * CHUNK
    free = inputs + rows * padded.py_func(fan_in)
    for at, width in enumerate(hidden):
        size, wide = rows * padded.py_func(width), gates * width
        biases = weights + fan_in * wide
        recurrent = biases + (2 if gates == GRU_GATES else 1) * wide
        states = (inputs, free, free + size, free + (1 + gates) * size)
        layers[at] = (fan_in, width, weights, biases, recurrent, *states)
        weights = recurrent + (width * wide if steps > 1 else 0)
        fan_in, inputs, free = width, free, free + 7 * size
    d_outputs = free + 2 * CHUNK * widest
    d_outputs_size = (rows if len(hidden) > 1 else 0) * widest
    weights_t = d_outputs + 2 * d_outputs_size
    net = Struct(
        _NET,
        x=np.ascontiguousarray(samples.x),
        steps=steps,
        gates=gates,
        layers=layers,
        n_layers=len(hidden),
        readout=weights,
        d_hidden=free,
        d_cells=free + CHUNK * widest,
        d_outputs=d_outputs,
        d_outputs_size=d_outputs_size,
        weights_t=weights_t,
    )
    return Kernels(net, weights_t + weights, forward, gradient)


@inline
def _layer(net: Any, at: int) -> Any:
    return record(net.layers + at * _LAYER_BYTES, _LAYER)


@inline
def _gather(net: Any, scratch: Any, row: int, place: int, count: int) -> None:
    first = _layer(net, 0)
    features, stride = first.fan_in, padded(first.fan_in)
    source, target = floats(net.x) + row * net.steps * features, scratch + first.inputs
    for step in range(net.steps):
        for at in range(0, features, LANES):
            values = read_first(source + (step * features + at), features - at)
            write(values, target + ((step * count + place) * stride + at))


@routine
def _forward(context: int, scratch: Any, w: Any, count: int, keeping: bool) -> Any:
    """Run the gathered rows through every layer; returns the readout's `top`.

    Unless it is `keeping` them for a backward pass, each step's gates replace the last one's.
    """
    net = record(context, _NET)
    steps, is_gru = net.steps, net.gates == GRU_GATES
    for at in range(net.n_layers):
        layer = _layer(net, at)
        fan_in, width = layer.fan_in, layer.width
        stride, wide = padded(width), net.gates * width
        for step in range(steps):
            kept = step * count if keeping else 0
            gates = scratch + (layer.gates + kept * wide)
            inputs = (scratch + (layer.inputs + step * count * padded(fan_in)), padded(fan_in), 1)
            biases, weights = (w + layer.biases, 0), (w + layer.weights, wide)
            multiply((gates, wide), biases, inputs, weights, count, fan_in, wide)
            hidden = scratch + (layer.hidden + step * count * stride)
            before, weights = hidden + -count * stride, (w + layer.recurrent, wide)
            if is_gru:
                sums = scratch + (layer.cells + kept * wide)
                biases, depth = (w + (layer.biases + wide), 0), width if step else 0
                multiply((sums, wide), biases, (before, stride, 1), weights, count, depth, wide)
                gru_forward(width, count, step == 0, gates, (before, sums, sums, hidden))
            else:
                if step:
                    total = (gates, wide)
                    multiply(total, total, (before, stride, 1), weights, count, width, wide)
                cells = scratch + (layer.cells + kept * stride)
                squashed = cells + steps * count * stride
                states = (cells + -count * stride if keeping else cells, cells, squashed, hidden)
                lstm_forward(width, count, step == 0, gates, states)
    top = _layer(net, net.n_layers - 1)
    last = scratch + (top.hidden + (steps - 1) * count * padded(top.width))
    return last, count, top.width, w + net.readout


def forward(context: int, scratch: Any, w: Any, first: int, last: int, out: Any) -> int:
    net = record(context, _NET)
    for start in range(first, last, CHUNK):
        count = min(CHUNK, last - start)
        for r in range(count):
            _gather(net, scratch, start + r, r, count)
        readout(_forward(context, scratch, w, count, np.bool_(False)), out + (start - first))
    return 0


@inline
def _d_outputs(net: Any, scratch: Any, at: int) -> Any:
    """Where the layer above leaves the gradient at this one's outputs, for every step."""
    return scratch + (net.d_outputs + (at & 1) * net.d_outputs_size)


@spliced
def _step_back(net: Any, layer: Any, scratch: Any, w: Any, step: int, count: int) -> float:
    """Move `d_hidden` one step back; returns the magnitude that it had."""
    width, d_hidden = layer.width, scratch + net.d_hidden
    stride, wide, row = padded(width), net.gates * width, step * count
    d_sums = gates = scratch + (layer.gates + row * wide)
    if net.gates == GRU_GATES:
        d_sums = scratch + (layer.cells + row * wide)
        before = scratch + (layer.hidden + (row - count) * stride)
        size = gru_backward(width, count, step == 0, gates, (before, d_sums, d_hidden, d_hidden))
    else:
        cells = scratch + (layer.cells + row * stride)
        squashed = cells + net.steps * count * stride
        states = (cells + -count * stride, squashed, d_hidden, scratch + net.d_cells)
        size = lstm_backward(width, count, step == 0, gates, states)
    if step and count <= _FEW:
        for r in range(count):
            own, d_row, whole = d_hidden + r * stride, d_sums + r * wide, width & -LANES
            for unit in range(0, whole, LANES):
                weights = (w + (layer.recurrent + unit * wide), wide)
                write(read(own + unit) + row_dots(weights, d_row, wide), own + unit)
            for unit in range(whole, width):
                own[unit] += dot(d_row, w + (layer.recurrent + unit * wide), wide)
    elif step:
        total, weights_t = (d_hidden, stride), (scratch + (net.weights_t + layer.recurrent), width)
        multiply(total, total, (d_sums, wide, 1), weights_t, count, wide, width)
    return size


@spliced
def _add_in_slabs(out: Any, adding: bool, left: Any, right: Any, shape: Any) -> None:
    """`_add_products` in the order in which `out` lies in memory."""
    (height, rows, wide), (factors, down, across) = shape, left
    for first in range(0, height, _SLAB):
        own, part = out + first * wide, (factors + first * down, down, across)
        so_far = (own if adding else floats(0), wide)
        multiply((own, wide), so_far, part, (right, wide), min(_SLAB, height - first), rows, wide)


@spliced
def _add_products(out: Any, adding: bool, left: Any, right: Any, shape: Any) -> None:
    height, rows, wide = shape
    so_far = (out if adding else floats(0), wide)
    if rows <= _FEW and height * wide > _CACHED:
        _add_in_slabs(out, adding, left, right, shape)
    else:
        multiply((out, wide), so_far, left, (right, wide), height, rows, wide)


@spliced
def _sum_steps(net: Any, at: int, scratch: Any, span: Any, out: Any, adding: bool) -> None:
    """From the gradient at the gates of some steps to that of the weights, and of the inputs."""
    (first, last, count), layer = span, _layer(net, at)
    fan_in, stride, wide = layer.fan_in, padded(layer.width), net.gates * layer.width
    row, rows, ones = first * count, (last - first) * count, (scratch + _ONE, 0, 0)
    d_sums = d_gates = scratch + (layer.gates + row * wide)
    inputs = (scratch + (layer.inputs + row * padded(fan_in)), 1, padded(fan_in))
    _add_products(out + layer.weights, adding, inputs, d_gates, (fan_in, rows, wide))
    _add_products(out + layer.biases, adding, ones, d_gates, (1, rows, wide))
    if net.gates == GRU_GATES:
        d_sums = scratch + (layer.cells + row * wide)
        _add_products(out + (layer.biases + wide), adding, ones, d_sums, (1, rows, wide))
    if net.steps > 1:
        skipped = 0 if first else count  # the first step has no earlier outputs
        before = (scratch + (layer.hidden + (row + skipped - count) * stride), 1, stride)
        shape = (layer.width, rows - skipped, wide)
        _add_products(out + layer.recurrent, adding, before, d_sums + skipped * wide, shape)
    if at:
        below = (_d_outputs(net, scratch, at - 1) + row * padded(fan_in), padded(fan_in))
        weights_t = (scratch + (net.weights_t + layer.weights), fan_in)
        multiply(below, (floats(0), 0), (d_gates, wide, 1), weights_t, rows, wide, fan_in)


@spliced
def _backward(net: Any, scratch: Any, w: Any, count: int, out: Any, adding: bool) -> None:
    """From the gradient at the top layer's last outputs, in `d_hidden`, to all the weights'."""
    d_hidden, d_cells = scratch + net.d_hidden, scratch + net.d_cells
    reached = net.steps  # the first step to which the layer above passes a gradient
    for at in range(net.n_layers - 1, -1, -1):
        layer = _layer(net, at)
        width, stride = layer.width, padded(layer.width)
        for place in range(0, count * stride, LANES):
            write(zeros(1, 1), d_cells + place)
            if at < net.n_layers - 1:
                write(zeros(1, 1), d_hidden + place)
        step, summed, largest, has_vanished = net.steps, net.steps, 0.0, False
        while step and not has_vanished:
            step -= 1
            for r in range(count if step >= reached else 0):
                arriving = _d_outputs(net, scratch, at) + (step * count + r) * stride
                for column in range(0, width, LANES):
                    own = d_hidden + (r * stride + column)
                    write(read(own) + read_first(arriving + column, width - column), own)
            size = _step_back(net, layer, scratch, w, step, count)
            largest = max(largest, size)
            has_vanished = step <= reached and size < _VANISHED * largest
            if has_vanished or not step or (summed - step) * count >= _HOT:
                _sum_steps(
                    net, at, scratch, (step, summed, count), out, adding | (summed < net.steps)
                )
                summed = step
        reached = step


def gradient(context: int, scratch: Any, w: Any, rows: Any, n: int, job: int, out: Any) -> int:
    net = record(context, _NET)
    scratch[_ONE], weights_t = 1, scratch + net.weights_t
    for at in range(net.n_layers if address(out) else 0):
        layer = _layer(net, at)
        wide = net.gates * layer.width
        if at:
            transpose(w + layer.weights, weights_t + layer.weights, layer.fan_in, wide)
        if net.steps > 1 and n > _FEW:
            transpose(w + layer.recurrent, weights_t + layer.recurrent, layer.width, wide)
    for first in range(0, n, CHUNK):
        count, adding = min(CHUNK, n - first), first > 0
        for r in range(count):
            _gather(net, scratch, rows[first + r], r, count)
        top = _forward(context, scratch, w, count, address(out) != 0)
        readout(top, scratch)
        to_cotangents(job, rows + first, count, scratch)
        if address(out):
            d_hidden, unused = scratch + net.d_hidden, scratch + net.d_cells
            readout_gradient(top, IDENTITY, scratch, d_hidden, unused, out + net.readout, adding)
            _backward(net, scratch, w, count, out, adding)
    return 0
