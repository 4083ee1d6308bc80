"""The options that choose how audio is denoised."""

import argparse

from ...settings import ESTIMATORS, NOISE_TRACKERS, PRESETS


def with_sound_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument_group("sound", argument_default=argparse.SUPPRESS).add_argument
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
