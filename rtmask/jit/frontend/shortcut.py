"""Takes numba's IR as soon as it is written, which saves a third of a first start.

numba's dispatcher would optimise each helper and make its machine code, and then again in each
caller. This reaches below numba's documented interface, so `functions.py` can do without it.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import codegen, compiler, registry
from numba.core.compiler_lock import global_compiler_lock

from .intrinsics import variadic
from .rebinding import rebound


class _Collector(codegen.CPUCodeLibrary):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.sources: list[str] = []

    def add_ir_module(self, module: Any) -> None:
        self.sources.append(str(module))

    def add_linking_library(self, library: Any) -> None:
        sources = library.sources if isinstance(library, _Collector) else [library.get_llvm_str()]
        self.sources += [source for source in sources if source not in self.sources]


def lower(function: Any, arguments: tuple[Any, ...], result: Any) -> tuple[str, list[str]]:
    lowered = _lower(function, arguments, result)
    return lowered.fndesc.mangled_name, lowered.library.sources


@functools.cache
def _lower(function: Any, arguments: tuple[Any, ...], result: Any = None) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
    flags.error_model = "numpy"
    with global_compiler_lock:
        typing, target = registry.cpu_target.typing_context, registry.cpu_target.target_context
        copy, library = rebound(function, _inlined), _Collector(target.codegen(), function.__name__)
        return compiler.compile_extra(typing, target, copy, arguments, result, flags, {}, library)


@functools.cache
def _inlined(function: Callable[..., Any]) -> Any:
    def choose(_typing: Any, *given: Any) -> Any:
        lowered = _lower(function, tuple(map(types.unliteral, given)))

        def emit(builder: Any, *values: Any) -> Any:
            target = lowered.target_context
            target.add_linking_libs([lowered.library])
            return target.call_internal(builder, lowered.fndesc, lowered.signature, values)

        return lowered.signature.return_type, lowered.signature.args, emit

    return variadic(choose)
