"""The options of the commands that work on devices."""

import argparse
from typing import Any

from ...settings import PRESETS
from . import NewCommand
from .sound import PRESET_HELP, with_sound_options


def add_commands(command: NewCommand) -> None:
    command("devices", "list microphones and outputs")

    add = _with_live_options(
        command("run", "denoise a microphone to headphones or a virtual microphone")
    ).add_argument
    add("--duration", type=float, metavar="SECONDS", help="stop after this long")
    add(
        "--record",
        metavar="FILE",
        help="also write the denoised sound to a .wav, .flac or .ogg file",
    )
    add("--overwrite", action="store_true", help="replace the recording if it exists")

    status = command("status", "show how the running rtmask is faring")
    status.add_argument("--json", action="store_true", help="as one line of JSON")

    _add_changes(command("set", "change the running rtmask, without a gap in its sound"))

    service = command("service", "start the virtual microphone at every login (Linux)")
    actions = service.add_subparsers(dest="action", metavar="ACTION", required=True)
    _with_live_options(actions.add_parser("install", help="start it now and at every login"))
    actions.add_parser("uninstall", help="stop it, and remove all of it")
    actions.add_parser("run", help="what systemd starts: run it here, with its saved options")


def _with_live_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = with_sound_options(parser).add_argument
    add(
        "--device",
        nargs="?",
        metavar="NAME|INDEX",
        help="the microphone; part of a name will do (default: follow the system's)",
    )
    add(
        "--output-device",
        metavar="NAME|INDEX",
        help="the headphones; with --virtual-mic alone, to hear yourself",
    )
    add(
        "--virtual-mic",
        action="store_true",
        help='make a microphone named "rtmask" for call programs (Linux)',
    )
    add(
        "--virtual-speaker",
        action="store_true",
        help='make an output named "rtmask", which denoises the other side of a call (Linux)',
    )
    add(
        "--cancel-echo",
        action="store_true",
        help="keep the speakers' sound out of the virtual microphone (Linux)",
    )
    add(
        "--latency",
        type=float,
        metavar="SECONDS",
        help="each device's buffering (default: the lowest that holds)",
    )
    add("--no-howl-guard", action="store_true", help="do not mute the output when it feeds back")
    return parser


def _add_changes(parser: argparse.ArgumentParser) -> None:
    changes = parser.add_argument_group("changes", argument_default=argparse.SUPPRESS)
    add = changes.add_argument
    add("--preset", choices=PRESETS, metavar="NAME", help=PRESET_HELP)
    add("--max-attenuation-db", type=float, metavar="DB", help="the most that noise is turned down")
    add("--device", metavar="NAME|INDEX", help="the microphone; `default` follows the system's")
    add = changes.add_mutually_exclusive_group().add_argument
    add("--mute", dest="muted", action="store_true", help="send silence")
    add("--unmute", dest="muted", action="store_false", help="send the microphone again")


def live_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """What `run` and `service install` share, as `Live`'s keywords."""
    names = "device", "output_device", "latency", "virtual_speaker", "cancel_echo", "preset"
    given = {name: getattr(arguments, name) for name in names}
    return given | {"howl_guard": not arguments.no_howl_guard} | dict(arguments.overrides)
