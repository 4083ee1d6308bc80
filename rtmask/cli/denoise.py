"""`rtmask denoise`: one file, many, or a pipe."""

import argparse
import os
import sys
from pathlib import Path

from ..denoiser import Denoiser
from ..errors import AudioFileError
from ..files import plot
from ..files.batch import Report, denoise_files
from ..files.formats import SUFFIXES
from ..files.pipe import denoise_pipe
from ..files.single import Denoised, denoise_file
from ..files.writing import refuse_existing
from .console import progress_bar, say


def run(arguments: argparse.Namespace) -> int:
    inputs, output = arguments.inputs, arguments.output
    if "-" in inputs:
        return _pipe(arguments)
    if arguments.rate is not None or arguments.channels is not None:
        raise ValueError("--rate and --channels describe standard input (-); a file states its own")
    if len(inputs) == 1 and not Path(inputs[0]).is_dir():
        return _one_file(arguments)
    if arguments.plot:
        raise ValueError("--plot draws one file; give one input")
    if output and Path(output).suffix.lower() in SUFFIXES and not Path(output).is_dir():
        raise ValueError(f"with several inputs or a folder, -o must name a folder, not {output}")
    return _many_files(arguments)


def _one_file(arguments: argparse.Namespace) -> int:
    source, output = Path(arguments.inputs[0]), arguments.output
    if output and (Path(output).is_dir() or output.endswith(("/", os.sep))):
        output = Path(output, source.name)
    if arguments.plot:
        if not arguments.plot.lower().endswith(".png"):
            raise ValueError(f"--plot must name a .png file, not {arguments.plot}")
        plot.figure_type()
        refuse_existing(Path(arguments.plot), arguments.overwrite)
    with progress_bar("Denoising") as show:
        result = denoise_file(
            source, output, overwrite=arguments.overwrite, on_progress=show,
            preset=arguments.preset, **arguments.overrides,
        )  # fmt: skip
    say(f"wrote {result.output} ({result.frames / result.sample_rate:.1f} s)")
    _name_losses(result)
    if arguments.plot:
        plot.plot_file(result, Path(arguments.plot), arguments.overwrite)
        say(f"wrote {arguments.plot}")
    return 0


def _many_files(arguments: argparse.Namespace) -> int:
    with progress_bar("Denoising") as show:

        def update(report: Report) -> None:
            show((len(report.done) + len(report.skipped) + len(report.failed)) / report.total)

        report = denoise_files(
            arguments.inputs, arguments.output, jobs=arguments.jobs, overwrite=arguments.overwrite,
            on_progress=update, preset=arguments.preset, **arguments.overrides,
        )  # fmt: skip
    if not report.total:
        raise AudioFileError(f"there are no audio files in {', '.join(arguments.inputs)}")
    for result in report.done:
        _name_losses(result)
    for problem in report.failed.values():
        say(f"rtmask: {problem}")
    outputs = [result.output.parent for result in report.done]
    place = f" into {os.path.commonpath(outputs)}" if outputs else ""
    say(
        f"{len(outputs)} denoised{place}, {len(report.skipped)} already there,"
        f" {len(report.failed)} failed"
    )
    return 1 if report.failed else 0


def _name_losses(result: Denoised) -> None:
    if result.not_carried_over:
        say(f"{result.output}: not carried over: {', '.join(result.not_carried_over)}")


def _pipe(arguments: argparse.Namespace) -> int:
    if len(arguments.inputs) > 1 or arguments.output not in (None, "-") or arguments.plot:
        raise ValueError("- goes to standard output, and takes no other input, -o or --plot")
    if arguments.rate is None:
        raise ValueError("raw audio does not state its sample rate; give it, as in --rate 48000")
    if sys.stdout.isatty():
        raise ValueError("raw audio would go to the terminal; pipe it to a program or a file")
    channels = 1 if arguments.channels is None else arguments.channels
    denoiser = Denoiser(arguments.rate, channels, arguments.preset, **arguments.overrides)
    try:
        denoise_pipe(sys.stdin.buffer, sys.stdout.buffer, denoiser)  # type: ignore[arg-type]
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
