"""Sounds for a server's microphones, which tell what a listener hears and whether it is raw."""

import contextlib
import json

import numpy as np

from benchmarks.desk import RATE, RTMASK, playing, running
from benchmarks.servers import wait_for

from ..signals import decibels, noise, span, speech

# Tests share their machine, so they ask for more buffering than a desktop needs.
STEADY = "--latency", "0.1"
TONES = {"headset": 500, "webcam": 1300}


def run(server, *arguments):
    return running(server, *RTMASK, "run", *arguments)


def status(server):
    return json.loads(server.run(*RTMASK, "status", "--json"))


def plug(server, name):
    server.plug_microphone(name, f"at_{name}", "front-left,front-right")


@contextlib.contextmanager
def office(server, plugged=TONES):
    """Each hears its tone on the left only. rtmask's sound is mono, so any stereo sound is raw."""
    server.unplug("mic")
    with contextlib.ExitStack() as stack:
        for name, hertz in TONES.items():
            server.plug_output(f"at_{name}")
            tone = 0.4 * np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE)
            stack.enter_context(playing(server, f"at_{name}", np.outer(tone, [1, 0])))
        for name in plugged:
            plug(server, name)
        if "headset" in plugged:
            server.make_default("source", "headset")
        yield


def raw_samples(stereo):
    return np.count_nonzero(np.abs(stereo[:, 0] - stereo[:, 1]) > 1e-3)


def source_of(audio):
    """The microphone whose tone this is, or None for silence."""
    mono = audio.reshape(len(audio), -1)[:, 0]
    if np.abs(mono).max() < 1e-4:
        return None
    hertz = np.abs(np.fft.rfft(mono)).argmax() * RATE / len(mono)
    return next((name for name, tone in TONES.items() if abs(hertz - tone) < 30), "other")


def wait_to_hear(recorded, name):
    recorded.wait_until(lambda audio: source_of(audio) == name, 0.1)


def recorders_of(server, source):
    (index,) = (row[0] for row in server.rows("sources") if row[1] == source)
    return [row for row in server.rows("source-outputs") if row[1] == index]


def our_modules(server):
    return [row for row in server.rows("modules") if "rtmask" in "".join(row[2:])]


def wait_until_unused(server):
    wait_for(lambda: not recorders_of(server, "rtmask"))


# A sentence, and then noise alone.
CLEAN = np.concatenate([speech()[span(0.2, 2.2)], np.zeros(RATE, np.float32)])
NOISY = CLEAN + noise(3)


def assert_denoised(recorded):
    envelopes = (
        np.abs(audio[: len(audio) // 160 * 160]).reshape(-1, 160).mean(1)
        for audio in (recorded, CLEAN)
    )
    heard = recorded[160 * np.correlate(*envelopes, "valid").argmax() :]
    assert abs(decibels(heard[span(0.5, 2)], CLEAN[span(0.5, 2)])) < 2
    assert -45 < decibels(heard[span(2.5, 2.9)], NOISY[span(2.5, 2.9)]) < -10
