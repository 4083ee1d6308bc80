"""From a kernel or a primitive to object code with one symbol, to be called as C calls."""

import inspect
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from . import target
from .language import POINTER, WORD, KernelError, Primitive

_C_TYPES = {None: ir.VoidType(), int: WORD, float: ir.DoubleType()}
_LOCAL = ("internal", "private")
_RUNTIME_PREFIXES = ("NRT_", "numba_", "Py", "_Py")


def annotations(function: Callable[..., Any]) -> list[Any]:
    """The result's type, then the parameters'."""
    if isinstance(function, Primitive):
        return [function.result, *(function.parameters or ())]
    signature = inspect.signature(function, eval_str=True)
    kinds = signature.return_annotation, *(p.annotation for p in signature.parameters.values())
    return [getattr(kind, "__supertype__", kind) for kind in kinds]


def object_code(function: Callable[..., Any], name: str) -> bytes:
    result, *parameters = (_C_TYPES.get(kind, POINTER) for kind in annotations(function))
    entry = ir.Function(ir.Module(), ir.FunctionType(result, parameters), name)
    entry.attributes.add("nounwind")
    builder, machine = ir.IRBuilder(entry.append_basic_block()), target.new_machine()
    sources: list[str] = []
    if isinstance(function, Primitive):
        value = function.emit(builder, *entry.args)
    else:
        from .frontend.functions import translate

        inner, sources = translate(function)
        value = _call_numba(builder, inner)
    if result == ir.VoidType():
        builder.ret_void()
    else:
        builder.ret(value)

    module = _link([*sources, str(entry.module)], name, machine)
    if sources:
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
        passes.getModulePassManager().run(module, passes)
    if any(each.name.startswith(_RUNTIME_PREFIXES) for each in module.functions):
        raise KernelError(
            f"{name} makes arrays, lists or text, which a kernel cannot; keep working memory in a"
            " Row of its state"
        )
    return machine.emit_object(module)


def _call_numba(builder: Any, name: str) -> Any:
    """numba's functions take two slots first, for their result and for an exception."""
    entry = builder.function
    result = entry.function_type.return_type
    slots = builder.alloca(POINTER if result == ir.VoidType() else result), builder.alloca(POINTER)
    prototype = ir.FunctionType(ir.IntType(32), [value.type for value in (*slots, *entry.args)])
    builder.call(ir.Function(entry.module, prototype, name), [*slots, *entry.args])
    return builder.load(slots[0])


def _link(sources: list[str], public: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    def hide(module: llvm.ModuleRef, linkage: str) -> None:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        for each in (*module.functions, *module.global_variables):
            if not (each.is_declaration or each.name == public or each.linkage.name in _LOCAL):
                each.linkage = linkage

    whole = llvm.parse_assembly("")
    for part in map(llvm.parse_assembly, sources):
        hide(part, "weak_odr")  # several may hold the same helper of numba's
        whole.link_in(part)
    hide(whole, "internal")
    whole.verify()
    return whole
