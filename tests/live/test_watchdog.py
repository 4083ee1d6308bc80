"""A run with no virtual device ends with one line when its sound is gone for good."""

import signal
from pathlib import Path

import pytest
import soundfile

from benchmarks.servers import wait_for

from .office import run

FAULTS = {
    "dies": lambda server: server.send_signal(signal.SIGKILL),
    "freezes": lambda server: server.send_signal(signal.SIGSTOP),
    "loses its only microphone": lambda server: server.unplug("mic"),
}


def assert_fails_with_one_line(server, fault):
    with run(server, "--record", "take.wav") as rtmask:
        wait_for(lambda: Path("take.wav").stat().st_size > 50000)
        FAULTS[fault](server)
        assert rtmask.wait_to_end() == 1
    (line,) = (line for line in rtmask.lines[1:] if "only silence" not in line)
    assert "microphone" in line or "server" in line
    assert soundfile.info("take.wav").duration > 0.4


@pytest.mark.parametrize("fault", FAULTS)
def test_on_pulseaudio(pulse, fault):
    assert_fails_with_one_line(pulse, fault)


@pytest.mark.parametrize("fault", ["dies", "freezes"])
def test_on_jack(jack, fault):
    assert_fails_with_one_line(jack, fault)
