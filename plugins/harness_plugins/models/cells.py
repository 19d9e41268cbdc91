"""One step of an LSTM or a GRU, forwards and backwards, with torch's equations and gate order.

A step works on `count` rows. Its `gates` hold each row's sums for every gate, side by side. Going
forwards they become the gates' values, and going backwards the gradient at those sums. States are
in rows of whole vectors.
"""

from typing import Any

from harness.compiled import (
    LANES,
    inline,
    padded,
    read,
    read_first,
    routine,
    sum_of,
    write,
    write_first,
    zero_below,
    zeros,
)
from harness_plugins.models.activations import sigmoid, tanh

LSTM_GATES, GRU_GATES = 4, 3
_TINY = 1e-30  # gradients that fade through time are cut off before they are denormal, and slow


@inline
def _gate(row: Any, gate: int, width: int, column: int) -> Any:
    return read_first(row + (gate * width + column), width - column)


@inline
def _set_gate(row: Any, gate: int, width: int, column: int, value: Any) -> None:
    write_first(value, row + (gate * width + column), width - column)


@inline
def _earlier(state: Any, place: int, is_first: bool) -> Any:
    return zeros(1, 1) if is_first else read(state + place)


@routine
def lstm_forward(width: int, count: int, is_first: bool, gates: Any, states: Any) -> None:
    cells_before, cells, squashed, hidden = states
    stride = padded(width)
    for r in range(count):
        row = gates + r * LSTM_GATES * width
        for column in range(0, width, LANES):
            place = r * stride + column
            i, f = sigmoid(_gate(row, 0, width, column)), zeros(1, 1)
            g, o = tanh(_gate(row, 2, width, column)), sigmoid(_gate(row, 3, width, column))
            cell = i * g
            if not is_first:
                f = sigmoid(_gate(row, 1, width, column))
                cell += f * read(cells_before + place)
            _set_gate(row, 0, width, column, i)
            _set_gate(row, 1, width, column, f)
            _set_gate(row, 2, width, column, g)
            _set_gate(row, 3, width, column, o)
            write(cell, cells + place)
            write(o, hidden + place)
    # A loop of its own: a shorter chain of dependent operations keeps the processor busy.
    for place in range(0, count * stride, LANES):
        squash = tanh(read(cells + place))
        write(squash, squashed + place)
        write(read(hidden + place) * squash, hidden + place)


@routine
def lstm_backward(width: int, count: int, is_first: bool, gates: Any, states: Any) -> float:
    """`d_hidden` and `d_cells` move one step back, but for what passes through the weights.

    Returns the sum of the magnitudes of the gradient that arrived.
    """
    cells_before, squashed, d_hidden, d_cells = states
    size = zeros(1, 1)
    for r in range(count):
        row = gates + r * LSTM_GATES * width
        for column in range(0, width, LANES):
            place = r * padded(width) + column
            i, f = _gate(row, 0, width, column), _gate(row, 1, width, column)
            g, o = _gate(row, 2, width, column), _gate(row, 3, width, column)
            d_out, squash = zero_below(read(d_hidden + place), _TINY), read(squashed + place)
            d_cell = zero_below(read(d_cells + place), _TINY) + d_out * o * (1 - squash * squash)
            before = _earlier(cells_before, place, is_first)
            _set_gate(row, 0, width, column, d_cell * g * i * (1 - i))
            _set_gate(row, 1, width, column, d_cell * before * f * (1 - f))
            _set_gate(row, 2, width, column, d_cell * i * (1 - g * g))
            _set_gate(row, 3, width, column, d_out * squash * o * (1 - o))
            write(d_cell * f, d_cells + place)
            write(zeros(1, 1), d_hidden + place)
            size += abs(d_out) + abs(d_cell)
    return sum_of(size)


@routine
def gru_forward(width: int, count: int, is_first: bool, gates: Any, states: Any) -> None:
    """`recurrent` holds the sums over the earlier step's outputs, which a GRU keeps apart."""
    hidden_before, recurrent, _, hidden = states
    wide = GRU_GATES * width
    for r in range(count):
        for column in range(0, 2 * width, LANES):  # the reset and update gates
            own, left = gates + (r * wide + column), 2 * width - column
            total = read_first(own, left) + read_first(recurrent + (r * wide + column), left)
            write_first(sigmoid(total), own, left)
    for r in range(count):
        row, recurrent_row = gates + r * wide, recurrent + r * wide
        for column in range(0, width, LANES):
            place = r * padded(width) + column
            reset, update = _gate(row, 0, width, column), _gate(row, 1, width, column)
            new = tanh(
                _gate(row, 2, width, column) + reset * _gate(recurrent_row, 2, width, column)
            )
            _set_gate(row, 2, width, column, new)
            write(new + update * (_earlier(hidden_before, place, is_first) - new), hidden + place)


@routine
def gru_backward(width: int, count: int, is_first: bool, gates: Any, states: Any) -> float:
    """As `lstm_backward`. `recurrent` becomes the gradient at its own sums."""
    hidden_before, recurrent, d_hidden, _ = states
    size, wide = zeros(1, 1), GRU_GATES * width
    for r in range(count):
        row, recurrent_row = gates + r * wide, recurrent + r * wide
        for column in range(0, width, LANES):
            place = r * padded(width) + column
            reset, update = _gate(row, 0, width, column), _gate(row, 1, width, column)
            new, recalled = _gate(row, 2, width, column), _gate(recurrent_row, 2, width, column)
            d_out = zero_below(read(d_hidden + place), _TINY)
            before = _earlier(hidden_before, place, is_first)
            d_new = d_out * (1 - update) * (1 - new * new)
            d_reset = d_new * recalled * reset * (1 - reset)
            d_update = d_out * (before - new) * update * (1 - update)
            _set_gate(row, 0, width, column, d_reset)
            _set_gate(row, 1, width, column, d_update)
            _set_gate(row, 2, width, column, d_new)
            _set_gate(recurrent_row, 0, width, column, d_reset)
            _set_gate(recurrent_row, 1, width, column, d_update)
            _set_gate(recurrent_row, 2, width, column, d_new * reset)
            write(d_out * update, d_hidden + place)
            size += abs(d_out)
    return sum_of(size)
