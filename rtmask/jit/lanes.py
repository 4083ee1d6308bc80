"""`Lanes`: sixteen float32 values that kernels treat as one number.

A loop over `range(0, bins, LANES)` is vector code by construction. LLVM maps each operation to one
AVX-512 instruction, two of AVX2 or four of NEON, with no alias checks and no remainder loop.
Arithmetic and comparisons work as in NumPy, and a plain number is spread over all lanes.
"""

from collections.abc import Iterable
from typing import Annotated, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from .language import llvm_call, primitive
from .target import IS_ARM

LANES = 16
FLOATS = ir.VectorType(ir.FloatType(), LANES)
Lanes: TypeAlias = Annotated[NDArray[np.floating[Any]], FLOATS]
Mask: TypeAlias = Annotated[NDArray[np.bool_], ir.VectorType(ir.IntType(1), LANES)]

RELAXED = ("contract", "arcp", "nsz")
"""Not the whole of fastmath: that would delete NaN checks and reorder sums."""

_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127


def padded(count: int) -> int:
    """`count`, rounded up to whole lanes."""
    return -(-count // LANES) * LANES


def shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    """For primitives: pick lanes from two vectors laid end to end."""
    picks = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def _per_lane(builder: Any, name: str, *values: Any) -> Any:
    return llvm_call(builder, f"llvm.{name}.v{LANES}f32", FLOATS, *values)


def _choose(builder: Any, symbol: str, first: Any, second: Any) -> Any:
    """Each form is one instruction on its own kind of processor, and several on the other."""
    if IS_ARM:
        return _per_lane(builder, "minnum" if symbol == "<" else "maxnum", first, second)
    return builder.select(builder.fcmp_ordered(symbol, first, second), first, second)


@primitive
def spread(_builder: Any, value: Lanes) -> Lanes:
    """A number in every lane."""
    return value


@primitive
def sqrt(builder: Any, value: Lanes) -> Lanes:
    return _per_lane(builder, "sqrt", value)


@primitive
def absolute(builder: Any, value: Lanes) -> Lanes:
    return _per_lane(builder, "fabs", value)


@primitive
def minimum(builder: Any, first: Lanes, second: Lanes) -> Lanes:
    """Where `first` is NaN this gives `second`, as `maximum` does."""
    return _choose(builder, "<", first, second)


@primitive
def maximum(builder: Any, first: Lanes, second: Lanes) -> Lanes:
    return _choose(builder, ">", first, second)


@primitive
def clip(builder: Any, value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return _choose(builder, "<", _choose(builder, ">", value, low), high)


@primitive
def where(builder: Any, mask: Mask, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return builder.select(mask, chosen, otherwise)


@primitive
def every(builder: Any, mask: Mask) -> bool:
    """Whether a comparison holds in all lanes."""
    bits = builder.bitcast(mask, ir.IntType(LANES))
    return builder.icmp_signed("==", bits, bits.type(-1))


@primitive
def total(builder: Any, value: Lanes) -> np.float32:
    """The sum of the lanes."""
    name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(0)
    return llvm_call(builder, name, zero.type, zero, value, flags=("reassoc", "nsz"))


@primitive
def largest(builder: Any, value: Lanes) -> np.float32:
    """The largest lane."""
    name = f"llvm.vector.reduce.fmax.v{LANES}f32"
    return llvm_call(builder, name, ir.FloatType(), value, flags=("nnan",))


@primitive
def reverse(builder: Any, value: Lanes) -> Lanes:
    return shuffle(builder, value, value, reversed(range(LANES)))


@primitive
def interleave_low(builder: Any, even: Lanes, odd: Lanes) -> Lanes:
    """The first halves of two vectors, alternating."""
    return shuffle(builder, even, odd, (i // 2 + i % 2 * LANES for i in range(LANES)))


@primitive
def interleave_high(builder: Any, even: Lanes, odd: Lanes) -> Lanes:
    """The second halves of two vectors, alternating."""
    return shuffle(builder, even, odd, (i // 2 + i % 2 * LANES for i in range(LANES, 2 * LANES)))


@primitive
def evens(builder: Any, first: Lanes, second: Lanes) -> Lanes:
    """Every other lane of two vectors, from the first on."""
    return shuffle(builder, first, second, range(0, 2 * LANES, 2))


@primitive
def odds(builder: Any, first: Lanes, second: Lanes) -> Lanes:
    return shuffle(builder, first, second, range(1, 2 * LANES, 2))


def _integers(value: int) -> Any:
    return _INTEGERS([value] * LANES)


@primitive
def nearest_whole(builder: Any, value: Lanes) -> Lanes:
    return _per_lane(builder, "rint", value)


@primitive
def power_of_two(builder: Any, whole: Lanes) -> Lanes:
    """2 to the power of whole numbers from -126 to 127."""
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _integers(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(exponent, _integers(_MANTISSA_BITS)), FLOATS)


@primitive
def exponent_of(builder: Any, positive: Lanes) -> Lanes:
    """The whole part of the logarithm to base 2."""
    biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _integers(_MANTISSA_BITS))
    return builder.sitofp(builder.sub(biased, _integers(_EXPONENT_BIAS)), FLOATS)


@primitive
def mantissa_of(builder: Any, positive: Lanes) -> Lanes:
    """What is left, from 1 up to 2, when `exponent_of` is divided out."""
    bits = builder.and_(builder.bitcast(positive, _INTEGERS), _integers(2**_MANTISSA_BITS - 1))
    return builder.bitcast(builder.or_(bits, _integers(_EXPONENT_BIAS << _MANTISSA_BITS)), FLOATS)
