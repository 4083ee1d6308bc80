"""From a function to its address: the cache's machine code, or else numba's IR compiled by LLVM.

Either way the same object code is loaded, and it needs nothing of numba's to run.
"""

import ctypes
import functools
import hashlib
import inspect
import logging
import os
import pickle
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from . import cache, target
from .codegen import annotations, object_code
from .exclusive import LOCK, collector_paused, signals_deferred
from .language import Primitive, call, kernel, primitive

__all__ = ["address_of", "call", "entry_point", "kernel", "primitive"]

_addresses: dict[Callable[..., Any], int] = {}


def address_of(function: Callable[..., Any]) -> int:
    """Compile or load a function or primitive for its annotated types, and give its C address."""
    with LOCK:
        if function not in _addresses:
            _addresses[function] = _load(function)
        return _addresses[function]


@functools.cache
def entry_point(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, compiled, for Python to call with numbers and with the addresses of structs."""
    kinds: dict[Any, Any] = {None: None, float: ctypes.c_double}
    signature = [kinds.get(kind, ctypes.c_int64) for kind in annotations(function)]
    return ctypes.CFUNCTYPE(*signature)(address_of(function))


def _load(function: Callable[..., Any]) -> int:
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
        from ..errors import RtmaskError

        raise RtmaskError("rtmask cannot run without its compiler; unset NUMBA_DISABLE_JIT")
    source = function.emit if isinstance(function, Primitive) else function
    # The cache cannot tell when source outside the package has changed.
    is_ours = all(part.__module__.startswith("rtmask.") for part in _functions_in(source))
    name = _name(source) if is_ours else f"{source.__name__}-{len(_addresses)}"
    code = cache.load(name) if is_ours else None
    if code is None:
        if is_ours:
            _announce_compiling()
        with signals_deferred(), collector_paused():
            code = object_code(function, name)
            if is_ours:
                cache.store(name, code)
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address(name)


def _closed_over(function: Any) -> list[Any]:
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    return [value.emit if isinstance(value, Primitive) else value for value in values]


def _functions_in(function: Any) -> list[Any]:
    inner = filter(inspect.isfunction, _closed_over(function))
    return [function, *(part for each in inner for part in _functions_in(each))]


def _name(function: Any) -> str:
    """The same in every process. Functions that one factory made differ in what they close over."""
    values = [_name(v) if inspect.isfunction(v) else v for v in _closed_over(function)]
    facts = function.__module__, function.__qualname__, function.__defaults__, values
    return f"{function.__name__.strip('<>')}-{hashlib.sha256(pickle.dumps(facts)).hexdigest()[:16]}"


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.new_machine())


@functools.cache
def _announce_compiling() -> None:
    # As a warning it reaches standard error even where logging is not set up.
    logging.getLogger("rtmask").warning("compiling rtmask for this processor; this happens once")
