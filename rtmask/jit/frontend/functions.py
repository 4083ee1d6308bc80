"""From a kernel to LLVM IR."""

import functools
import inspect
import logging
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba

from ..language import KernelError
from .intrinsics import numba_type
from .rebinding import rebound

# With NumPy's error model a division cannot raise. Python never calls numba's own wrappers.
_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_ADVICE_ON_LANES = "\nThe functions that take lanes are in jit.lanes and jit.elementary."


def translate(function: Callable[..., Any]) -> tuple[str, list[str]]:
    """Its name in LLVM for its annotated types, and modules that hold it and all that it calls."""
    signature = inspect.signature(function, eval_str=True)
    arguments = tuple(
        numba_type(parameter.annotation, f"{function.__name__}'s parameter {name}")
        for name, parameter in signature.parameters.items()
    )
    result = numba_type(signature.return_annotation, f"{function.__name__}'s result")
    try:
        from .shortcut import lower

        return lower(function, arguments, result)
    except Exception:
        # Either numba's insides have moved, or the kernel has a mistake that is met again below.
        logging.getLogger("rtmask").debug("no shortcut for %s", function.__name__, exc_info=True)
    return _by_dispatcher(function, result(*arguments))


def _by_dispatcher(function: Callable[..., Any], signature: Any) -> tuple[str, list[str]]:
    dispatcher = numba.njit(**_OPTIONS)(rebound(function, _inlined))
    try:
        dispatcher.compile(signature)
    except numba.NumbaError as error:
        advice = _ADVICE_ON_LANES if "(Lanes" in str(error) else ""
        raise KernelError(f"{function.__name__} cannot be compiled: {error}{advice}") from None
    source = dispatcher.inspect_llvm(signature.args)
    functions = [each for each in llvm.parse_assembly(source).functions if not each.is_declaration]
    (name,) = (each.name for each in functions if each.linkage.name == "external")
    return name, [source]


@functools.cache
def _inlined(function: Callable[..., Any]) -> Any:
    return numba.njit(forceinline=True, **_OPTIONS)(rebound(function, _inlined))
