"""Opens a recording as a run of blocks, whatever its header claims about its length."""

import contextlib
import io
import os
import shutil
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..errors import AudioFileError
from ..settings import check_format
from . import chunks
from .formats import AV_FORMATS

BLOCK_SAMPLES = 1 << 16
# A decoder that fails this near the end of the file has met a cut, not damage.
_READ_AHEAD_BYTES = 1 << 12
_MOST_TRAILING_BYTES = 1 << 13
_SAMPLE_TYPES = {"PCM_16": np.int16, "PCM_32": np.float64, "DOUBLE": np.float64}

Block = NDArray[Any]


@dataclass
class Recording:
    rate: int
    channels: int
    container: str
    encoding: str  # by libsndfile's name
    expected_frames: int  # 0 if unknown; the blocks have the last word
    tags: dict[str, str]
    blocks: Iterator[Block]  # each (frames, channels)
    uncopied: tuple[str, ...] = ()  # what else the file holds


@contextlib.contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    with contextlib.ExitStack() as stack:
        try:
            recording = _open(path, stack)
            check_format(recording.rate, recording.channels)
        except OSError as error:
            raise AudioFileError(f"cannot read {path}: {error.strerror}") from error
        except ValueError as error:
            raise AudioFileError(f"cannot denoise {path}: its {error}") from error
        yield recording


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        # soundfile seeks after every read, which garbles MP3 and fails where the length is unknown.
        return False


def _open(path: Path, stack: contextlib.ExitStack) -> Recording:
    if path.exists() and not path.is_file():
        raise AudioFileError(
            f"{path} is not a file; to denoise a stream, use `rtmask denoise - --rate R`"
        )
    file = stack.enter_context(path.open("rb", buffering=0))
    size, head = path.stat().st_size, file.read(12)
    if not size:
        raise AudioFileError(f"cannot read {path}: it is empty")
    unstated = chunks.unstated_audio(file)
    file.seek(0)
    try:
        sound = stack.enter_context(_Sequential(file.fileno(), closefd=False))
    except soundfile.LibsndfileError as error:
        if (
            head[4:8] == b"ftyp"
            or head.startswith(b"\x1aE\xdf\xa3")
            or path.suffix.lower() in AV_FORMATS
        ):
            from . import ffmpeg

            return ffmpeg.open_for_reading(path, stack)
        reason = error.error_string.rstrip(".").removeprefix("Error : ")
        raise AudioFileError(
            f"cannot read {path}: it is damaged or is not audio ({reason})"
        ) from error

    tags, container = sound.copy_metadata(), sound.format
    if unstated is not None and soundfile.check_format("RAW", sound.subtype):
        layout = sound.samplerate, sound.channels, sound.subtype, "LITTLE", "RAW"
        rest = _Rest(stack.enter_context(path.open("rb")), unstated)
        sound = stack.enter_context(_Sequential(rest, "r", *layout))
    elif container == "MP3" and not _states_its_length(path):
        sound = stack.enter_context(_Sequential(_through_a_pipe(path, stack), closefd=False))
        file.seek(0, os.SEEK_END)
    expected = sound.frames if sound.frames < 2**48 else 0
    blocks = _blocks(sound, file, path)
    return Recording(
        sound.samplerate, sound.channels, container, sound.subtype, expected, tags, blocks
    )


def _states_its_length(mp3: Path) -> bool:
    with mp3.open("rb") as file:
        head = file.read(10)
        if head.startswith(b"ID3"):
            file.seek(sum(byte << 7 * place for place, byte in enumerate(head[:5:-1])), os.SEEK_CUR)
        first_frame = file.read(64)
    return b"Xing" in first_frame or b"Info" in first_frame


def _through_a_pipe(path: Path, stack: contextlib.ExitStack) -> int:
    """libsndfile guesses such an MP3's length and stops there, unless it cannot see the size."""
    outlet, inlet = os.pipe()
    stack.callback(os.close, outlet)

    def pour() -> None:
        with contextlib.suppress(OSError), os.fdopen(inlet, "wb") as pipe, path.open("rb") as file:
            shutil.copyfileobj(file, pipe)

    threading.Thread(target=pour, daemon=True).start()
    return outlet


class _Rest(io.RawIOBase):
    """A file from some point on."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self._file, self._start = file, start
        self.readinto = file.readinto  # type: ignore[attr-defined, method-assign]
        self.seek(0)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset + self._start * (whence == os.SEEK_SET), whence) - self._start


def _blocks(sound: soundfile.SoundFile, file: BinaryIO, path: Path) -> Iterator[Block]:
    dtype = _SAMPLE_TYPES.get(sound.subtype, np.float32)
    frames = 0
    while True:
        block: Block = np.empty((BLOCK_SAMPLES // sound.channels, sound.channels), dtype)
        try:
            block = sound.read(len(block), out=block)
        except soundfile.LibsndfileError as error:
            block = block[: max(0, sound.tell() - frames)]
            frames += len(block)
            if not frames or path.stat().st_size - file.tell() > _READ_AHEAD_BYTES:
                seconds = frames / sound.samplerate
                raise AudioFileError(
                    f"cannot read {path}: it is damaged at {seconds:.1f} s"
                ) from error
            yield block
            return
        if not len(block):
            unread = path.stat().st_size - file.tell()
            if sound.format in ("MP3", "OGG") and unread > _MOST_TRAILING_BYTES:
                raise AudioFileError(
                    f"cannot read {path} past {frames / sound.samplerate:.1f} s: it is damaged"
                    " there, or is several files joined; convert it to FLAC with ffmpeg first"
                )
            return
        frames += len(block)
        yield block
