"""For primitives that unroll arithmetic in Python: loops, and floats as wide as one register.

`Lanes` take two or four registers on most processors. Code that holds many values at once, as an
FFT does, would spill them, so it works on `Vector`s instead.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir

from .lanes import LANES, RELAXED, shuffle
from .language import WORD
from .target import VECTOR_LANES

WIDTH = min(VECTOR_LANES, LANES)

_FLOAT = ir.FloatType()


@contextlib.contextmanager
def loop(builder: Any, stop: Any, step: Any) -> Iterator[Any]:
    """Repeat what is emitted inside for `range(0, stop, step)`, and at least once."""
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(WORD)
    index.add_incoming(WORD(0), before)
    yield index
    following, after = builder.add(index, step), builder.append_basic_block()
    index.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, stop), body, after)
    builder.position_at_end(after)


def _pointer(builder: Any, row: Any, index: Any, count: int) -> Any:
    first = builder.gep(builder.bitcast(row, _FLOAT.as_pointer()), [index])
    return builder.bitcast(first, ir.VectorType(_FLOAT, count).as_pointer())


class Vector:
    """Its operators emit instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self._builder, self._value = builder, value

    @classmethod
    def load(cls, builder: Any, row: Any, index: Any) -> "Vector":
        return cls(builder, builder.load(_pointer(builder, row, index, WIDTH), align=4))

    def store(self, row: Any, index: Any) -> None:
        pointer = _pointer(self._builder, row, index, self._value.type.count)
        self._builder.store(self._value, pointer, align=4)

    def _emit(self, instruction: str, other: "Vector | float") -> "Vector":
        value = other._value if isinstance(other, Vector) else self._value.type([other] * WIDTH)
        emit = getattr(self._builder, instruction)
        return Vector(self._builder, emit(self._value, value, flags=RELAXED))

    def __add__(self, other: "Vector") -> "Vector":
        return self._emit("fadd", other)

    def __sub__(self, other: "Vector") -> "Vector":
        return self._emit("fsub", other)

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._emit("fmul", other)

    @staticmethod
    def interleave(four: Sequence["Vector"], run: int) -> "Vector":
        """One long vector that takes `run` lanes from each of the four in turn."""
        builder, values = four[0]._builder, [vector._value for vector in four]
        halves = (shuffle(builder, values[at], values[at + 1], range(2 * WIDTH)) for at in (0, 2))
        order = (
            source * WIDTH + start + lane
            for start in range(0, WIDTH, run)
            for source in range(4)
            for lane in range(run)
        )
        return Vector(builder, shuffle(builder, next(halves), next(halves), order))
