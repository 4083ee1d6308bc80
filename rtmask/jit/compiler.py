"""How kernels are compiled, cached on disk and called through their addresses."""

import contextlib
import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import caching, event, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.types import containers
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Without reference counting a kernel cannot allocate, and with NumPy's error model it cannot raise.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_SCALARS = {int: types.int64, float: types.float64}


def kernel(function: Function) -> Function:
    """Mark a function that only compiled code calls. It is inlined there."""
    compile_lazily = numba.njit(
        forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )
    return cast(Function, compile_lazily(function))


@functools.cache
def address_of(function: Callable[..., Any]) -> int:
    """Compile or load `function` for its annotated types, and give its C address."""
    compiled = _compile(function, no_cpython_wrapper=True)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))


@functools.cache
def entry_point(function: Function, *, release_gil: bool = False) -> Function:
    """Compile or load `function` for Python to call, without numba's dispatch on types."""
    return cast(Function, _compile(function, no_cfunc_wrapper=True, nogil=release_gil).entry_point)


@intrinsic
def call(_typing: Any, address: Any, *arguments: Any) -> Any:
    """Call the function at `address`, so that a stage is compiled only if it is chosen."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        passed = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        prototype = ir.FunctionType(ir.VoidType(), [value.type for value in passed])
        builder.call(builder.inttoptr(values[0], prototype.as_pointer()), passed)

    return types.void(types.int64, containers.StarArgTuple.from_types(arguments)), emit


def numba_type(annotation: Any) -> Any:
    """The numba type that an annotation stands for."""
    return _SCALARS.get(annotation) or annotation.numba_type


# Machine code is freed with its dispatcher, and engines hold only its address.
_dispatchers: list[Any] = []


def _compile(function: Callable[..., Any], **options: bool) -> Any:
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(numba_type(parameter.annotation) for parameter in parameters)
    with global_compiler_lock:
        dispatcher = numba.njit(**_OPTIONS, **options)(function)
        # With no writable folder at all numba refuses to cache; compiling each time still works.
        with contextlib.suppress(RuntimeError):
            dispatcher._cache = _SourceKeyedCache(function, options)
        with event.install_listener("numba:compile", _Announcer()):
            dispatcher.compile(signature)
        _dispatchers.append(dispatcher)
    return dispatcher.overloads[signature]


class _SourceKeyedCache(caching.FunctionCache):
    """numba's disk cache, made stale by an edit to any file that a kernel may call into."""

    def __init__(self, function: Callable[..., Any], options: dict[str, bool]) -> None:
        super().__init__(function)
        self._options = tuple(sorted(options.items()))
        folders = Path(__file__).parents[1], Path(inspect.getfile(function)).parent
        self._cache_file._source_stamp = tuple(_digest(folder) for folder in folders)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba first imports everything that it can compile, which finished code has no use for
        # and which takes longer than all the rest of a start.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
        return None

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # numba's own key hashes a closure's cells, which differ in every process.
        return str(sig), codegen.magic_tuple(), self._options


class _Announcer(event.Listener):
    def on_start(self, _event: Any) -> None:
        _announce_compiling()

    def on_end(self, _event: Any) -> None:
        pass


@functools.cache
def _announce_compiling() -> None:
    # As a warning it reaches standard error even where logging is not set up.
    logging.getLogger("rtmask").warning("compiling rtmask for this processor; this happens once")


@functools.cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()
