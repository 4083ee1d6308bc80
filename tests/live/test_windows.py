"""Live use on Windows: WASAPI, the console and the control channel.

The devices are those of `benchmarks.servers`, as Wine shows them. From Linux:

    python -m benchmarks.servers WINDOWS_PYTHON -m pytest tests/live/test_windows.py
"""

import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import rtmask
from benchmarks.desk import RATE, RTMASK
from benchmarks.servers import wait_for
from corpus.reading import resample
from rtmask.live import operating_system, portaudio
from rtmask.live.devices import find_device

from ..conftest import assert_one_line_failure, cli
from .office import NOISY, assert_denoised

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")

# Types keys into its own console, as (virtual key, scan code, letter, is enhanced), and reads them.
KEYS = """
import ctypes, msvcrt, struct, time
from rtmask.cli.keys import keyboard
console = open("CONIN$", "r+b", buffering=0)
handle, written = ctypes.c_void_p(msvcrt.get_osfhandle(console.fileno())), ctypes.c_ulong()
right, page_down, f4, plus = (39, 77, 0, 1), (34, 81, 0, 1), (115, 62, 0, 0), (187, 13, 43, 0)
for key, scan, letter, enhanced in (right, page_down, f4, plus):
    record = struct.pack("HxxiHHHHI", 1, 1, 1, key, scan, letter, 256 * enhanced)
    ctypes.windll.kernel32.WriteConsoleInputW(handle, record, 1, ctypes.byref(written))
with keyboard() as pressed:
    keys = ""
    while "+" not in keys:
        keys += pressed()
print(keys)
"""


@pytest.fixture
def _devices():
    if not any("Test-mic" in device.name for device in portaudio.devices("input")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs benchmarks.servers' devices")


@pytest.mark.usefixtures("_devices")
def test_each_device_is_listed_once_and_can_be_named():
    listing = cli("devices").stdout
    assert listing.count("Test-mic") == 1
    assert listing.count("default") == 2
    assert "MME" not in listing
    assert "WASAPI" in find_device("input", "test-mic").system


@pytest.mark.usefixtures("_devices")
def test_speech_is_denoised_through_wasapi():
    library, room = portaudio.sounddevice(), find_device("output", "Test-room")
    ears, blocks = find_device("input", "Monitor of Test-ears"), []
    with (
        rtmask.Live("Test-mic", "Test-ears", latency=0.2) as live,
        library.InputStream(
            ears.rate,
            device=ears.index,
            channels=2,
            latency=0.2,
            callback=lambda block, *_: blocks.append(block[:, 0].copy()),
        ),
    ):
        assert {live.input_device.system, live.output_device.system} == {"Windows WASAPI"}
        live.wait(0.5)
        portaudio.play(room, resample(NOISY, RATE, room.rate))
        wait_for(lambda: not np.any(blocks[-20:][0]) and not np.any(blocks[-1]))
    assert_denoised(resample(np.concatenate(blocks), ears.rate, RATE))


@pytest.mark.usefixtures("_devices")
def test_streams_are_reopened_from_another_thread_when_the_default_microphone_changes(monkeypatch):
    with rtmask.Live() as live:
        assert live.output_device.system == "Windows WASAPI"
        before = live.denoiser
        changed = operating_system.hardware()._replace(default_microphone="another")
        assert any(operating_system.hardware().default_microphone)
        monkeypatch.setattr(operating_system, "hardware", lambda: changed)
        wait_for(lambda: live.denoiser is not before)
        played = live.statistics.seconds
        wait_for(lambda: live.statistics.seconds > played + 0.5)
        changer = threading.Thread(target=lambda: live.change(device="Monitor of Test-room"))
        changer.start()
        changer.join()
        assert "Test-room" in live.input_device.name


@pytest.mark.usefixtures("_devices")
def test_set_and_status_reach_a_run():
    with subprocess.Popen([*RTMASK, "run"], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Ctrl+C" in process.stderr.readline()
            assert cli("set", "--preset", "low-latency", "--mute").returncode == 0
            now = json.loads(cli("status", "--json").stdout)
        finally:
            process.kill()
    assert (now["preset"], now["muted"]) == ("low-latency", True)
    assert_one_line_failure(cli("status"), "no rtmask is running")


@pytest.mark.parametrize(
    "command", ["run --virtual-mic", "run --virtual-speaker", "service install"]
)
def test_what_is_linux_s_alone_says_so(command):
    assert_one_line_failure(cli(*command.split()), "Linux")


def test_arrows_and_page_down_are_ignored():
    typed = subprocess.run(
        [sys.executable, "-c", KEYS],
        capture_output=True,
        timeout=120,
        creationflags=subprocess.CREATE_NO_WINDOW,
    )
    assert typed.stdout.strip() == b"+", typed.stderr
