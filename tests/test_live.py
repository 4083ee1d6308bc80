"""`rtmask run` on real PulseAudio and JACK servers."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import sys
import time
import wave
from pathlib import Path

import numpy as np
import pytest
import soundfile

from benchmarks import round_trip, servers
from benchmarks.servers import wait_for

from .conftest import RTMASK, assert_one_line_failure, cli, need
from .signals import decibels, noise, noisy_speech, span, speech

# Tests share their machine, so they ask for more buffering than a desktop needs.
STEADY = "--latency", "0.1"


@pytest.fixture
def pulse(here, request):
    need("pulseaudio", "pactl", "parec", "paplay")
    with servers.desktop(**getattr(request, "param", {})) as server:
        yield server


@pytest.fixture
def jack(here):
    need("jackd")
    with servers.jack(period=1024) as server:
        yield server


@contextlib.contextmanager
def started(server, *command, **options):
    with subprocess.Popen(command, env=server.env, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def running(server, *arguments):
    with started(server, *RTMASK, "run", *arguments, stderr=subprocess.PIPE, text=True) as process:
        assert "Ctrl+C" in (line := process.stderr.readline()), line
        yield process


def stop(process, how=signal.SIGINT):
    process.send_signal(how)
    rest = process.communicate(timeout=10)[1]
    assert process.returncode == 0, rest
    return rest


def hear(server, source, audio, *, sink="room", channels=1):
    """What another program records from `source` while `audio` is played."""
    soundfile.write("played.wav", audio, 16000)
    parec = (
        "parec",
        "-d",
        source,
        "--format=float32le",
        "--rate=16000",
        f"--channels={channels}",
        "--latency-msec=50",
    )
    with Path("heard.raw").open("wb") as file, started(server, *parec, stdout=file) as recorder:
        wait_for(lambda: os.fstat(file.fileno()).st_size)
        server.run("paplay", "-d", sink, "played.wav")
        time.sleep(0.6)
        recorder.terminate()
        recorder.wait()
    return np.fromfile("heard.raw", np.float32).reshape(-1, channels)


def assert_denoised(heard):
    """`heard` holds `noisy_speech`, somewhere."""
    clean, noisy = speech(), noisy_speech()
    envelopes = [
        np.abs(audio[: len(audio) // 160 * 160]).reshape(-1, 160).mean(1)
        for audio in (heard, clean)
    ]
    heard = heard[160 * np.correlate(*envelopes, "valid").argmax() :]
    assert abs(decibels(heard[span(0.7, 7.7)], clean[span(0.7, 7.7)])) < 2
    assert -45 < decibels(heard[span(8.3, 9.2)], noisy[span(8.3, 9.2)]) < -10


def rtmask_modules(server):
    return [
        line
        for line in server.run("pactl", "list", "short", "modules").splitlines()
        if "rtmask" in line
    ]


def unplug_microphone(server):
    (module,) = (
        line
        for line in server.run("pactl", "list", "short", "modules").splitlines()
        if "source_name=mic" in line
    )
    server.run("pactl", "unload-module", module.split()[0])


@pytest.mark.parametrize("pulse", [{"microphone_rate": 44100}], indirect=True)
def test_a_mono_microphone_is_denoised_into_both_ears_at_another_rate(pulse):
    with running(pulse, "--device", "pulse", "--record", "take.wav", *STEADY) as process:
        heard = hear(pulse, "ears.monitor", noisy_speech(), channels=2)
        assert re.fullmatch(
            r"[\d.]+ s, noise down \d+ dB, delay [\d.]+ ms, \d+ dropouts .*\n", stop(process)
        )
    assert_denoised(heard[:, 0])
    np.testing.assert_array_equal(heard[:, 0], heard[:, 1])
    assert soundfile.info("take.wav").samplerate == 44100
    assert soundfile.info("take.wav").duration > 9


def test_the_virtual_microphone_carries_denoised_speech_even_as_the_default(pulse):
    with running(pulse, "--virtual-mic", *STEADY) as process:
        assert_one_line_failure(cli("run", "--virtual-mic", env=pulse.env), "another rtmask")
        pulse.run("pactl", "set-default-source", "rtmask")
        assert_denoised(hear(pulse, "rtmask", noisy_speech())[:, 0])
        stop(process, signal.SIGTERM)
    assert not rtmask_modules(pulse)


def test_a_crash_leaves_a_readable_recording_and_the_next_start_tidies_up(pulse):
    with running(pulse, "--virtual-mic", "--record", "take.wav"):
        pulse.run("pactl", "set-default-source", "rtmask")
        wait_for(lambda: Path("take.wav").stat().st_size > 50000)
    with wave.open("take.wav") as recording:
        assert recording.getnframes() > 20000
    assert len(rtmask_modules(pulse)) == 2
    again = cli("run", "--virtual-mic", "--duration", "0.3", env=pulse.env)
    assert again.returncode == 0
    assert "rtmask" not in again.stderr.split("->")[0]
    assert not rtmask_modules(pulse)


def test_the_virtual_microphone_outlives_the_real_one(pulse):
    sound = noise(0.7, level=0.1)
    with running(pulse, "--virtual-mic", "--max-attenuation-db", "0", *STEADY) as process:
        unplug_microphone(pulse)
        assert "silence" in process.stderr.readline()
        time.sleep(0.5)
        assert not any(hear(pulse, "rtmask", sound, sink=sink).any() for sink in ("room", "ears"))
        pulse.run(
            "pactl", "load-module", "module-remap-source", "master=room.monitor", "source_name=mic"
        )
        assert "is back" in process.stderr.readline()
        assert hear(pulse, "rtmask", np.tile(sound, 3)).std() > 0.03
        stop(process)


def assert_fails_soon(server, fault):
    with running(server, "--record", "take.wav") as process:
        wait_for(lambda: Path("take.wav").stat().st_size > 50000)
        began = time.monotonic()
        fault(server)
        (line,) = process.communicate(timeout=20)[1].splitlines()
        assert time.monotonic() - began < 3
    assert process.returncode == 1
    assert re.search("microphone|server", line)
    assert soundfile.info("take.wav").duration > 0.4


FAULTS = {
    "dies": lambda server: server.send_signal(signal.SIGKILL),
    "freezes": lambda server: server.send_signal(signal.SIGSTOP),
}


@pytest.mark.parametrize("fault", [*FAULTS.values(), unplug_microphone], ids=[*FAULTS, "unplugged"])
def test_the_watchdog_on_pulseaudio(pulse, fault):
    assert_fails_soon(pulse, fault)


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_the_watchdog_on_jack(jack, fault):
    assert_fails_soon(jack, fault)


def test_a_real_loop_is_muted_with_a_line_that_says_why(pulse):
    pulse.run("pactl", "set-source-volume", "mic", "125%")
    with running(pulse, "--output-device", "room", *STEADY) as process:
        heard = hear(pulse, "room.monitor", noisy_speech(level=0.002)[span(0, 4)])
        assert "feeds back" in stop(process)
    assert np.abs(heard[-3000:]).max() < 2e-2


def test_an_output_that_is_slow_to_start_is_not_taken_for_dead(pulse):
    pulse.run("pactl", "load-module", "module-null-sink", "sink_name=sleepy")
    result = cli("run", "--output-device", "sleepy", "--duration", "3", env=pulse.env)
    assert result.returncode == 0, result.stderr


def test_holding_the_gil_loses_no_audio(jack):
    program = """
