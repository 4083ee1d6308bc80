"""A complex FFT of any length, in time that grows as n log n.

A *quick* length is 16 times a product of small radices, and is one series of passes. Any other is a
convolution with a chirp (Bluestein, 1970), which takes two such series of twice the length.
"""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from ..jit.compiler import address_of, call, kernel
from ..jit.lanes import LANES, Lanes
from ..jit.structs import Address, Arena, Row, Struct
from .butterflies import BLOCK, fft_pass

_MIDDLE_RADICES, _LAST_RADICES = (4, 5, 3, 2), (10, 7, 5, 4, 3)


class Complex(Struct):
    real: Row
    imag: Row


class _Pass(Struct):
    function: Address
    count: int
    run: int
    twiddles: Row
    output: Complex


class ComplexFft(Struct):
    """A transform goes from `input` to `output`."""

    points: int
    quick_points: int
    transform: Address
    pass_count: int
    passes: _Pass
    input: Complex
    output: Complex
    # The rest is for a length that is not quick.
    chirp: Complex
    response: Complex
    padded: Complex
    product: Complex


@functools.cache
def _radices(depth: int) -> tuple[int, ...] | None:
    """The fewest passes that follow the first two."""
    if depth in _LAST_RADICES:
        return (depth,)
    rests = ((radix, _radices(depth // radix)) for radix in _MIDDLE_RADICES if depth % radix == 0)
    return min(((radix, *rest) for radix, rest in rests if rest), key=len, default=None)


def quick_length(least: int) -> int:
    return BLOCK * next(filter(_radices, itertools.count(-(-least // BLOCK))))


def plan_complex_fft(arena: Arena, points: int) -> ComplexFft:
    fft = arena.new(ComplexFft)
    is_quick = quick_length(points) == points
    quick = points if is_quick else quick_length(2 * points - 2)
    fft.points, fft.quick_points = points, quick
    # All are compiled now, so that no later sample rate has to wait.
    series, convolution = address_of(_transform_quick), address_of(_transform_by_chirp)
    fft.transform = Address(series if is_quick else convolution)

    def new_complex(values: NDArray[np.inexact]) -> Complex:
        pair = arena.new(Complex)
        pair.fill(real=values.real, imag=values.imag)
        return pair

    blank = np.zeros(quick + 4 * BLOCK)
    fft.input, scratch = new_complex(blank), (new_complex(blank), new_complex(blank))
    _plan_passes(fft, scratch)
    fft.output = fft.passes[fft.pass_count - 1].output
    if not is_quick:
        chirp = np.exp(-1j * np.pi * (np.arange(points) ** 2 % (2 * points)) / points)
        wrapped = np.zeros(quick, complex)
        wrapped[:points], wrapped[:-points:-1] = chirp.conj(), chirp[1:].conj()
        fft.chirp, fft.response = new_complex(chirp), new_complex(np.fft.fft(wrapped) / quick)
        fft.padded, fft.product = new_complex(blank), new_complex(blank)
        fft.output = fft.product
    return fft


def _plan_passes(fft: ComplexFft, scratch: tuple[Complex, Complex]) -> None:
    first = [address_of(fft_pass(4, run)) for run in (1, 4)]
    middle = {radix: address_of(fft_pass(radix)) for radix in _MIDDLE_RADICES}
    last = {radix: address_of(fft_pass(radix, is_last=True)) for radix in _LAST_RADICES}
    radices = (4, 4, *(_radices(fft.quick_points // BLOCK) or ()))
    functions = [*first, *(middle[radix] for radix in radices[2:-1]), last[radices[-1]]]

    fft.pass_count, fft.passes, run = len(radices), fft.arena.new(_Pass, len(radices)), 1
    for index, (radix, function) in enumerate(zip(radices, functions, strict=True)):
        step, count = fft.passes[index], fft.quick_points // radix
        step.function, step.count, step.run = Address(function), count, run
        step.output = scratch[index % 2]
        if run < count:
            blocks = np.arange(0, count, max(run, BLOCK))[:, None, None] + np.arange(BLOCK)
            turns = blocks // run * run * np.arange(1, radix)[:, None] / fft.quick_points
            roots = np.exp(-2j * np.pi * turns).round(12)
            step.fill(twiddles=np.stack([roots.real, roots.imag], axis=2))
        run *= radix


@kernel
def multiply(real: Lanes, imag: Lanes, by_real: Lanes, by_imag: Lanes) -> tuple[Lanes, Lanes]:
    return real * by_real - imag * by_imag, real * by_imag + imag * by_real


@kernel
def _run_passes(fft: ComplexFft, real: Row, imag: Row) -> Complex:
    for index in range(fft.pass_count):
        step = fft.passes[index]
        to = step.output
        call(step.function, real, imag, to.real, to.imag, step.twiddles, step.count, step.run)
        real, imag = to.real, to.imag
    return fft.passes[fft.pass_count - 1].output


def _transform_quick(fft: ComplexFft) -> None:
    _run_passes(fft, fft.input.real, fft.input.imag)


@kernel
def _multiply_rows(real: Row, imag: Row, by: Complex, product: Complex, count: int) -> None:
    for k in range(0, count, LANES):
        product.real[k], product.imag[k] = multiply(real[k], imag[k], by.real[k], by.imag[k])


def _transform_by_chirp(fft: ComplexFft) -> None:
    _multiply_rows(fft.input.real, fft.input.imag, fft.chirp, fft.padded, fft.points)
    spectrum = _run_passes(fft, fft.padded.real, fft.padded.imag)
    _multiply_rows(spectrum.real, spectrum.imag, fft.response, fft.product, fft.quick_points)
    # Swapping the real and imaginary parts, before and after, inverts a transform.
    swapped = _run_passes(fft, fft.product.imag, fft.product.real)
    _multiply_rows(swapped.imag, swapped.real, fft.chirp, fft.output, fft.points)
