"""The microphone's callback: mix down, denoise, and append to the rings. It is compiled."""

import numpy as np

from ..engine.samples import FLOAT32, float32_at
from ..engine.stream import stream_at
from ..jit.compiler import call, kernel
from ..jit.lanes import LANES, spread, total
from ..jit.structs import Address, Arena, Row, Struct, pointer_to
from .resampler import Ring, append, new_ring

RING_SECONDS = 10
"""How long the recorder may fall behind."""

_CHUNK = 1024
_METER_SECONDS, _PAUSE_SECONDS = 0.1, 1.0
_SILENCE = 1e-20
_PAUSE_PROBABILITY = 0.3


class Capture(Struct):
    stream: Address
    rate: int
    channels: int
    deaf: int  # set while what arrives is not the chosen microphone
    faults: int  # callbacks that the device flagged
    largest_block: int
    input_power: float
    output_power: float
    pause_input_power: float  # the same, where nobody speaks
    pause_output_power: float
    original: Ring
    denoised: Ring
    chunk: Row
    chunk_address: Address


def new_capture(arena: Arena, rate: int, channels: int, margin: int) -> Capture:
    capture = arena.new(Capture, row_length=_CHUNK + LANES)
    capture.rate, capture.channels = rate, channels
    capture.original = new_ring(arena, rate)
    capture.denoised = new_ring(arena, RING_SECONDS * rate, margin)
    return capture


def connect(capture: Capture, stream_address: int) -> None:
    """Give the callback its engine, once the arena has stopped moving."""
    capture.stream = Address(stream_address)
    capture.chunk_address = Address(np.asarray(capture.chunk).ctypes.data)


_capture_at = pointer_to(Capture)


def on_input(samples: int, _output: int, frames: int, _times: int, flags: int, address: int) -> int:
    """A `PaStreamCallback`."""
    capture = _capture_at(address)
    stream, chunk, channels = stream_at(capture.stream), capture.chunk, capture.channels
    # C passes these as `unsigned long`, which has 32 bits on Windows.
    frames, flags = frames & 0xFFFFFFFF, flags & 0xFFFFFFFF
    capture.faults += flags != 0
    capture.largest_block = max(capture.largest_block, frames)

    for start in range(0, frames, _CHUNK):
        count = min(_CHUNK, frames - start)
        for n in range(count):
            mixed = 0.0
            for channel in range(channels):
                mixed += float32_at(samples)[(start + n) * channels + channel]
            # The comparison is false for NaN too.
            chunk.values[n] = mixed / channels if abs(mixed) < 1e3 and not capture.deaf else 0.0
        append(capture.original, chunk, count)
        before = _power(chunk, count)
        call(stream.process, stream, capture.chunk_address, FLOAT32, count)
        append(capture.denoised, chunk, count)
        _meter(capture, before, _power(chunk, count), count, stream.spectra.speech_probability)
    return 0


@kernel
def _power(chunk: Row, count: int) -> float:
    chunk[count] = 0.0
    energy = spread(0.0)
    for n in range(0, count, LANES):
        energy += chunk[n] * chunk[n]
    return float(total(energy) / count + _SILENCE)


@kernel
def _meter(capture: Capture, before: float, after: float, count: int, speech: float) -> None:
    step = count / (count + _METER_SECONDS * capture.rate)
    capture.input_power += step * (before - capture.input_power)
    capture.output_power += step * (after - capture.output_power)
    if speech < _PAUSE_PROBABILITY and before > 2 * _SILENCE:
        step = count / (count + _PAUSE_SECONDS * capture.rate)
        capture.pause_input_power += step * (before - capture.pause_input_power)
        capture.pause_output_power += step * (min(after, before) - capture.pause_output_power)
