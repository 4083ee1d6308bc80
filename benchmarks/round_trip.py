"""The delay that `rtmask run` adds through a real JACK server, beside the delay that it reports.

python -m benchmarks.round_trip [--seconds 30] [--json FILE]

A probe client plays noise into rtmask and into itself, and records both. The difference between
the two arrivals is what rtmask adds. Meanwhile one process keeps a core busy, and a thread the GIL.
"""

import argparse
import json
import multiprocessing
import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

import rtmask

from . import servers
from .report import Report, add_json_option

RATE, PERIOD = 48000, 128
_PROBE_SECONDS = 1


def _run_rtmask(preset: str, seconds: float, busy: bool) -> None:
    """In a process of its own, which the server's environment is set for."""

    def hold_the_gil() -> None:
        numbers = [random.random() for _ in range(500_000)]
        while True:
            sorted(numbers)

    # With the gains at 1 the probe comes through whole, and the work is the same.
    with rtmask.Live(
        "system", "system", preset=preset, max_attenuation_db=0, howl_guard=False
    ) as live:
        if busy:
            threading.Thread(target=hold_the_gil, daemon=True).start()
        print(flush=True)
        loads, deadline = [], time.monotonic() + seconds
        while time.monotonic() < deadline:
            live.wait(0.2)
            loads.append(live.statistics.load)
        print(json.dumps(asdict(live.statistics) | {"load": np.median(loads)}), flush=True)


def _ports(server: servers.Server, client: str, direction: str) -> list[str]:
    listing = server.run("jack_lsp", "-p").splitlines()
    pairs = zip(listing[::2], listing[1::2], strict=True)
    return [name for name, kind in pairs if name.startswith(f"{client}:") and direction in kind]


def _probe(seconds: float) -> None:
    """Channel 0 goes through rtmask, and channel 1 straight back."""
    import sounddevice

    noise = np.random.default_rng(0).uniform(-0.1, 0.1, int(seconds * RATE)).astype(np.float32)
    recording = sounddevice.playrec(np.stack([noise, noise], axis=1), RATE, 2, device="system")
    print(flush=True)
    sounddevice.wait()

    def arrivals() -> Iterator[list[int]]:
        length = _PROBE_SECONDS * RATE
        for start in range(2 * RATE, len(noise) - length, length):
            sent = np.fft.rfft(noise[start : start + length]).conj()[:, None]
            heard = np.fft.rfft(recording[start : start + length], axis=0)
            yield np.fft.irfft(heard * sent, axis=0).argmax(axis=0).tolist()

    print(json.dumps(list(arrivals())), flush=True)


def _child(server: servers.Server, call: str) -> "subprocess.Popen[str]":
    code = f"from benchmarks import round_trip; round_trip.{call}"
    child = subprocess.Popen(
        [sys.executable, "-c", code], env=server.env, stdout=subprocess.PIPE, text=True
    )
    assert child.stdout is not None
    child.stdout.readline()
    return child


def _spin() -> None:
    while True:
        time.monotonic()


def measure(preset: str, seconds: float, *, busy: bool) -> dict[str, Any]:
    rtmask.warm_up(preset)
    spinner = multiprocessing.Process(target=_spin, daemon=True)
    with (
        servers.jack(RATE, PERIOD) as server,
        _child(server, f"_run_rtmask({preset!r}, {seconds + 3}, {busy})") as subject,
    ):
        with _child(server, f"_probe({seconds})") as probe:
            (probe_name,) = {port.split(":")[0] for port in server.run("jack_lsp").split()} - {
                "system",
                "PortAudio",
            }
            sends, returns = (
                _ports(server, probe_name, "output"),
                _ports(server, probe_name, "input"),
            )
            server.run("jack_connect", sends[0], _ports(server, "PortAudio", "input")[0])
            server.run("jack_connect", _ports(server, "PortAudio", "output")[0], returns[0])
            server.run("jack_connect", sends[1], returns[1])
            if busy:
                spinner.start()
            through, direct = np.array(json.loads(probe.communicate()[0])).T * 1000 / RATE
        statistics = json.loads(subject.communicate()[0])
    if busy:
        spinner.kill()
    return {
        "preset": preset,
        "added ms": np.median(through - direct),
        "most added ms": np.max(through - direct),
        "reported ms": statistics["delay_ms"] - statistics["device_delay_ms"],
        "callbacks µs": statistics["load"] * PERIOD / RATE * 1e6,
        "dropouts": statistics["dropouts"],
        "lost ms": statistics["lost_ms"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=30, help="for each preset")
    parser.add_argument(
        "--presets", nargs="+", choices=rtmask.PRESETS, default=list(rtmask.PRESETS)
    )
    add_json_option(parser)
    arguments = parser.parse_args()
    with Report(arguments.json) as report:
        rows = [measure(preset, arguments.seconds, busy=True) for preset in arguments.presets]
        report.table(f"Through JACK at {RATE} Hz, {PERIOD}-frame periods", rows)


if __name__ == "__main__":
    main()
