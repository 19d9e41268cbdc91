"""The LSTM's loss and gradient, with the equations and gate order of torch.nn.LSTM.

A layer's weights are its input matrix, its biases and, if the window has more than one step, its
recurrent matrix; each has 4 x width columns. Rows go through in chunks, a step at a time.
"""

from typing import Any

import numpy as np

from harness import Block
from harness.compiled import (
    LANES,
    Kernels,
    Struct,
    address,
    copy,
    dot,
    floats,
    inline,
    integers,
    multiply,
    padded,
    read,
    read_first,
    record,
    routine,
    structure,
    to_cotangents,
    transpose,
    write,
    write_first,
    zeros,
)
from harness_plugins.models.activations import sigmoid, tanh
from harness_plugins.models.readout import readout, readout_gradient

CHUNK = 16
_FEW = 4  # rows, up to which dot products are quicker than transposing the weights first

# Layer l maps widths[l] to widths[l + 1]. Its weights start at offsets[l] and its states at
# states[l] in the scratch memory, which ends with `pulls`, `carried` and `flipped`.
_NET = structure("x steps layers widths offsets states pulls carried flipped")


def bind(hidden: tuple[int, ...], samples: Block) -> Kernels:
    _, steps, features = samples.x.shape
    widths = np.array([features, *hidden], np.int64)
    recurrent = widths[1:] if steps > 1 else 0
    offsets = np.cumsum([0, *(widths[:-1] + 1 + recurrent) * 4 * widths[1:]], dtype=np.int64)
    per_row = [padded.py_func(width) for width in widths]
    sizes = [CHUNK * steps * size for size in (per_row[0], *(7 * size for size in per_row[1:]))]
    states = 2 * CHUNK + np.cumsum(sizes, dtype=np.int64)
    carried = states[-1] + CHUNK * steps * max(per_row)
    flipped = carried + CHUNK * max(per_row)
    net = Struct(
        _NET,
        x=np.ascontiguousarray(samples.x),
        steps=steps,
        layers=len(hidden),
        widths=widths,
        offsets=offsets,
        states=states,
        pulls=states[-1],
        carried=carried,
        flipped=flipped,
    )
    return Kernels(net, int(flipped + offsets[-1]), forward, gradient)


@inline
def _layer(net: Any, scratch: Any, at: int) -> Any:
    """A layer's sizes and its states. Each state has one padded row per step and sample."""
    widths, states = integers(net.widths), integers(net.states)
    size = net.steps * CHUNK * padded(widths[at + 1])
    inputs = scratch + (states[at - 1] if at else 2 * CHUNK)
    outputs = scratch + states[at]
    cells, squashed, gates = outputs + size, outputs + 2 * size, outputs + 3 * size
    return widths[at], widths[at + 1], inputs, outputs, cells, squashed, gates


@inline
def _read_gates(gates: Any, width: int, count: int) -> Any:
    return (
        read_first(gates, count),
        read_first(gates + width, count),
        read_first(gates + 2 * width, count),
        read_first(gates + 3 * width, count),
    )


@inline
def _write_gates(values: Any, gates: Any, width: int, count: int) -> None:
    write_first(values[0], gates, count)
    write_first(values[1], gates + width, count)
    write_first(values[2], gates + 2 * width, count)
    write_first(values[3], gates + 3 * width, count)


@inline
def _gather(net: Any, scratch: Any, row: int, place: int, count: int) -> None:
    features = integers(net.widths)[0]
    for step in range(net.steps):
        target = scratch + (2 * CHUNK + (step * count + place) * padded(features))
        copy(floats(net.x) + (row * net.steps + step) * features, target, features)


@routine
def _forward(context: int, scratch: Any, w: Any, count: int) -> Any:
    """Run the gathered rows through every layer; returns the readout's `top`."""
    net = record(context, _NET)
    for at in range(net.layers):
        fan_in, width, inputs, outputs, cells, squashed, gates = _layer(net, scratch, at)
        weights, stride, wide = w + integers(net.offsets)[at], padded(width), 4 * width
        biases, recurrent = weights + fan_in * wide, weights + (fan_in + 1) * wide
        for step in range(net.steps):
            first = step * count
            now, left = (gates + first * wide, wide), inputs + first * padded(fan_in)
            multiply(
                now, (biases, 0), (left, padded(fan_in), 1), (weights, wide), count, fan_in, wide
            )
            if step:
                before = (outputs + (first - count) * stride, stride, 1)
                multiply(now, now, before, (recurrent, wide), count, width, wide)
            for row in range(first, first + count):
                for column in range(0, width, LANES):
                    place, own = row * stride + column, gates + (row * wide + column)
                    i, f, g, o = _read_gates(own, width, width - column)
                    i, g, o = sigmoid(i), tanh(g), sigmoid(o)
                    cell = i * g
                    if step:
                        f = sigmoid(f)
                        cell += f * read(cells + (place - count * stride))
                    _write_gates((i, f, g, o), own, width, width - column)
                    write(cell, cells + place)
                    write(o, outputs + place)
            # A loop of its own: a shorter chain of dependent operations keeps the processor busy.
            for place in range(first * stride, (first + count) * stride, LANES):
                squash = tanh(read(cells + place))
                write(squash, squashed + place)
                write(read(outputs + place) * squash, outputs + place)
    _, width, _, outputs, _, _, _ = _layer(net, scratch, net.layers - 1)
    last = outputs + (net.steps - 1) * count * padded(width)
    return last, count, width, w + integers(net.offsets)[net.layers]


