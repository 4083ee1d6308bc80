"""The cepstrum of the bins below 4 kHz, where a voice's harmonics show as one peak."""

import numpy as np

from ..engine.spectrum import NARROW_BINS, Spectrum
from ..jit.compiler import address_of, call, kernel
from ..jit.lanes import (
    LANES,
    Lanes,
    interleave_high,
    interleave_low,
    largest,
    maximum,
    reverse,
    spread,
)
from ..jit.structs import Address, Arena, Row, Struct, aligned, pointer_to

SHORTEST_PERIOD = 16
"""In samples at 8 kHz: a pitch of 500 Hz."""

_MIDDLE = NARROW_BINS // 2
# The outputs that are summed at once: three vectors of the even ones, and three of the odd.
_GROUP = 3 * LANES


def _cosines() -> np.ndarray:
    """For each group, each folded input's weights on the even outputs and then on the odd ones."""
    k = np.arange(_MIDDLE + 1)[:, None, None]
    halves = np.arange(_MIDDLE + _GROUP - _MIDDLE % _GROUP).reshape(-1, 1, 1, _GROUP)
    q = 2 * halves + np.arange(2)[:, None]
    times_met = np.where(k % _MIDDLE, 2, 1)
    return times_met * np.cos(np.pi * k * q / NARROW_BINS).round(12) * (q <= NARROW_BINS)


_COSINES = aligned(_cosines().astype(np.float32))
_Sums = tuple[Lanes, Lanes, Lanes]
_row_at = pointer_to(Row)


class Cepstrum(Struct):
    peak_scale: float
    transform: Address
    cosines: Address  # all streams share them
    log_spectrum: Row
    coefficients: Row
    sums: Row
    differences: Row


def plan_cepstrum(arena: Arena, spectrum: Spectrum) -> Cepstrum:
    cepstrum = arena.new(Cepstrum, row_length=2 * len(_COSINES) * _GROUP)
    cepstrum.transform = Address(address_of(_transform))
    cepstrum.cosines = Address(_COSINES.ctypes.data)
    # Below 8 kHz some bins are empty, and a peak from the rest is lower.
    cepstrum.peak_scale = max(4000 / spectrum.top_hz, 1) ** 0.65
    return cepstrum


@kernel
def cosine_transform(cepstrum: Cepstrum, values: Row, scale: float) -> Row:
    """The FFT of the even sequence that `values` is half of (DCT-I). It is its own inverse."""
    call(cepstrum.transform, cepstrum, values, scale)
    return cepstrum.coefficients


def _transform(cepstrum: Cepstrum, values: Row, scale: float) -> None:
    """At this size a product with the cosines is quicker than an FFT, whose passes wait in turn."""
    for k in range(0, _MIDDLE + 1, LANES):
        near, far = values[k], reverse(values[NARROW_BINS - k - (LANES - 1)])
        cepstrum.sums[k], cepstrum.differences[k] = near + far, near - far

    cosines = _row_at(cepstrum.cosines)
    for q in range(0, NARROW_BINS + 1, 2 * _GROUP):
        even = odd = (spread(0.0), spread(0.0), spread(0.0))
        for k in range(_MIDDLE + 1):
            even = _add_products(even, cosines, cepstrum.sums.values[k])
            odd = _add_products(odd, cosines + _GROUP, cepstrum.differences.values[k])
            cosines += 2 * _GROUP
        for index in range(3):
            output = cepstrum.coefficients + (q + 2 * LANES * index)
            # Scaled here, since ARM's interleaving store would tie the sums to pairs of registers.
            evens, odds = even[index] * scale, odd[index] * scale
            output[0], output[LANES] = interleave_low(evens, odds), interleave_high(evens, odds)


@kernel
def _add_products(sums: _Sums, weights: Row, value: float) -> _Sums:
    return (
        sums[0] + weights[0] * value,
        sums[1] + weights[LANES] * value,
        sums[2] + weights[2 * LANES] * value,
    )


@kernel
def pitch_peak(cepstrum: Cepstrum, coefficients: Row) -> float:
    peak = spread(0.0)
    for q in range(SHORTEST_PERIOD, NARROW_BINS + 1, LANES):
        peak = maximum(peak, coefficients[q])
    return float(largest(peak) * cepstrum.peak_scale)
