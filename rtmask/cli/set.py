"""`rtmask set`."""

import argparse

from ..service.control import ask
from .console import say
from .status import state, strength

_COMPILING_SECONDS = 300


def run(arguments: argparse.Namespace) -> int:
    given = vars(arguments)
    names = "preset", "max_attenuation_db", "device", "muted"
    changes = {name: given[name] for name in names if name in given}
    if not changes:
        raise ValueError("give --preset, --max-attenuation-db, --device, --mute or --unmute")
    for now in ask(changes, _COMPILING_SECONDS) if "preset" in changes else ask(changes):
        source = now["microphone"] or "no microphone"
        say(f"{source} -> {now['preset']} ({strength(now['max_attenuation_db'])}): {state(now)}")
    return 0
