"""A ring buffer of samples, which a callback fills and others read."""

import math

import numpy as np

from ..jit.compiler import kernel
from ..jit.structs import Arena, Row, Struct, memory_fence


class Ring(Struct):
    """Written by one thread and read by others, which keep their own positions."""

    written: int  # samples ever
    capacity: int  # a power of two
    margin: int  # samples repeated after the end, so that a short read never wraps
    samples: Row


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
