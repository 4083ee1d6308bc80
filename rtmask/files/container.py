"""Writes a file like its source: the audio is encoded anew, and all else is copied."""

import base64
import contextlib
import heapq
import io
import itertools
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from ..errors import AudioFileError
from . import reading
from .blocks import Cleaner
from .contents import changes, parts_of, tags_of, users_own
from .encoding import Encoding, choose, encode
from .formats import FORMATS, SUBSTITUTES, Format
from .reading import is_cover, open_container
from .track import LONGEST_GAP_SECONDS, Track

_MOST_AIFF_BYTES = 2**32
Batch = tuple[float, list[Any]]  # packets, after the time of the first


class Remux:
    """Decides on construction how `source` will be written, under the name `output` or near it."""

    def __init__(self, source: Path, output: Path, as_it_came: bool, stack: contextlib.ExitStack):
        self._input = stack.enter_context(open_container(source))
        indices = [stream.index for stream in reading.audio_streams(self._input, source)]
        self.tracks = [Track(source, stack, index) for index in indices]
        self.output, self.lost = output, set(self.tracks[0].chunks.extras)
        self._demuxer = self.tracks[0].demuxer
        self._timed = [s for s in self._input.streams if s.type in ("audio", "video")]
        self._timed = [stream for stream in self._timed if not is_cover(stream)]

        named = FORMATS.get(output.suffix.lower())
        self._is_same = as_it_came or output.suffix.lower() == source.suffix.lower()
        if as_it_came:
            pictures = [stream for stream in self._timed if stream.type == "video"]
            for own in filter(None, [named, *FORMATS.values()]):
                own = own._replace(tracks=True, picture=True)
                is_planned = own.demuxer == self._demuxer and self._plan(own, may_change=False)
                if is_planned and all(map(self._can_copy, pictures)):
                    return
            is_simple = len(self._timed) == 1 and self.tracks[0].channels <= 8
            self.output = Path(f"{output}{SUBSTITUTES[not is_simple]}")
            named, self._is_same = FORMATS[self.output.suffix], False
            self.lost.add(
                f"the format ({self.tracks[0].codec} in {self._demuxer} cannot be written)"
            )
        if not (named and self._plan(named, may_change=True)):
            raise AudioFileError(
                f"cannot write {self.output} with {self.tracks[0].channels} channels at"
                f" {self.tracks[0].rate} Hz; use .wav"
            )

    def _plan(self, format_: Format, may_change: bool) -> bool:
        self._format, self._encodings = format_, dict[Track, Encoding]()
        # PyAV will not give "ipod" a cover; it is "mp4" with another brand and fewer codecs.
        self._muxer = format_.muxer.replace("ipod", "mp4")
        for track in self.tracks if format_.tracks else self.tracks[:1]:
            keeps_codec = self._is_same or _suits(track, format_)
            if not (found := choose(track, format_, keeps_codec, may_change)):
                return False
            self._encodings[track] = found
        return True

    def write(self, path: Path, clean: Cleaner) -> None:
        tags, counts = tags_of(self._input, self.tracks[0].stream), parts_of(self._input)
        try:
            self._mux(path, tags, clean)
        except av.FFmpegError as error:
            raise OSError(error.errno, error.strerror) from error
        if self._format.muxer == "aiff" and path.stat().st_size >= _MOST_AIFF_BYTES:
            raise OSError(0, "it would pass its format's 4 GB limit; use .wav or .flac")
        # What a container cannot hold, FFmpeg leaves out in silence.
        with contextlib.suppress(AudioFileError), open_container(path, self._format.demuxer) as new:
            kept = {name.lower() for name in tags_of(new, new.streams.audio[0])}
            self.lost |= {name for name in tags if name.lower() not in kept}
            self.lost |= (counts - parts_of(new)).keys()
        if "the picture" in self.lost:
            self.lost.discard("the picture's shape")

    def _mux(self, path: Path, tags: dict[str, str], clean: Cleaner) -> None:
        source, format_, options = self._input, self._format, self._options(tags)
        with av.open(
            f"file:{path}", "w", self._muxer, container_options=options, **reading.KEEP_BAD_TEXT
        ) as output:
            output.metadata.update(tags)
            output.set_chapters(source.chapters())
            # Only MP4 and Matroska can start at a time other than zero and mean it.
            keeps_time = format_.picture or format_.demuxer in ("mov", "matroska")
            keeps_time &= format_.muxer not in ("avi", "ogg")
            zero = max(0, source.start_time or 0) / av.time_base
            zero = zero if len(self._timed) > 1 else self.tracks[0].start
            zero = 0 if keeps_time and self._demuxer in ("mov", "matroska") else zero

            tracks = {track.stream.index: track for track in self._encodings}
            frames = sum(track.seconds * track.rate for track in tracks.values())
            runs, copies = [], {}
            for stream in source.streams:
                if track := tracks.get(stream.index):
                    start = track.start - zero
                    start = start if 0.002 < abs(start) < LONGEST_GAP_SECONDS else 0
                    lead = track.silence(0 if keeps_time else start)
                    noisy = itertools.chain(lead, track.blocks())
                    blocks = clean(noisy, track.rate, track.channels, frames)
                    encoding = self._encodings[track]
                    new, batches = encode(output, encoding, blocks, track.rate, start * keeps_time)
                    runs.append(_with_times(batches))
                    self.lost |= changes(track, encoding, self._is_same or format_.picture)
                elif is_cover(stream) and format_.demuxer in ("ogg", "matroska"):
                    self._embed_cover(output, stream)
                    continue
                elif self._can_copy(stream):
                    new = copies[stream] = self._add_copy(output, stream)
                else:
                    continue
                new.disposition = stream.disposition
                if stream.type != "audio" or self._demuxer != "ogg" or format_.demuxer == "ogg":
                    new.metadata.update(users_own(stream.metadata))
            output.start_encoding()
            copied = self._copied(copies, zero)
            for _, packets in heapq.merge(copied, *runs, key=lambda batch: batch[0]):
                output.mux(packets)

    def _options(self, tags: dict[str, str]) -> dict[str, str]:
        magic, suffix = self.tracks[0].chunks.magic, self.output.suffix.lower()
        is_m2ts = not magic.startswith(b"G") if self._demuxer == "mpegts" else suffix == ".m2ts"
        # Phones' tags need QuickTime's way of keeping tags, which has no place for a cover.
        has_phone_tags = self._format.picture and any(name.startswith("com.") for name in tags)
        # In MP4's usual milliseconds, the length could not be stated to the sample.
        mov = {"movie_timescale": str(self.tracks[0].rate)}
        mov |= {"movflags": "use_metadata_tags"} if has_phone_tags else {}
        mov |= {"brand": "M4A "} if self._format.muxer == "ipod" else {}
        return {
            "wav": {"rf64": "always" if suffix == ".rf64" or magic == b"RF64" else "auto"},
            "aiff": {"write_id3v2": "1"},
            "mpegts": {"mpegts_m2ts_mode": str(int(is_m2ts))},
            "mov": mov,
        }.get(self._format.demuxer, {})

    def _can_copy(self, stream: Any) -> bool:
        if stream.type == "audio" or not (self._format.picture or is_cover(stream)):
            return False
        if stream.type == "data" and self._demuxer == "mov":
            return False  # FFmpeg makes those of chapters and time codes anew, and spoils others
        try:
            with av.open(io.BytesIO(), "w", self._muxer) as trial:
                encode(trial, self._encodings[self.tracks[0]], [], self.tracks[0].rate)
                self._add_copy(trial, stream).disposition = stream.disposition
                trial.start_encoding()
        except (av.FFmpegError, ValueError):
            return False
        return True

    def _add_copy(self, output: Any, stream: Any) -> Any:
        copy = output.add_stream_from_template(stream, opaque=True)
        if stream.type == "video" and self._demuxer == self._format.demuxer != "mpegts":
            # Apple plays HEVC only as `hvc1`.
            copy.codec_context.codec_tag = stream.codec_context.codec_tag
        if stream.type == "video" and stream.sample_aspect_ratio:
            copy.codec_context.sample_aspect_ratio = stream.sample_aspect_ratio
        return copy

    def _embed_cover(self, output: Any, stream: Any) -> None:
        with open_container(self.tracks[0].path) as source:
            image = bytes(next(source.demux(source.streams[stream.index])))
        kind = stream.codec_context.codec.canonical_name.replace("mjpeg", "jpeg")
        mime = f"image/{kind}".encode()
        if self._format.muxer == "matroska":
            name = stream.metadata.get("filename", f"cover.{kind}")
            output.add_attachment(name, mime.decode(), image)
        elif self._format.muxer == "ogg":  # as a FLAC picture block; 3 is the front cover
            block = struct.pack(f">2I{len(mime)}s20xI", 3, len(mime), mime, len(image)) + image
            output.metadata["METADATA_BLOCK_PICTURE"] = base64.b64encode(block).decode()

    def _copied(self, copies: dict[Any, Any], zero: float) -> Iterator[Batch]:
        shifts = {stream: -round(zero / (stream.time_base or 1)) for stream in copies}
        latest = dict.fromkeys(copies, -math.inf)
        packets = reading.packets_of(self._input, [*copies]) if copies else iter(())
        if all(map(is_cover, copies)):  # they come first
            packets = itertools.islice(packets, len(copies))
        # The tracks meet the same damage, and tell of it.
        with contextlib.suppress(av.FFmpegError), self._input:
            for packet in packets:
                stream, time = packet.stream, -math.inf
                if packet.dts is not None:
                    dts = packet.dts + shifts[stream]
                    if dts <= latest[stream] and stream.type != "subtitle":
                        if (latest[stream] - dts) * stream.time_base > 1:  # two files were joined
                            shifts[stream] += latest[stream] + packet.duration - dts
                        dts = max(packet.dts + shifts[stream], latest[stream] + 1)
                    packet.dts = latest[stream] = dts
                    time = dts * float(stream.time_base)
                if packet.pts is not None:
                    packet.pts = max(packet.pts + shifts[stream], packet.dts or -math.inf)
                packet.stream = copies[stream]
                yield time, [packet]


def _suits(track: Track, format_: Format) -> bool:
    """Whether those who ask for this format would expect to find the track's codec in it."""
    if track.codec.startswith("pcm"):
        return format_.codec == "pcm" or format_.muxer in ("matroska", "mov")
    if format_.codec == "aac":
        return track.codec in ("alac", "mp3", "ac3", "eac3")
    return format_.tracks and (track.decoder.codec.lossy or format_.muxer == "matroska")


def _with_times(batches: Iterator[list[Any]]) -> Iterator[Batch]:
    for packets in filter(None, batches):
        yield (packets[0].dts or 0) * float(packets[0].time_base), packets
