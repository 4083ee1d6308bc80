"""Denoises raw samples from one stream to another, as they arrive."""

import io
from typing import BinaryIO

from ..denoiser import Denoiser
from ..errors import AudioFileError
from .blocks import BLOCK_SAMPLES


def denoise_pipe(
    source: io.BufferedReader, sink: BinaryIO, denoiser: Denoiser, sample_bytes: int
) -> None:
    """Write as many bytes as were read, aligned with them."""
    if source.peek(4)[:4] in (b"RIFF", b"fLaC", b"OggS", b"FORM"):
        raise AudioFileError(
            "standard input has a file header; send raw samples (ffmpeg -f s16le, sox -t s16)"
        )
    frame_bytes = sample_bytes * denoiser.channels
    late, spare = denoiser.delay * frame_bytes, denoiser.process(b"")
    while arrived := source.read1(2 * BLOCK_SAMPLES):
        data = spare + arrived
        whole = len(data) - len(data) % frame_bytes
        sink.write(denoiser.process(data[:whole])[late:])
        sink.flush()
        late, spare = max(0, late - whole), data[whole:]
    # A last frame that was cut short becomes silence, which is all that a new stream has to give.
    sink.write(denoiser.flush()[late:] + denoiser.flush()[: len(spare)])
    sink.flush()
