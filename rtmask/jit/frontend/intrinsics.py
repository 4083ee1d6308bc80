"""Gives numba the primitives, and the types that annotations stand for."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

import numba
import numpy as np
from numba import TypingError, types
from numba.extending import intrinsic

from ..lanes import maximum, minimum
from ..language import KernelError, Primitive
from ..structs import Address, Numbers, Row, is_struct
from .pointers import PointerType
from .vectors import VectorType, lanes_type

_SCALARS = {
    None: types.void,
    bool: types.boolean,
    int: types.int64,
    Address: types.int64,
    float: types.float64,
}


def numba_type(annotation: Any, what: str = "a primitive's types") -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if annotation is Row or is_struct(annotation):
        return PointerType(annotation)
    if isinstance(annotation, Numbers):
        return types.CPointer(numba_type(annotation.kind))
    if get_origin(annotation) is Annotated:
        return VectorType(get_args(annotation)[1])
    if isinstance(annotation, type) and issubclass(annotation, np.number):
        return numba.from_dtype(np.dtype(annotation))
    raise KernelError(f"annotate {what} as int, float, Row, a struct or None")


def variadic(choose: Callable[..., tuple[Any, list[Any], Callable[..., Any]]]) -> Any:
    """A function for kernels. `choose(typing, *given)` gives a result type, the arguments' types
    and what to emit."""

    def typer(typing: Any, *given: Any) -> Any:
        result, wanted, emit = choose(typing, *given)

        def lower(context: Any, builder: Any, _signature: Any, packed: Any) -> Any:
            values = [
                context.cast(builder, builder.extract_value(packed[0], index), *kinds)
                for index, kinds in enumerate(zip(given, wanted, strict=True))
            ]
            value = emit(builder, *values)
            if isinstance(result, types.CPointer):
                return builder.bitcast(value, context.get_value_type(result))
            return context.get_dummy_value() if result == types.void else value

        return result(types.StarArgTuple.from_types(given)), lower

    return intrinsic(typer)


@functools.cache
def from_primitive(primitive: Primitive) -> Any:
    def choose(typing: Any, *given: Any) -> Any:
        wanted = [*map(_widened, given)]
        if primitive.parameters is not None:
            wanted = [*map(numba_type, primitive.parameters)]
        if len(given) != len(wanted) or None in map(typing.can_convert, given, wanted):
            raise TypingError(f"{primitive.emit.__name__} takes {wanted}, not {[*given]}")
        return numba_type(primitive.result), wanted, primitive.emit

    return variadic(choose)


def _widened(given: Any) -> Any:
    """What a parameter annotated `int` or `float` expects."""
    if isinstance(given, types.Integer | types.Boolean):
        return types.int64
    return types.float64 if isinstance(given, types.Float) else given


def _extreme(symbol: str, of_lanes: Primitive) -> Any:
    """`min` or `max`, for lanes too. numba's own are compiled again for each set of types."""

    def choose(typing: Any, *given: Any) -> Any:
        common = typing.unify_types(*map(types.unliteral, given))
        if len(given) < 2 or not (common == lanes_type or isinstance(common, types.Number)):
            raise TypingError("min and max take two or more numbers; for lanes, use largest(x)")

        def pick(builder: Any, best: Any, other: Any) -> Any:
            if common == lanes_type:
                return of_lanes.emit(builder, best, other)
            is_float = isinstance(common, types.Float)
            compare = builder.fcmp_ordered if is_float else builder.icmp_signed
            return builder.select(compare(symbol, other, best), other, best)

        def emit(builder: Any, *values: Any) -> Any:
            return functools.reduce(functools.partial(pick, builder), values)

        return common, [common] * len(given), emit

    return variadic(choose)


BUILTINS = {"min": _extreme("<", minimum), "max": _extreme(">", maximum)}
