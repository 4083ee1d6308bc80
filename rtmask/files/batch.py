"""Denoises folders and lists of files, on any executor."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from ..errors import AudioFileError, RtmaskError
from ..settings import Overrides, check_whole, resolve
from .formats import MARK, SUFFIXES, default_output
from .single import Denoised, PathLike, denoise_file


@dataclass
class Report:
    total: int = 0
    done: list[Denoised] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  # their outputs were already there
    failed: dict[Path, str] = field(default_factory=dict)


def denoise_files(
    sources: PathLike | Iterable[PathLike],
    output_folder: PathLike | None = None,
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    on_progress: Callable[[Report], None] | None = None,
    preset: str = "default",
    **overrides: Unpack[Overrides],
) -> Report:
    """Denoise files and the audio files in folders. A failure is reported, and stops no other file.

    Args:
        output_folder: Where the folders' trees are mirrored. With None, each result goes beside its
            source: `talk.denoised.wav`, `talks.denoised/`.
        executor: Runs the files. Its workers must see the same paths. With None, `jobs` threads
            do, one for each core by default.
        overwrite: Redo files whose outputs exist.
        on_progress: Called with the report so far.
        preset, **overrides: As for `Denoiser`.
    """
    resolve(preset, overrides)
    jobs = os.cpu_count() if jobs is None else check_whole("jobs", jobs, 1)
    paths = [Path(sources)] if isinstance(sources, str | os.PathLike) else [*map(Path, sources)]
    report, interrupted = Report(), threading.Event()
    pairs = _pair_up(paths, None if output_folder is None else Path(output_folder), report.failed)
    report.total = len(pairs) + len(report.failed)

    def stop_if_interrupted(_share: float) -> None:
        if interrupted.is_set():
            raise CancelledError

    with contextlib.ExitStack() as stack:
        # Only threads of this process can be told to drop a file halfway.
        watch = None if executor else stop_if_interrupted
        executor = executor or stack.enter_context(ThreadPoolExecutor(jobs))
        stack.callback(interrupted.set)
        futures = {}
        for source, output in pairs.items():
            if output.exists() and not overwrite:
                report.skipped.append(source)
                continue
            future = executor.submit(
                denoise_file, source.absolute(), output.absolute(),
                overwrite=overwrite, on_progress=watch, preset=preset, **overrides,
            )  # fmt: skip
            futures[future] = source
        stack.callback(lambda: [future.cancel() for future in futures])
        for future in as_completed(futures):
            try:
                report.done.append(future.result())
            except RtmaskError as error:
                report.failed[futures[future]] = str(error)
            if on_progress:
                on_progress(report)
    return report


def _pair_up(paths: list[Path], folder: Path | None, failed: dict[Path, str]) -> dict[Path, Path]:
    """Each source file's output."""
    pairs = {}
    for path in paths:
        if not path.is_dir():
            pairs[path] = folder / path.name if folder else default_output(path)
            continue
        root = folder or default_output(path)
        if folder and len(paths) > 1:
            root /= path.resolve().name
        for source in _audio_under(path, folder or root, failed):
            pairs[source] = root / source.relative_to(path)

    # `*.wav` takes in the last run's outputs too.
    earlier_outputs = {
        output.resolve() for output in pairs.values() if MARK in output.name and not folder
    }
    pairs = {
        source: output
        for source, output in pairs.items()
        if source.resolve() not in earlier_outputs
    }
    inputs = {source.resolve() for source in pairs}
    claimed: dict[Path, Path] = {}
    for source, output in pairs.items():
        if output.resolve() in inputs:
            raise AudioFileError(
                f"{output} is an input, which is never replaced; choose another folder"
            )
        if (other := claimed.setdefault(output.resolve(), source)) != source:
            raise AudioFileError(
                f"{other} and {source} would both become {output}; give their folders"
            )
    return pairs


def _audio_under(root: Path, outputs: Path, failed: dict[Path, str]) -> Iterator[Path]:
    def note(error: OSError) -> None:
        failed[Path(error.filename)] = f"cannot read {error.filename}: {error.strerror}"

    def is_input(path: Path) -> bool:
        return not path.name.startswith(".") and MARK not in path.suffixes[-2:]

    for parent, folders, files in os.walk(root, onerror=note):
        below = (Path(parent, name) for name in sorted(folders))
        folders[:] = [
            path.name for path in below if is_input(path) and path.resolve() != outputs.resolve()
        ]
        here = (Path(parent, name) for name in sorted(files))
        yield from (path for path in here if is_input(path) and path.suffix.lower() in SUFFIXES)
