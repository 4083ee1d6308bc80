"""A windowed-sinc resampler that reads a ring at any position."""

import math

import numpy as np

from ..jit.compiler import kernel
from ..jit.lanes import LANES, padded, spread, total
from ..jit.structs import Arena, Row, Struct
from .ring import Ring

# Flat to 0.4 of the lower rate, and 80 dB down from 0.6.
_TAPS, _KAISER_BETA = 32, 8.6
_PHASES = 256


class Resampler(Struct):
    taps: int
    filters: Row


def new_resampler(arena: Arena, source_rate: float, target_rate: float) -> Resampler:
    bandwidth = min(1.0, target_rate / source_rate)
    resampler = arena.new(Resampler)
    taps = resampler.taps = padded(math.ceil(_TAPS / bandwidth))
    distance = np.arange(taps) - (taps // 2 - 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    window = np.i0(_KAISER_BETA * np.sqrt(1 - (2 * distance / taps) ** 2))
    filters = np.sinc(bandwidth * distance) * window
    resampler.fill(filters=filters / filters.sum(axis=1, keepdims=True))
    return resampler


@kernel
def sample_at(resampler: Resampler, ring: Ring, whole: int, fraction: float) -> float:
    """The signal between two samples. It reads `taps // 2` samples past `whole`."""
    taps, phase = resampler.taps, int(fraction * _PHASES)
    between = fraction * _PHASES - phase
    samples = ring.samples + ((whole - (taps // 2 - 1)) & (ring.capacity - 1))
    before, after = resampler.filters + phase * taps, resampler.filters + (phase + 1) * taps
    summed = spread(0.0)
    for n in range(0, taps, LANES):
        summed += samples[n] * (before[n] + (after[n] - before[n]) * between)
    return float(total(summed))
