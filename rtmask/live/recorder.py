"""Writes the denoised ring to a file, on a thread of its own."""

import threading
from pathlib import Path

import numpy as np
import soundfile

from ..errors import AudioFileError
from ..files.writing import refuse_existing
from .capture import Capture
from .resampler import copy_out

# These can be read up to the last write, however the program ends.
_FORMATS = {".wav": ("WAV", "PCM_16"), ".flac": ("FLAC", "PCM_16"), ".ogg": ("OGG", "VORBIS")}
_UPDATE_HEADER_ON_EVERY_WRITE = 0x1061  # SFC_SET_UPDATE_HEADER_AUTO, which soundfile does not wrap
_INTERVAL_SECONDS = 0.1
_MOST_WAV_FRAMES = 2**31 - 2**22


def check_destination(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise AudioFileError(f"cannot record to {path}: the name must end in {', '.join(_FORMATS)}")
    refuse_existing(path, overwrite)
    if not path.parent.is_dir():
        raise AudioFileError(f"cannot record to {path}: there is no folder {path.parent}")


class Recorder:
    def __init__(self, path: Path, capture: Capture) -> None:
        self.error: AudioFileError | None = None
        self._path, self._capture = path, capture
        self._parts = 1
        self._position = 0
        self._file = self._open(path, "w")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _open(self, path: Path, mode: str) -> soundfile.SoundFile:
        container, subtype = _FORMATS[path.suffix.lower()]
        try:
            file = soundfile.SoundFile(path, mode, self._capture.rate, 1, subtype, format=container)
        except (OSError, soundfile.SoundFileError) as error:
            raise AudioFileError(f"cannot record to {path}: {error}") from error
        soundfile._snd.sf_command(file._file, _UPDATE_HEADER_ON_EVERY_WRITE, soundfile._ffi.NULL, 1)
        return file

    def _run(self) -> None:
        try:
            while not self._stopping.wait(_INTERVAL_SECONDS):
                self._write()
            self._write()
        except AudioFileError as error:
            self.error = error
        except (soundfile.SoundFileError, AssertionError):  # soundfile asserts on a short write
            self.error = AudioFileError(
                f"cannot go on recording to {self._path}; is the disk full?"
            )
        finally:
            self._file.close()

    def _write(self) -> None:
        ring = self._capture.denoised
        written = ring.written
        if written - self._position > ring.capacity:
            raise AudioFileError(f"the recording to {self._path} fell behind; use a faster disk")
        if self._file.format == "WAV" and self._file.frames > _MOST_WAV_FRAMES:
            self._file.close()
            self._parts += 1
            self._file = self._open(self._path.with_stem(f"{self._path.stem}-{self._parts}"), "x")
        self._file.write(np.clip(copy_out(ring, self._position, written), -1, 1))
        self._position = written
