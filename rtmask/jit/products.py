"""Matrix products in 16-bit integers, which x86 multiplies twice as fast as floats.

Numbers travel in *pairs*: two int16 in the place of one float32 of a `Row`. A *tile* is the block
of sums that stays in registers while a product runs, so its shape follows the processor.
"""

import itertools
from typing import Annotated, Any, NamedTuple

from llvmlite import ir

from .lanes import FLOATS, LANES, RELAXED, Lanes, shuffle
from .language import WORD, Primitive, primitive
from .structs import Row
from .target import IS_ARM, VECTOR_LANES

ONE = 1024
"""What 1.0 is in a pair."""
LARGEST = 32767 / ONE
"""The most that a pair's members may be, either side of zero."""

_INT32 = ir.IntType(32)
_WORDS = ir.VectorType(_INT32, LANES)
_HALVES, _BYTES, _PRODUCTS = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 8, 32))
# NEON multiplies and adds lane by lane, so there a pair's two products are added up last.
_SUMS = _PRODUCTS if IS_ARM else _WORDS
# Adding this to a float leaves the nearest whole number in its lowest bits.
_ROUNDER = 1.5 * 2**23


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, _INT32(0))
    return shuffle(builder, first, first, [0] * LANES)


def _multiply_add(builder: Any, value: Any, factor: Any, term: Any) -> Any:
    return builder.fadd(builder.fmul(value, factor, flags=RELAXED), term, flags=RELAXED)


@primitive
def pair(builder: Any, first: Lanes, second: Lanes) -> Lanes:
    """Each lane of `first` with the same lane of `second`. Both must be within `LARGEST`."""
    constants = FLOATS([ONE] * LANES), FLOATS([_ROUNDER] * LANES)
    low, high = (
        builder.bitcast(_multiply_add(builder, value, *constants), _WORDS)
        for value in (first, second)
    )
    low, high = builder.and_(low, _WORDS([0xFFFF] * LANES)), builder.shl(high, _WORDS([16] * LANES))
    return builder.bitcast(builder.or_(low, high), FLOATS)


def _pointer(builder: Any, row: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(row, [builder.mul(offset, WORD(4))]), kind.as_pointer())


def _load(builder: Any, row: Any, offset: Any, kind: Any) -> Any:
    return builder.load(_pointer(builder, row, offset, kind), align=4)


def _add_pairs(builder: Any, products: Any) -> Any:
    halves = (shuffle(builder, products, products, range(i, 2 * LANES, 2)) for i in (0, 1))
    return builder.add(*halves)


class Tile(NamedTuple):
    """`rows` by `vectors` times `LANES` sums, and what kernels call to work on them."""

    rows: int
    vectors: int
    start: Primitive
    """`start()` gives zeros."""
    add: Primitive
    """`add(sums, pairs, row_step, lanes)` adds each row's pair times those in `lanes`."""
    store: Primitive
    """`store(sums, outputs, row_step, scales, biases)` writes floats.

    Each row has one scale and one bias; in a tile of one row, each sum has.
    """


def _tile(rows: int, vectors: int, lane_pairs: Any) -> Tile:
    layout = ir.ArrayType(ir.ArrayType(_SUMS, vectors), rows)
    sums_type: Any = Annotated[object, layout]
    vector_words = lane_pairs.element.width * lane_pairs.count // 32

    def add(builder: Any, sums: Any, pairs: Any, row_step: Any, lanes: Any) -> Any:
        loaded = [_load(builder, lanes, WORD(n * vector_words), lane_pairs) for n in range(vectors)]
        columns = [builder.sext(vector, _PRODUCTS) for vector in loaded]
        for row in range(rows):
            one = _load(builder, pairs, builder.mul(row_step, WORD(row)), _INT32)
            factor = builder.sext(builder.bitcast(_spread(builder, one), _HALVES), _PRODUCTS)
            for index, column in enumerate(columns):
                products = builder.mul(factor, column)
                products = products if IS_ARM else _add_pairs(builder, products)
                summed = builder.add(builder.extract_value(sums, [row, index]), products)
                sums = builder.insert_value(sums, summed, [row, index])
        return sums

    def store(builder: Any, sums: Any, outputs: Any, row_step: Any, *numbers: Any) -> None:
        for row, index in itertools.product(range(rows), range(vectors)):
            scale, bias = (
                _load(builder, each, WORD(index * LANES), FLOATS)
                if rows == 1
                else _spread(builder, _load(builder, each, WORD(row), FLOATS.element))
                for each in numbers
            )
            summed = builder.extract_value(sums, [row, index])
            whole = builder.sitofp(_add_pairs(builder, summed) if IS_ARM else summed, FLOATS)
            offset = builder.add(builder.mul(row_step, WORD(row)), WORD(index * LANES))
            target = _pointer(builder, outputs, offset, FLOATS)
            builder.store(_multiply_add(builder, whole, scale, bias), target, align=4)

    return Tile(
        rows,
        vectors,
        Primitive(lambda _builder: layout(None), (), sums_type),
        Primitive(add, (sums_type, Row, int, Row), sums_type),
        Primitive(store, (sums_type, Row, int, Row, Row), None),
    )


MOST_ROWS = 8
"""Every tile's rows divide this."""

COLUMN = _tile({16: 8, 8: 4, 4: 2}[VECTOR_LANES], 1, _HALVES)
BLOCK = _tile(8, 3, _HALVES) if VECTOR_LANES == 16 else COLUMN
"""For a result that is a multiple of three vectors wide."""
LINE = _tile(1, 4 if VECTOR_LANES > 4 else 2, _BYTES)
"""For a matrix times a vector. The matrix is read once, so it is in bytes, to fit the cache."""
