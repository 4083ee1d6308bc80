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
from llvmlite import ir

from . import cache, target
from .exclusive import LOCK, signals_deferred
from .language import POINTER, WORD, KernelError, Primitive, call, kernel, primitive

__all__ = ["address_of", "call", "entry_point", "kernel", "primitive"]

_C_TYPES = {None: ir.VoidType(), int: WORD, float: ir.DoubleType()}
_RUNTIME_PREFIXES = ("NRT_", "numba_", "Py", "_Py")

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
    signature = [kinds.get(kind, ctypes.c_int64) for kind in _annotations(function)]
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
        with signals_deferred():
            code = _compile(function, name)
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


def _annotations(function: Callable[..., Any]) -> list[Any]:
    """The result's type, then the parameters'."""
    if isinstance(function, Primitive):
        return [function.result, *(function.parameters or ())]
    signature = inspect.signature(function, eval_str=True)
    kinds = signature.return_annotation, *(p.annotation for p in signature.parameters.values())
    return [getattr(kind, "__supertype__", kind) for kind in kinds]


def _compile(function: Callable[..., Any], name: str) -> bytes:
    result, *parameters = (_C_TYPES.get(kind, POINTER) for kind in _annotations(function))
    entry = ir.Function(ir.Module(), ir.FunctionType(result, parameters), name)
    entry.attributes.add("nounwind")
    builder = ir.IRBuilder(entry.append_basic_block())
    if isinstance(function, Primitive):
        _return(builder, function.emit(builder, *entry.args))
        module = llvm.parse_assembly(str(entry.module))
    else:
        module = _around_numba(function, builder)
    for defined in (*module.functions, *module.global_variables):
        if not defined.is_declaration and defined.name != name:
            defined.linkage = "internal"
    machine = target.new_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    return machine.emit_object(module)


def _around_numba(function: Callable[..., Any], builder: Any) -> llvm.ModuleRef:
    """Give numba's function C's calling convention. Its own takes two slots to write to first."""
    from .frontend.functions import translate

    module, entry = llvm.parse_assembly(translate(function)), builder.function
    if any(f.is_declaration and f.name.startswith(_RUNTIME_PREFIXES) for f in module.functions):
        raise KernelError(
            f"{function.__name__} makes arrays, lists or text, which a kernel cannot; keep working"
            " memory in a Row of its state"
        )
    (body,) = (f for f in module.functions if f.linkage.name == "external" and not f.is_declaration)
    result = entry.function_type.return_type
    slots = builder.alloca(POINTER if result == ir.VoidType() else result), builder.alloca(POINTER)
    prototype = ir.FunctionType(ir.IntType(32), [value.type for value in (*slots, *entry.args)])
    builder.call(ir.Function(entry.module, prototype, body.name), [*slots, *entry.args])
    _return(builder, builder.load(slots[0]))
    module.link_in(llvm.parse_assembly(str(entry.module)))
    return module


def _return(builder: Any, value: Any) -> None:
    if builder.function.function_type.return_type == ir.VoidType():
        builder.ret_void()
    else:
        builder.ret(value)
