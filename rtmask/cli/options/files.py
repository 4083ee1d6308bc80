"""The options of the commands that work on recordings."""

import argparse

from ...settings import ENCODINGS
from . import NewCommand
from .sound import with_sound_options


def add_commands(command: NewCommand) -> None:
    add = with_sound_options(
        command("demo", "hear a built-in clip, or your own recording, before and after")
    ).add_argument
    add("file", nargs="?", metavar="FILE", help="a recording to try each preset on")
    add(
        "--clip",
        choices=("fan", "typing"),
        help="the built-in clip; with typing, default and neural are both played",
    )
    add("--no-play", action="store_true", help="only write the files")
    add("--plot", metavar="PNG", help="draw the audio before and after")
    add("--overwrite", action="store_true", help="replace the plot if it exists")

    add = with_sound_options(command("denoise", "denoise files, folders or a pipe")).add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="files, folders, or - for raw samples on standard input",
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
    add("--encoding", choices=ENCODINGS, help="the samples of standard input (default: int16)")
