"""A real FFT of any even length: a complex one of half the length, untangled.

A library's FFT takes several times as long at these lengths (docs/benchmarks.md).
"""

import numpy as np

from ..jit.compiler import address_of, call, kernel
from ..jit.lanes import LANES, evens, interleave_high, interleave_low, odds, padded, reverse
from ..jit.structs import Address, Arena, Row, Struct
from .complex_fft import ComplexFft, multiply, plan_complex_fft


class Fft(Struct):
    points: int  # half the length
    forward: Address
    inverse: Address
    halved: ComplexFft
    turn_real: Row
    turn_imag: Row


def plan_fft(arena: Arena, size: int) -> Fft:
    """Tables and working memory for real transforms of `size` points."""
    fft = arena.new(Fft)
    points = fft.points = size // 2
    fft.forward, fft.inverse = Address(address_of(_forward)), Address(address_of(_inverse))
    fft.halved = plan_complex_fft(arena, points)
    turn = (-0.5j * np.exp(-1j * np.pi * np.arange(padded(points // 2 + 1)) / points)).round(12)
    fft.fill(turn_real=turn.real, turn_imag=turn.imag)
    return fft


@kernel
def forward(fft: Fft, signal: Row, real: Row, imag: Row) -> None:
    """As `numpy.fft.rfft`. It writes nothing past the last bin."""
    call(fft.forward, fft, signal, real, imag)


@kernel
def inverse(fft: Fft, real: Row, imag: Row, signal: Row) -> None:
    """As `numpy.fft.irfft`, times `fft.points`."""
    call(fft.inverse, fft, real, imag, signal)


def _forward(fft: Fft, signal: Row, real: Row, imag: Row) -> None:
    packed, result = fft.halved.input, fft.halved.output
    for k in range(0, fft.points, LANES):
        first, second = signal[2 * k], signal[2 * k + LANES]
        packed.real[k], packed.imag[k] = evens(first, second), odds(first, second)
    call(fft.halved.transform, fft.halved)
    result.real.values[fft.points] = result.real.values[0]
    result.imag.values[fft.points] = result.imag.values[0]
    _untangle(fft, result.real, result.imag, real, imag, 1.0)


def _inverse(fft: Fft, real: Row, imag: Row, signal: Row) -> None:
    packed, result = fft.halved.input, fft.halved.output
    # Swapping the real and imaginary parts, before and after, inverts a transform.
    _untangle(fft, real, imag, packed.imag, packed.real, -1.0)
    call(fft.halved.transform, fft.halved)
    for k in range(0, fft.points, LANES):
        even, odd = result.imag[k], result.real[k]
        signal[2 * k] = interleave_low(even, odd)
        signal[2 * k + LANES] = interleave_high(even, odd)


@kernel
def _untangle(fft: Fft, real: Row, imag: Row, to_real: Row, to_imag: Row, sign: float) -> None:
    """Go between a real signal's spectrum and that of its samples packed in complex pairs."""
    for k in range(0, fft.points // 2 + 1, LANES):
        mirror = fft.points - k - (LANES - 1)
        near_real, far_real = real[k], reverse(real[mirror])
        near_imag, far_imag = imag[k], reverse(imag[mirror])
        even_real, even_imag = near_real + far_real, near_imag - far_imag
        odd_real, odd_imag = multiply(
            near_real - far_real, near_imag + far_imag, fft.turn_real[k], fft.turn_imag[k] * sign
        )
        to_real[k], to_imag[k] = 0.5 * even_real + odd_real, 0.5 * even_imag + odd_imag
        to_real[mirror] = reverse(0.5 * even_real - odd_real)
        to_imag[mirror] = reverse(odd_imag - 0.5 * even_imag)
