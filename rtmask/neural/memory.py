"""An LSTM over time, at one place or with the same weights at many.

c = σ(f) c₋₁ + σ(i) tanh(g)        h = σ(o) tanh(c)        (i, f, g, o) = W (x, h₋₁) + b
"""

import numpy as np

from ..jit.compiler import address_of, call, kernel
from ..jit.elementary import sigmoid, tanh
from ..jit.lanes import LANES, clip
from ..jit.structs import Address, Arena, Row, Struct
from .layers import LINE_STEP, Layer, apply, new_layer
from .weights import Matrix

# A cell's output saturates long before this, so the bound only stops drift.
_LARGEST_CELL = 50.0


class Memory(Struct):
    advance: Address
    size: int
    gates: Layer
    packed: Row  # x, then the last h: the caller packs both
    cells: Row
    output: Row


def new_memory(arena: Arena, gates: Matrix, places: int = 1) -> Memory:
    size = gates.outputs // 4 * places
    memory = arena.new(Memory, row_length=size)
    memory.advance, memory.size = Address(address_of(_advance)), size
    memory.gates = new_layer(arena, gates, places)
    memory.fill(packed=np.zeros(gates.pairs * (LINE_STEP if places > 1 else 1)))
    return memory


@kernel
def remember(memory: Memory, sums: Row) -> None:
    """Update `memory.output`. `sums` is working space, four times its size."""
    apply(memory.gates, memory.packed, sums)
    call(memory.advance, memory, sums)


def _advance(memory: Memory, sums: Row) -> None:
    size, cells = memory.size, memory.cells
    for n in range(0, size, LANES):
        cell = sigmoid(sums[size + n]) * cells[n] + sigmoid(sums[n]) * tanh(sums[2 * size + n])
        cells[n] = clip(cell, -_LARGEST_CELL, _LARGEST_CELL) + 1.0 - 1.0  # never subnormal
    for n in range(0, size, LANES):
        memory.output[n] = sigmoid(sums[3 * size + n]) * tanh(cells[n])
