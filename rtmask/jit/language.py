"""How compiled functions are marked and call each other. Marking one compiles nothing.

A *kernel* is Python that numba compiles. A *primitive* is Python that emits LLVM instructions.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from llvmlite import ir

Function = TypeVar("Function", bound=Callable[..., Any])

WORD = ir.IntType(64)
POINTER = ir.IntType(8).as_pointer()


class KernelError(TypeError):
    """A kernel or its state is written in a way that cannot be compiled."""


KERNELS: set[Callable[..., Any]] = set()


def kernel(function: Function) -> Function:
    """Mark a function that compiled code calls by name. It is inlined there."""
    KERNELS.add(function)
    return function


@dataclass(frozen=True)
class Primitive:
    """`emit(builder, *values)` with its types. Without `parameters` it takes any arguments."""

    emit: Callable[..., Any]
    parameters: tuple[Any, ...] | None
    result: Any

    def __call__(self, *_arguments: Any) -> Any:
        raise KernelError(f"{self.emit.__name__} runs only inside a kernel")


def primitive(emit: Callable[..., Any]) -> Primitive:
    """Let kernels call `emit` without its first parameter. The others' annotations are its types.

    A type is `int`, `float`, `bool`, a NumPy scalar type, `Row`, a struct, or a vector type
    written as `Lanes` is.
    """
    signature = inspect.signature(emit, eval_str=True)
    _, *parameters = (parameter.annotation for parameter in signature.parameters.values())
    return Primitive(emit, tuple(parameters), signature.return_annotation)


def _call(builder: Any, address: Any, *arguments: Any) -> Any:
    prototype = ir.FunctionType(WORD, [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(address, prototype.as_pointer()), arguments)


call = Primitive(_call, None, int)
"""`call(address, *arguments)` runs a function from `address_of`, or C's, and gives its `int`.

So a stage is compiled once, and only if it is chosen. Nothing checks the arguments' types.
"""


def llvm_call(builder: Any, name: str, result: Any, *values: Any, flags: Any = ()) -> Any:
    """For primitives: call the LLVM intrinsic of this full name."""
    prototype = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, prototype, name)
    return builder.call(function, values, fastmath=flags)
