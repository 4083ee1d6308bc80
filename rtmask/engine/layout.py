"""Lays out a stream's memory and wires its stages together."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..jit.compiler import address_of
from ..jit.lanes import LANES, padded
from ..jit.structs import Address, Arena
from . import samples, stream
from .framing import Channel, Frames, plan_framing
from .spectrum import NARROW_BINS, Spectrum


class Step(NamedTuple):
    """A stage, `function(spectrum, state)`, with the settings to prepare its state from."""

    function: Callable[[Spectrum, Any], None]
    settings: tuple[tuple[str, Any], ...] = ()


class Plan(NamedTuple):
    sample_rate: int
    frames: Frames
    channels: int
    linked: bool
    steps: tuple[Step, ...]


def step(function: Callable[[Spectrum, Any], None], **settings: Any) -> Step:
    return Step(function, tuple(settings.items()))


def new_stream(plan: Plan, saved: bytes | None = None) -> stream.Stream:
    """A stream at its start, or where the one stood that `save_stream` was given."""
    fresh = _lay_out(plan)
    arena = Arena(fresh.memory[: fresh.used] if saved is None else np.frombuffer(saved, np.uint8))
    if saved is not None:
        for start in fresh.address_fields:
            arena.memory[start : start + 8] = fresh.memory[start : start + 8]
    return stream.Stream(arena)


def restart_stream(running: stream.Stream, plan: Plan) -> None:
    """Go back to the start in the same memory, which a device callback may be using."""
    fresh = _lay_out(plan)
    running.arena.memory[:] = fresh.memory[: fresh.used]


def save_stream(running: stream.Stream) -> bytes:
    return running.arena.memory.tobytes()


def limit_attenuation(running: stream.Stream, decibels: float | None) -> None:
    """Hold every gain between `decibels` down and 1, or with None leave it free."""
    running.wanted_floor = 0.0 if decibels is None else 10 ** (-decibels / 20)
    running.ceiling = math.inf if decibels is None else 1.0


@functools.lru_cache(maxsize=32)
def _lay_out(plan: Plan) -> Arena:
    frames, arena = plan.frames, Arena()
    root = arena.new(stream.Stream)
    root.channel_count, root.stage_count = plan.channels, len(plan.steps)
    root.linked_count = plan.channels if plan.linked else 1
    root.lead = 1
    limit_attenuation(root, None)
    root.process = Address(address_of(stream.process))
    root.decode = Address(address_of(samples.decode))
    root.encode = Address(address_of(samples.encode))
    root.framing = plan_framing(arena, frames)
    root.channels = arena.new(Channel, plan.channels, row_length=frames.fft_size + LANES)
    root.fill(interleaved=np.zeros(frames.hop * plan.channels))

    # Stages work up to 4 kHz at any rate, and those that look up to 8 kHz find zeros there.
    bins = max(frames.bins, NARROW_BINS + 1)
    row_length = padded(max(bins, 2 * NARROW_BINS + 1))
    root.spectra = arena.new(Spectrum, plan.channels, row_length=row_length)
    root.stages = arena.new(stream.Stage, plan.channels * len(plan.steps))
    for index in range(0, plan.channels, root.linked_count):
        spectrum = root.spectra[index]
        spectrum.channels = root.linked_count
        spectrum.bin_hz = plan.sample_rate / frames.fft_size
        spectrum.top_hz = plan.sample_rate / 2
        spectrum.hop_share = frames.hop / frames.fft_size
        spectrum.pace = 1 / round(frames.length / 2 / frames.hop)
        for position, (function, settings) in enumerate(plan.steps, index * len(plan.steps)):
            state_type = inspect.get_annotations(function)["state"]
            state = arena.new(state_type, row_length=row_length)
            state.prepare(spectrum, **dict(settings))
            root.stages[position].state = state
            root.stages[position].function = Address(address_of(function))
    for index in range(plan.channels):
        root.spectra[index].bins = bins
    return arena
