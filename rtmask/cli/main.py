"""The command line's arguments, and how a failure is reported."""

import argparse
import importlib
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ..settings import Overrides
from .options import files, live

INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rtmask: {message}; see `{self.prog} --help`\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rtmask",
        description="Removes noise from speech, live or recorded.",
        epilog="To hear it: rtmask demo. For every call: rtmask service install --preset neural",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    files.add_commands(command)
    live.add_commands(command)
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
    from .console import say, show_notices

    show_notices()
    try:
        return int(importlib.import_module(f"{__package__}.{arguments.command}").run(arguments))
    except (RtmaskError, ValueError, OSError) as error:
        say(f"rtmask: {error}")
        return 1
    except KeyboardInterrupt:
        print(file=sys.stderr, end="\n" if sys.stderr.isatty() else "")
        return INTERRUPTED
