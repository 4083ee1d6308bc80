"""A real FFT of any even length, shaped for `Lanes`.

A real transform of 2M points is a complex one of M, untangled. M is split into `width` x `depth`,
with `width` at most sixteen. Both passes are then small dense DFTs: nothing but multiply-adds on
whole vectors, with the bins coming out in order. A library's FFT takes three times as long
(docs/benchmarks.md).
"""

import numpy as np

from ..jit.compiler import address_of, call, kernel
from ..jit.lanes import LANES, Lanes, interleave_high, interleave_low, reverse, spread
from ..jit.structs import Address, Arena, Row, Struct


class Fft(Struct):
    points: int
    width: int
    depth: int
    transform: Address
    across: Row  # the DFT matrix of the first pass
    twiddles: Row
    down: Row  # the DFT matrix of the second
    untangling: Row
    folded: Row
    packed_real: Row
    packed_imag: Row
    result_real: Row
    result_imag: Row


def plan_fft(arena: Arena, size: int) -> Fft:
    """Tables and working memory for real transforms of `size` points."""
    points = size // 2
    width = max(factor for factor in range(1, LANES + 1) if points % factor == 0)
    depth = points // width
    fft = arena.new(Fft)
    fft.points, fft.width, fft.depth = points, width, depth
    fft.transform = Address(address_of(_complex_transform))

    def roots(first: np.ndarray, second: np.ndarray, period: int) -> np.ndarray:
        turned = np.exp(-2j * np.pi * np.outer(first, second) / period)
        return np.stack([turned.real, turned.imag], axis=1).round(12)

    lanes, pairs = np.arange(LANES), np.arange(depth // 2 + 1)
    mirrors = -pairs % depth
    # A row that is its own mirror is counted twice by the fold.
    once = np.where(pairs == mirrors, 0.5, 1)[:, None, None]
    bins = np.arange(points + LANES - points % LANES)
    angle = np.pi * bins / points
    untangling = 0.5 * (bins <= points) * np.stack([angle**0, -np.sin(angle), -np.cos(angle)])
    fft.fill(
        across=roots(np.arange(width), lanes, width),
        twiddles=once * np.hstack([roots(pairs, lanes, points), roots(mirrors, lanes, points)]),
        down=roots(np.arange(len(pairs) + 1), pairs, depth).transpose(0, 2, 1),
        untangling=untangling.round(12).reshape(3, -1, LANES).transpose(1, 0, 2),
        folded=np.zeros(4 * LANES * len(pairs)),
    )
    for name in ("packed_real", "packed_imag", "result_real", "result_imag"):
        setattr(fft, name, np.zeros(LANES * (depth + 1)))
    return fft


@kernel
def forward(fft: Fft, signal: Row, real: Row, imag: Row) -> None:
    """As `numpy.fft.rfft`. Lanes past the last bin are zero."""
    call(fft.transform, fft, signal, signal + 1, 2)
    _untangle(fft, fft.result_real, fft.result_imag, real, imag, 1.0)


@kernel
def inverse(fft: Fft, real: Row, imag: Row, signal: Row) -> None:
    """As `numpy.fft.irfft`, times `fft.points`."""
    _untangle(fft, real, imag, fft.packed_real, fft.packed_imag, -1.0)
    # Swapping the real and imaginary parts, before and after, inverts a transform.
    call(fft.transform, fft, fft.packed_imag, fft.packed_real, 1)
    for k in range(0, fft.points, LANES):
        even, odd = fft.result_imag[k], fft.result_real[k]
        signal[2 * k] = interleave_low(even, odd)
        signal[2 * k + LANES] = interleave_high(even, odd)


@kernel
def _untangle(fft: Fft, real: Row, imag: Row, to_real: Row, to_imag: Row, sign: float) -> None:
    """Go between a real signal's spectrum and that of its samples packed in complex pairs."""
    for k in range(0, fft.points + 1, LANES):
        mirror = fft.points - k - (LANES - 1)
        mirror_real, mirror_imag = reverse(real[mirror]), reverse(imag[mirror])
        table = fft.untangling + 3 * k
        odd_real, odd_imag = _multiply(
            real[k] - mirror_real, imag[k] + mirror_imag, table[LANES], table[2 * LANES] * sign
        )
        even_real, even_imag = real[k] + mirror_real, imag[k] - mirror_imag
        to_real[k] = table[0] * even_real + odd_real
        to_imag[k] = table[0] * even_imag + odd_imag


@kernel
def _multiply(real: Lanes, imag: Lanes, by_real: Lanes, by_imag: Lanes) -> tuple[Lanes, Lanes]:
    return real * by_real - imag * by_imag, real * by_imag + imag * by_real


Sums = tuple[Lanes, Lanes, Lanes, Lanes]


@kernel
def _accumulate(sums: Sums, one: float, other: float, vectors: Row, apart: int) -> Sums:
    """Four independent sums of products, to keep the multipliers busy."""
    return (
        sums[0] + vectors[0] * one,
        sums[1] + vectors[LANES] * one,
        sums[2] + vectors[apart] * other,
        sums[3] + vectors[apart + LANES] * other,
    )


def _complex_transform(fft: Fft, real: Row, imag: Row, stride: int) -> None:
    """The complex DFT into `fft.result_*`, with bin 0 repeated after the last."""
    depth = fft.depth
    pairs = depth // 2 + 1
    zero = spread(0.0)

    # Across: a DFT of `width` points for each row and its mirror, then their sum and difference.
    for row in range(pairs):
        mirror = depth - row if row else 0
        near = far = (zero, zero, zero, zero)
        for column in range(fft.width):
            roots = fft.across + 2 * LANES * column
            at, mirror_at = stride * (column * depth + row), stride * (column * depth + mirror)
            near = _accumulate(near, real.values[at], imag.values[at], roots, 0)
            far = _accumulate(far, real.values[mirror_at], imag.values[mirror_at], roots, 0)
        turn, folded = fft.twiddles + 4 * LANES * row, fft.folded + 4 * LANES * row
        near_real, near_imag = _multiply(near[0] - near[3], near[1] + near[2], turn[0], turn[LANES])
        far_real, far_imag = _multiply(
            far[0] - far[3], far[1] + far[2], turn[2 * LANES], turn[3 * LANES]
        )
        folded[0], folded[LANES] = near_real + far_real, near_imag + far_imag
        folded[2 * LANES], folded[3 * LANES] = near_real - far_real, near_imag - far_imag

    # Down: cosines act on the sums and sines on the differences, for two rows at a time.
    for row in range(0, pairs, 2):
        upper = lower = (zero, zero, zero, zero)
        first, second = (
            (fft.down + 2 * pairs * row).values,
            (fft.down + 2 * pairs * (row + 1)).values,
        )
        for pair in range(pairs):
            folded = fft.folded + 4 * LANES * pair
            upper = _accumulate(upper, first[2 * pair], first[2 * pair + 1], folded, 2 * LANES)
            lower = _accumulate(lower, second[2 * pair], second[2 * pair + 1], folded, 2 * LANES)
        _unfold(fft, row, upper)
        _unfold(fft, row + 1, lower)

    if fft.width < LANES:
        for row in range(1, depth + 1):
            fft.result_real[row * fft.width] = fft.result_real[row * LANES]
            fft.result_imag[row * fft.width] = fft.result_imag[row * LANES]


@kernel
def _unfold(fft: Fft, row: int, sums: Sums) -> None:
    at, mirror_at = LANES * row, LANES * (fft.depth - row)
    fft.result_real[at], fft.result_imag[at] = sums[0] - sums[3], sums[1] + sums[2]
    fft.result_real[mirror_at], fft.result_imag[mirror_at] = sums[0] + sums[3], sums[1] - sums[2]
