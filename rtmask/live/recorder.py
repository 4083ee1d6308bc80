"""Writes the denoised ring to a file, on a thread of its own."""

import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from ..errors import AudioFileError
from ..files.writing import refuse_existing
from .bridge import Intake
from .ring import copy_out

# These can be read up to the last write, however the program ends.
_FORMATS = {".wav": ("WAV", "PCM_16"), ".flac": ("FLAC", "PCM_16"), ".ogg": ("OGG", "VORBIS")}
_UPDATE_HEADER_ON_EVERY_WRITE = 0x1061  # SFC_SET_UPDATE_HEADER_AUTO, which soundfile does not wrap
_INTERVAL_SECONDS = 0.1
_JOIN_SECONDS = 0.005
_MOST_WAV_FRAMES = 2**31 - 2**22


def check_destination(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise AudioFileError(f"cannot record to {path}: the name must end in {', '.join(_FORMATS)}")
    refuse_existing(path, overwrite)
    if not path.parent.is_dir():
        raise AudioFileError(f"cannot record to {path}: there is no folder {path.parent}")


class Recorder:
    def __init__(self, path: Path, intake: Callable[[], Intake]) -> None:
        """`intake` gives the microphone of the moment. All of them must have one rate."""
        self.error: AudioFileError | None = None
        self._path, self._current_intake = path, intake
        self._intake = intake()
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
            file = soundfile.SoundFile(
                path, mode, self._intake.capture.rate, 1, subtype, format=container
            )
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
        samples, intake = self._unwritten(), self._current_intake()
        length = int(_JOIN_SECONDS * self._file.samplerate)
        if intake is not self._intake and (end := intake.capture.denoised.written) >= length:
            # Glide from where the old microphone stopped into the newest sound of the new one.
            last = copy_out(self._intake.capture.denoised, self._position - 1, self._position)
            join = copy_out(intake.capture.denoised, end - length, end)
            samples = np.concatenate([samples, last + (join - last) * np.linspace(0, 1, length)])
            self._intake, self._position = intake, end
        if self._file.format == "WAV" and self._file.frames > _MOST_WAV_FRAMES:
            self._file.close()
            self._parts += 1
            self._file = self._open(self._path.with_stem(f"{self._path.stem}-{self._parts}"), "x")
        self._file.write(np.clip(samples, -1, 1))

    def _unwritten(self) -> np.ndarray:
        ring = self._intake.capture.denoised
        start, self._position = self._position, ring.written
        if self._position - start > ring.capacity:
            raise AudioFileError(f"the recording to {self._path} fell behind; use a faster disk")
        return copy_out(ring, start, self._position)
