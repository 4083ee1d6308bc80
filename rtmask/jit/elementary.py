"""Elementary functions for kernels. The C library's exp and log take one value at a time.

tools/fit_polynomials.py makes the coefficients.
"""

import math

from .compiler import kernel
from .lanes import (
    Lanes,
    clip,
    exponent_of,
    largest,
    mantissa_of,
    nearest_whole,
    power_of_two,
    spread,
)

_LN2 = math.log(2)
# exp(-60) is far below hearing, and its products are still not subnormal.
_LARGEST_EXPONENT = 60.0


@kernel
def exp_and_expm1(x: Lanes) -> tuple[Lanes, Lanes]:
    """exp(x) and exp(x) - 1, each to a relative error of 1e-5."""
    x = clip(x, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    whole = nearest_whole(x * (1 / _LN2))
    rest = x - whole * _LN2
    square = rest * rest
    series = rest + square * (0.499994 + rest * 0.166668 + square * (0.041877 + rest * 0.008340))
    scale = power_of_two(whole)
    return scale * series + scale, scale * series + (scale - 1.0)


@kernel
def exp(x: Lanes) -> Lanes:
    return exp_and_expm1(x)[0]


@kernel
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive values, to within 1e-4."""
    rest = mantissa_of(x) - 1.0
    series = rest * (0.997449 - rest * 0.471301 + rest * rest * (0.225686 - rest * 0.058757))
    return exponent_of(x) * _LN2 + series


@kernel
def exp_of(number: float) -> float:
    return float(largest(exp(spread(number))))


@kernel
def log_of(number: float) -> float:
    return float(largest(log(spread(number))))


@kernel
def tanh(x: Lanes) -> Lanes:
    """By its Padé approximant, to within 1e-4. That reaches 1 where x is cut off."""
    x = clip(x, -4.97, 4.97)
    square = x * x
    above = 135135.0 + square * (17325.0 + square * (378.0 + square))
    return x * above / (135135.0 + square * (62370.0 + square * (3150.0 + square * 28.0)))


@kernel
def sigmoid(x: Lanes) -> Lanes:
    return 0.5 + 0.5 * tanh(0.5 * x)


@kernel
def ramp(value: float, start: float, span: float) -> float:
    """0 up to `start`, and 1 from `span` further on."""
    return min(max((value - start) * (1 / span), 0.0), 1.0)
