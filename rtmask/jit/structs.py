"""`Struct`: named state that Python lays out once and kernels reach through one pointer.

Passing a kernel twenty arrays costs more than a hop does, and a device callback is given only a
pointer. So all state lies in one `Arena`. Its references are relative: a copy of its bytes is a
working copy of the state.
"""

import inspect
import struct
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NewType, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .lanes import LANES, Lanes, padded
from .language import POINTER, WORD, KernelError, Primitive, primitive

Address = NewType("Address", int)
"""A field that points outside the arena, and so holds only in the process that set it."""

FIELD_BYTES = 8
NUMBERS: dict[Any, type[np.number[Any]]] = {int: np.int64, Address: np.int64, float: np.float32}
"""How each kind of number is stored in a field."""
_ALIGNMENT = 4 * LANES


class Row:
    """A run of float32 values. Kernels index it by lanes: `row[k]` is the sixteen from `k` on.

    `row.values[k]` is the single one, and `row + k` the row that starts there. Sixteen zeros
    lie on either side, so a loop may read its neighbours. In Python a row is a NumPy array.
    """

    if TYPE_CHECKING:
        values: Any

        def __getitem__(self, start: int) -> Lanes: ...
        def __setitem__(self, start: int, lanes: Lanes | float) -> None: ...
        def __add__(self, offset: int) -> "Row": ...
        def __sub__(self, offset: int) -> "Row": ...
        def __array__(self) -> NDArray[np.float32]: ...


class Struct:
    """Fields are annotated `int`, `float`, `Address`, `Row` or another struct, and start at zero.

    A subclass adds fields after its base's. Structs made together are neighbours: `first[2]` is
    the third.
    """

    fields: ClassVar[dict[str, tuple[int, Any]]] = {}
    arena: "Arena"
    start: int

    def __init_subclass__(cls) -> None:
        if len(cls.__bases__) > 1:
            raise KernelError(f"{cls.__name__} may have one base; make the others its fields")
        cls.fields = dict(cls.fields)
        for name, kind in inspect.get_annotations(cls, eval_str=True).items():
            _check_field(cls, name, kind)
            cls.fields[name] = len(cls.fields) * FIELD_BYTES, kind
            setattr(cls, name, _python_field(*cls.fields[name]))

    def __init__(self, arena: "Arena", start: int = 0) -> None:
        vars(self).update(arena=arena, start=start)

    def __getitem__(self, index: int) -> Self:
        return type(self)(self.arena, self.start + index * len(self.fields) * FIELD_BYTES)

    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            if name not in self.fields:
                raise KernelError(no_such_field(type(self), name))
            object.__setattr__(self, name, value)

    @property
    def address(self) -> int:
        return self.arena.address + self.start

    def fill(self, **rows: ArrayLike) -> None:
        """Give rows new memory that holds these values."""
        for name, values in rows.items():
            setattr(self, name, values)

    def complete(self, row_length: int) -> None:
        """Give memory to the structs inside this one that have none."""
        for name, (_, kind) in self.fields.items():
            if is_struct(kind) and getattr(self, name).start == self.start:
                setattr(self, name, self.arena.new(kind, row_length=row_length))
                getattr(self, name).complete(row_length)


AnyStruct = TypeVar("AnyStruct", bound=Struct)


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def no_such_field(owner: type[Struct], name: str) -> str:
    return f"{owner.__name__} has no field {name!r}; declare it, or use {', '.join(owner.fields)}"


def _check_field(owner: type[Struct], name: str, kind: Any) -> None:
    field = f"{owner.__name__}.{name}"
    if not (kind in NUMBERS or kind is Row or is_struct(kind)):
        raise KernelError(f"annotate {field} as int, float, Address, Row or a struct, not {kind}")
    if name in vars(owner):
        raise KernelError(f"{field} starts at zero; give it another value once the struct is made")
    if hasattr(owner, name) or name in Struct.__annotations__:
        raise KernelError(f"{field} is already taken; give the field another name")


class Arena:
    """One aligned block of memory. It moves as it grows, so take addresses last."""

    def __init__(self, contents: NDArray[np.uint8] | None = None) -> None:
        self.address_fields: list[int] = []
        self.used = 0 if contents is None else len(contents)
        self._move(np.zeros(0, np.uint8) if contents is None else contents, self.used)

    def new(self, kind: type[AnyStruct], count: int = 1, *, row_length: int = 0) -> AnyStruct:
        """The first of `count` structs. With `row_length`, each row is that many zeros."""
        first = kind(self, self.allocate(count * len(kind.fields) * FIELD_BYTES))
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
        self.bytes = self.memory.data


def aligned(values: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts where a vector may, for a table that many arenas point to."""
    memory = Arena(np.frombuffer(values.tobytes(), np.uint8)).memory
    return memory.view(values.dtype).reshape(values.shape)


def _python_field(offset: int, kind: Any) -> property:
    # A reference is its target's distance from the struct, then a row's length.
    layout = struct.Struct("f" if kind is float else "q" if kind in NUMBERS else "ii")

    def read(owner: Struct) -> Any:
        stored = layout.unpack_from(owner.arena.bytes, owner.start + offset)
        if kind in NUMBERS:
            return stored[0]
        if kind is Row:
            return np.frombuffer(owner.arena.memory, np.float32, stored[1], owner.start + stored[0])
        return kind(owner.arena, owner.start + stored[0])

    def write(owner: Struct, value: Any) -> None:
        if kind in NUMBERS:
            stored = [value]
        elif kind is Row:
            stored = [owner.arena.allocate(4 * np.size(value)) - owner.start, np.size(value)]
        else:
            stored = [value.start - owner.start, 0]
        layout.pack_into(owner.arena.bytes, owner.start + offset, *stored)
        if kind is Row:
            read(owner)[:] = np.ravel(value)
        if kind is Address:
            owner.arena.address_fields.append(owner.start + offset)

    return property(read, write)


class Numbers(NamedTuple):
    """The type of a run of single numbers, which kernels index as they do `row.values`."""

    kind: type[np.number[Any]]


def pointer_to(target: Any) -> Primitive:
    """A function for kernels that takes an address as a struct, a `Row` or NumPy numbers."""
    result = Numbers(target) if issubclass(target, np.number) else target
    return Primitive(lambda builder, address: builder.inttoptr(address, POINTER), (int,), result)


def on_stack(kind: type[Struct]) -> Primitive:
    """A function for kernels that gives a struct, not cleared, until the function returns."""

    def emit(builder: Any) -> Any:
        with builder.goto_entry_block():
            return builder.bitcast(builder.alloca(WORD, len(kind.fields)), POINTER)

    return Primitive(emit, (), kind)


@primitive
def memory_fence(builder: Any) -> None:
    """Keep one thread's writes, or another's reads, in the order that they are written."""
    builder.fence("acq_rel")
