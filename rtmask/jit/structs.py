"""`Struct`: named state that Python lays out once and kernels reach through one pointer.

Passing a kernel twenty arrays costs more than a hop does, and a device callback is given only a
pointer. So all state lies in one `Arena`. Its references are relative: a copy of its bytes is a
working copy of the state.
"""

import inspect
import operator
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NewType, Self, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.misc import CPointer
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)
from numpy.typing import ArrayLike, NDArray

from .lanes import FLOATS, LANES, Lanes, lanes_type, padded

Address = NewType("Address", int)
"""A field that points outside the arena, and so holds only in the process that set it."""

_FIELD_BYTES = 8
_ALIGNMENT = 4 * LANES
_NUMBERS: dict[Any, tuple[str, Any]] = {
    int: ("q", types.int64),
    Address: ("q", types.int64),
    float: ("f", types.float32),
}


class _PointerType(types.Type):
    def __init__(self, target: type) -> None:
        self.target = target
        super().__init__(f"{target.__module__}.{target.__qualname__}")


class Row:
    """A run of float32 values. Kernels index it by lanes: `row[k]` is the sixteen from `k` on.

    `row.values[k]` is the single one, and `row + k` the row that starts there. Sixteen zeros
    lie on either side, so a loop may read its neighbours. In Python a row is a NumPy array.
    """

    numba_type: ClassVar[Any]

    if TYPE_CHECKING:
        values: Any

        def __getitem__(self, start: int) -> Lanes: ...
        def __setitem__(self, start: int, lanes: Lanes | float) -> None: ...
        def __add__(self, offset: int) -> "Row": ...
        def __array__(self) -> NDArray[np.float32]: ...


Row.numba_type = _PointerType(Row)


class Struct:
    """Fields are annotated `int`, `float`, `Address`, `Row` or another struct, and start at zero.

    Structs made together are neighbours: `first[2]` is the third.
    """

    fields: ClassVar[dict[str, tuple[int, Any]]] = {}
    numba_type: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        annotations = inspect.get_annotations(cls).items()
        cls.fields = {name: (i * _FIELD_BYTES, kind) for i, (name, kind) in enumerate(annotations)}
        cls.numba_type = _PointerType(cls)
        for name, (offset, kind) in cls.fields.items():
            setattr(cls, name, _python_field(offset, kind))

    def __init__(self, arena: "Arena", start: int = 0) -> None:
        self.arena = arena
        self.start = start

    def __getitem__(self, index: int) -> Self:
        return type(self)(self.arena, self.start + index * len(self.fields) * _FIELD_BYTES)

    @property
    def address(self) -> int:
        return self.arena.address + self.start

    def fill(self, **rows: ArrayLike) -> None:
        """Give rows new memory that holds these values."""
        for name, values in rows.items():
            setattr(self, name, values)


Struct.numba_type = _PointerType(Struct)
AnyStruct = TypeVar("AnyStruct", bound=Struct)


