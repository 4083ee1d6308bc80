"""`rtmask denoise`: one file, many, or a pipe."""

import argparse
import contextlib
import errno
import glob
import os
import sys
from pathlib import Path

from ..denoiser import Denoiser
from ..errors import AudioFileError
from ..files import plot
from ..files.batch import denoise_files
from ..files.formats import FORMATS, default_output
from ..files.pipe import denoise_pipe
from ..files.single import Denoised, denoise_to
from ..files.writing import refuse_existing
from ..settings import ENCODINGS, resolve
from .console import progress_bar, say


def run(arguments: argparse.Namespace) -> int:
    inputs = arguments.inputs = [name for given in arguments.inputs for name in _matches(given)]
    output = arguments.output
    if "-" in inputs:
        return _pipe(arguments)
    if arguments.rate is not None or arguments.channels is not None or arguments.encoding:
        raise ValueError(
            "--rate, --channels and --encoding describe standard input (-); a file states its own"
        )
    if len(inputs) == 1 and not Path(inputs[0]).is_dir():
        return _one_file(arguments)
    if arguments.plot:
        raise ValueError("--plot draws one file; give one input")
    if output and Path(output).suffix.lower() in FORMATS and not Path(output).is_dir():
        raise ValueError(f"with several inputs or a folder, -o must name a folder, not {output}")
    return _many_files(arguments)


def _matches(name: str) -> list[str]:
    """Windows leaves `*` and `?` to the program."""
    if os.path.lexists(name):
        return [name]
    return sorted(glob.glob(name.replace("[", "[[]"))) or [name]  # noqa: PTH207


def check_plot(name: str, overwrite: bool) -> None:
    if not name.lower().endswith(".png"):
        raise ValueError(f"--plot must name a .png file, not {name}")
    plot.figure_type()
    refuse_existing(Path(name), overwrite)


def _one_file(arguments: argparse.Namespace) -> int:
    source, given = Path(arguments.inputs[0]), arguments.output
    is_folder = given and (Path(given).is_dir() or given.endswith(("/", os.sep)))
    output = Path(given, source.name) if is_folder else Path(given or default_output(source))
    settings = arguments.preset, arguments.overrides
    resolve(*settings)
    if arguments.plot:
        check_plot(arguments.plot, arguments.overwrite)
    with progress_bar("Denoising") as show:
        as_it_came = is_folder or not given
        result = denoise_to(source, output, as_it_came, arguments.overwrite, show, *settings)
    say(f"wrote {result.output} ({result.frames / result.sample_rate:.1f} s)")
    _name_losses(result)
    if arguments.plot:
        plot.plot_file(result, Path(arguments.plot), arguments.overwrite)
        say(f"wrote {arguments.plot}")
    return 0


def _many_files(arguments: argparse.Namespace) -> int:
    with progress_bar("Denoising") as show:
        report = denoise_files(
            arguments.inputs,
            arguments.output,
            jobs=arguments.jobs,
            overwrite=arguments.overwrite,
            on_progress=lambda report: show(report.share_done),
            preset=arguments.preset,
            **arguments.overrides,
        )
    if not (report.done or report.skipped or report.failed):
        raise AudioFileError(f"there are no audio files in {', '.join(arguments.inputs)}")
    for result in report.done:
        _name_losses(result)
    for problem in report.failed.values():
        say(f"rtmask: {problem}")
    outputs = [result.output.parent for result in report.done]
    is_on_one_drive = len({output.anchor.lower() for output in outputs}) == 1
    place = f" into {os.path.commonpath(outputs)}" if is_on_one_drive else ""
    others = {
        "already there and left as they were (--overwrite redoes them)": report.skipped,
        "not audio": report.not_audio,
        "hidden or earlier output": report.ignored,
    }
    counts = "".join(f" {len(paths)} {what}," for what, paths in others.items() if paths)
    say(f"{len(outputs)} denoised{place},{counts} {len(report.failed)} failed")
    return 1 if report.failed else 0


def _name_losses(result: Denoised) -> None:
    if result.not_carried_over:
        say(f"{result.output}: not carried over: {', '.join(result.not_carried_over)}")


def _pipe(arguments: argparse.Namespace) -> int:
    if len(arguments.inputs) > 1 or arguments.output not in (None, "-") or arguments.plot:
        raise ValueError("- goes to standard output, and takes no other input, -o or --plot")
    if arguments.rate is None:
        raise ValueError("raw audio does not state its sample rate; give it, as in --rate 48000")
    with contextlib.suppress(OSError):
        os.get_terminal_size(sys.stdout.fileno())  # `isatty` is true of Windows' NUL too
        raise ValueError("raw audio would go to the terminal; pipe it to a program or a file")
    channels = 1 if arguments.channels is None else arguments.channels
    encoding = arguments.encoding or "int16"
    denoiser = Denoiser(
        arguments.rate, channels, arguments.preset, encoding=encoding, **arguments.overrides
    )
    if sys.platform != "win32":  # a pipe that is merely empty or full must not look ended
        for stream in (sys.stdin, sys.stdout):
            os.set_blocking(stream.fileno(), True)
    # With PYTHONUNBUFFERED, `sys.stdout.buffer` may write only a part of what it is given.
    try:
        with os.fdopen(sys.stdout.fileno(), "wb", closefd=False) as sink:
            denoise_pipe(sys.stdin.buffer, sink, denoiser, ENCODINGS[encoding])  # type: ignore[arg-type]
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # a closed pipe, on POSIX and Windows
            raise
    return 0
