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


def latest(ring: Ring, count: float) -> np.ndarray:
    end = ring.written
    return copy_out(ring, end - int(count), end)


def block_powers(samples: np.ndarray, length: float) -> np.ndarray:
    """The variance of each whole block, counted back from the last sample."""
    blocks = samples[len(samples) % int(length) :].reshape(-1, int(length))
    return np.asarray(blocks.var(axis=1) + 1e-14)


@kernel
def stored(ring: Ring, position: int) -> float:
    return float(ring.samples.values[position & (ring.capacity - 1)])


@kernel
def store(ring: Ring, position: int, sample: float) -> None:
    at = position & (ring.capacity - 1)
    ring.samples.values[at] = sample
    if at < ring.margin:
        ring.samples.values[at + ring.capacity] = sample


@kernel
def store_run(ring: Ring, start: int, source: Row, count: int) -> None:
    at = start & (ring.capacity - 1)
    if ring.margin <= at <= ring.capacity - count:
        target = ring.samples + at
        for n in range(count):
            target.values[n] = source.values[n]
    else:
        for n in range(count):
            store(ring, start + n, source.values[n])


@kernel
def publish(ring: Ring, end: int) -> None:
    """Let readers have what has been stored before `end`."""
    memory_fence()
    ring.written = end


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
