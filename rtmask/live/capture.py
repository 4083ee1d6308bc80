"""The microphone's callback: mix down, denoise, and add to the rings. It is compiled.

A sound has the same position in both rings, whichever engine denoised it, so two engines crossfade
in step even if their delays differ. What differs is the *lag*: how far the denoised ring's end
trails the original's. That glides from one delay to the other, and the outputs follow it by playing
a little fast or slow.
"""

from ..engine.samples import FLOAT32, float32_at
from ..engine.stream import stream_at
from ..jit.compiler import call, kernel
from ..jit.lanes import LANES, spread, total
from ..jit.structs import Address, Row, Struct, memory_fence, pointer_to
from .ring import Ring, publish, store, store_run, stored

CHUNK = 1024
"""The most samples that are handled in one go."""

_METER_SECONDS, _PAUSE_SECONDS = 0.1, 1.0
_SILENCE = 1e-20
_PAUSE_PROBABILITY = 0.3
_GLIDE = 0.02  # a third of a semitone
# A new engine first hears the live sound, which does not join what it was primed with.
_SETTLING_SECONDS, _CROSSFADE_SECONDS = 0.08, 0.05
_MUTING_SECONDS = 0.01
_NEVER = 1 << 62


class Engine(Struct):
    stream: Address
    delay: int
    chunk: Row
    chunk_address: Address


class Capture(Struct):
    rate: int
    channels: int
    muted: int
    offered: int  # the address of the `Engine` that is wanted
    engine: int  # the one that sounds
    incoming: int  # the one that is taking over, or 0
    crossfade_start: int
    lag: float
    glide: float  # how much the lag grows with each sample
    volume: float
    faults: int  # callbacks that the device flagged
    largest_block: int
    zeros: int  # how many of the latest samples are exactly zero
    input_power: float
    output_power: float
    pause_input_power: float  # the same, where nobody speaks
    pause_output_power: float
    original: Ring
    denoised: Ring
    chunk: Row


capture_at, _engine_at = pointer_to(Capture), pointer_to(Engine)


def on_input(samples: int, _output: int, frames: int, _times: int, flags: int, address: int) -> int:
    """A `PaStreamCallback`."""
    capture = capture_at(address)
    chunk, channels = capture.chunk, capture.channels
    # C passes these as `unsigned long`, which has 32 bits on Windows.
    frames, flags = frames & 0xFFFFFFFF, flags & 0xFFFFFFFF
    capture.faults += flags != 0
    capture.largest_block = max(capture.largest_block, frames)

    for start in range(0, frames, CHUNK):
        count = min(CHUNK, frames - start)
        for n in range(count):
            mixed = 0.0
            for channel in range(channels):
                mixed += float32_at(samples)[(start + n) * channels + channel]
            # The comparison is false for NaN too.
            chunk.values[n] = mixed / channels if abs(mixed) < 1e3 else 0.0
        position = capture.original.written
        store_run(capture.original, position, chunk, count)
        publish(capture.original, position + count)

        if not capture.incoming and capture.offered != capture.engine:
            capture.incoming, capture.crossfade_start = capture.offered, _NEVER
            memory_fence()
        engine = _engine_at(capture.engine)
        _denoise(engine, chunk, count)
        _meter(capture, engine, count)
        if capture.incoming:
            _crossfade(capture, engine, _engine_at(capture.incoming), position, count)
        else:
            store_run(capture.denoised, position - engine.delay, engine.chunk, count)
            _glide(capture, engine.delay, count)
        _release(capture, position + count - int(capture.lag))
    return 0


@kernel
def _denoise(engine: Engine, chunk: Row, count: int) -> None:
    for n in range(0, count, LANES):
        engine.chunk[n] = chunk[n]
    stream = stream_at(engine.stream)
    call(stream.process, stream, engine.chunk_address, FLOAT32, count)


@kernel
def _crossfade(capture: Capture, old: Engine, new: Engine, position: int, count: int) -> None:
    """Store the output of the quicker engine, and blend the slower one's into it as that comes."""
    _denoise(new, capture.chunk, count)
    new_is_slower = new.delay > old.delay
    quick, slow = (old, new) if new_is_slower else (new, old)
    store_run(capture.denoised, position - quick.delay, quick.chunk, count)
    start, length = position - slow.delay, _CROSSFADE_SECONDS * capture.rate
    for n in range(count):
        progress = min(max((start + n - capture.crossfade_start) / length, 0.0), 1.0)
        share = progress if new_is_slower else 1.0 - progress
        if share:
            other = stored(capture.denoised, start + n)
            store(capture.denoised, start + n, other + share * (slow.chunk.values[n] - other))

    _glide(capture, slow.delay, count)
    if capture.crossfade_start == _NEVER and capture.lag >= slow.delay:
        capture.crossfade_start = position + int(_SETTLING_SECONDS * capture.rate)
    if start - capture.crossfade_start >= length:
        capture.engine = capture.incoming
        memory_fence()
        capture.incoming = 0


@kernel
def _glide(capture: Capture, delay: int, count: int) -> None:
    lag = min(max(delay, capture.lag - _GLIDE * count), capture.lag + _GLIDE * count)
    capture.lag, capture.glide = lag, (lag - capture.lag) / count


@kernel
def _release(capture: Capture, end: int) -> None:
    """Hand the denoised sound on to the outputs and the recorder, unless it is muted."""
    ring, volume = capture.denoised, float(capture.volume)
    if capture.muted or volume < 1.0:
        step = (-1.0 if capture.muted else 1.0) / (_MUTING_SECONDS * capture.rate)
        for position in range(ring.written, end):
            volume = min(max(volume + step, 0.0), 1.0)
            store(ring, position, volume * stored(ring, position))
        capture.volume = volume
    publish(ring, max(end, ring.written))


@kernel
def _power(chunk: Row, count: int) -> float:
    chunk[count] = 0.0
    energy = spread(0.0)
    for n in range(0, count, LANES):
        energy += chunk[n] * chunk[n]
    return float(total(energy) / count + _SILENCE)


@kernel
def _meter(capture: Capture, engine: Engine, count: int) -> None:
    before, after = _power(capture.chunk, count), _power(engine.chunk, count)
    capture.zeros = 0 if before > 2 * _SILENCE else capture.zeros + count
    step = count / (count + _METER_SECONDS * capture.rate)
    capture.input_power += step * (before - capture.input_power)
    capture.output_power += step * (after - capture.output_power)
    speech = stream_at(engine.stream).spectra.speech_probability
    if speech < _PAUSE_PROBABILITY and not capture.zeros:
        step = count / (count + _PAUSE_SECONDS * capture.rate)
        capture.pause_input_power += step * (before - capture.pause_input_power)
        capture.pause_output_power += step * (min(after, before) - capture.pause_output_power)
