"""The cepstrum of the bins below 4 kHz, where a voice's harmonics show as one peak."""

import numpy as np

from ..engine.fft import Fft, forward, plan_fft
from ..engine.spectrum import NARROW_BINS, Spectrum
from ..jit.compiler import kernel
from ..jit.lanes import LANES, largest, maximum, reverse, spread
from ..jit.structs import Arena, Row, Struct

SHORTEST_PERIOD = 16
"""In samples at 8 kHz: a pitch of 500 Hz."""


class Cepstrum(Struct):
    peak_scale: float
    fft: Fft
    log_spectrum: Row
    coefficients: Row
    mirrored: Row
    unused_imag: Row


def plan_cepstrum(arena: Arena, spectrum: Spectrum) -> Cepstrum:
    cepstrum = arena.new(Cepstrum, row_length=NARROW_BINS + LANES)
    # Below 8 kHz some bins are empty, and a peak from the rest is lower.
    cepstrum.peak_scale = max(4000 / spectrum.top_hz, 1) ** 0.65
    cepstrum.fft = plan_fft(arena, 2 * NARROW_BINS)
    cepstrum.fill(mirrored=np.zeros(2 * NARROW_BINS))
    return cepstrum


@kernel
def cosine_transform(cepstrum: Cepstrum, values: Row, scale: float) -> Row:
    """The transform of the even sequence that `values` is half of. It is its own inverse."""
    for k in range(0, NARROW_BINS, LANES):
        cepstrum.mirrored[k] = values[k] * scale
        cepstrum.mirrored[NARROW_BINS + k] = reverse(values[NARROW_BINS - k - (LANES - 1)]) * scale
    forward(cepstrum.fft, cepstrum.mirrored, cepstrum.coefficients, cepstrum.unused_imag)
    return cepstrum.coefficients


@kernel
def pitch_peak(cepstrum: Cepstrum, coefficients: Row) -> float:
    peak = spread(0.0)
    for q in range(SHORTEST_PERIOD, NARROW_BINS + 1, LANES):
        peak = maximum(peak, coefficients[q])
    return float(largest(peak) * cepstrum.peak_scale)
