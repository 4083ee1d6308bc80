"""The formats that libsndfile lacks (m4a, mp4, webm), through the `av` extra."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AudioFileError, missing_extra
from .formats import AV_FORMATS
from .reading import BLOCK_SAMPLES, Block, Recording

_BITS_PER_CHANNEL_SECOND = 96_000
_CONTAINER_TAGS = {"major_brand", "minor_version", "compatible_brands", "encoder", "duration"}


def _library(path: Path) -> Any:
    try:
        import av
    except ImportError as error:
        raise missing_extra(str(path), "av") from error
    return av


def open_for_reading(path: Path, stack: contextlib.ExitStack) -> Recording:
    av = _library(path)
    # Given a file and only these formats, FFmpeg takes no name for a URL and follows no playlist.
    options = {"format_whitelist": "mov,matroska,aac,ogg,wav,mp3,flac"}
    try:
        file = stack.enter_context(path.open("rb"))
        container = stack.enter_context(
            av.open(file, container_options=options, metadata_errors="replace")
        )
    except av.FFmpegError as error:
        raise AudioFileError(f"cannot read {path}: it is damaged or is not audio") from error
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        raise AudioFileError(f"cannot read {path}: it holds no audio that can be decoded")
    stream = container.streams.audio[0]
    # AAC fills out its last frame, and only the container knows where the sound ends.
    is_exact = "mp4" in container.format.name and stream.duration
    frames = round(stream.duration * stream.time_base * stream.rate) if is_exact else 0
    others = {
        "cover art"
        if other.disposition & av.stream.Disposition.attached_pic
        else f"a {other.type} track"
        for other in container.streams
        if other is not stream
    }
    tags = {name.lower(): text for name, text in container.metadata.items()}
    tags = {name: text for name, text in tags.items() if name not in _CONTAINER_TAGS}
    blocks = _decode(av, container, stream, frames, path)
    return Recording(stream.rate, stream.channels, "", "", frames, tags, blocks, tuple(others))


def _decode(av: Any, container: Any, stream: Any, frames: int, path: Path) -> Iterator[Block]:
    channels, done = stream.channels, 0
    resampler = av.AudioResampler("flt", stream.layout, stream.rate, BLOCK_SAMPLES // channels)

    def decoded() -> Iterator[Any]:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                if not packet.is_corrupt:  # which is how the last packet of a cut file is marked
                    raise
        yield None

    try:
        for frame in decoded():
            if frame is not None:
                frame.pts = None
            for converted in resampler.resample(frame):
                block = converted.to_ndarray().reshape(-1, channels)
                is_filling = frames and 0 < done + len(block) - frames < 2048
                yield block[: max(0, frames - done)] if is_filling else block
                done += len(block)
    except (av.FFmpegError, ValueError) as error:
        raise AudioFileError(
            f"cannot read {path}: it is damaged near {done / stream.rate:.0f} s"
        ) from error


@contextlib.contextmanager
def open_for_writing(
    path: Path, name: Path, like: Recording, tags: dict[str, str]
) -> Iterator[Callable[[Block], None]]:
    av = _library(name)
    container_name, codec = AV_FORMATS[name.suffix.lower()]
    rates = av.Codec(codec, "w").audio_rates
    written = 0

    def write(block: Block) -> None:
        nonlocal written
        samples = block if block.dtype == np.int16 else block.astype(np.float32)
        sample_format = "s16" if block.dtype == np.int16 else "flt"
        frame = av.AudioFrame.from_ndarray(
            samples.reshape(1, -1), sample_format, stream.layout.name
        )
        frame.sample_rate, frame.pts = like.rate, written
        written += len(block)
        container.mux(stream.encode(frame))

    try:
        # In an MP4's usual milliseconds the length could not be stated to the sample.
        options = (
            {"movie_timescale": str(like.rate)} if container_name in ("ipod", "mp4", "mov") else {}
        )
        with (
            path.open("wb") as file,
            av.open(file, "w", container_name, container_options=options) as container,
        ):
            container.metadata.update(tags)
            rate = like.rate if like.rate in rates else 48000
            stream = container.add_stream(codec, rate, layout=f"{like.channels}c")
            stream.bit_rate = like.channels * min(_BITS_PER_CHANNEL_SECOND, 4 * rate)
            yield write
            container.mux(stream.encode(None))
    except (av.FFmpegError, ValueError) as error:
        raise AudioFileError(f"cannot write {name}: {error}") from error
