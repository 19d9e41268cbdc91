"""The exponential and the logarithm of tiles, good to a few float32 roundings. Both keep a NaN."""

import math
from typing import Any

import numpy as np

from harness.compiled.jit import inline
from harness.compiled.tiles import _INDICES, _VECTOR, _named, _unary, at_least, at_most

_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_BITS_OF_ROOT_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LN2 = math.log(2)
_LN2_HIGH = 0.693359375  # so short that its product with any exponent is exact
_LN2_LOW = _LN2 - _LN2_HIGH
_SMALLEST_POWER, _LARGEST_POWER = -87.0, 88.0  # exp of these is still a normal float32


def _emit_power_of_two(builder: Any, whole: Any) -> Any:
    biased = builder.add(builder.fptosi(whole, _INDICES), _INDICES(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(biased, _INDICES(_MANTISSA_BITS)), _VECTOR)


def _exponent_bits(builder: Any, x: Any) -> Any:
    """The e for which x / 2**e lies between the roots of 1/2 and 2."""
    above = builder.sub(builder.bitcast(x, _INDICES), _INDICES(_BITS_OF_ROOT_HALF))
    return builder.ashr(above, _INDICES(_MANTISSA_BITS))


def _emit_mantissa(builder: Any, x: Any) -> Any:
    exponent = builder.shl(_exponent_bits(builder, x), _INDICES(_MANTISSA_BITS))
    return builder.bitcast(builder.sub(builder.bitcast(x, _INDICES), exponent), _VECTOR)


_rounded = _named(lambda builder, x: _unary(builder, "rint", x), arity=1)
_power_of_two = _named(_emit_power_of_two, arity=1)
_exponent = _named(lambda builder, x: builder.sitofp(_exponent_bits(builder, x), _VECTOR), arity=1)
_mantissa = _named(_emit_mantissa, arity=1)


@inline
def exp(x: Any) -> Any:
    """e**x, held between 2e-38 and 2e38."""
    x = at_most(at_least(x, _SMALLEST_POWER), _LARGEST_POWER)
    whole = _rounded(x * (1 / _LN2))
    rest = x - whole * _LN2_HIGH - whole * _LN2_LOW
    # Taylor's series, in pairs of terms that the processor computes side by side.
    square = rest * rest
    low = (1 + rest) + square * (1 / 2 + rest * (1 / 6))
    high = (1 / 24 + rest * (1 / 120)) + square * (1 / 720 + rest * (1 / 5040))
    return (low + square * square * high) * _power_of_two(whole)


@inline
def log(x: Any) -> Any:
    """The natural logarithm of a finite number that is at least 2e-38."""
    mantissa = _mantissa(x)
    ratio = (mantissa - 1) / (mantissa + 1)  # the mantissa's logarithm is 2 artanh(ratio)
    square = ratio * ratio
    series = (2 + square * (2 / 3)) + square * square * (2 / 5 + square * (2 / 7))
    return ratio * series + (_exponent(x) * _LN2 + x * 0)  # x * 0 keeps a NaN
