"""A ring of samples, and a windowed-sinc resampler that reads it at any position."""

import math

import numpy as np

from ..jit.compiler import kernel
from ..jit.lanes import LANES, padded, spread, total
from ..jit.structs import Arena, Row, Struct, memory_fence

# Flat to 0.4 of the lower rate, and 80 dB down from 0.6.
_TAPS, _KAISER_BETA = 32, 8.6
_PHASES = 256


class Ring(Struct):
    """Written by one thread and read by others, which keep their own positions."""

    written: int  # samples ever
    capacity: int  # a power of two
    margin: int  # samples repeated after the end, so that a short read never wraps
    samples: Row


class Resampler(Struct):
    taps: int
    filters: Row


def new_ring(arena: Arena, least_capacity: float, margin: int = 0) -> Ring:
    ring = arena.new(Ring)
    ring.capacity, ring.margin = 2 ** math.ceil(math.log2(least_capacity)), margin
    ring.fill(samples=np.zeros(ring.capacity + margin))
    return ring


def copy_out(ring: Ring, start: int, stop: int) -> np.ndarray:
    """The samples between two positions, for Python."""
    return np.asarray(ring.samples).take(np.arange(start, stop) & (ring.capacity - 1))


@kernel
def append(ring: Ring, source: Row, count: int) -> None:
    for n in range(count):
        at = (ring.written + n) & (ring.capacity - 1)
        ring.samples.values[at] = source.values[n]
        if at < ring.margin:
            ring.samples.values[at + ring.capacity] = source.values[n]
    memory_fence()
    ring.written += count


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
