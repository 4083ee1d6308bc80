"""Chooses how a track is encoded, by trying what the encoder and the container will give back."""

import contextlib
import functools
import io
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import av
import numpy as np
import soundfile

from .blocks import Block
from .formats import Format
from .reading import blocks_of, frame_of
from .track import Track

_ENCODERS = {"opus": "libopus", "mp3": "libmp3lame"}
_USUAL_BITS_PER_CHANNEL = 96_000
_MP3_KILOBITS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_SURROUND = ("quad", "5.0", "5.0(side)", "5.1", "5.1(side)", "6.1", "6.1(back)", "7.1")
_VORBIS_ORDER = ("FL", "FC", "FR", "SL", "SR", "BL", "BR", "BC", "LFE")
_REFUSALS = (av.FFmpegError, ValueError, IndexError, soundfile.LibsndfileError)


class Encoding(NamedTuple):
    codec: str
    rate: int
    layout: str
    given_layout: str  # what the encoder is told that the blocks have; it moves their channels
    sample_format: str
    bit_rate: int
    # Found by the trial:
    lag: int = 0  # by how many samples the sound would come back late
    shortfall: int = 0  # how many samples the encoder keeps to itself at the end
    stated_layout: str = ""


def depth_of(codec: str, sample_format: str) -> str:
    """As in the names of PCM codecs: s16, s24, s32, f32 or f64."""
    if codec.startswith(("pcm_s32", "pcm_f32", "pcm_f64")):
        return codec[4:7]
    is_lossless = av.Codec(codec).lossless
    return "s24" if is_lossless and not sample_format.startswith(("s16", "u8")) else "s16"


def choose(track: Track, format_: Format, keeps_codec: bool, may_change: bool) -> Encoding | None:
    """The nearest to the track's own encoding that works."""
    depth = depth_of(track.codec, track.decoder.format.name)
    codecs = [track.codec] if keeps_codec else []
    if may_change:
        codecs += [format_.codec] if format_.codec != "pcm" else []
        codecs += [f"pcm_{depth}le", f"pcm_{depth}be"] * (format_.codec in ("pcm", "flac"))
    if format_.muxer == "mp4":  # few programs read its way of holding PCM
        codecs = [codec for codec in codecs if not codec.startswith("pcm")]
    attempts = [(codec, layouts) for codec in codecs for layouts in _layouts(track)]
    if may_change and 2 < track.channels <= 8:
        attempts.append((format_.codec, ("stereo", track.layout)))
    own_bit_rate = 0 if track.decoder.codec.lossless else track.bit_rate()
    for codec, (layout, given) in attempts:
        with contextlib.suppress(*_REFUSALS):
            encoder = av.Codec(_ENCODERS.get(codec, codec), "w")
            names = [form.name for form in encoder.audio_formats or ()]
            wanted = "flt" if not encoder.lossless else "s16" if depth == "s16" else "s32"
            wanted = track.decoder.format.packed.name if codec == track.codec else wanted
            sample_format = min(names, key=lambda name: not name.startswith(wanted))
            rates = sorted(encoder.audio_rates or [track.rate, 48000], key=_nearest(track.rate))
            rates = rates[:2] if may_change else [track.rate]
            bit_rate = _bit_rate(track, own_bit_rate, encoder, layout)
            for rate, bits in itertools.product(rates, dict.fromkeys([bit_rate, 0])):
                if found := _try(
                    Encoding(codec, rate, layout, given, sample_format, bits), format_
                ):
                    return found
    return None


def _nearest(wanted: int) -> Any:
    return lambda rate: (rate < wanted, abs(rate - wanted))


def _layouts(track: Track) -> Iterator[tuple[str, str]]:
    """Its own; then those with a speaker for each channel; then the channels in their order."""
    speakers = speakers_of(track.layout)
    if track.channels > 2:
        yield track.layout, track.layout
        for layout in _SURROUND:
            if len(speakers) <= len(others := speakers_of(layout)) and {*speakers} <= {*others}:
                yield layout, track.layout
    usual = av.AudioLayout(f"{track.channels}c").name if track.channels <= 8 else track.layout
    yield usual, usual


