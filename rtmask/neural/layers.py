"""The two kinds of network layer: a matrix product and an LSTM step.

A layer runs at one position, or with the same weights at each of many along frequency. A row holds
all of the first position's values, then all of the next one's.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..jit.compiler import address_of, call, kernel
from ..jit.elementary import sigmoid, tanh
from ..jit.lanes import LANES, Lanes, clip, load_int8, padded, spread
from ..jit.structs import Address, Arena, Row, Struct, pointer_to

# Each product keeps enough sums going at once to fill the multipliers.
_SINGLE_OUTPUTS = 4 * LANES
_SHARED_POSITIONS = 6
# A cell's output saturates long before this, so the bound only stops drift.
_LARGEST_CELL = 50.0

_row_at = pointer_to(Row)


class Matrix(NamedTuple):
    """A layer's numbers, in the order that they are read. All streams share them."""

    positions: int
    taps: int  # how many neighbouring positions one reads
    weights: NDArray[Any]
    scale: NDArray[np.float32]
    bias: NDArray[np.float32]


def arrange(
    weights: NDArray[np.int8],
    scale: NDArray[np.float32],
    bias: NDArray[np.float32],
    positions: int,
    taps: int,
) -> Matrix:
    """A weight that is used once stays a byte, to fit the cache. A shared one becomes a float."""
    group = _SINGLE_OUTPUTS if positions == 1 else LANES
    spare = (0, -len(scale) % group)
    values = weights if positions == 1 else weights * scale[:, None]
    grouped = np.pad(values, (spare, (0, 0))).reshape(-1, group, weights.shape[1])
    ordered = _aligned(grouped.transpose(0, 2, 1))
    return Matrix(positions, taps, ordered, np.pad(scale, spare), np.pad(bias, spare))


def _aligned(values: NDArray[Any]) -> NDArray[Any]:
    memory = Arena(np.frombuffer(values.tobytes(), np.uint8)).memory
    return memory.view(values.dtype).reshape(values.shape)


class Layer(Struct):
    multiply: Address
    positions: int
    inputs: int
    step: int  # from one position's inputs to the next one's
    outputs: int
    weights: Address
    scale: Address
    bias: Address


def new_layer(arena: Arena, matrix: Matrix) -> Layer:
    layer = arena.new(Layer)
    multiply = _multiply_single if matrix.positions == 1 else _multiply_shared
    layer.multiply = Address(address_of(multiply))
    layer.positions, layer.outputs = matrix.positions, len(matrix.bias)
    layer.inputs = matrix.weights.shape[1]
    layer.step = layer.inputs // matrix.taps
    layer.weights, layer.scale, layer.bias = (
        Address(values.ctypes.data) for values in (matrix.weights, matrix.scale, matrix.bias)
    )
    return layer


@kernel
def apply(layer: Layer, inputs: Row, outputs: Row) -> None:
    """Set `outputs`. A layer with three taps reads one position beyond each end of `inputs`."""
    call(layer.multiply, layer, inputs, outputs, 0)


@kernel
def add(layer: Layer, inputs: Row, outputs: Row) -> None:
    """The same, on top of what `outputs` holds."""
    call(layer.multiply, layer, inputs, outputs, 1)


def _multiply_single(layer: Layer, inputs: Row, outputs: Row, adds: int) -> None:
    address = int(layer.weights)
    scale, bias = _row_at(layer.scale), _row_at(layer.bias)
    for first in range(0, layer.outputs, _SINGLE_OUTPUTS):
        a = b = c = d = spread(0.0)
        for index in range(layer.inputs):
            value = spread(inputs.values[index])
            a += load_int8(address) * value
            b += load_int8(address + LANES) * value
            c += load_int8(address + 2 * LANES) * value
            d += load_int8(address + 3 * LANES) * value
            address += _SINGLE_OUTPUTS
        n = first
        for summed in (a, b, c, d):
            _store(outputs, n, summed * scale[n] + bias[n], adds)
            n += LANES


def _multiply_shared(layer: Layer, inputs: Row, outputs: Row, adds: int) -> None:
    step, width, bias = layer.step, layer.outputs, _row_at(layer.bias)
    for first in range(0, width, LANES):
        weights = _row_at(layer.weights) + first * layer.inputs
        for position in range(0, layer.positions, _SHARED_POSITIONS):
            window = inputs + (position * step - (layer.inputs - step) // 2)
            a = b = c = d = e = f = bias[first]
            for index in range(layer.inputs):
                weight, values = weights[LANES * index], (window + index).values
                a += weight * values[0]
                b += weight * values[step]
                c += weight * values[2 * step]
                d += weight * values[3 * step]
                e += weight * values[4 * step]
                f += weight * values[5 * step]
            n = position * width + first
            for summed in (a, b, c, d, e, f):
                _store(outputs, n, summed, adds)
                n += width


@kernel
def _store(outputs: Row, n: int, value: Lanes, adds: int) -> None:
    outputs[n] = outputs[n] + value if adds else value


class Memory(Struct):
    """An LSTM."""

    advance: Address
    from_input: Layer
    from_output: Layer
    cells: Row
    output: Row


def new_memory(arena: Arena, from_input: Matrix, from_output: Matrix) -> Memory:
    size = padded(from_output.positions * from_output.weights.shape[1])
    memory = arena.new(Memory, row_length=size)
    memory.advance = Address(address_of(_advance))
    memory.from_input = new_layer(arena, from_input)
    memory.from_output = new_layer(arena, from_output)
    return memory


@kernel
def remember(memory: Memory, inputs: Row, gates: Row) -> None:
    """Update `memory.output`. `gates` is working space, four times its size."""
    call(memory.advance, memory, inputs, gates)


def _advance(memory: Memory, inputs: Row, gates: Row) -> None:
    apply(memory.from_input, inputs, gates)
    add(memory.from_output, memory.output, gates)
    width = memory.from_output.inputs
    for start in range(0, memory.from_output.positions * width, width):
        own, cells, output = gates + 4 * start, memory.cells + start, memory.output + start
        for n in range(0, width, LANES):
            cell = sigmoid(own[width + n]) * cells[n] + sigmoid(own[n]) * tanh(own[2 * width + n])
            cells[n] = clip(cell, -_LARGEST_CELL, _LARGEST_CELL) + 1.0 - 1.0  # never subnormal
            output[n] = sigmoid(own[3 * width + n]) * tanh(cell)
