"""The options that choose how audio is denoised."""

import argparse
from collections.abc import Iterator

from ...settings import PRESETS, stage_names

PRESET_HELP = (
    "default removes steady noise, such as a fan; neural also removes typing and clatter;"
    " neural-large sounds best; nearest-talker also removes other voices; low-latency and"
    " neural-low-latency are for hearing yourself; paper is the method as published"
)


class _StageNames:
    """Choices that are looked up only when argparse checks or lists them."""

    def __init__(self, setting: str) -> None:
        self._setting = setting

    def __iter__(self) -> Iterator[str]:
        return iter(stage_names(self._setting))


def with_sound_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument_group("sound", argument_default=argparse.SUPPRESS).add_argument
    add("--preset", choices=PRESETS, default="default", metavar="NAME", help=PRESET_HELP)
    add("--max-attenuation-db", type=float, metavar="DB", help="the most that noise is turned down")
    add(
        "--estimator",
        choices=_StageNames("estimator"),
        metavar="NAME",
        help="the gain rule: %(choices)s",
    )
    add(
        "--noise-tracker",
        choices=_StageNames("noise_tracker"),
        metavar="NAME",
        help="how noise is estimated: %(choices)s",
    )
    add(
        "--threshold-db",
        type=float,
        metavar="DB",
        help="the mask's SNR threshold; higher removes more",
    )
    return parser
