"""The meters and keys of `rtmask run`, on a terminal."""

import contextlib
import os
import re
import threading

import numpy as np
import pytest

from benchmarks.desk import RATE, RTMASK, playing
from benchmarks.servers import wait_for
from rtmask import denoise
from rtmask.clips import load_clip
from rtmask.live.clatter import has_clatter

from ..signals import noisy_speech
from .office import status

pty = pytest.importorskip("pty", reason="needs a POSIX terminal", exc_type=ImportError)


class Terminal:
    def __init__(self):
        self._ours, self.theirs = pty.openpty()
        self.shown = ""
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with contextlib.suppress(OSError):
            while True:
                self.shown += os.read(self._ours, 65536).decode(errors="ignore")

    def press(self, keys, expected):
        start = len(self.shown)
        os.write(self._ours, keys.encode())
        wait_for(lambda: expected in self.shown[start:])


@contextlib.contextmanager
def displayed(server, *arguments):
    terminal = Terminal()
    server.env["TERM"] = "xterm"
    with server.client(
        *RTMASK, "run", *arguments, stdin=terminal.theirs, stderr=terminal.theirs
    ) as process:
        os.close(terminal.theirs)
        wait_for(lambda: "Dropouts" in terminal.shown)
        yield terminal
        terminal.press("q", "noise down")
        assert process.wait(30) == 0


def test_the_keys_change_the_sound_and_arrows_and_function_keys_do_not(pulse):
    pulse.plug_microphone("other")
    with displayed(pulse, "--max-attenuation-db", "18") as terminal:
        terminal.press(" ", "the original")
        terminal.press("+", "strength 21 dB")
        terminal.press("\x1b[C\x1b[6~\x1bOQ\x1b[1;2P\x1b[2~\x1bm--", "strength 15 dB")
        assert (status(pulse)["preset"], status(pulse)["muted"]) == ("default", False)
        terminal.press("m", "muted")
        terminal.press("d", "Test-other")
        terminal.press("2m", "denoised")
        wait_for(lambda: status(pulse)["preset"] == "low-latency")
        assert status(pulse)["max_attenuation_db"] == 15


def test_it_says_once_which_key_removes_the_typing_that_default_lets_through(pulse):
    typing, _ = load_clip("typing")
    with playing(pulse, "room", typing[-3 * RATE // 2 :]), displayed(pulse) as terminal:
        wait_for(lambda: "for neural" in terminal.shown)
        refreshes = terminal.shown.count("Dropouts")
        wait_for(lambda: terminal.shown.count("Dropouts") > refreshes + 15)
        (key,) = re.findall(r"Press (\d) for neural", terminal.shown)
        terminal.press(key, "Dropouts")
        wait_for(lambda: status(pulse)["preset"] == "neural")


def test_speech_in_steady_noise_is_not_taken_for_clatter():
    for audio in (noisy_speech(), load_clip("fan")[0], np.zeros(RATE, np.float32)):
        assert not has_clatter(denoise(audio, RATE), RATE)
