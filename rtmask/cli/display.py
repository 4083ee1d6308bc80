"""The meters and keys of `rtmask run` on a terminal."""

import time

import rich.live
from rich.console import Console, Group
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..live.session import Live, Statistics
from .keys import keyboard

_REFRESH_SECONDS = 0.08
_METER_RANGE_DB = 80
_STRENGTH_STEP_DB, _MOST_STRENGTH_DB = 3, 60


def watch(live: Live, seconds: float) -> None:
    """Show the meters and obey the keys, for `seconds` or until q is pressed."""
    deadline = time.monotonic() + seconds
    strength, original = live.denoiser.max_attenuation_db, False
    screen = rich.live.Live(console=Console(stderr=True), auto_refresh=False, transient=True)
    with keyboard() as pressed, screen:
        while (left := deadline - time.monotonic()) > 0:
            for key in pressed().lower():
                if key == "q":
                    return
                if key == "m":
                    live.unmute()
                elif key == " ":
                    original = not original
                elif key in "+=-":
                    change = -_STRENGTH_STEP_DB if key == "-" else _STRENGTH_STEP_DB
                    current = _MOST_STRENGTH_DB if strength is None else strength
                    strength = min(max(current + change, 0), _MOST_STRENGTH_DB)
                live.denoiser.max_attenuation_db = 0 if original else strength
            screen.update(_meters(live.statistics, strength, original), refresh=True)
            live.wait(min(left, _REFRESH_SECONDS))


def _meters(now: Statistics, strength: float | None, original: bool) -> Group:
    table = Table.grid(padding=(0, 2))
    for label, decibels in (("Input", now.input_db), ("Output", now.output_db)):
        bar = ProgressBar(_METER_RANGE_DB, decibels + _METER_RANGE_DB, 40, complete_style="green")
        table.add_row(label, bar, f"{decibels:4.0f} dB")
    limit = "no limit" if strength is None else f"strength {strength:g} dB"
    table.add_row("Noise", f"down {now.noise_removed_db:.0f} dB ({limit})")
    table.add_row("Speech", "[green]yes" if now.speech_probability > 0.5 else "[dim]no")
    table.add_row("Delay", f"{now.delay_ms:.0f} ms")
    table.add_row("Load", f"{now.load:.1%} of a core")
    table.add_row("Dropouts", f"{now.dropouts} ({now.lost_ms:.0f} ms lost)")
    if now.muted:
        hearing = "[red]nothing: feedback. Press m to unmute"
    elif now.microphone_lost:
        hearing = "[red]nothing: the microphone has gone"
    else:
        hearing = "[yellow]the original" if original else "denoised"
    table.add_row("Hearing", hearing)
    return Group(table, Text("space: original or denoised   + -: strength   q: quit", "dim"))
