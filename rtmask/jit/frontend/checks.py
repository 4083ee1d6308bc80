"""Finds the mistakes that would compile and then give wrong results in silence."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from ..lanes import LANES
from ..language import KernelError, Primitive
from ..structs import Row, is_struct


def check_source(function: Callable[..., Any]) -> None:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):  # typed at a prompt, or installed without its source
        return
    for node, problem in _Reader(function).problems(tree):
        code = function.__code__
        raise KernelError(f"{code.co_filename}:{code.co_firstlineno + node.lineno - 1}: {problem}")


class _Reader:
    """Follows annotations and assignments far enough to know rows and fractions."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._globals = function.__globals__
        self._kinds = inspect.get_annotations(function, eval_str=True)

    def problems(
        self, node: ast.AST, short_steps: frozenset[str] = frozenset()
    ) -> Iterator[tuple[ast.stmt | ast.expr, str]]:
        match node:
            case ast.Raise() | ast.Assert():
                yield node, "a kernel cannot raise; check this in Python, before it runs"
            case ast.Assign([ast.Attribute() as field, *_], value) | ast.AugAssign(
                ast.Attribute() as field, _, value
            ) if self._kind(field) is int and self._kind(value) is float:
                yield node, f"{field.attr} drops fractions; annotate it as float, or use int()"
            case ast.Assign([target, *_], value):
                self._assign(target, value)
            case ast.For(target=ast.Name(index), iter=ast.Call(ast.Name("range"), bounds)):
                short_steps |= {index} if self._is_short(bounds[2:]) else set()
            case ast.Subscript(row, at) if _base(at) in short_steps and self._kind(row) is Row:
                name, k = ast.unparse(row), ast.unparse(at)
                yield (
                    node,
                    (
                        f"{name}[{k}] is {LANES} values, so this loop meets each many times; step"
                        f" with range(start, stop, LANES), or use {name}.values[{k}] for one value"
                        f" or ({name} + {k})[0] for a window that slides"
                    ),
                )
        for child in ast.iter_child_nodes(node):
            yield from self.problems(child, short_steps)

    def _is_short(self, step: list[ast.expr]) -> bool:
        match step:
            case [ast.Constant(int(size)) | ast.UnaryOp(operand=ast.Constant(int(size)))]:
                return size < LANES
        return not step

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Name(name), _:
                self._kinds[name] = self._kind(value)
            case ast.Tuple(targets), ast.Tuple(values):
                for pair in zip(targets, values, strict=False):
                    self._assign(*pair)

    def _kind(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._kinds.get(name, type(self._globals.get(name)))
            case ast.Constant(value):
                return type(value)
            case ast.BinOp(left, operation, right):
                has_fraction = isinstance(operation, ast.Div) or self._kind(right) is float
                return float if has_fraction else self._kind(left)
            case ast.Attribute(owner, name) if is_struct(kind := self._kind(owner)):
                return kind.fields.get(name, (0, None))[1]
            case ast.Subscript(owner) if is_struct(kind := self._kind(owner)):
                return kind
            case ast.Call(ast.Name(name)):
                called = self._globals.get(name)
                if isinstance(called, Primitive):
                    return called.result
                return getattr(called, "__annotations__", {}).get("return")
        return None


def _base(index: ast.expr) -> str | None:
    """The `k` of `k`, `k + 1` or `k - 1`."""
    match index:
        case ast.Name(name) | ast.BinOp(ast.Name(name), ast.Add() | ast.Sub(), ast.Constant()):
            return name
    return None
