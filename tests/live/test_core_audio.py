"""Live use on a stand-in for PortAudio on macOS, which behaves as `pa_mac_core.c` does.

Its list of devices is read once, when it starts. A stream whose device goes stops for good.
"""

from types import SimpleNamespace

import pytest

import rtmask
from benchmarks.servers import wait_for
from rtmask.live import operating_system, portaudio


class CoreAudio:
    PortAudioError = RuntimeError
    _ffi = SimpleNamespace(cast=lambda _, address: address)

    def __init__(self):
        # The first of each kind is the default. A device that cannot tell its rate gives 0.
        self.plugged = {
            "input": {"AirPods": 24000, "Built-in": 0},
            "output": {"AirPods": 48000, "Speakers": 48000},
        }
        self.streams = []
        self._initialize()

    def _initialize(self):
        self._listed = [
            {
                "name": name,
                "hostapi": 0,
                "default_samplerate": rate,
                "max_input_channels": 0,
                "max_output_channels": 0,
            }
            | {f"max_{kind}_channels": 4, f"default_low_{kind}_latency": 0.01}
            for kind, devices in self.plugged.items()
            for name, rate in devices.items()
        ]
        self.default = SimpleNamespace(device={"input": 0, "output": len(self.plugged["input"])})

    def _terminate(self):
        assert not self.streams

    def _exit_handler(self):
        pass

    def query_hostapis(self):
        return [{"name": "Core Audio"}]

    def query_devices(self):
        return self._listed

    def _StreamBase(self, kind, *, device, samplerate, channels, **_):
        facts = kind, self._listed[device]["name"], samplerate, channels
        stream = SimpleNamespace(facts=facts, active=True, latency=0.01, cpu_load=0.0)
        stream.start = stream.abort = lambda: None
        stream.close = lambda: self.streams.remove(stream)
        self.streams.append(stream)
        return stream

    def wait_for_streams(self, *facts):
        wait_for(lambda: sorted(stream.facts for stream in self.streams) == list(facts))


@pytest.fixture
def mac(monkeypatch, here):
    library = CoreAudio()
    monkeypatch.setenv("PULSE_SERVER", f"unix:{here}/none")
    monkeypatch.setattr(portaudio, "sounddevice", lambda: library)
    monkeypatch.setattr(
        operating_system,
        "hardware",
        lambda: operating_system.Hardware(
            next(iter(library.plugged["input"])), str(library.plugged)
        ),
    )
    return library


def test_the_microphone_is_followed_and_the_headphones_are_waited_for(mac):
    headset, plugged = (
        (("input", "AirPods", 24000, 2), ("output", "AirPods", 48000, 2)),
        mac.plugged,
    )
    with rtmask.Live():
        mac.wait_for_streams(*headset)
        mac.plugged = {"input": {"Built-in": 0}, "output": {"Speakers": 48000}}
        for stream in list(mac.streams):
            stream.active = False
        mac.wait_for_streams(("input", "Built-in", 48000, 2))
        mac.plugged = plugged
        mac.wait_for_streams(*headset)


def test_a_microphone_that_changes_its_rate_is_opened_again_at_the_new_one(mac):
    with rtmask.Live("AirPods", "Speakers"):
        mac.plugged["input"]["AirPods"] = 16000
        mac.streams[0].active = False
        mac.wait_for_streams(("input", "AirPods", 16000, 2), ("output", "Speakers", 48000, 2))


def test_two_sessions_do_not_keep_ending_each_other_s_streams(mac):
    with rtmask.Live("Built-in") as one, rtmask.Live("Built-in") as other:
        before = portaudio.rescans
        mac.streams[0].active = False
        wait_for(lambda: portaudio.rescans > before)
        one.wait(0.7)
        other.wait(0)
        assert portaudio.rescans == before + 1
        wait_for(lambda: len(mac.streams) == 4)
