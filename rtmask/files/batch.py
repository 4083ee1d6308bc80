"""Denoises folders and lists of files, on any executor."""

import contextlib
import functools
import os
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from ..denoiser import warm_up
from ..errors import AudioFileError, NotAudioError, RtmaskError
from ..settings import Overrides, check_whole, resolve
from .formats import FORMATS, MARK, SUBSTITUTES, default_output
from .single import Denoised, PathLike, denoise_to

_Jobs = dict[Path, Callable[[], Denoised]]
# On Windows, Ctrl+C is not noticed during a wait.
_WAIT_SECONDS = 0.2


@dataclass
class Report:
    """Each of the `total` files ends up in one of the other fields."""

    total: int = 0
    done: list[Denoised] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  # their outputs were already there
    failed: dict[Path, str] = field(default_factory=dict)
    not_audio: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)  # hidden, or an earlier run's output

    @property
    def share_done(self) -> float:
        parts: tuple[Sized, ...] = (
            self.done,
            self.skipped,
            self.failed,
            self.not_audio,
            self.ignored,
        )
        return sum(map(len, parts)) / self.total


def denoise_files(
    sources: PathLike | Iterable[PathLike],
    output_folder: PathLike | None = None,
    *,
    executor: futures.Executor | None = None,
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
    pairs = _pair_up(paths, None if output_folder is None else Path(output_folder), report)
    report.total = len(pairs) + len(report.failed) + len(report.ignored)

    def stop_if_interrupted(_share: float) -> None:
        if interrupted.is_set():
            raise futures.CancelledError

    # Only threads of this process can be told to drop a file halfway.
    watch = None if executor else stop_if_interrupted
    work, named = _Jobs(), set(paths)
    for source, output in pairs.items():
        if not overwrite and any(os.path.isfile(f"{output}{end}") for end in ("", *SUBSTITUTES)):  # noqa: PTH113
            report.skipped.append(source)
        else:
            job = (source.absolute(), output.absolute(), True, overwrite, watch, preset, overrides)
            work[source] = functools.partial(denoise_to, *job)

    if work and not executor:
        # On Windows, a thread that loads FFmpeg can deadlock with one that starts the compiler.
        warm_up(preset, **overrides)
    with contextlib.ExitStack() as stack:
        executor = executor or stack.enter_context(futures.ThreadPoolExecutor(jobs))
        stack.callback(interrupted.set)
        for source, future in stack.enter_context(contextlib.closing(_run(work, executor))):
            try:
                report.done.append(future.result())
            except Exception as error:
                should_be_audio = source in named or source.suffix.lower() in FORMATS
                if isinstance(error, NotAudioError) and (error.is_intact or not should_be_audio):
                    report.not_audio.append(source)
                else:
                    is_ours = isinstance(error, RtmaskError)
                    report.failed[source] = str(error) if is_ours else f"{source}: {error!r}"
            if on_progress:
                on_progress(report)
    return report


def _run(
    work: _Jobs, executor: futures.Executor
) -> Generator[tuple[Path, futures.Future[Denoised]], None, None]:
    """Each job's future, as it ends."""
    ended, running, untried = queue.SimpleQueue[futures.Future[Denoised]](), {}, dict(work)
    try:
        with contextlib.suppress(BrokenProcessPool):
            for source, job in work.items():
                running[future := executor.submit(job)] = source
                future.add_done_callback(ended.put)
        while running:
            with contextlib.suppress(queue.Empty):
                source = running.pop(future := ended.get(timeout=_WAIT_SECONDS))
                if not future.cancelled() and isinstance(future.exception(), BrokenProcessPool):
                    break  # before Python 3.12, a job submitted just then may never end
                del untried[source]
                yield source, future
    except BaseException:
        for future in running:
            future.cancel()
        raise
    # One dead worker fails all of a process pool's jobs. Only alone does a file show its guilt.
    while untried:
        with futures.ProcessPoolExecutor(1) as pool:
            for source in list(untried):
                yield source, (future := pool.submit(untried.pop(source)))
                if isinstance(future.exception(), BrokenProcessPool):
                    break


def _pair_up(paths: list[Path], folder: Path | None, report: Report) -> dict[Path, Path]:
    """Each source file's output. The mirrors of private folders are made, as private."""
    pairs, mirrors, real = {}, dict[Path, Path](), functools.cache(os.path.realpath)
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112
            pairs[path] = folder / path.name if folder else default_output(path)
            continue
        root = folder or default_output(path)
        if folder and len(paths) > 1:
            root /= path.resolve().name
        for source in _files_under(path, folder or root, report):
            pairs[source] = root / (below := source.relative_to(path))
            mirrors |= {root / parent: path / parent for parent in below.parents}

    # `*.wav` takes in the last run's outputs too.
    earlier = {real(output) for output in pairs.values() if MARK in output.name and not folder}
    report.ignored += [source for source in pairs if real(source) in earlier]
    pairs = {source: output for source, output in pairs.items() if real(source) not in earlier}
    inputs, claimed = {*map(real, pairs)}, dict[str, Path]()
    for source, output in pairs.items():
        if real(output) in inputs:
            raise AudioFileError(
                f"{output} is an input, which is never replaced; choose another folder"
            )
        if (other := claimed.setdefault(real(output), source)) != source:
            raise AudioFileError(
                f"{other} and {source} would both become {output}; give their folders"
            )
    for mirror, original in sorted(mirrors.items()):
        with contextlib.suppress(OSError):  # each file will tell of it
            if not (mode := original.stat().st_mode) & 0o001:
                mirror.mkdir(mode & 0o777 | 0o700, parents=True, exist_ok=True)
    return pairs


def _files_under(root: Path, outputs: Path, report: Report) -> Iterator[Path]:
    def note(error: OSError) -> None:
        report.failed[Path(error.filename)] = f"cannot read {error.filename}: {error.strerror}"

    for parent, folders, files in os.walk(root, onerror=note):
        below, folders[:] = {*folders}, []
        for name in sorted([*below, *files]):
            path = Path(parent, name)
            is_output = name in below and os.path.realpath(path) == os.path.realpath(outputs)
            if name.startswith(".") or MARK in path.suffixes or is_output:
                report.ignored.append(path)
            elif name not in below:
                yield path
            elif path.is_symlink():
                report.failed[path] = f"{path} is a link to a folder; name it to have it followed"
            else:
                folders.append(name)
