"""`rtmask run`."""

import argparse
import contextlib
import math
import sys

from ..live.session import Live
from ..settings import check_number
from .console import say


def run(arguments: argparse.Namespace) -> int:
    duration = math.inf if arguments.duration is None else arguments.duration
    check_number("--duration", duration, 0, math.inf)
    live = Live(
        arguments.device,
        arguments.output_device,
        latency=arguments.latency,
        record=arguments.record,
        overwrite=arguments.overwrite,
        virtual_mic=arguments.virtual_mic,
        howl_guard=not arguments.no_howl_guard,
        preset=arguments.preset,
        **arguments.overrides,
    )
    with live, contextlib.suppress(KeyboardInterrupt):
        source, sink = live.input_device, live.output_device
        target = 'the virtual microphone "rtmask"' if arguments.virtual_mic else sink.name
        say(
            f"{source.name} ({source.rate} Hz) -> {arguments.preset} -> "
            f"{target} ({sink.rate} Hz); Ctrl+C stops"
        )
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
