"""An output's callback: one microphone's sound, or a crossfade between two. It is compiled."""

from ..engine.samples import float32_at
from ..jit.compiler import kernel
from ..jit.structs import Row, Struct, memory_fence, pointer_to
from .capture import capture_at
from .reader import Reader, mix_into

# A microphone that has just been opened stutters, and its engine knows nothing of the noise yet.
_WARM_SECONDS = 0.3


class Playback(Struct):
    rate: int
    channels: int
    muted: int
    offered: int  # the address of the `Reader` that is wanted, or 0
    reader: int  # the one that sounds
    leaving: int  # the one that is fading out
    faults: int  # callbacks that the device flagged
    played: int  # samples ever
    probe: Row  # one second of sound, which is added round and round
    probe_level: float


_playback_at, _reader_at = pointer_to(Playback), pointer_to(Reader)


def on_output(_input: int, samples: int, frames: int, _times: int, flags: int, address: int) -> int:
    """A `PaStreamCallback`."""
    playback, output = _playback_at(address), float32_at(samples)
    channels, level = playback.channels, playback.probe_level
    frames, flags = frames & 0xFFFFFFFF, flags & 0xFFFFFFFF
    playback.faults += flags != 0

    for n in range(frames * channels):
        output[n] = 0.0
    if level:
        for n in range(frames):
            phase = (playback.played + n) % playback.rate
            output[n * channels] = level * playback.probe.values[phase]
    _take_offer(playback)
    for address in (playback.reader, playback.leaving):
        if address:
            audible = address == playback.reader and not playback.muted
            mix_into(_reader_at(address), samples, channels, frames, audible)
    for n in range(frames):
        sample = min(max(output[n * channels], -1.0), 1.0)
        for channel in range(channels):
            output[n * channels + channel] = sample
    playback.played += frames
    return 0


@kernel
def _take_offer(playback: Playback) -> None:
    offered = playback.offered
    memory_fence()
    if playback.leaving:
        leaving = _reader_at(playback.leaving)
        if leaving.volume == 0.0 and leaving.last_sample == 0.0:
            playback.leaving = 0
    elif offered and offered != playback.reader:
        capture = capture_at(_reader_at(offered).capture)
        is_warm = capture.denoised.written > _WARM_SECONDS * capture.rate
        if is_warm or not playback.reader or not _reader_at(playback.reader).flowing:
            playback.leaving = playback.reader
            memory_fence()
            playback.reader = offered
