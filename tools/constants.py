"""Changes the constants of rtmask's stages in a running process, and in their source."""

import ast
import os
import tempfile
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from types import CodeType

import numpy as np

from rtmask import pipeline
from rtmask.engine import layout
from rtmask.jit.structs import pointer_to


class _Source:
    """A module's constants are the float literals in its top-level assignments."""

    def __init__(self, name: str) -> None:
        self.module = import_module(name)
        self.path = Path(str(self.module.__file__))
        self._lines = self.path.read_bytes().splitlines(keepends=True)
        self._tree = ast.parse(b"".join(self._lines))
        self._assignments = [node for node in self._tree.body if isinstance(node, ast.Assign)]
        found = [
            (ast.unparse(assignment.targets[0]), node)
            for assignment in self._assignments
            for node in ast.walk(assignment)
            if isinstance(node, ast.Constant) and isinstance(node.value, float)
        ]
        self.names, self.literals = [name for name, _ in found], [node for _, node in found]
        self._floats = [name for name, value in vars(self.module).items() if type(value) is float]
        self._table = np.zeros(len(self._floats))
        self._read_floats_from_table()

    def _read_floats_from_table(self) -> None:
        """So that the kernels are compiled once, not for every trial."""
        floats, address = self._floats, self._table.ctypes.data

        class Redirect(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> ast.expr:
                if node.id not in floats:
                    return node
                read = ast.parse(f"_table_at({address})[{floats.index(node.id)}]", mode="eval")
                return ast.increment_lineno(read, node.lineno - 1).body

        vars(self.module)["_table_at"] = pointer_to(np.float64)
        for node in self._tree.body:
            if isinstance(node, ast.FunctionDef) and self.module is not pipeline:
                code = compile(ast.Module([Redirect().visit(node)], []), self.path, "exec")
                (body,) = (part for part in code.co_consts if isinstance(part, CodeType))
                getattr(self.module, node.name).__code__ = body

    def apply(self) -> None:
        exec(compile(ast.Module([*self._assignments], []), self.path, "exec"), vars(self.module))
        self._table[:] = [getattr(self.module, name) for name in self._floats]

    def write(self) -> None:
        lines = list(self._lines)
        for node in sorted(self.literals, key=lambda node: -node.col_offset):
            line, text = lines[node.lineno - 1], repr(node.value).encode()
            lines[node.lineno - 1] = line[: node.col_offset] + text + line[node.end_col_offset :]
        self.path.write_bytes(b"".join(lines))


class Constants:
    """Make it before any kernel is compiled."""

    def __init__(self, modules: Iterable[str]) -> None:
        # This process's code holds its own addresses, and must not reach the real cache.
        self._cache = tempfile.TemporaryDirectory()
        os.environ["NUMBA_CACHE_DIR"] = self._cache.name
        self._sources = [_Source(name) for name in modules]
        self._literals = [node for source in self._sources for node in source.literals]
        self.names = [f"{each.path.stem}.{name}" for each in self._sources for name in each.names]
        self.shipped = np.array([node.value for node in self._literals])
        self.apply(self.shipped.tolist())

    def apply(self, values: Sequence[float]) -> None:
        """For every `Denoiser` that is made from now on."""
        for node, value in zip(self._literals, values, strict=True):
            node.value = value
        for source in self._sources:
            source.apply()
        pipeline.plan.cache_clear()
        layout.lay_out.cache_clear()

    def write(self) -> None:
        for source in self._sources:
            source.write()
