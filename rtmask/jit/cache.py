"""Machine code on disk. A file is used only if it proves to be whole, and made for this very start.

A folder is named for all that shapes the code, and a file for its function. The file opens with a
hash of both names and of the code, so a cut, corrupt or misplaced one is as good as none.
"""

import contextlib
import functools
import hashlib
import logging
import os
import shutil
import sys
from pathlib import Path

import llvmlite

from . import target

_PACKAGE = Path(__file__).parents[1]
_HASH_BYTES = hashlib.sha256().digest_size
_VERSIONS_KEPT = 16
_NUMBA_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "ENABLE_AVX")


# All of the package, since a kernel may use anything in it. An editor's lock file is a dead link.
_SOURCES = sorted(filter(Path.is_file, _PACKAGE.rglob("*.py")), key=Path.as_posix)


def _hash_sources() -> str:
    sources = (path.read_bytes().replace(b"\r\n", b"\n") for path in _SOURCES)
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


SOURCE_HASH = _hash_sources()
# Each release of numba has a release of llvmlite to itself, which is far quicker to import.
_CAUSES = (
    (SOURCE_HASH, sys.version, llvmlite.__version__, target.TRIPLE, target.CPU, target.FEATURES),
    [os.environ.get(f"NUMBA_{name}") for name in _NUMBA_SETTINGS],
)
_VERSION = hashlib.sha256(repr(_CAUSES).encode()).hexdigest()[:32]


def _folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "rtmask-kernels", _VERSION)]
    user = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    roots = [_PACKAGE / "__pycache__"]
    with contextlib.suppress(RuntimeError):  # a user with no home
        roots.append(Path(user or "~/.cache").expanduser())
    return [root / "rtmask-kernels" / _VERSION for root in roots]


def _seal(name: str, code: bytes) -> bytes:
    return hashlib.sha256(f"{_VERSION} {name} ".encode() + code).digest() + code


def load(name: str) -> bytes | None:
    for folder in _folders():
        with contextlib.suppress(OSError):
            sealed = (folder / name).read_bytes()
            if sealed == _seal(name, sealed[_HASH_BYTES:]):
                return sealed[_HASH_BYTES:]
    return None


def store(name: str, code: bytes) -> None:
    # After an upgrade under a running process, it may hold modules of both versions.
    if not (_SOURCES and all(map(Path.exists, _SOURCES)) and _hash_sources() == SOURCE_HASH):
        return
    for folder in _folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(_seal(name, code))
            _remove_old_versions(folder.parent)
            return
    _warn_not_kept()


def _remove_old_versions(root: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in sorted(root.iterdir(), key=os.path.getmtime)[:-_VERSIONS_KEPT]:
            shutil.rmtree(folder)


@functools.cache
def _warn_not_kept() -> None:
    logging.getLogger("rtmask").warning(
        "the compiled code could not be saved; set NUMBA_CACHE_DIR to a writable folder with room"
    )
