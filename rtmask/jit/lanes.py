"""`Lanes`: sixteen float32 values that kernels treat as one number.

A loop over `range(0, bins, LANES)` is vector code by construction. LLVM maps each operation to one
AVX-512 instruction, two of AVX2 or four of NEON, with no alias checks and no remainder loop.
Arithmetic and comparisons work as in NumPy, and a plain number is spread over all lanes.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

LANES = 16
Lanes: TypeAlias = NDArray[np.floating[Any]]

FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
# Not the whole of fastmath: that would delete NaN checks and reorder sums.
_RELAXED = ("contract", "arcp", "nsz")


class _VectorType(types.Type):
    def can_convert_from(self, _typing: Any, other: Any) -> Any:
        return Conversion.safe if self == lanes_type and isinstance(other, types.Number) else None


lanes_type = _VectorType("Lanes")
_mask_type = _VectorType("Mask")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: Any) -> None:
        super().__init__(manager, vector_type, FLOATS if vector_type == lanes_type else _FLAGS)


def padded(count: int) -> int:
    """`count`, rounded up to whole lanes."""
    return -(-count // LANES) * LANES


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INTEGERS, list(order)))


@lower_cast(types.Number, _VectorType)
def _spread_number(context: Any, builder: Any, source: Any, _target: Any, value: Any) -> Any:
    number = context.cast(builder, value, source, types.float32)
    first = builder.insert_element(FLOATS(ir.Undefined), number, cgutils.int32_t(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _define_operator(operation: Any, instruction: str, symbol: str | None = None) -> None:
    result = _mask_type if symbol else lanes_type

    @type_callable(operation)
    def _type(_context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            return result(lanes_type, lanes_type) if lanes_type in (left, right) else None

        return typer

    @lower_builtin(operation, _VectorType, _VectorType)
    def _lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        operands = (symbol, *values) if symbol else values
        return getattr(builder, instruction)(*operands, flags=() if symbol else _RELAXED)


for _name in ("add", "sub", "mul", "truediv"):
    for _prefix in ("", "i"):
        _define_operator(getattr(operator, _prefix + _name), "f" + _name.removeprefix("true"))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_operator(getattr(operator, _name), "fcmp_ordered", _symbol)


def _primitive(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn a function that emits LLVM instructions into one that kernels can call."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return emit(builder, *values)

        typers = (
            lambda _typing, a: (signature, lower),
            lambda _typing, a, b: (signature, lower),
            lambda _typing, a, b, c: (signature, lower),
        )
        return intrinsic(typers[len(signature.args) - 1])

    return define


def _llvm(builder: Any, name: str, result: Any, *values: Any, flags: Any = ()) -> Any:
    prototype = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values, fastmath=flags)


_unary = _primitive(lanes_type(lanes_type))
_binary = _primitive(lanes_type(lanes_type, lanes_type))


@_unary
def spread(_builder: Any, value: Any) -> Any:
    """A number in every lane."""
    return value


@_unary
def sqrt(builder: Any, value: Any) -> Any:
    return _llvm(builder, "sqrt", FLOATS, value)


@_unary
def absolute(builder: Any, value: Any) -> Any:
    return _llvm(builder, "fabs", FLOATS, value)


@_binary
def minimum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


@_binary
def maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@_primitive(lanes_type(lanes_type, lanes_type, lanes_type))
def clip(builder: Any, value: Any, low: Any, high: Any) -> Any:
    raised = builder.select(builder.fcmp_ordered(">", value, low), value, low)
    return builder.select(builder.fcmp_ordered("<", raised, high), raised, high)


@_primitive(lanes_type(_mask_type, lanes_type, lanes_type))
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(mask, chosen, otherwise)


@_primitive(types.boolean(_mask_type))
def every(builder: Any, mask: Any) -> Any:
    """Whether a comparison holds in all lanes."""
    bits = builder.bitcast(mask, ir.IntType(LANES))
    return builder.icmp_signed("==", bits, bits.type(-1))


@_primitive(types.float32(lanes_type))
def total(builder: Any, value: Any) -> Any:
    """The sum of the lanes."""
    zero = ir.FloatType()(0)
    return _llvm(builder, "vector.reduce.fadd", zero.type, zero, value, flags=("reassoc", "nsz"))


@_primitive(types.float32(lanes_type))
def largest(builder: Any, value: Any) -> Any:
    """The largest lane."""
    return _llvm(builder, "vector.reduce.fmax", ir.FloatType(), value, flags=("nnan",))


@_unary
def reverse(builder: Any, value: Any) -> Any:
    return _shuffle(builder, value, value, reversed(range(LANES)))


@_binary
def interleave_low(builder: Any, even: Any, odd: Any) -> Any:
    """The first halves of two vectors, alternating."""
    return _shuffle(builder, even, odd, (i // 2 + i % 2 * LANES for i in range(LANES)))


@_binary
def interleave_high(builder: Any, even: Any, odd: Any) -> Any:
    """The second halves of two vectors, alternating."""
    return _shuffle(builder, even, odd, (i // 2 + i % 2 * LANES for i in range(LANES, 2 * LANES)))


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


@_unary
def nearest_whole(builder: Any, value: Any) -> Any:
    return _llvm(builder, "rint", FLOATS, value)


@_unary
def power_of_two(builder: Any, whole: Any) -> Any:
    """2 to the power of whole numbers from -126 to 127."""
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _integers(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(exponent, _integers(_MANTISSA_BITS)), FLOATS)


@_unary
def exponent_of(builder: Any, positive: Any) -> Any:
    """The whole part of the logarithm to base 2."""
    biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _integers(_MANTISSA_BITS))
    return builder.sitofp(builder.sub(biased, _integers(_EXPONENT_BIAS)), FLOATS)


@_unary
def mantissa_of(builder: Any, positive: Any) -> Any:
    """What is left, from 1 up to 2, when `exponent_of` is divided out."""
    bits = builder.and_(builder.bitcast(positive, _INTEGERS), _integers(2**_MANTISSA_BITS - 1))
    return builder.bitcast(builder.or_(bits, _integers(_EXPONENT_BIAS << _MANTISSA_BITS)), FLOATS)


@_primitive(lanes_type(types.int64))
def load_int8(builder: Any, address: Any) -> Any:
    """The sixteen signed bytes at an address, as floats."""
    pointer = builder.inttoptr(address, ir.VectorType(ir.IntType(8), LANES).as_pointer())
    return builder.sitofp(builder.load(pointer, align=1), FLOATS)
