"""The options of the commands that work on devices."""

from . import NewCommand
from .sound import with_sound_options


def add_commands(command: NewCommand) -> None:
    command("devices", "list microphones and outputs")

    add = with_sound_options(
        command("run", "denoise a microphone to headphones or a virtual microphone")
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
