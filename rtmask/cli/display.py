"""The meters of `rtmask run` on a terminal."""

import math
import time

import rich.live
from rich.console import Console, Group
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..live.session import Live
from .console import printable, say
from .controls import PRESET_KEYS, Controls
from .keys import keyboard
from .status import strength

_REFRESH_SECONDS, _ADVICE_SECONDS = 0.08, 1.0
_METER_RANGE_DB = 80
_KEYS = "space: original   + -: strength   d: next microphone   m: mute   q: quit"


def watch(live: Live, seconds: float) -> None:
    """Show the meters and obey the keys, for `seconds` or until q is pressed."""
    deadline, controls = time.monotonic() + seconds, Controls(live)
    next_advice = 0.0
    screen = rich.live.Live(console=Console(stderr=True), auto_refresh=False, transient=True)
    with keyboard() as pressed, screen:
        while (left := deadline - time.monotonic()) > 0:
            for key in pressed().lower():
                if key == "q":
                    return
                controls.obey(key)
            if time.monotonic() > next_advice:
                next_advice = math.inf if _advise(live) else time.monotonic() + _ADVICE_SECONDS
            screen.update(_meters(live, controls), refresh=True)
            live.wait(min(left, _REFRESH_SECONDS))


def _advise(live: Live) -> bool:
    if (
        live.preset != "default"
        or live.denoiser.max_attenuation_db == 0
        or not live.lets_clatter_through()
    ):
        return False
    key = next(key for key, preset in PRESET_KEYS.items() if preset == "neural")
    say(f"Sudden noises are getting through. Press {key} for neural, which removes them.")
    return True


def _meters(live: Live, controls: Controls) -> Group:
    now, table = live.statistics, Table.grid(padding=(0, 2))
    if microphone := live.input_device:
        table.add_row("Microphone", Text(printable(microphone.name)))
    for label, decibels in (("Input", now.input_db), ("Output", now.output_db)):
        bar = ProgressBar(_METER_RANGE_DB, decibels + _METER_RANGE_DB, 40, complete_style="green")
        table.add_row(label, bar, f"{decibels:4.0f} dB")
    table.add_row("Preset", live.preset)
    table.add_row("Noise", f"down {now.noise_removed_db:.0f} dB ({strength(controls.strength)})")
    table.add_row("Speech", "[green]yes" if now.speech_probability > 0.5 else "[dim]no")
    table.add_row("Delay", f"{now.delay_ms:.0f} ms")
    table.add_row("Load", f"{now.load:.1%} of a core")
    table.add_row("Dropouts", f"{now.dropouts} ({now.lost_ms:.0f} ms lost)")
    if now.feedback:
        hearing = "[red]nothing while there is feedback"
    elif now.muted:
        hearing = "[red]nothing: muted. Press m to unmute"
    elif now.microphone_lost:
        hearing = "[red]nothing: the microphone has gone"
    else:
        hearing = "[yellow]the original" if controls.shows_original else "denoised"
    table.add_row("Hearing", hearing)
    presets = "   ".join(f"{key}: {preset}" for key, preset in PRESET_KEYS.items())
    return Group(table, Text(f"{presets}\n{_KEYS}", "dim"))
