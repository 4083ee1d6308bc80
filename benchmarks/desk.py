"""Programs at a desk with a `servers.Desktop`: rtmask, a call that records, a talker and a room."""

import contextlib
import json
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from scipy.signal import correlate

from corpus.reading import Signal

from .servers import Server, wait_for

RATE = 16000
RTMASK = [sys.executable, "-m", "rtmask"]

ROOM = {25: 0.35, 33: 0.15, 46: 0.08, 71: 0.03}
"""The direct sound from a laptop's speakers, and three reflections."""

_RAW = "--format=float32le", f"--rate={RATE}"


class Running:
    """An rtmask, and what it has said."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process, self.lines = process, list[str]()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        for line in self.process.stderr or ():
            self.lines.append(line)

    def has_said(self, text: str) -> int:
        return sum(text in line for line in self.lines)

    def wait_to_say(self, text: str, times: int = 1) -> None:
        with contextlib.suppress(TimeoutError):
            wait_for(lambda: self.has_said(text) >= times or not self._reader.is_alive(), 120)
        assert self.has_said(text) >= times, f"no {text!r} in: {self.lines}"

    def wait_to_end(self) -> int:
        status = self.process.wait(30)
        self._reader.join()
        return status

    def stop(self, how: int = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        assert self.wait_to_end() == 0, self.lines


@contextlib.contextmanager
def running(server: Server, *command: str, ready: str = "Ctrl+C") -> Iterator[Running]:
    with server.client(*command, stderr=subprocess.PIPE, text=True) as process:
        rtmask = Running(process)
        try:
            rtmask.wait_to_say(ready)
            yield rtmask
        finally:
            process.kill()
            rtmask.wait_to_end()


class Recording:
    """What a program has recorded so far. Its length is the clock that its users wait by."""

    def __init__(self, process: "subprocess.Popen[bytes]", channels: int) -> None:
        self.process, self._channels, self._bytes = process, channels, bytearray()
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self) -> None:
        while self.process.stdout and (chunk := self.process.stdout.read(65536)):
            self._bytes += chunk

    def __len__(self) -> int:
        return len(self._bytes) // (4 * self._channels)

    def since(self, start: int = 0) -> Signal:
        step = 4 * self._channels
        samples = np.frombuffer(self._bytes[start * step : len(self) * step], np.float32)
        return samples if self._channels == 1 else samples.reshape(-1, self._channels)

    def next(self, seconds: float) -> Signal:
        start, count = len(self), round(seconds * RATE)
        wait_for(lambda: len(self) >= start + count, 30 + seconds)
        return self.since(start)[:count]

    def wait_until(self, condition: Callable[[Signal], object], seconds: float = 0.2) -> None:
        """Until a stretch of that length meets the condition."""
        wait_for(lambda: condition(self.next(seconds)))


@contextlib.contextmanager
def recording(server: Server, source: str, channels: int = 1) -> Iterator[Recording]:
    command = "parec", "-d", source, *_RAW, f"--channels={channels}", "--latency-msec=30"
    if source.endswith(".monitor"):  # or PipeWire takes it along to a new default output
        command += ("--property=node.dont-reconnect=true",)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
    with server.client(*command, **pipes) as process:
        recorded = Recording(process, channels)
        try:
            wait_for(lambda: len(recorded) or process.poll() is not None)
            yield recorded
        finally:
            process.kill()
            recorded.reader.join()


@contextlib.contextmanager
def playing(
    server: Server, sink: str, audio: Signal, times: int = 10**6
) -> Iterator["subprocess.Popen[bytes]"]:
    """Plays `audio` so many times, or until the block ends."""
    command = "pacat", "-d", sink, *_RAW, f"--channels={audio[0].size}", "--latency-msec=300"
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
    with server.client(*command, **pipes) as process:

        def feed() -> None:
            with contextlib.suppress(OSError, ValueError), process.stdin:
                for _ in range(times):
                    process.stdin.write(audio.astype(np.float32).tobytes())

        threading.Thread(target=feed, daemon=True).start()
        yield process


def play(server: Server, sink: str, audio: Signal) -> None:
    with playing(server, sink, audio, 1) as process:
        process.wait(60 + len(audio) / RATE)


def add_room(server: Server, speakers: str, gains: Mapping[int, float] = ROOM) -> None:
    """Let the microphone hear `speakers`, with a gain for each delay in milliseconds."""
    ends = f"source={speakers}.monitor", "sink=room", "adjust_time=0"
    for delay, gain in gains.items():
        module = server.run(
            "pactl", "load-module", "module-loopback", *ends, f"latency_msec={delay}"
        )

        def streams(module: str = module.strip()) -> list[str]:
            listed = json.loads(server.run("pactl", "--format=json", "list", "sink-inputs"))
            return [str(each["index"]) for each in listed if str(each["owner_module"]) == module]

        wait_for(streams)
        server.run("pactl", "set-sink-input-volume", *streams(), f"{gain:f}")


def excerpt_like(recorded: Signal, sound: Signal) -> Signal:
    """The part of a recording that holds `sound`."""
    start = correlate(recorded, sound, "valid").argmax()
    return recorded[start : start + len(sound)]