import ctypes, rtmask
with rtmask.Live() as live:
    live.wait(1)
    before = live.statistics
    ctypes.PyDLL(None).sleep(1)  # PyDLL keeps the GIL
    after = live.statistics
print(after.seconds - before.seconds, after.lost_ms - before.lost_ms)
"""
    played, lost = map(float, jack.run(sys.executable, "-c", program).split())
    assert played > 0.9
    assert lost == 0


@pytest.mark.parametrize(("preset", "most_ms"), [("low-latency", 12), ("default", 27)])
def test_delay_through_jack_is_bounded_and_honestly_reported(preset, most_ms):
    """JACK waits for its clients here, so this counts samples and does not depend on speed."""
    need("jackd")
    found = round_trip.measure(preset, 5, busy=False)
    assert found["added ms"] <= most_ms
    assert (
        abs(found["reported ms"] - found["added ms"]) <= 1000 * round_trip.PERIOD / round_trip.RATE
    )


def test_the_display_shows_meters_and_obeys_keys(pulse):
    ours, theirs = pty.openpty()
    shown = ""

    def showing(text):
        nonlocal shown
        if select.select([ours], [], [], 0)[0]:
            shown += os.read(ours, 65536).decode(errors="ignore")
        return text in shown

    pulse.env["TERM"] = "xterm"
    with started(
        pulse, *RTMASK, "run", "--max-attenuation-db", "18", stdin=theirs, stderr=theirs
    ) as process:
        for key, text in [
            ("", "Dropouts"),
            (" ", "the original"),
            ("+", "strength 21 dB"),
            ("--", "strength 15 dB"),
        ]:
            os.write(ours, key.encode())
            wait_for(lambda text=text: showing(text))
        os.write(ours, b"q")
        wait_for(lambda: showing("noise down"))
        assert process.wait(10) == 0


def test_devices_are_listed_and_wrong_names_get_the_candidates(pulse):
    pulse.run(
        "pactl",
        "load-module",
        "module-null-sink",
        "sink_name=odd",
        "sink_properties=device.description=[bold]x[/red]",
    )
    listing = cli("devices", env=pulse.env).stdout
    assert all(name in listing for name in ("pulse", "(mic)", "(ears)", "[bold]x[/red]"))
    assert_one_line_failure(
        cli("run", "--device", "Yeti", env=pulse.env), "'Yeti'", "'mic'", "0 'pulse'"
    )
    assert_one_line_failure(cli("run", "--device", "99", env=pulse.env), "'99'", "'mic'")
    assert_one_line_failure(
        cli("run", "--device", "monitor", env=pulse.env), "several", "'room.monitor'"
    )
    assert cli("run", "--device", "0", "--duration", "0.1", env=pulse.env).returncode == 0


def test_a_recording_is_not_replaced_unasked(pulse, here):
    (here / "take.wav").write_text("precious")
    assert_one_line_failure(
        cli("run", "--record", "take.wav", env=pulse.env), "take.wav", "--overwrite"
    )
    assert (here / "take.wav").read_text() == "precious"


def test_the_demo_is_played(pulse):
    with started(
        pulse, *RTMASK, "demo", stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        assert any("playing" in line for line in process.stderr)
        assert hear(pulse, "ears.monitor", np.zeros(16000)).std() > 0.01
