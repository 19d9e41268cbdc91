"""Activation functions on tiles."""

from typing import Any

from harness.compiled import LANES, at_least, at_most, inline, read, routine, where_positive, write

NAMES = ("relu", "tanh", "sigmoid")
RELU, TANH, SIGMOID, IDENTITY = range(len(NAMES) + 1)


@inline
def tanh(x: Any) -> Any:
    """A rational fit that is good to float32 rounding. The coefficients are Eigen's."""
    x = at_most(at_least(x, -7.90531110763549805), 7.90531110763549805)
    square = x * x
    top = square * -2.76076847742355e-16 + 2.00018790482477e-13
    top = square * top + -8.60467152213735e-11
    top = square * top + 5.12229709037114e-08
    top = square * top + 1.48572235717979e-05
    top = square * top + 6.37261928875436e-04
    top = square * top + 4.89352455891786e-03
    bottom = square * 1.19825839466702e-06 + 1.18534705686654e-04
    bottom = square * bottom + 2.26843463243900e-03
    bottom = square * bottom + 4.89352518554385e-03
    return x * top / bottom


@inline
def sigmoid(x: Any) -> Any:
    return tanh(x * 0.5) * 0.5 + 0.5


@routine
def activate(kind: int, values: Any, count: int) -> None:
    """In place, on whole vectors."""
    for at in range(0, count, LANES):
        x = read(values + at)
        if kind == RELU:
            write(at_least(x, 0), values + at)
        else:
            write(tanh(x) if kind == TANH else sigmoid(x), values + at)


@inline
def through_slope(kind: int, delta: Any, output: Any) -> Any:
    """`delta` times the activation's derivative, which follows from its output."""
    if kind == RELU:
        return where_positive(delta, output)
    if kind == IDENTITY:
        return delta
    return delta * (1 - output * output if kind == TANH else output * (1 - output))
