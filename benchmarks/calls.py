"""The service's load, delay and echo cancellation, on private PulseAudio and PipeWire servers.

python -m benchmarks.calls [--seconds 30] [--near FILE --far FILE] [--json FILE]

`parec` is the call program. The talkers are the tests' synthetic voice, unless files are given.
"""

import argparse
import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from corpus import measures
from corpus.reading import Signal, read, rms

from . import servers
from .desk import (
    RATE,
    RTMASK,
    Recording,
    Running,
    add_room,
    excerpt_like,
    play,
    playing,
    recording,
    running,
)
from .report import Report, Row, add_json_option

_VOICE = Path(__file__).parents[1] / "tests" / "data" / "speech.flac"
_SPEECH_RMS, _ROOM_NOISE_RMS = 0.05, 3e-4
_LEARNING_SECONDS = 4


def _noise(level: float) -> Signal:
    return np.random.default_rng(0).normal(0, level, 3 * RATE).astype(np.float32)


@contextlib.contextmanager
def service(server: servers.Server, *options: str) -> Iterator[Running]:
    """Installs the service for this server's user, and runs it as systemd would."""
    server.run(*RTMASK, "service", "install", *options)
    with running(server, *RTMASK, "service", "run", ready="providing") as rtmask:
        yield rtmask


def _share_of_a_core(rtmask: Running, seconds: float) -> float:
    def used() -> float:
        fields = Path(f"/proc/{rtmask.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    time.sleep(1)
    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds


def load(kind: str, preset: str, voice: Signal, seconds: float) -> Row:
    noisy = voice + np.resize(_noise(0.005), len(voice))
    with servers.desktop(kind) as server, service(server, "--preset", preset) as rtmask:
        idle = _share_of_a_core(rtmask, seconds)
        with playing(server, "room", noisy), recording(server, "rtmask") as call:
            in_call = _share_of_a_core(rtmask, seconds)
            silence = np.flatnonzero(call.since())[0] / RATE
    return {
        "server": kind,
        "preset": preset,
        "idle, % of a core": 100 * idle,
        "in a call, % of a core": 100 * in_call,
        "until a call hears sound, ms": 1000 * silence,
    }


class EchoingCall(NamedTuple):
    server: servers.Server
    microphone: Recording
    call: Recording

    def fall_db(self, seconds: float) -> float:
        """How far the echo alone falls between the microphone and the call."""
        start = len(self.microphone)
        left = self.call.next(seconds)
        return float(20 * np.log10(rms(self.microphone.since(start)) / rms(left)))

    def talk(self, near: Signal) -> Row:
        """How well the user is heard while the other side talks too."""
        starts = len(self.microphone), len(self.call)
        play(self.server, "room", near)
        self.call.next(0.7)
        raw = excerpt_like(self.microphone.since(starts[0]), near)
        sent = excerpt_like(self.call.since(starts[1]), near)
        return {
            "double talk: STOI at the microphone": measures.stoi(near, raw, RATE),
            "STOI in the call": measures.stoi(near, sent, RATE),
            "level in the call, dB": 20 * np.log10(rms(sent) / rms(near)),
        }


@contextlib.contextmanager
def echoing_call(server: servers.Server, far: Signal) -> Iterator[EchoingCall]:
    """The other side talks without end, on the speakers of a service that cancels echo."""
    add_room(server, "ears")
    with (
        service(server, "--cancel-echo"),
        playing(server, "room", _noise(_ROOM_NOISE_RMS)),
        recording(server, "mic") as microphone,
        recording(server, "rtmask") as call,
        playing(server, "ears", far),
    ):
        yield EchoingCall(server, microphone, call)


def echo(kind: str, near: Signal, far: Signal, seconds: float) -> Row:
    with servers.desktop(kind) as server, echoing_call(server, far) as room:
        first, later = room.fall_db(_LEARNING_SECONDS), room.fall_db(seconds)
        falls = {f"echo falls in the first {_LEARNING_SECONDS} s, dB": first, "and later": later}
        return {"server": kind} | falls | room.talk(near)


def _talker(path: Path) -> Signal:
    audio = read(path, RATE)[: 20 * RATE]
    return audio * (_SPEECH_RMS / rms(audio))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=30, help="for each measurement")
    parser.add_argument(
        "--servers", nargs="+", choices=servers.DESKTOPS, default=list(servers.DESKTOPS)
    )
    parser.add_argument("--tables", nargs="+", choices=["load", "echo"], default=["load", "echo"])
    parser.add_argument("--near", type=Path, default=_VOICE, help="clean speech, for the user")
    parser.add_argument("--far", type=Path, help="and for the other side (default: that, reversed)")
    add_json_option(parser)
    arguments = parser.parse_args()
    near, seconds = _talker(arguments.near), arguments.seconds
    far = _talker(arguments.far) if arguments.far else near[::-1]
    with Report(arguments.json) as report:
        if "load" in arguments.tables:
            rows = [
                load(kind, preset, near, seconds)
                for kind in arguments.servers
                for preset in ("default", "neural")
            ]
            report.table("The service's whole process, at 48 kHz", rows)
        if "echo" in arguments.tables:
            rows = [echo(kind, near, far, seconds) for kind in arguments.servers]
            report.table("With --cancel-echo, in a simulated room", rows)


if __name__ == "__main__":
    main()
