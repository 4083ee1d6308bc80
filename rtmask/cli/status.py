"""`rtmask status`."""

import argparse
import json

from ..service.control import Message, ask
from .console import printable


def run(arguments: argparse.Namespace) -> int:
    answers = ask({})
    if arguments.json:
        print(*map(json.dumps, answers), sep="\n")
    else:
        print(*map(_in_words, answers), sep="\n\n")
    return 0


def state(now: Message) -> str:
    conditions = {
        "feedback": "muted while the output feeds back",
        "muted": "muted",
        "microphone_lost": "waiting for the microphone",
        "idle": "idle, until a program uses it",
    }
    return next((words for name, words in conditions.items() if now[name]), "denoising")


def strength(decibels: float | None) -> str:
    return "no limit" if decibels is None else f"strength {decibels:g} dB"


def _in_words(now: Message) -> str:
    features = {
        "virtual_mic": "virtual microphone",
        "virtual_speaker": "virtual speaker",
        "cancel_echo": "echo canceller",
    }
    rows = {
        "State": state(now),
        "Preset": f"{now['preset']} ({strength(now['max_attenuation_db'])})",
        "Microphone": now["microphone"],
        "Output": now["output"],
        "Provides": ", ".join(words for name, words in features.items() if now[name]),
    }
    if not now["idle"]:
        rows["Noise"] = f"down {now['noise_removed_db']:.0f} dB"
        rows["Delay"] = f"{now['delay_ms']:.0f} ms"
        rows["Dropouts"] = f"{now['dropouts']} ({now['lost_ms']:.0f} ms lost)"
    return "\n".join(f"{label:<12}{printable(text)}" for label, text in rows.items() if text)
