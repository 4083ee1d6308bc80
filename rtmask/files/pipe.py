"""Denoises raw int16 from one stream to another, as it arrives."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from ..denoiser import Denoiser
from ..errors import AudioFileError
from .reading import BLOCK_SAMPLES, Block
from .single import aligned


def denoise_pipe(source: io.BufferedReader, sink: BinaryIO, denoiser: Denoiser) -> None:
    """Write as many bytes as were read, aligned with them."""
    frame_bytes, spare = 2 * denoiser.channels, b""
    if source.peek(4)[:4] in (b"RIFF", b"fLaC", b"OggS", b"FORM"):
        raise AudioFileError(
            "standard input has a file header; send raw int16 (ffmpeg -f s16le, sox -t s16)"
        )

    def blocks() -> Iterator[Block]:
        nonlocal spare
        while arrived := source.read1(2 * BLOCK_SAMPLES):
            data = spare + arrived
            whole = len(data) - len(data) % frame_bytes
            spare = data[whole:]
            yield np.frombuffer(data, "<i2", whole // 2).reshape(-1, denoiser.channels)

    for block in aligned(blocks(), denoiser):
        sink.write(block.data)
        sink.flush()
    sink.write(bytes(len(spare)))  # a last frame that was cut short
    sink.flush()
