"""Finds the samples in a WAV, AIFF or CAF file, whose header may be stale, and what else it has."""

import os
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from ..errors import AudioFileError, NotAudioError


class _Shape(NamedTuple):
    extensions: str
    order: Literal["little", "big"]
    before_samples: int = 0  # bytes, in the chunk that holds them
    first_chunk: int = 12
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2


_SHAPES = {
    b"RIFF": _Shape(".wav .wave .bwf", "little"),
    b"RIFX": _Shape(".wav", "big"),
    **dict.fromkeys([b"RF64", b"BW64"], _Shape(".wav .wave .bwf .rf64", "little")),
    b"FORM": _Shape(".aiff .aif .aifc", "big", 8),
    b"caff": _Shape(".caf", "big", 4, first_chunk=8, size_bytes=8, alignment=1),
    b"riff": _Shape(".w64", "little", first_chunk=40, name_bytes=16, size_bytes=8, alignment=8),
}
JOINED = "a second file joined to its end"
_EXTRAS = {
    **dict.fromkeys([b"cue ", b"MARK"], "markers"),
    **dict.fromkeys([b"RIFF", b"FORM"], JOINED),
    b"smpl": "loop points",
    b"bext": "broadcast (BWF) information",
    b"iXML": "iXML",
    b"_PMX": "XMP",
}
_MOST_CHUNKS = 1000


class Chunks(NamedTuple):
    magic: bytes
    extensions: list[str]  # that name its format
    extras: set[str]
    samples: range = range(0)  # their bytes
    # If the header does not say where the samples end: the first of them, under one that does.
    mended_start: bytes = b""


def read_chunks(path: Path) -> Chunks:
    try:
        if path.exists() and not path.is_file():
            raise NotAudioError(f"{path} is not a file; for a stream, use `rtmask denoise -`")
        with path.open("rb") as file:
            if not file.peek(1):
                raise NotAudioError(f"cannot read {path}: it is empty")
            return _walk(file)
    except OSError as error:
        raise AudioFileError(f"cannot read {path}: {error.strerror}") from error


def _walk(file: BinaryIO) -> Chunks:
    head, end = file.read(36), _end_before_tags(file)
    if (shape := _SHAPES.get(head[:4])) is None or head[8:11] == b"AVI":
        return Chunks(head[:4], [], set())
    found, follows_samples = Chunks(head[:4], shape.extensions.split(), set()), False
    position, header_bytes = shape.first_chunk, shape.name_bytes + shape.size_bytes
    for _ in range(_MOST_CHUNKS):
        if (start := position + header_bytes) > end:
            break
        file.seek(position)
        header = file.read(header_bytes)
        name, size = header[:4], int.from_bytes(header[shape.name_bytes :], shape.order)
        if found.magic == b"riff":
            size = max(0, size - header_bytes)
        elif name == b"data" and head[12:16] == b"ds64":
            size = int.from_bytes(head[28:], "little")
        if follows_samples:  # comes a chunk or a tag, unless their size is out of date
            is_chunk = name.isascii() and name.decode().isprintable() and start + size <= end
            is_finished = found.samples and int.from_bytes(head[4:8], shape.order) + 8 == end
            if not (is_chunk or is_finished or name.startswith(b"ID3")):
                return _mended(file, shape, found._replace(samples=range(found.samples.start, end)))
        if follows_samples := name in (b"data", b"SSND") and not found.samples.start:
            found = found._replace(
                samples=range(start + shape.before_samples, min(start + size, end))
            )
            if start + size > end:
                return _mended(file, shape, found)
        if name in _EXTRAS:
            found.extras.add(_EXTRAS[name])
        position = start + size + -size % shape.alignment
    return found


def _mended(file: BinaryIO, shape: _Shape, found: Chunks) -> Chunks:
    file.seek(0)
    data = bytearray(file.read(found.samples.start + min(len(found.samples), 1 << 16)))
    start = found.samples.start - shape.before_samples
    size = max(0, len(data) - start) + 24 * (found.magic == b"riff")
    data[start - shape.size_bytes : start] = size.to_bytes(shape.size_bytes, shape.order)
    if found.magic == b"FORM":
        data[4:8] = (len(data) - 8).to_bytes(4, "big")
    return found._replace(mended_start=bytes(data))


def _end_before_tags(file: BinaryIO) -> int:
    """Taggers append an APE tag, an ID3v1 tag, or both."""
    end = file.seek(0, os.SEEK_END)
    file.seek(max(0, end - 160))
    tail = file.read()
    if tail[-128:-125] == b"TAG" and tail[-32:-24] != b"APETAGEX":
        end, tail = end - 128, tail[:-128]
    if tail[-32:-24] == b"APETAGEX":
        has_header = tail[-9] >> 7
        end -= int.from_bytes(tail[-20:-16], "little") + 32 * has_header
    return end
