"""Reads corpora, and says which recordings are held out from training."""

import zlib
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

Signal = NDArray[np.float32]

_SUFFIXES = {".wav", ".flac", ".opus", ".ogg"}
_ONE_HELD_OUT_IN = {"speech": 10, "noise": 6}


def audio_files(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
    if not files:
        raise SystemExit(f"{folder} holds no audio files")
    return files


def is_held_out(path: Path, kind: str) -> bool:
    """Decided by the name alone. A file is one speaker or one noise, unless it is "mixed"."""
    chosen = zlib.crc32(path.stem.encode()) % _ONE_HELD_OUT_IN[kind] == 0
    return chosen and "mixed" not in path.stem


def split(corpus: Path, kind: str, *, held_out: bool) -> list[Path]:
    """One side of the corpus's `speech` or `noise` folder."""
    files = [path for path in audio_files(corpus / kind) if is_held_out(path, kind) == held_out]
    if not files:
        raise SystemExit(f"{corpus / kind} has too few files to hold some out")
    return files


def read(path: Path, sample_rate: int) -> Signal:
    audio, own_rate = soundfile.read(path, dtype="float32", always_2d=True)
    return resample(audio[:, 0], own_rate, sample_rate)


def resample(audio: Signal, source_rate: float, target_rate: float) -> Signal:
    return audio if source_rate == target_rate else soxr.resample(audio, source_rate, target_rate)


def rms(audio: Signal) -> float:
    return float(np.sqrt(np.dot(audio, audio) / len(audio))) + 1e-9


def excerpt(audio: Signal, length: int, random: np.random.Generator) -> Signal:
    """`length` samples from anywhere, going round again if the recording is shorter."""
    if len(audio) > length:
        start = random.integers(len(audio) - length)
        return audio[start : start + length].copy()
    return np.resize(np.roll(audio, random.integers(len(audio))), length)
