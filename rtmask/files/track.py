"""Decodes an audio track, and keeps every sound at its time."""

import contextlib
import itertools
import math
import mmap
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from statistics import median_high
from typing import Any

import av
import numpy as np

from ..errors import NotAudioError
from .blocks import BLOCK_SAMPLES, Block, check_limits
from .chunks import read_chunks
from .formats import FORMATS
from .reading import (
    DTYPES,
    audio_streams,
    blocks_of,
    demuxer_of,
    frame_of,
    open_container,
    packets_of,
)

# These hold no times, only packets.
_BARE = ("mp3", "aac", "ac3", "eac3")
_STATING_THEIR_LENGTH = ("mov", "matroska", "flac", "wv", "tta", "ape")
# Times jitter and drift. A gap is a step, or much drift, that the next few frames confirm.
_STEP_SECONDS, _DRIFT_SECONDS, _FRAMES_AHEAD = 0.01, 0.1, 8
LONGEST_GAP_SECONDS = 3600


def _skip_whole_delay(first: Any) -> None:
    """Below 48 kHz, FFmpeg 5 gave the container a shorter delay than Opus' own header has."""
    skip = first.get_sidedata("skip_samples")
    delay = (first.stream.codec_context.extradata or b"")[10:12]
    if skip and int.from_bytes(bytes(skip)[:4], "little") < int.from_bytes(delay, "little"):
        memoryview(skip)[:2] = delay
        first.set_sidedata(skip)


