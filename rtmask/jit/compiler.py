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
    # What is loaded already must not wait for another thread's compiling.
    if function not in _addresses:
        with LOCK:
            _addresses[function] = _addresses.get(function) or _load(function)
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
    parts = _parts(function)
    # The cache cannot tell when source outside the package has changed.
    is_ours = all(
        part.__module__.startswith("rtmask.") for part in filter(inspect.isfunction, parts)
    )
    name = _name(parts) if is_ours else f"{parts[0].__name__}-{len(_addresses)}"
    if address := _engine().get_function_address(name):  # two threads made equal functions
        return address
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


def _parts(value: Any) -> list[Any]:
    """A function and all that it closes over, which is what tells one factory's products apart."""
    if isinstance(value, Primitive):
        return [*_parts(value.emit), repr(value.result)]
    if not inspect.isfunction(value):
        return [value]
    cells = (cell.cell_contents for cell in value.__closure__ or ())
    return [value, value.__defaults__, *(part for each in cells for part in _parts(each))]


def _name(parts: list[Any]) -> str:
    """The same in every process."""
    facts = [(p.__module__, p.__qualname__) if inspect.isfunction(p) else p for p in parts]
    return f"{parts[0].__name__.strip('<>')}-{hashlib.sha256(pickle.dumps(facts)).hexdigest()[:16]}"


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.new_machine())


@functools.cache
def _announce_compiling() -> None:
    # As a warning it reaches standard error even where logging is not set up.
    logging.getLogger("rtmask").warning("compiling rtmask for this processor; this happens once")