def speakers_of(layout: str) -> list[str]:
    """Where there is one surround pair, formats differ on whether it is at the side or the back."""
    names = [channel.name for channel in av.AudioLayout(layout).channels]
    return names if "SL" in names else [{"BL": "SL", "BR": "SR"}.get(name, name) for name in names]


def _bit_rate(track: Track, own: int, encoder: Any, layout: str) -> int:
    codec = encoder.canonical_name
    if encoder.lossless:
        return 0
    if codec != track.codec:
        per_channel = min(_USUAL_BITS_PER_CHANNEL, 4 * track.rate)
        own = max(own, per_channel * av.AudioLayout(layout).nb_channels)
    elif "HE-AAC" in (track.decoder.profile or ""):
        own *= 2  # plain AAC, which is all that FFmpeg writes, needs that much more
    elif codec == "opus":
        own += own // 10  # on speech, its encoder stays below the rate that it is asked for
    if codec == "mp3":
        return 1000 * next((legal for legal in _MP3_KILOBITS if legal >= own / 1010), 320)
    return min(own, 256_000 * track.channels) if codec == "opus" else own


@functools.lru_cache(64)
def _try(encoding: Encoding, format_: Format) -> Encoding | None:
    """Write a burst of noise in memory and read it back."""
    given, file = av.AudioLayout(encoding.given_layout), io.BytesIO()
    burst = np.zeros((3 * 4096, given.nb_channels), np.float32)
    burst[4096:5120, 0] = np.random.default_rng(0).uniform(-0.3, 0.3, 1024)
    try:
        with av.open(file, "w", format_.muxer) as output:
            packets = [*itertools.chain(*encode(output, encoding, [burst], encoding.rate)[1])]
            delay = -round(packets[0].pts * packets[0].time_base * encoding.rate)
            output.mux(packets)
        with av.open(io.BytesIO(file.getvalue()), "r", format_.demuxer) as written:
            stream = written.streams.audio[0]
            decoder = stream.codec_context
            codec, layout, rate = decoder.codec.canonical_name, decoder.layout.name, decoder.rate
            blocks = blocks_of(written.decode(stream), "float32", layout, encoding.rate)
            heard = np.concatenate([*blocks])
    except _REFUSALS:
        return None
    channels = av.AudioLayout(encoding.layout).nb_channels
    is_unstated = layout == f"{channels} channels"
    # These name no speakers for a layout that they lack, and a near one is better.
    if codec in ("aac", "opus") and channels <= 8:
        is_unstated &= encoding.layout == av.AudioLayout(f"{channels}c").name
    has_layout = layout == encoding.layout or is_unstated or encoding.layout.endswith("channels")
    has_codec = codec == encoding.codec or {codec, encoding.codec} == {"mp2", "mp3"}  # one label
    if not (has_codec and has_layout and (rate == encoding.rate or codec == "opus")):
        return None
    codec = encoding.codec
    size = 4 * len(burst)
    match = np.fft.irfft(np.fft.rfft(heard[:, 0], size) * np.fft.rfft(burst[:, 0], size).conj())
    lag = (int(match.argmax()) + size // 2) % size - size // 2
    if _hides_delay(format_.muxer, codec):
        lag = delay
    shortfall = 0 if av.Codec(_ENCODERS.get(codec, codec), "w").delay else delay
    return encoding._replace(lag=lag, shortfall=shortfall, stated_layout=layout)


def _hides_delay(muxer: str, codec: str) -> bool:
    """Players disagree on the delay that Matroska states for any codec but Opus."""
    return muxer == "matroska" and codec in ("aac", "mp3", "mp2", "ac3", "eac3")


def encode(
    output: Any, encoding: Encoding, blocks: Iterable[Block], rate: int, start: float = 0
) -> tuple[Any, Iterator[list[Any]]]:
    """Add a stream to `output` whose sound begins at `start`. Gives it, and batches of packets."""
    frames = _frames(blocks, encoding, rate, start)
    if encoding.codec == "vorbis":
        return _encode_vorbis(output, encoding, frames, start)
    settings: dict[str, Any] = {
        "layout": encoding.layout,
        "format": encoding.sample_format,
        "bit_rate": encoding.bit_rate,
    }
    hides_delay = _hides_delay(output.format.name, encoding.codec)
    home: Any = av.open(io.BytesIO(), "w", "matroska") if hides_delay else output
    name = _ENCODERS.get(encoding.codec, encoding.codec)
    # Below 7, the LAME in PyAV 18 and 19 adds 8 dB more error than other builds do at any level.
    options = {"compression_level": "7"} if encoding.codec == "mp3" else {}
    if encoding.codec == "opus" and encoding.layout in ("5.0", "6.1"):
        options = {"mapping_family": "1"}  # without which FFmpeg shuffles these two
    stream = encoder = home.add_stream(name, encoding.rate, options, thread_count=1, **settings)
    encoder.codec_context.open()
    if hides_delay:  # a copy made before the header is written knows nothing of the delay
        extradata = encoder.codec_context.extradata
        stream = output.add_stream_from_template(encoder, extradata=extradata, **settings)

    def batches() -> Iterator[list[Any]]:
        for frame in itertools.chain(frames, [None]):
            packets = encoder.encode(frame)
            for packet in packets if hides_delay else ():
                packet.stream = stream
            yield packets

    return stream, batches()


def _frames(blocks: Iterable[Block], encoding: Encoding, rate: int, start: float) -> Iterator[Any]:
    """Where a format cannot say that its encoder is late, the first samples make way."""
    early, position = round(encoding.lag * rate / encoding.rate), round(start * rate)
    position += early
    frame = None
    for block in blocks:
        if early < 0:
            block = np.pad(block, [(-early, 0), (0, 0)])
        block, early = block[max(early, 0) :], max(early - len(block), 0)
        if len(block):
            frame = frame_of(block, encoding.given_layout, rate)
            frame.pts, position = position, position + len(block)
            yield frame
    if frame and encoding.shortfall:
        silence = np.zeros((encoding.shortfall, block.shape[1]), block.dtype)
        frame = frame_of(silence, encoding.given_layout, rate)
        frame.pts = position
        yield frame


def _encode_vorbis(
    output: Any, encoding: Encoding, frames: Iterable[Any], start: float
) -> tuple[Any, Iterator[list[Any]]]:
    """PyAV comes without libvorbis, so libsndfile encodes the track, and its packets are copied."""
    speakers = [channel.name for channel in av.AudioLayout(encoding.layout).channels]
    order = sorted(range(len(speakers)), key=lambda n: "".join(_VORBIS_ORDER).find(speakers[n]))
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    with _vorbis_file(file, encoding) as sound:
        for block in blocks_of(frames, "float32", encoding.layout, encoding.rate):
            sound.write(block[:, order] if len(order) <= 8 else block)
    file.write(b"\0")  # libsndfile does not report a full disk
    file.seek(0)
    encoded: Any = av.open(file, "r", "ogg")
    stream = output.add_stream_from_template(encoded.streams[0])

    def batches() -> Iterator[list[Any]]:
        offset, following = round(start * encoding.rate), 0
        end = offset + sound.frames
        with file, encoded:
            for packet in filter(lambda packet: packet.size, encoded.demux()):
                packet.pts = packet.dts = following if packet.pts is None else packet.pts + offset
                packet.duration = min(packet.duration, end - packet.pts)  # the last is padded
                packet.stream, following = stream, packet.pts + packet.duration
                yield [packet]

    return stream, batches()


def _vorbis_file(file: IO[bytes], encoding: Encoding) -> soundfile.SoundFile:
    """At the lowest quality that has the bit rate, which only the header that it writes reveals."""
    channels = av.AudioLayout(encoding.layout).nb_channels
    form = ("w", encoding.rate, channels, "VORBIS", None, "OGG")
    for quality in range(11):
        with soundfile.SoundFile(
            header := io.BytesIO(), *form, compression_level=1 - quality / 10
        ) as sound:
            sound.write(np.zeros((1, channels)))
        if int.from_bytes(header.getvalue()[48:52], "little") >= encoding.bit_rate:
            break
    return soundfile.SoundFile(os.dup(file.fileno()), *form, compression_level=1 - quality / 10)
