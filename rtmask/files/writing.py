"""Writes a recording like its source, so that it appears whole or not at all."""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from ..errors import AudioFileError
from .formats import AV_FORMATS, SOUNDFILE_FORMATS
from .reading import Block, Recording

_BYTES_PER_SAMPLE = {"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_MOST_RIFF_BYTES = 2**32 - 2**16
_LOSSY = ("VORBIS", "OPUS", "MPEG_LAYER_I", "MPEG_LAYER_II", "MPEG_LAYER_III")
_SOUNDFILE_TAGS = (
    "title",
    "copyright",
    "software",
    "artist",
    "comment",
    "date",
    "album",
    "license",
    "tracknumber",
    "genre",
)


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise AudioFileError(f"cannot write {path}: it is a folder")
    if path.exists() and not overwrite:
        raise AudioFileError(f"{path} exists; choose another name, or replace it with --overwrite")


@contextlib.contextmanager
def appearing_whole(path: Path, overwrite: bool) -> Iterator[Path]:
    """A temporary name that becomes `path` if all goes well, and is removed if not."""
    unfinished = path.with_name(f".rtmask-{secrets.token_hex(6)}.part")
    try:
        refuse_existing(path, overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        # A private file stays private when it is replaced.
        unfinished.touch(path.stat().st_mode & 0o777 | 0o200 if path.exists() else 0o666)
        try:
            yield unfinished
            refuse_existing(path, overwrite)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise AudioFileError(f"cannot write {path}: {error.strerror}") from error


@contextlib.contextmanager
def open_for_writing(
    path: Path, name: Path, like: Recording, tags: dict[str, str]
) -> Iterator[Callable[[Block], None]]:
    """A function that appends blocks to `path`, in the format that `name` asks for."""
    if name.suffix.lower() in AV_FORMATS:
        from . import ffmpeg

        with ffmpeg.open_for_writing(path, name, like, tags) as write_encoded:
            yield write_encoded
        return

    container, encoding = _choose_format(name, like)
    with path.open("r+b", buffering=0) as file:
        try:
            sound = soundfile.SoundFile(
                file.fileno(),
                "w",
                like.rate,
                like.channels,
                encoding,
                format=container,
                closefd=False,
            )
        except soundfile.LibsndfileError as error:
            raise AudioFileError(
                f"cannot write {name} with {like.channels} channels at {like.rate} Hz; use .wav"
                f" ({error.error_string})"
            ) from error

        def write(block: Block) -> None:
            if block.dtype.kind == "f" and encoding not in ("FLOAT", "DOUBLE"):
                block = np.clip(block, -1, 1)  # µ-law would wrap round
            try:
                sound.write(block)
            except AssertionError as error:  # how soundfile reports a short write
                raise AudioFileError(f"cannot write {name}; is the disk full?") from error
            if container in ("WAV", "WAVEX", "AIFF") and file.tell() > _MOST_RIFF_BYTES:
                raise AudioFileError(
                    f"{name} would pass its format's 4 GB limit; use .rf64 or .flac"
                )

        try:
            with sound:
                for tag in tags.keys() & _SOUNDFILE_TAGS:
                    # What the format cannot hold is found and named afterwards.
                    with contextlib.suppress(soundfile.LibsndfileError):
                        setattr(sound, tag, tags[tag])
                yield write
        except soundfile.LibsndfileError as error:
            raise AudioFileError(f"cannot write {name}; is the disk full?") from error
        # libsndfile's encoders do not report a failed write. Writing more shows if there was room.
        size = file.seek(0, 2)
        file.write(bytes(1 << 13))
        file.write(b"\0")
        file.truncate(size)


def _choose_format(name: Path, like: Recording) -> tuple[str, str]:
    container, encoding = SOUNDFILE_FORMATS[name.suffix.lower()]
    if container == "WAV" and like.container in ("WAVEX", "RF64"):
        container = like.container
    if like.encoding in _LOSSY:
        keeps_encoding = like.container == container == "OGG" and encoding != "OPUS"
    else:
        keeps_encoding = bool(like.encoding) and soundfile.check_format(container, like.encoding)
    if keeps_encoding:
        encoding = like.encoding
    elif container == "FLAC" and _BYTES_PER_SAMPLE.get(like.encoding, 1) > 2:
        encoding = "PCM_24"
    size = like.expected_frames * like.channels * _BYTES_PER_SAMPLE.get(encoding, 1)
    if container in ("WAV", "WAVEX") and size > _MOST_RIFF_BYTES:
        container = "RF64"
    return container, encoding
