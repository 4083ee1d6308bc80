"""The compiled path: blocks of any length in, one hop at a time through the stages, and out."""

from ..jit.compiler import call, kernel
from ..jit.lanes import LANES
from ..jit.structs import Address, Row, Struct, pointer_to
from .framing import Channel, Framing, analyse, synthesise
from .g711 import ALAW_SILENCE
from .samples import ALAW, SAMPLE_BYTES
from .spectrum import Spectrum, StageState

# Exact zeros are a muted microphone, and would teach the tracker that there is no noise.
_MOST_MUTED_TO_LEARN = 0.125
# A change of floor takes up to 50 ms, so that it does not click.
_FLOOR_STEP = 0.2


class Stage(Struct):
    function: Address
    state: StageState


class Stream(Struct):
    floor: float  # on amplitude
    wanted_floor: float
    ceiling: float
    started: int
    lead: int  # the delay is two hops less this
    filled: int  # samples of the next hop that have arrived
    channel_count: int
    linked_count: int  # neighbouring channels that share a gain
    stage_count: int
    process: Address
    process_into: Address
    run_hop: Address
    decode: Address
    encode: Address
    framing: Framing
    channels: Channel
    spectra: Spectrum
    stages: Stage  # `stage_count` for each channel, the noise tracker first
    interleaved: Row


stream_at = pointer_to(Stream)


def process(stream: Stream, address: int, sample_format: int, length: int) -> None:
    """Replace the samples at `address` by the output."""
    call(stream.process_into, stream, address, address, sample_format, length)


def process_into(stream: Stream, source: int, target: int, sample_format: int, length: int) -> None:
    """Take `length` samples of each channel, interleaved, and write as many of output."""
    hop, count = stream.framing.hop, stream.channel_count
    newest = stream.framing.length - hop
    filled = stream.filled
    while length > 0:
        taken = min(length, hop - filled)
        if count == 1:
            frame = stream.channels.frame + (newest + filled)
            call(stream.decode, source, sample_format, taken, frame)
        else:
            call(stream.decode, source, sample_format, taken * count, stream.interleaved)
            for index in range(count):
                frame = stream.channels[index].frame + (newest + filled)
                _copy(stream.interleaved + index, count, frame, 1, taken)

        ready = hop + filled + stream.lead
        filled += taken
        if filled == hop:
            call(stream.run_hop, stream, ALAW_SILENCE if sample_format == ALAW else 0.0)
            filled, ready = 0, ready - hop

        output = stream.channels.finished + ready
        if count > 1:
            output = stream.interleaved
            for index in range(count):
                _copy(stream.channels[index].finished + ready, 1, output + index, count, taken)
        call(stream.encode, target, sample_format, taken * count, output)
        size = taken * count * SAMPLE_BYTES[sample_format]
        source, target = source + size, target + size
        length -= taken
    stream.filled = filled


@kernel
def _copy(source: Row, source_step: int, target: Row, target_step: int, count: int) -> None:
    for n in range(count):
        target.values[n * target_step] = source.values[n * source_step]


def run_hop(stream: Stream, silence: float) -> None:
    step = _FLOOR_STEP * stream.spectra.pace if stream.started else 1.0
    stream.floor = min(max(stream.wanted_floor, stream.floor - step), stream.floor + step)
    stream.started = 1

    for first in range(0, stream.channel_count, stream.linked_count):
        spectrum, last = stream.spectra[first], first + stream.linked_count
        muted = 1.0
        for index in range(first, last):
            share = analyse(stream.framing, stream.channels[index], stream.spectra[index], silence)
            muted = min(muted, share)
            if index > first:
                for k in range(0, spectrum.bins, LANES):
                    spectrum.power[k] += stream.spectra[index].power[k]

        if muted < 1.0:
            learns = spectrum.learns = muted <= _MOST_MUTED_TO_LEARN
            # Until it has learnt something, the tracker starts anew from whatever there is.
            for index in range(
                0 if learns or not spectrum.frames_learnt else 1, stream.stage_count
            ):
                stage = stream.stages[first * stream.stage_count + index]
                call(stage.function, spectrum, stage.state)
            spectrum.frames_learnt += learns
        else:
            spectrum.speech_probability = 0.0

        for index in range(first, last):
            channel, own = stream.channels[index], stream.spectra[index]
            synthesise(stream.framing, channel, own, spectrum.gain, stream.floor, stream.ceiling)
