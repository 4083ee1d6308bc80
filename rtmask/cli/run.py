"""`rtmask run`."""

import argparse
import contextlib
import math
import sys

from ..live.session import Live
from ..settings import check_number
from .console import say
from .options.live import live_keywords
from .remote import controlled


def run(arguments: argparse.Namespace) -> int:
    duration = math.inf if arguments.duration is None else arguments.duration
    check_number("--duration", duration, 0, math.inf)
    live = Live(
        record=arguments.record,
        overwrite=arguments.overwrite,
        virtual_mic=arguments.virtual_mic,
        **live_keywords(arguments),
    )
    with live, contextlib.suppress(KeyboardInterrupt), controlled(live):
        say(f"{_route(live)}; Ctrl+C stops")
        if sys.stderr.isatty():
            from .display import watch

            watch(live, duration)
        else:
            live.wait(duration)
    last = live.statistics
    say(
        f"{last.seconds:.1f} s, noise down {last.noise_removed_db:.0f} dB,"
        f" delay {last.delay_ms:.1f} ms, {last.dropouts} dropouts ({last.lost_ms:.0f} ms lost)"
    )
    return 0


def _route(live: Live) -> str:
    wishes, paths = live.wishes, []
    source, output = (
        f"{device.name} ({device.rate} Hz)" if device else "nothing"
        for device in (live.input_device, live.output_device)
    )
    if wishes.has_microphone:
        targets = ['the virtual microphone "rtmask"'] * wishes.virtual_mic
        targets += [output] * (wishes.has_output and not wishes.plays_far_side)
        canceller = [f"without the echo of {output}"] * wishes.cancel_echo
        paths.append([source, *canceller, live.preset, " and ".join(targets)])
    if wishes.virtual_speaker:
        paths.append(['the virtual speaker "rtmask"', live.preset, output])
    return "; ".join(" -> ".join(path) for path in paths)
