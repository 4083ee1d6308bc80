"""Copies an uncompressed file byte for byte, but for its samples."""

import os
import shutil
from pathlib import Path

import soundfile

from .blocks import BLOCK_SAMPLES, Cleaner
from .chunks import JOINED, Chunks

# By libsndfile's names: each encoding's bytes, and the sample type that holds it.
_ENCODINGS = {
    **dict.fromkeys(["ULAW", "ALAW"], (1, "int16")),
    "PCM_16": (2, "int16"),
    "PCM_24": (3, "int32"),
    "PCM_32": (4, "int32"),
    "FLOAT": (4, "float32"),
    "DOUBLE": (8, "float64"),
}


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        return False  # or soundfile seeks after every block, to where raw samples would be


def open_plain(path: Path, chunks: Chunks) -> soundfile.SoundFile | None:
    """The file, if it is whole and nothing in it but the samples depends on them."""
    if chunks.mended_start or not chunks.samples.start or JOINED in chunks.extras:
        return None
    try:
        with path.open("rb") as file:
            sound = _Sequential(os.dup(file.fileno()))
    except soundfile.LibsndfileError:
        return None
    width, _ = _ENCODINGS.get(sound.subtype, (0, ""))
    if width and sound.frames * sound.channels * width == len(chunks.samples):
        return sound
    sound.close()
    return None


def rewrite(
    sound: soundfile.SoundFile, source: Path, chunks: Chunks, output: Path, clean: Cleaner
) -> None:
    rate, channels = sound.samplerate, sound.channels
    usual_order = "BIG" if sound.format in ("AIFF", "CAF") else "LITTLE"
    order = usual_order if sound.endian == "FILE" else sound.endian
    length, dtype = BLOCK_SAMPLES // channels, _ENCODINGS[sound.subtype][1]
    blocks = (sound.read(length, dtype, always_2d=True) for _ in range(0, sound.frames, length))
    with (
        source.open("rb") as original,
        output.open("wb") as file,
        _Sequential(os.dup(file.fileno()), "w", rate, channels, sound.subtype, order, "RAW") as raw,
    ):
        file.write(original.read(chunks.samples.start))
        file.flush()
        for block in clean(blocks, rate, channels, sound.frames):
            raw.write(block)
        original.seek(chunks.samples.stop)
        shutil.copyfileobj(original, file)
