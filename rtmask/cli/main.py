"""The command line's arguments, and how a failure is reported."""

import argparse
import importlib
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ..settings import ESTIMATORS, NOISE_TRACKERS, PRESETS, Overrides

INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rtmask: {message}; see `{self.prog} --help`\n")


def _sound_options() -> _Parser:
    parser = _Parser(add_help=False, argument_default=argparse.SUPPRESS)
    add = parser.add_argument_group("sound").add_argument
    add(
        "--preset",
        choices=PRESETS,
        default="default",
        help="low-latency: 5 ms of delay; neural: also removes typing and clatter;"
        " paper: as published",
    )
    add("--max-attenuation-db", type=float, metavar="DB", help="the most that noise is turned down")
    add("--estimator", choices=ESTIMATORS, metavar="NAME", help="the gain rule: %(choices)s")
    add("--noise-tracker", choices=NOISE_TRACKERS)
    add(
        "--threshold-db",
        type=float,
        metavar="DB",
        help="the mask's SNR threshold; higher removes more",
    )
    return parser


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rtmask",
        description="Removes noise from speech, live or recorded.",
        epilog="To hear it: rtmask demo",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    sound = _sound_options()

    def command(name: str, summary: str, *parents: _Parser) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=parents)

    add = command(
        "demo", "denoise a built-in clip, and play it before and after", sound
    ).add_argument
    add(
        "--clip",
        choices=("fan", "typing"),
        help="the noise; with typing, default and neural are both played",
    )
    add("--no-play", action="store_true", help="only write the files")

    command("devices", "list microphones and outputs")

    add = command(
        "run", "denoise a microphone to headphones or a virtual microphone", sound
    ).add_argument
    add("--device", nargs="?", metavar="NAME|INDEX", help="the microphone; part of a name will do")
    add("--output-device", metavar="NAME|INDEX")
    add(
        "--virtual-mic",
        action="store_true",
        help='make a microphone named "rtmask" for call programs (PulseAudio, PipeWire)',
    )
    add(
        "--latency",
        type=float,
        metavar="SECONDS",
        help="each device's buffering (default: the lowest that holds)",
    )
    add("--duration", type=float, metavar="SECONDS", help="stop after this long")
    add(
        "--record",
        metavar="FILE",
        help="also write the denoised sound to a .wav, .flac or .ogg file",
    )
    add("--overwrite", action="store_true", help="replace the recording if it exists")
    add("--no-howl-guard", action="store_true", help="do not mute the output when it feeds back")

    add = command("denoise", "denoise files, folders or a pipe", sound).add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="files, folders, or - for raw int16 on standard input",
    )
    add(
        "-o",
        "--output",
        help="a file, whose extension chooses the format, or a folder"
        " (default: beside the input, as NAME.denoised)",
    )
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add(
        "--link-channels",
        action="store_true",
        default=argparse.SUPPRESS,
        help="give all channels one gain, which keeps a stereo image still",
    )
    add("--plot", metavar="PNG", help="draw the audio before and after")
    add("--jobs", type=int, metavar="N", help="files at a time (default: one for each core)")
    add("--rate", type=int, metavar="HZ", help="the sample rate of standard input")
    add("--channels", type=int, metavar="N", help="the channels of standard input (default: 1)")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.command is None:
        parser.print_help()
        return 0
    given = vars(arguments)
    arguments.overrides = {name: given[name] for name in Overrides.__annotations__ if name in given}
    # Being told to stop, or losing the terminal, tidies up as Ctrl+C does.
    for name in {"SIGTERM", "SIGHUP"} & vars(signal).keys():
        if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], signal.default_int_handler)

    from ..errors import RtmaskError
    from .console import hide_c_messages, say, show_notices

    hide_c_messages()
    show_notices()
    try:
        return int(importlib.import_module(f"{__package__}.{arguments.command}").run(arguments))
    except (RtmaskError, ValueError, OSError) as error:
        say(f"rtmask: {error}")
        return 1
    except KeyboardInterrupt:
        print(file=sys.stderr, end="\n" if sys.stderr.isatty() else "")
        return INTERRUPTED
