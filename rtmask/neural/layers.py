"""A network's matrix products.

Values lie channel by channel, each channel with all its places along frequency side by side. So
whatever is done to each place is done to whole lanes. A layer reads *packed* values, in which two
channels share a line of `LINE_STEP` pairs, and writes floats.
"""

from collections.abc import Callable

from ..jit.compiler import address_of, call, kernel
from ..jit.lanes import LANES, Lanes, clip, evens, odds
from ..jit.products import BLOCK, COLUMN, LARGEST, LINE, Tile, pair
from ..jit.structs import Address, Arena, Row, Struct, pointer_to
from .bands import PLACES
from .weights import Matrix

LINE_STEP = PLACES + LANES
"""The rest of a line stays zero, for the layers that read a place's neighbours."""

_row_at = pointer_to(Row)


class Layer(Struct):
    multiply: Address
    weights: Address
    scale: Address
    bias: Address
    outputs: int
    places: int
    taps: int  # 3 to read each place's two neighbours as well
    pairs: int  # of input channels
    output_step: int  # through the weights
    pair_step: int


def new_layer(arena: Arena, matrix: Matrix, places: int = 1, taps: int = 1) -> Layer:
    layer = arena.new(Layer)
    multiply = _multiply_once if places == 1 else _at_all_places if places > LANES else _at_few
    layer.multiply = Address(address_of(multiply))
    layer.weights, layer.scale, layer.bias = (Address(part.ctypes.data) for part in matrix[2:])
    layer.outputs, layer.places, layer.taps = matrix.outputs, places, taps
    layer.pairs, layer.output_step, layer.pair_step = matrix.pairs // taps, matrix.pairs, 1
    return layer


@kernel
def apply(layer: Layer, packed: Row, outputs: Row) -> None:
    call(layer.multiply, layer, _row_at(layer.weights), packed, outputs)


@kernel
def bounded_pair(first: Lanes, second: Lanes) -> Lanes:
    return pair(clip(first, -LARGEST, LARGEST), clip(second, -LARGEST, LARGEST))


def pack(values: Row, channels: int, places: int, packed: Row) -> None:
    """Make floats ready for a layer that runs at each place."""
    for channel in range(0, channels, 2):
        own, line = values + channel * places, packed + channel // 2 * LINE_STEP
        for n in range(0, places, LANES):
            line[n] = bounded_pair(own[n], own[places + n])


def pack_in_order(values: Row, count: int, packed: Row) -> None:
    """Pair each float with the next. `count` is a multiple of twice `LANES`."""
    for n in range(0, count // 2, LANES):
        first, second = values[2 * n], values[2 * n + LANES]
        packed[n] = bounded_pair(evens(first, second), odds(first, second))


def _at_each_place(tile: Tile) -> Callable[[Layer, Row, Row, Row], None]:
    rows, vectors, start, add, store = tile

    def multiply(layer: Layer, weights: Row, packed: Row, outputs: Row) -> None:
        places, output_step, pair_step = layer.places, layer.output_step, layer.pair_step
        taps, pairs = layer.taps, layer.pairs
        for first in range(0, layer.outputs, rows):
            scale, bias = _row_at(layer.scale) + first, _row_at(layer.bias) + first
            for place in range(0, places, vectors * LANES):
                sums, weight = start(), weights + first * output_step
                for tap in range(taps):
                    line = packed + (place + tap - taps // 2)
                    for _ in range(pairs):
                        sums = add(sums, weight, output_step, line)
                        weight, line = weight + pair_step, line + LINE_STEP
                store(sums, outputs + (first * places + place), places, scale, bias)

    return multiply


_at_few = _at_each_place(COLUMN)
_at_all_places = _at_few if BLOCK is COLUMN else _at_each_place(BLOCK)

_, _LINE_VECTORS, _start_line, _add_to_line, _store_line = LINE


def _multiply_once(layer: Layer, weights: Row, packed: Row, outputs: Row) -> None:
    scale, bias, group = _row_at(layer.scale), _row_at(layer.bias), _LINE_VECTORS * LANES
    for first in range(0, layer.outputs, group):
        sums = _start_line()
        for index in range(layer.pairs):
            sums = _add_to_line(sums, packed + index, 0, weights)
            weights += group // 2
        _store_line(sums, outputs + first, 0, scale + first, bias + first)
