"""The options of the commands that work on recordings."""

import argparse

from . import NewCommand
from .sound import with_sound_options


def add_commands(command: NewCommand) -> None:
    add = with_sound_options(
        command("demo", "denoise a built-in clip, and play it before and after")
    ).add_argument
    add(
        "--clip",
        choices=("fan", "typing"),
        help="the noise; with typing, default and neural are both played",
    )
    add("--no-play", action="store_true", help="only write the files")

    add = with_sound_options(command("denoise", "denoise files, folders or a pipe")).add_argument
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