class Arena:
    """One aligned block of memory. It moves as it grows, so take addresses last."""

    def __init__(self, contents: NDArray[np.uint8] | None = None) -> None:
        self.address_fields: list[int] = []
        self.used = 0 if contents is None else len(contents)
        self._move(np.zeros(0, np.uint8) if contents is None else contents, self.used)

    def new(self, kind: type[AnyStruct], count: int = 1, *, row_length: int = 0) -> AnyStruct:
        """The first of `count` structs. With `row_length`, each row is that many zeros."""
        first = kind(self, self.allocate(count * len(kind.fields) * _FIELD_BYTES))
        rows = [name for name, (_, field) in kind.fields.items() if field is Row and row_length]
        for index in range(count):
            first[index].fill(**dict.fromkeys(rows, np.zeros(row_length)))
        return first

    def allocate(self, size: int) -> int:
        start = self.used
        self.used += padded(-(-size // 4)) * 4 + _ALIGNMENT
        if self.used > len(self.memory):
            self._move(self.memory, 2 * self.used)
        return start

    def _move(self, contents: NDArray[np.uint8], capacity: int) -> None:
        block = np.zeros(capacity + _ALIGNMENT, np.uint8)
        address = block.ctypes.data
        skipped = -address % _ALIGNMENT
        self.address = address + skipped
        self.memory = block[skipped : skipped + capacity]
        self.memory[: len(contents)] = contents


def _python_field(offset: int, kind: Any) -> property:
    # A reference is its target's distance from the struct, then a row's length.
    layout = struct.Struct(_NUMBERS[kind][0] if kind in _NUMBERS else "ii")

    def read(owner: Struct) -> Any:
        stored = layout.unpack_from(owner.arena.memory.data, owner.start + offset)
        if kind in _NUMBERS:
            return stored[0]
        if kind is Row:
            return np.frombuffer(owner.arena.memory, np.float32, stored[1], owner.start + stored[0])
        return kind(owner.arena, owner.start + stored[0])

    def write(owner: Struct, value: Any) -> None:
        if kind in _NUMBERS:
            stored = [value]
        elif kind is Row:
            stored = [owner.arena.allocate(4 * np.size(value)) - owner.start, np.size(value)]
        else:
            stored = [value.start - owner.start, 0]
        layout.pack_into(owner.arena.memory.data, owner.start + offset, *stored)
        if kind is Row:
            read(owner)[:] = np.ravel(value)
        if kind is Address:
            owner.arena.address_fields.append(owner.start + offset)

    return property(read, write)


def pointer_to(target: Any) -> Callable[[int], Any]:
    """A function for kernels that takes an address as a struct, a `Row` or a run of numbers."""
    result = CPointer(target) if isinstance(target, types.Number) else target.numba_type

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(result))

    return intrinsic(lambda _typing, address: (result(types.int64), emit))


@intrinsic
def memory_fence(_typing: Any) -> Any:
    """Keep one thread's writes, or another's reads, in the order that they are written."""

    def emit(_context: Any, builder: Any, _signature: Any, _values: Any) -> None:
        builder.fence("acq_rel")

    return types.void(), emit


# What follows teaches numba the same fields and indexing.


@register_model(_PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer_type: Any) -> None:
        super().__init__(manager, pointer_type, cgutils.voidptr_t)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _PointerType

    def generic_resolve(self, owner: Any, name: str) -> Any:
        if owner.target is Row:
            return CPointer(types.float32) if name == "values" else None
        kind = owner.target.fields[name][1]
        return _NUMBERS[kind][1] if kind in _NUMBERS else kind.numba_type


def _tagged(builder: Any, access: Any, region: str) -> Any:
    """Tell LLVM that rows and fields never overlap, so that it reads a field once per loop."""
    add = builder.module.add_metadata
    node = add([region, add(["rtmask"]), cgutils.intp_t(0)])
    access.set_metadata("tbaa", add([node, node, cgutils.intp_t(0)]))
    return access


def _field_pointer(context: Any, builder: Any, owner: Any, base: Any, name: str) -> Any:
    offset, kind = owner.target.fields[name]
    stored = context.get_value_type(_NUMBERS[kind][1]) if kind in _NUMBERS else cgutils.int32_t
    return builder.bitcast(builder.gep(base, [cgutils.intp_t(offset)]), stored.as_pointer())


@lower_getattr_generic(_PointerType)
def _read_field(context: Any, builder: Any, owner: Any, base: Any, name: str) -> Any:
    if owner.target is Row:
        return builder.bitcast(base, ir.FloatType().as_pointer())
    load = builder.load(_field_pointer(context, builder, owner, base, name))
    value = _tagged(builder, load, "field")
    return value if owner.target.fields[name][1] in _NUMBERS else builder.gep(base, [value])


@lower_setattr_generic(_PointerType)
def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    owner, given = signature.args
    value = context.cast(builder, values[1], given, _NUMBERS[owner.target.fields[name][1]][1])
    pointer = _field_pointer(context, builder, owner, values[0], name)
    _tagged(builder, builder.store(value, pointer), "field")


@type_callable(operator.add)
def _type_offset(_context: Any) -> Any:
    return lambda row, offset: row(row, types.intp) if row == Row.numba_type else None


@type_callable(operator.getitem)
def _type_item(_context: Any) -> Any:
    def typer(owner: Any, index: Any) -> Any:
        if isinstance(owner, _PointerType):
            return (lanes_type if owner.target is Row else owner)(owner, types.intp)
        return None

    return typer


@type_callable(operator.setitem)
def _type_store(_context: Any) -> Any:
    signature = types.void(Row.numba_type, types.intp, lanes_type)
    return lambda row, index, value: signature if row == Row.numba_type else None


@lower_builtin(operator.add, _PointerType, types.Integer)
def _advance(_context: Any, builder: Any, signature: Any, values: Any) -> Any:
    target = signature.args[0].target
    stride = 4 if target is Row else len(target.fields) * _FIELD_BYTES
    return builder.gep(values[0], [builder.mul(values[1], cgutils.intp_t(stride))])


@lower_builtin(operator.getitem, _PointerType, types.Integer)
def _item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = _advance(context, builder, signature, values)
    if signature.return_type != lanes_type:
        return pointer
    load = builder.load(builder.bitcast(pointer, FLOATS.as_pointer()), align=4)
    return _tagged(builder, load, "row")


@lower_builtin(operator.setitem, _PointerType, types.Integer, type(lanes_type))
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = builder.bitcast(_advance(context, builder, signature, values), FLOATS.as_pointer())
    _tagged(builder, builder.store(values[2], pointer, align=4), "row")
    return context.get_dummy_value()