def forward(context: int, scratch: Any, w: Any, first: int, last: int, out: Any) -> int:
    net = record(context, _NET)
    for start in range(first, last, CHUNK):
        count = min(CHUNK, last - start)
        for r in range(count):
            _gather(net, scratch, start + r, r, count)
        readout(_forward(context, scratch, w, count), out + (start - first))
    return 0


@inline
def _step_back(layer: Any, step: int, count: int, pulls: Any, carried: Any, is_last: bool) -> None:
    """Turn one step's gates into their deltas, in place. `carried` is the cells' gradient."""
    _, width, _, _, cells, squashed, gates = layer
    stride = padded(width)
    for r in range(count):
        row = step * count + r
        for column in range(0, width, LANES):
            place, own = row * stride + column, gates + (row * 4 * width + column)
            i, f, g, o = _read_gates(own, width, width - column)
            pull, squash = read(pulls + place), read(squashed + place)
            cell = pull * o * (1 - squash * squash)
            if not is_last:
                cell += read(carried + (r * stride + column))
            write(cell * f, carried + (r * stride + column))
            forget = zeros(1, 1)
            if step:
                forget = cell * read(cells + (place - count * stride)) * f * (1 - f)
            deltas = (
                cell * g * i * (1 - i),
                forget,
                cell * i * (1 - g * g),
                pull * squash * o * (1 - o),
            )
            _write_gates(deltas, own, width, width - column)


@routine
def _backward(
    context: int, scratch: Any, w: Any, at: int, count: int, out: Any, adding: bool
) -> None:
    """From the gradient at a layer's outputs, in `pulls`, to its weights' and its inputs'."""
    net = record(context, _NET)
    layer = _layer(net, scratch, at)
    fan_in, width, inputs, outputs, _, _, gates = layer
    stride, wide, rows, null = padded(width), 4 * width, net.steps * count, floats(0)
    offset, pulls = integers(net.offsets)[at], scratch + net.pulls
    flipped = scratch + (net.flipped + offset)
    for step in range(net.steps - 1, -1, -1):
        _step_back(layer, step, count, pulls, scratch + net.carried, step == net.steps - 1)
        if step and count <= _FEW:
            for row in range(step * count, (step + 1) * count):
                for unit in range(width):
                    weights = w + (offset + (fan_in + 1 + unit) * wide)
                    pulls[(row - count) * stride + unit] += dot(gates + row * wide, weights, wide)
        elif step:
            before = (pulls + (step - 1) * count * stride, stride)
            deltas, back = (gates + step * count * wide, wide, 1), flipped + (fan_in + 1) * wide
            multiply(before, before, deltas, (back, width), count, wide, width)
    ones = scratch + CHUNK
    ones[0] = 1
    for first, height, left, skipped in (
        (0, fan_in, (inputs, 1, padded(fan_in)), 0),
        (fan_in, 1, (ones, 0, 0), 0),
        (fan_in + 1, width if net.steps > 1 else 0, (outputs, 1, stride), count),
    ):
        slopes, right = out + (offset + first * wide), (gates + skipped * wide, wide)
        so_far = (slopes if adding else null, wide)
        multiply((slopes, wide), so_far, left, right, height, rows - skipped, wide)
    if at:
        below = (pulls, padded(fan_in))
        multiply(below, (null, 0), (gates, wide, 1), (flipped, fan_in), rows, wide, fan_in)


def gradient(context: int, scratch: Any, w: Any, rows: Any, n: int, job: int, out: Any) -> int:
    net = record(context, _NET)
    widths, offsets = integers(net.widths), integers(net.offsets)
    pulls, flipped = scratch + net.pulls, scratch + net.flipped
    for at in range(net.layers):
        fan_in, width = widths[at], widths[at + 1]
        recurrent = offsets[at] + (fan_in + 1) * 4 * width
        if at:
            transpose(w + offsets[at], flipped + offsets[at], fan_in, 4 * width)
        if net.steps > 1 and n > _FEW:
            transpose(w + recurrent, flipped + recurrent, width, 4 * width)
    for first in range(0, n, CHUNK):
        count, adding = min(CHUNK, n - first), first > 0
        for r in range(count):
            _gather(net, scratch, rows[first + r], r, count)
        top = _forward(context, scratch, w, count)
        readout(top, scratch)
        to_cotangents(job, rows + first, count, scratch)
        if not address(out):
            continue
        earlier = (net.steps - 1) * count * padded(widths[net.layers])
        for at in range(0, earlier, LANES):  # only the last step reaches the readout
            write(zeros(1, 1), pulls + at)
        readout_gradient(top, scratch, pulls + earlier, out + offsets[net.layers], adding)
        for at in range(net.layers - 1, -1, -1):
            _backward(context, scratch, w, at, count, out, adding)
    return 0
