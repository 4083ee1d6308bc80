"""Kernels are plain functions, so numba gets copies that find its own forms of their callees."""

import dis
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

from ..language import KERNELS, KernelError, Primitive
from .checks import check_source
from .intrinsics import BUILTINS, from_primitive


def rebound(function: Any, from_kernel: Callable[[Any], Any]) -> Callable[..., Any]:
    check_source(function)
    code, package = function.__code__, function.__module__.partition(".")[0]

    def replace(value: Any) -> Any:
        if isinstance(value, Primitive):
            return from_primitive(value)
        if isinstance(value, FunctionType) and value in KERNELS:
            return from_kernel(value)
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
    known = BUILTINS | function.__globals__
    return FunctionType(
        code, known | replaced(known, "LOAD_GLOBAL"), None, function.__defaults__, cells
    )
