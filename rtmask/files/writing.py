"""Makes a file appear whole or not at all."""

import contextlib
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import soundfile

from ..errors import AudioFileError


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise AudioFileError(f"cannot write {path}: it is a folder")
    if path.exists() and not overwrite:
        raise AudioFileError(f"{path} exists; choose another name, or replace it with --overwrite")


@contextlib.contextmanager
def appearing_whole(path: Path, overwrite: bool, like: Path | None = None) -> Iterator[Path]:
    """A temporary name that becomes `path` if all goes well, with the permissions of `like`."""
    # Always the same for one output, so that the next attempt clears away a killed one's.
    part = path.with_name(f".rtmask-{zlib.crc32(os.fsencode(path.name)):08x}.part")
    try:
        refuse_existing(path, overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        part.unlink(missing_ok=True)
        models = [model.stat() for model in (like, path) if model and model.exists()]
        with _unfinished(part, 0o600 if models else 0o666) as unfinished:
            yield unfinished
            if models and sys.platform != "win32":
                _take_permissions(unfinished, models)
        try:
            refuse_existing(path, overwrite)
            part.replace(path)
        finally:
            part.unlink(missing_ok=True)
    except OSError as error:
        raise AudioFileError(f"cannot write {path}: {error.strerror}") from error
    except (soundfile.LibsndfileError, AssertionError) as error:  # it asserts on a short write
        raise AudioFileError(f"cannot write {path}: is the disk full?") from error


@contextlib.contextmanager
def _unfinished(part: Path, mode: int) -> Iterator[Path]:
    """A file that is named `part` at the end. On Linux it has no name before, to leave behind."""
    try:
        descriptor = os.open(part.parent, os.O_TMPFILE | os.O_WRONLY, mode)
        name = Path(f"/proc/self/fd/{descriptor}")
    except (AttributeError, OSError):
        descriptor, name = os.open(part, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode), part
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(part.unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb"):
            yield name
            if name != part:
                os.link(name, part, src_dir_fd=descriptor)  # with a dir_fd, it follows the name
            elif not os.path.samestat(os.fstat(descriptor), part.stat()):
                on_failure.pop_all()
                raise OSError(0, "another program is writing it")
        on_failure.pop_all()


def _take_permissions(path: Path, models: list[os.stat_result]) -> None:
    """No wider than the source's, nor than those of the file that is replaced."""
    mode = models[0].st_mode & models[-1].st_mode & 0o777
    try:
        os.chown(path, -1, models[0].st_gid)
    except OSError:
        mode &= 0o707 | mode << 3  # another group gets no more than everyone
    with contextlib.suppress(PermissionError):  # FAT has no permissions
        path.chmod(mode)
