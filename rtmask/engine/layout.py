"""Lays out a stream's memory and wires its stages together."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..jit.compiler import address_of
from ..jit.lanes import LANES, padded
from ..jit.language import KernelError
from ..jit.python import builtin, new_interpreter
from ..jit.structs import FIELD_BYTES, Address, Arena
from . import samples, stream
from .entry import Entry, process_block
from .framing import Channel, Frames, plan_framing
from .spectrum import NARROW_BINS, WIDE_BINS, Spectrum, StageState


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


def new_stream(plan: Plan) -> Entry:
    fresh = lay_out(plan)
    return Entry(Arena(fresh.memory[: fresh.used]))


def way_in(running: Entry) -> Callable[[Any, Any], Any]:
    """`entry.process_block` for this stream."""
    return builtin(process_block, running.arena.memory)


def speech_probabilities(plan: Plan, running: Entry) -> "memoryview[float]":
    """A view of each channel's, which is far quicker to read than a struct's field."""
    step = len(Spectrum.fields) * FIELD_BYTES
    start = running.spectra.start + Spectrum.fields["speech_probability"][0]
    return running.arena.bytes[start : start + plan.channels * step].cast("f")[:: step // 4]


def restart_stream(running: Entry, plan: Plan) -> None:
    """Go back to the start in the same memory, which a device callback may be using."""
    fresh = lay_out(plan)
    running.arena.memory[:] = fresh.memory[: fresh.used]


def save_stream(running: Entry) -> bytes:
    return running.arena.memory.tobytes()


def restore_stream(running: Entry, plan: Plan, saved: bytes) -> None:
    """Carry on from `save_stream`, which this version of rtmask may have run in any process."""
    fresh, memory = lay_out(plan), running.arena.memory
    if len(saved) != len(memory):
        raise ValueError("this Denoiser was pickled on another kind of processor; make a new one")
    memory[:] = np.frombuffer(saved, np.uint8)
    for start in fresh.address_fields:
        memory[start : start + FIELD_BYTES] = fresh.memory[start : start + FIELD_BYTES]


def limit_attenuation(running: stream.Stream, decibels: float | None) -> None:
    """Hold every gain between `decibels` down and 1, or with None leave it free."""
    running.wanted_floor = 0.0 if decibels is None else 10 ** (-decibels / 20)
    running.ceiling = math.inf if decibels is None else 1.0


def state_type(stage: Callable[..., None]) -> type[StageState]:
    match [*inspect.get_annotations(stage, eval_str=True).values()]:
        case [first, type() as state, None] if first is Spectrum and issubclass(state, StageState):
            return state
    raise KernelError(
        f"write the stage as {stage.__name__}(spectrum: Spectrum, state: Own) -> None,"
        " where Own is a subclass of StageState"
    )


@functools.lru_cache(maxsize=32)
def lay_out(plan: Plan) -> Arena:
    frames, arena = plan.frames, Arena()
    root = arena.new(Entry)
    root.channel_count, root.stage_count = plan.channels, len(plan.steps)
    root.linked_count = plan.channels if plan.linked else 1
    root.lead = root.block_size = 1
    root.python = new_interpreter(arena)
    limit_attenuation(root, None)
    root.process = Address(address_of(stream.process))
    root.process_into = Address(address_of(stream.process_into))
    root.run_hop = Address(address_of(stream.run_hop))
    root.decode = Address(address_of(samples.decode))
    root.encode = Address(address_of(samples.encode))
    root.framing = plan_framing(arena, frames)
    root.channels = arena.new(Channel, plan.channels, row_length=frames.fft_size + LANES)
    root.fill(interleaved=np.zeros(frames.hop * plan.channels))

    # Stages work up to 4 kHz at any rate, and those that look up to 8 kHz find zeros there.
    bins = max(frames.bins, NARROW_BINS + 1)
    row_length = padded(max(bins, WIDE_BINS + 1))
    root.spectra = arena.new(Spectrum, plan.channels, row_length=row_length)
    root.stages = arena.new(stream.Stage, plan.channels * len(plan.steps))
    for index in range(0, plan.channels, root.linked_count):
        spectrum = root.spectra[index]
        spectrum.channels = root.linked_count
        spectrum.trust_below = spectrum.trust_above = 1
        spectrum.bin_hz = plan.sample_rate / frames.fft_size
        spectrum.top_hz = plan.sample_rate / 2
        spectrum.hop_share = frames.hop / frames.fft_size
        spectrum.pace = 1 / round(frames.length / 2 / frames.hop)
        for position, (function, settings) in enumerate(plan.steps, index * len(plan.steps)):
            state = arena.new(state_type(function), row_length=row_length)
            state.prepare(spectrum, **dict(settings))
            state.complete(row_length)
            root.stages[position].state = state
            root.stages[position].function = Address(address_of(function))
    for index in range(plan.channels):
        root.spectra[index].bins = bins
    return arena
