"""`rtmask set`, `rtmask status` and `Live.change`."""

import dataclasses
import json
import pickle
import stat
import sys
import threading

import pytest

import rtmask
from benchmarks.desk import RATE, recording
from rtmask.errors import DeviceError, RtmaskError
from rtmask.live.operating_system import private_folder
from rtmask.live.statistics import Statistics
from rtmask.service import control

from ..conftest import assert_one_line_failure, cli, main_after
from .office import office, run, source_of, status, wait_to_hear
from .simulated import levels


@pytest.fixture
def _alone(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("r")))


def test_the_microphone_the_strength_and_the_mute_are_set_from_another_terminal(desktop):
    def change(*arguments):
        return cli("set", *arguments, env=desktop.env)

    with (
        office(desktop),
        run(desktop, "--virtual-mic", "--max-attenuation-db", "0", "--latency", "0.2"),
        recording(desktop, "rtmask") as call,
    ):
        wait_to_hear(call, "headset")
        call.next(0.1)
        start = len(call)
        assert_one_line_failure(change("--device", "yeti", "--mute"), "'yeti'", "'webcam'")
        assert "Test-webcam" in change("--device", "webcam").stderr
        wait_to_hear(call, "webcam")
        heard = levels(call.since(start), RATE)
        assert heard.min() > heard.max() - 6

        change("--mute", "--max-attenuation-db", "9")
        wait_to_hear(call, None)
        change("--device", "default")
        assert source_of(call.next(0.6)) is None
        now = status(desktop)
        assert (now["muted"], now["max_attenuation_db"], now["preset"]) == (True, 9, "default")
        assert now.keys() > {field.name for field in dataclasses.fields(Statistics)}
        change("--unmute")
        wait_to_hear(call, "headset")


def test_status_in_words_and_a_killed_rtmask_s_socket_is_cleared_away(pulse):
    with run(pulse, "--virtual-mic", "--preset", "low-latency"):
        shown = cli("status", env=pulse.env).stdout
        assert all(words in shown for words in ("low-latency", "Test-mic", "virtual microphone"))
        assert_one_line_failure(
            cli("set", "--max-attenuation-db", "-1", env=pulse.env), "0 or more"
        )
    assert_one_line_failure(cli("status", env=pulse.env), "no rtmask is running")
    assert not list((pulse.folder / "rtmask-running").iterdir())


def test_live_change_keeps_what_was_chosen_and_changes_nothing_after_an_error(pulse, monkeypatch):
    for name in ("PULSE_SERVER", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, pulse.env[name])
    with rtmask.Live(virtual_mic=True) as live:
        live.change(preset="neural")
        assert live.denoiser.max_attenuation_db == rtmask.PRESETS["neural"].max_attenuation_db
        live.denoiser.max_attenuation_db = 12
        live.change(preset="low-latency", device="room.monitor")
        with pytest.raises(ValueError, match="preset"):
            live.change(preset="best", muted=True)
        with pytest.raises(DeviceError, match="yeti"):
            live.change(preset="paper", device="yeti")
        assert (live.preset, live.denoiser.max_attenuation_db) == ("low-latency", 12)
        assert (live.input_device.behind_server, live.statistics.muted) == ("room.monitor", False)
    with pytest.raises(RtmaskError, match="nothing is running"):
        live.change(muted=True)


def test_the_sound_and_the_status_go_on_while_a_preset_is_compiled(pulse, here):
    program = """
import sys, threading, time, rtmask
from rtmask.live import session
def compile_slowly(*_, **__):
    end = time.monotonic() + 1
    with rtmask.jit.exclusive.LOCK:
        while time.monotonic() < end:
            sorted(range(10**6, 0, -1))
with rtmask.Live(latency=0.2) as live:
    live.wait(0.5)
    session.warm_up = compile_slowly
    changer = threading.Thread(target=lambda: live.change(preset="neural"))
    changer.start()
    live.change(muted=True)
    print(live.preset, live.statistics.muted)
    changer.join()
    print(live.preset, live.statistics.lost_ms)
"""
    assert pulse.run(sys.executable, "-c", program).split() == ["default", "True", "neural", "0.0"]


@pytest.mark.usefixtures("_alone")
def test_every_running_rtmask_is_asked_and_a_slow_request_holds_up_no_other():
    finish = threading.Event()

    def answer(request):
        return {"waited": finish.wait(30)} if request else {"name": "one"}

    with control.serving(answer), control.serving(lambda request: {"name": "other"}):
        slow = threading.Thread(target=control.ask, args=({"slow": True}, 30))
        slow.start()
        assert sorted(each["name"] for each in control.ask({})) == ["one", "other"]
        finish.set()
        slow.join()
    assert not list(private_folder().iterdir())


@pytest.mark.usefixtures("_alone")
def test_the_channel_is_private_and_takes_only_json():
    with control.serving(lambda request: {"got": request}):
        for connection in control._connections():
            connection.send_bytes(pickle.dumps({"muted": True}))
            assert "error" in json.loads(connection.recv_bytes())
        assert control.ask({"a": 1}) == [{"got": {"a": 1}}]
    if sys.platform != "win32":
        private_folder().chmod(0o777)
        assert stat.S_IMODE(private_folder().stat().st_mode) == 0o700


@pytest.mark.parametrize("command", ["status", "set --mute"])
def test_status_and_set_load_neither_numba_nor_numpy(command):
    report = "import atexit; atexit.register(lambda: print({'numba', 'numpy'} & set(sys.modules)))"
    assert main_after(report, *command.split()).stdout == "set()\n"
