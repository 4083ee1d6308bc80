"""The passes of Stockham's FFT, each unrolled for its radix and for the processor's registers.

With `count` = points / radix, a pass takes the DFT of each `x[i + j count]` over j, turns the
results by their twiddle factors, and writes `run` of each in turn. `run` is the product of the
earlier radices, so the bins come out in order.
"""

import functools
import math
from typing import Any, NamedTuple

from ..jit.language import WORD, Primitive, primitive
from ..jit.structs import Row
from ..jit.vectors import WIDTH, Vector, loop

BLOCK = 16
"""The widest register's lanes. Twiddle factors lie in blocks of so many for any target."""


_ONE = WORD(1)


class _Complex(NamedTuple):
    real: Vector
    imag: Vector

    def plus(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real + other.real, self.imag + other.imag)

    def minus(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real - other.real, self.imag - other.imag)

    def scaled(self, factor: float) -> "_Complex":
        return _Complex(self.real * factor, self.imag * factor)

    def times(self, other: "_Complex") -> "_Complex":
        real, imag = other
        return _Complex(self.real * real - self.imag * imag, self.real * imag + self.imag * real)

    def minus_and_plus_i(self, other: "_Complex") -> tuple["_Complex", "_Complex"]:
        return (
            _Complex(self.real + other.imag, self.imag - other.real),
            _Complex(self.real - other.imag, self.imag + other.real),
        )


def _dft(x: list[_Complex]) -> list[_Complex]:
    size = len(x)
    if size == 2:
        return [x[0].plus(x[1]), x[0].minus(x[1])]
    if size == 4:
        evens, odds = _dft(x[::2]), _dft(x[1::2])
        first, third = evens[1].minus_and_plus_i(odds[1])
        return [evens[0].plus(odds[0]), first, evens[0].minus(odds[0]), third]
    if size % 2:
        return _odd_dft(x)
    # Twice an odd number needs no twiddle factors (Good and Thomas).
    half = size // 2
    pairs = [_dft([x[2 * j], x[(2 * j + half) % size]]) for j in range(half)]
    parts = [_dft([pair[parity] for pair in pairs]) for parity in (0, 1)]
    return [parts[k % 2][k % half] for k in range(size)]


def _odd_dft(x: list[_Complex]) -> list[_Complex]:
    """Cosines act on the sums of mirrored inputs, and sines on their differences."""
    size, half = len(x), range(1, len(x) // 2 + 1)
    sums, differences = [x[j].plus(x[-j]) for j in half], [x[j].minus(x[-j]) for j in half]
    result = [functools.reduce(_Complex.plus, sums, x[0])] * size
    for k in half:
        angles = [2 * math.pi * j * k / size for j in half]
        cosines = map(_Complex.scaled, sums, map(math.cos, angles))
        sines = map(_Complex.scaled, differences, map(math.sin, angles))
        even = functools.reduce(_Complex.plus, cosines, x[0])
        result[k], result[-k] = even.minus_and_plus_i(functools.reduce(_Complex.plus, sines))
    return result


@functools.cache
def fft_pass(radix: int, short_run: int = BLOCK, *, is_last: bool = False) -> Primitive:
    """A run is `short_run` (1 or 4, under radix 4) or else a multiple of `BLOCK`.

    The last pass has no twiddle factors. The first two read and write up to a block too far.
    """

    def butterflies(
        builder: Any,
        real: Row,
        imag: Row,
        to_real: Row,
        to_imag: Row,
        twiddles: Row,
        count: int,
        run: int,
    ) -> None:
        sines = builder.gep(twiddles, [WORD(4 * BLOCK)])

        def at(start: Any, times: int, step: Any = _ONE) -> Any:
            return builder.add(start, builder.mul(step, WORD(times)))

        def load(reals: Row, imags: Row, index: Any) -> _Complex:
            return _Complex(Vector.load(builder, reals, index), Vector.load(builder, imags, index))

        def results(i: Any) -> list[_Complex]:
            return _dft([load(real, imag, at(i, j, count)) for j in range(radix)])

        def turned(x: list[_Complex], place: Any) -> list[_Complex]:
            block = builder.and_(place, WORD(-BLOCK))
            first = at(builder.sub(place, block), 2 * (radix - 1), block)
            factors = (load(twiddles, sines, at(first, 2 * BLOCK * j)) for j in range(radix - 1))
            return [x[0], *map(_Complex.times, x[1:], factors)]

        def store(values: list[_Complex], start: Any, step: Any) -> None:
            for j, value in enumerate(values):
                value.real.store(to_real, at(start, j, step))
                value.imag.store(to_imag, at(start, j, step))

        if is_last:
            with loop(builder, count, WORD(WIDTH)) as i:
                store(results(i), i, count)
        elif short_run < BLOCK:
            with loop(builder, count, WORD(WIDTH)) as i:
                parts = zip(*turned(results(i), i), strict=True)
                merged = _Complex(*(Vector.interleave(part, short_run) for part in parts))
                store([merged], builder.mul(i, WORD(radix)), run)
        else:
            # A whole run shares its twiddle factors.
            runs = builder.udiv(count, run)
            with loop(builder, runs, _ONE) as index, loop(builder, run, WORD(WIDTH)) as i:
                start, place = builder.mul(index, run), builder.mul(index, WORD(BLOCK))
                store(turned(results(builder.add(start, i)), place), at(i, radix, start), run)

    return primitive(butterflies)
