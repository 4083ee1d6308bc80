"""Looks at the chunks of WAV and AIFF files, for what libsndfile passes over in silence."""

import os
from collections.abc import Iterator
from typing import BinaryIO, Literal

_BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {
    b"RIFF": "little",
    b"RF64": "little",
    b"FORM": "big",
}
_EXTRAS = {
    b"cue ": "markers",
    b"MARK": "markers",
    b"smpl": "loop points",
    b"bext": "broadcast (BWF) information",
    b"iXML": "iXML",
    b"_PMX": "XMP",
}
_MOST_CHUNKS = 1000


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, and the start and stated size of its contents."""
    file.seek(0)
    order, start = _BYTE_ORDERS.get(file.read(4)), 12
    for _ in range(_MOST_CHUNKS):
        file.seek(start)
        header = file.read(8)
        if order is None or len(header) < 8:
            return
        size = int.from_bytes(header[4:], order)
        yield header[:4], start + 8, size
        start += 8 + size + size % 2


def extras(file: BinaryIO) -> set[str]:
    return {_EXTRAS[name] for name, _, _ in _chunks(file) if name in _EXTRAS}


def unstated_audio(file: BinaryIO) -> int | None:
    """Where a WAV's samples start, if they go on past the size in its header.

    A program that wrote to a pipe, or was killed, leaves a size of zero, a guess or a stale one.
    """
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(8)
    for name, start, size in _chunks(file):
        if name == b"data":
            if size == 0xFFFFFFFF:
                file.seek(28)  # RF64 keeps the real size here, and has 0 until it is finished
                is_stated = head.startswith(b"RF64") and any(file.read(8))
                return None if is_stated else start
            rest = file_size - (start + size + size % 2)
            file.seek(file_size - max(rest, 0))
            following = file.read(8)
            is_chunk = following[:4].isascii() and following[:4].decode().isprintable()
            is_chunk &= int.from_bytes(following[4:], "little") <= rest or following[:3] in (
                b"TAG",
                b"ID3",
            )
            in_riff = size and int.from_bytes(head[4:], "little") + 8 == file_size
            return start if rest >= 8 and not (is_chunk or in_riff) else None
    return None