class Track:
    """An audio track, by default the main one. It opens the file anew, to be read at any pace."""

    def __init__(self, path: Path, stack: contextlib.ExitStack, index: int | None = None) -> None:
        self.path, self._stack, self.chunks = path, stack, read_chunks(path)
        self._file = stack.enter_context(path.open("rb"))
        self._container = container = self._open()
        stream = audio_streams(container, path)[0] if index is None else container.streams[index]
        self.stream, self.decoder = stream, (decoder := stream.codec_context)
        self.rate, self.channels = check_limits(path, decoder.rate, decoder.channels)
        self.codec, self.layout = decoder.codec.canonical_name, decoder.layout.name
        self.dtype = DTYPES.get(decoder.format.packed.name, "float32")
        self.demuxer = demuxer_of(container)
        self.seconds = (container.duration or 0) / av.time_base  # perhaps a guess
        if self.chunks.mended_start and decoder.bit_rate:
            self.seconds = 8 * len(self.chunks.samples) / decoder.bit_rate
        self.frames = 0  # given so far
        self._first_loss, self._lost_seconds, self._change = math.inf, 0.0, ""
        self._decoded, self._has_ended = self._decode(), False
        self._ahead = deque(itertools.islice(self._decoded, _FRAMES_AHEAD))
        if not self._ahead and not self.codec.startswith("pcm"):
            raise NotAudioError(f"cannot read {path}: it holds no audio that can be decoded")
        is_doubtful = self._has_ended or self._first_loss < math.inf
        if is_doubtful and self.demuxer in (*_BARE, "mpeg") and path.suffix.lower() not in FORMATS:
            raise NotAudioError(f"cannot read {path}: it is not audio")  # but looks so by chance
        # Some muxers put the wait for the picture after the first frame.
        self.start = median_high([late for late, _ in self._ahead][:3] or [0.0])

    def bit_rate(self) -> int:
        stated, size, ticks, last = self.decoder.bit_rate or 0, 0, 0, 0
        is_guessed = self.codec == "aac" or (self.demuxer == "mp3" and not self.stream.start_time)
        if stated and not is_guessed:
            return stated
        with open_container(self.path) as container, contextlib.suppress(av.FFmpegError):
            for packet in packets_of(container, [container.streams[self.stream.index]]):
                size, ticks, last = size + packet.size, ticks + (packet.duration or 0), packet.pts
        measured = round(8 * size / float((ticks or last or 1) * self.stream.time_base))
        return stated if abs(measured - stated) < stated / 200 else measured

    def notices(self) -> list[str]:
        lines = [self._change] if self._change else []
        if self._first_loss < math.inf:
            amount = f"{self._lost_seconds:.2f} s of" if self._lost_seconds else "some"
            lines.append(f"{amount} audio is missing or damaged, first at {self._first_loss:.1f} s")
        return [f"{self.path}: {line}" for line in lines]

    def blocks(self) -> Iterator[Block]:
        """All that decodes, with silence in the gaps."""
        stream, is_alone = self.stream, len(self._container.streams) == 1
        end = self.seconds if is_alone else 0
        if stream.duration:
            end = float(((stream.start_time or 0) + stream.duration) * stream.time_base)
        stated = round((end - self.start) * self.rate)
        pads_its_end = self.demuxer == "mov" and not self.decoder.codec.lossless
        for block in blocks_of(self._in_time(), self.dtype, self.layout, self.rate):
            excess = self.frames + len(block) - stated
            if pads_its_end and self._has_ended and 0 < excess < 2048:
                block = block[:-excess]
            self.frames += len(block)
            yield block
        if self.demuxer in _STATING_THEIR_LENGTH and stated - self.frames > self.rate / 4:
            self._lose(self.frames / self.rate, (stated - self.frames) / self.rate)

    def silence(self, seconds: float) -> Iterator[Block]:
        frames, length = round(seconds * self.rate), BLOCK_SAMPLES // self.channels
        for done in range(0, frames, length):
            yield np.zeros((min(length, frames - done), self.channels), self.dtype)

    def _lose(self, at: float, seconds: float = 0) -> None:
        self._first_loss = min(self._first_loss, max(at, 0))
        self._lost_seconds += seconds

    def _in_time(self) -> Iterator[Any]:
        ahead, settled, last_drift, played = self._ahead, self.start, 0.0, 0.0
        longest_gap = min(LONGEST_GAP_SECONDS, self.seconds or math.inf)
        while ahead:
            lateness, frame = ahead.popleft()
            ahead.extend(itertools.islice(self._decoded, 1))
            drift = lateness - settled
            if drift - last_drift > _STEP_SECONDS or abs(drift) > _DRIFT_SECONDS:
                gap = min([drift, *(later - settled for later, _ in ahead)], key=abs)
                if (_DRIFT_SECONDS if self._has_ended else _STEP_SECONDS) < gap <= longest_gap:
                    self._lose(played, gap)
                    yield from (frame_of(b, self.layout, self.rate) for b in self.silence(gap))
                    settled, played = settled + gap, played + gap
                elif abs(gap) > 1:  # the clock has been set, as where two files are joined
                    settled += gap
                    if gap > 0:
                        self._lose(played)
            last_drift = lateness - settled
            if frame.rate != self.rate or frame.layout.nb_channels != self.channels:
                self._change = self._change or (
                    f"it turns {frame.layout.name} at {frame.rate} Hz after {played:.1f} s;"
                    f" the output stays {self.layout} at {self.rate} Hz"
                )
            played += frame.samples / frame.rate
            yield frame

    def _decode(self) -> Iterator[tuple[float, Any]]:
        """Each frame, after how much later it belongs than the lengths of those before put it."""
        tick, is_bare = float(self.stream.time_base), self.demuxer in _BARE
        played, lateness, size, end = 0.0, 0.0, 0, 0
        for decoder, packet in self._packets():
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                if not (is_bare and self._has_tag_at(end)):
                    self._lose(played)
                continue
            if (
                is_bare and packet and frames
            ):  # only the bytes that were passed over show what time was lost
                if played and packet.pos > end and not self._has_tag_at(end):
                    each = frames[0].samples / frames[0].rate
                    lateness += each * round((packet.pos - end) * played / size / each)
                size, end = size + packet.size, packet.pos + packet.size
            for frame in frames:
                # AVI's later times are worked out from a header that is often wrong.
                if frame.pts is not None and not (is_bare or (played and self.demuxer == "avi")):
                    lateness = frame.pts * tick - played
                played += frame.samples / frame.rate
                yield lateness, frame
        self._has_ended = True

    def _has_tag_at(self, position: int) -> bool:
        self._file.seek(position)
        return self._file.read(3) in (b"ID3", b"TAG", b"APE")

    def _packets(self) -> Iterator[tuple[Any, Any]]:
        """Each packet after its decoder. None drains a decoder."""
        container, stream, position = self._container, self.stream, 0
        if self.chunks.mended_start and self.codec.startswith("pcm") and self.decoder.bit_rate:
            samples, width = self.chunks.samples, self.decoder.bit_rate // 8 // self.rate
            self._file.seek(samples.start)
            for left in range(len(samples) // width, 0, -4096):
                yield stream, av.Packet(self._file.read(width * min(left, 4096)))
            return
        if self.chunks.mended_start:
            container = self._open(ignore_length="1")
        elif self.demuxer == "aac":  # FFmpeg's parser would hide where the packets lie
            container = self._open("aac", fflags="noparse+nofillin")
        while True:
            with contextlib.suppress(av.FFmpegError):
                for packet in packets_of(container, [container.streams[stream.index]]):
                    if not position and self.codec == "opus":
                        _skip_whole_delay(packet)
                    position = packet.pos or position
                    yield stream, packet
                break
            # FFmpeg stops where an Ogg file of another format has been joined on.
            with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                position = data.find(b"OggS\0\2", position + 1) if self.demuxer == "ogg" else -1
            if position < 0:
                self._lose(self.frames / self.rate)
                break
            yield stream, None
            container = self._open("ogg", skip_initial_bytes=str(position))
            stream = audio_streams(container, self.path)[0]
        yield stream, None

    def _open(self, demuxer: str | None = None, **options: str) -> Any:
        return self._stack.enter_context(open_container(self.path, demuxer, **options))
