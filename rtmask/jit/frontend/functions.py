"""Hands kernels and primitives to numba."""

import dis
import functools
import inspect
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Annotated, Any, get_args, get_origin

import numba
import numpy as np
from numba import TypingError, types
from numba.extending import intrinsic

from ..lanes import maximum, minimum
from ..language import KERNELS, KernelError, Primitive
from ..structs import Address, Numbers, Row, is_struct
from .checks import check_source
from .pointers import PointerType
from .vectors import VectorType, lanes_type

# With NumPy's error model a division cannot raise. Python never calls numba's own wrappers.
_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_ADVICE_ON_LANES = "\nThe functions that take lanes are in jit.lanes and jit.elementary."
_SCALARS = {
    None: types.void,
    bool: types.boolean,
    int: types.int64,
    Address: types.int64,
    float: types.float64,
}


def translate(function: Callable[..., Any]) -> str:
    """The optimised IR of `function` for its annotated types, and of all that it calls."""
    signature = inspect.signature(function, eval_str=True)
    arguments = tuple(
        _numba_type(parameter.annotation, f"{function.__name__}'s parameter {name}")
        for name, parameter in signature.parameters.items()
    )
    result = _numba_type(signature.return_annotation, f"{function.__name__}'s result")
    dispatcher = numba.njit(**_OPTIONS)(_for_numba(function))
    try:
        dispatcher.compile(result(*arguments))
    except numba.NumbaError as error:
        advice = _ADVICE_ON_LANES if "(Lanes" in str(error) else ""
        raise KernelError(f"{function.__name__} cannot be compiled: {error}{advice}") from None
    return dispatcher.inspect_llvm(arguments)


def _numba_type(annotation: Any, what: str = "a primitive's types") -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if annotation is Row or is_struct(annotation):
        return PointerType(annotation)
    if isinstance(annotation, Numbers):
        return types.CPointer(_numba_type(annotation.kind))
    if get_origin(annotation) is Annotated:
        return VectorType(get_args(annotation)[1])
    if isinstance(annotation, type) and issubclass(annotation, np.number):
        return numba.from_dtype(np.dtype(annotation))
    raise KernelError(f"annotate {what} as int, float, Row, a struct or None")


def _for_numba(function: Any) -> Callable[..., Any]:
    """A copy of `function` that finds numba's form of each kernel and primitive that it names."""
    check_source(function)
    code, package = function.__code__, function.__module__.partition(".")[0]

    def replace(value: Any) -> Any:
        if isinstance(value, Primitive):
            return _intrinsic(value)
        if isinstance(value, FunctionType) and value in KERNELS:
            return _inlined(value)
        if isinstance(value, FunctionType) and value.__module__.partition(".")[0] == package:
            raise KernelError(f"mark {value.__name__} with @kernel, for {code.co_name} to call it")
        if isinstance(value, ModuleType) and value.__name__ not in ("math", "numpy"):
            copy = ModuleType(value.__name__)
            vars(copy).update(replaced(vars(value), "LOAD_ATTR", "LOAD_METHOD"))
            return copy
        return value

    def replaced(namespace: dict[str, Any], *loads: str) -> dict[str, Any]:
        names = {step.argval for step in dis.get_instructions(code) if step.opname in loads}
        return {name: replace(namespace[name]) for name in names & namespace.keys()}

    cells = tuple(CellType(replace(cell.cell_contents)) for cell in function.__closure__ or ())
    known = _BUILTINS | function.__globals__
    return FunctionType(
        code, known | replaced(known, "LOAD_GLOBAL"), None, function.__defaults__, cells
    )


@functools.cache
def _inlined(function: Callable[..., Any]) -> Any:
    return numba.njit(forceinline=True, **_OPTIONS)(_for_numba(function))


def _variadic(choose: Callable[..., tuple[Any, list[Any], Callable[..., Any]]]) -> Any:
    """`choose(typing, *given)` gives a result type, the arguments' types, and what to emit."""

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
def _intrinsic(primitive: Primitive) -> Any:
    def choose(typing: Any, *given: Any) -> Any:
        wanted = [*map(_widened, given)]
        if primitive.parameters is not None:
            wanted = [*map(_numba_type, primitive.parameters)]
        if len(given) != len(wanted) or None in map(typing.can_convert, given, wanted):
            raise TypingError(f"{primitive.emit.__name__} takes {wanted}, not {[*given]}")
        return _numba_type(primitive.result), wanted, primitive.emit

    return _variadic(choose)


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

    return _variadic(choose)


_BUILTINS = {"min": _extreme("<", minimum), "max": _extreme(">", maximum)}
