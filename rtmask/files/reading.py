"""Opens files with FFmpeg, and converts between its frames and blocks."""

import contextlib
import gc
import io
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import av

from ..errors import NotAudioError
from .blocks import BLOCK_SAMPLES, Block
from .chunks import read_chunks

# Playlists would have FFmpeg open other files.
_DEMUXERS = ",".join(av.formats_available - {"hls", "dash", "concat", "imf"})
# PyAV 19 does this unasked, and has no such argument.
KEEP_BAD_TEXT: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if av.__version__ < "19" else {}
)
DTYPES = {"s16": "int16", "s32": "int32", "flt": "float32", "dbl": "float64"}
_SAMPLE_FORMATS = {dtype: name for name, dtype in DTYPES.items()}

if sys.platform != "win32":
    # A child that collected PyAV's spent resamplers would wait for ever for their threads.
    os.register_at_fork(before=gc.collect)


def open_container(path: Path, demuxer: str | None = None, **options: str) -> Any:
    """With no `options`, a file with a stale header is shown only as far as it takes to know it."""
    chunks = read_chunks(path)
    file = (
        io.BytesIO(chunks.mended_start) if chunks.mended_start and not options else f"file:{path}"
    )
    demuxer = "au" if chunks.magic == b".snd" else demuxer  # which is not recognised if unfinished
    options |= {"protocol_whitelist": "file", "format_whitelist": _DEMUXERS}
    try:
        return av.open(file, "r", demuxer, container_options=options, **KEEP_BAD_TEXT)
    except av.FFmpegError as error:
        raise NotAudioError(f"cannot read {path}: it is damaged or is not audio") from error


def demuxer_of(container: Any) -> str:
    return str(container.format.name.split(",")[0])


def is_cover(stream: Any) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def audio_streams(container: Any, path: Path) -> list[Any]:
    """Those that can be decoded, the one that a player would choose first."""
    streams = [stream for stream in container.streams.audio if stream.codec_context]
    streams = [s for s in streams if s.codec_context.format and s.codec_context.channels]
    if not streams:
        if container.streams.audio:
            raise NotAudioError(f"cannot read {path}: it holds no audio that can be decoded")
        raise NotAudioError(f"cannot read {path}: it holds no audio", is_intact=True)
    return sorted(streams, key=lambda s: not s.disposition & av.stream.Disposition.default)


def packets_of(container: Any, streams: Sequence[Any]) -> Iterator[Any]:
    for stream in container.streams:
        if stream not in streams:
            stream.discard = av.stream.Discard.all
    # PyAV ends with empty packets, and stumbles there on a stream that appeared in mid-file.
    with contextlib.suppress(IndexError):
        yield from filter(lambda packet: packet.size, container.demux(streams))


def frame_of(block: Block, layout: str, rate: int) -> Any:
    frame = av.AudioFrame.from_ndarray(
        block.reshape(1, -1), _SAMPLE_FORMATS[block.dtype.name], layout
    )
    frame.rate = rate
    return frame


def blocks_of(frames: Iterable[Any], dtype: str, layout: str, rate: int) -> Iterator[Block]:
    """Frames of any kinds, gathered and converted to one."""
    channels = av.AudioLayout(layout).nb_channels
    length = min(BLOCK_SAMPLES // channels, rate)
    resamplers: dict[tuple[str, str, int], Any] = {}  # which are costly, and gaps alternate kinds
    for kind, run in itertools.groupby(frames, lambda f: (f.format.name, f.layout.name, f.rate)):
        resampler = resamplers.setdefault(
            kind, av.AudioResampler(_SAMPLE_FORMATS[dtype], layout, rate)
        )
        converted = itertools.chain.from_iterable(map(resampler.resample, _gathered(run, length)))
        yield from (frame.to_ndarray().reshape(-1, channels) for frame in converted)
        if kind[2] != rate:
            rest = resamplers.pop(kind).resample(None)
            yield from (frame.to_ndarray().reshape(-1, channels) for frame in rest)


def _gathered(frames: Iterable[Any], length: int) -> Iterator[Any]:
    fifo = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        fifo.write(frame)
        if fifo.samples >= length:
            yield fifo.read()
    if fifo.samples:
        yield fifo.read()
