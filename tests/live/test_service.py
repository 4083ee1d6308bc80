"""`rtmask service`. systemd checks the unit, and the tests run its command."""

import json
import re
import shlex
import sys

import numpy as np
import pytest

from benchmarks.desk import RATE, recording, running
from benchmarks.servers import wait_for
from rtmask.errors import RtmaskError
from rtmask.service import saved, unit

from ..conftest import assert_one_line_failure, cli, main_after, need
from .office import office, our_modules, plug, recorders_of, source_of, status, wait_to_hear


def install(server, *options):
    """Gives the unit's command."""
    need("systemctl", "systemd-analyze")
    assert cli("service", "install", *options, env=server.env).returncode == 0
    wanted = server.folder / "systemd/user/default.target.wants/rtmask.service"
    return shlex.split(re.search("ExecStart=(.*)", wanted.read_text())[1])


def test_it_holds_the_microphone_only_during_a_call_and_is_back_for_its_first_word(desktop):
    with office(desktop), running(desktop, *install(desktop), ready="providing") as service:
        for _ in range(2):
            wait_for(lambda: not recorders_of(desktop, "headset"))
            assert status(desktop)["idle"]
            with recording(desktop, "rtmask") as call:
                wait_to_hear(call, "headset")
                assert np.flatnonzero(call.since())[0] < RATE
        wait_for(lambda: status(desktop)["idle"])
        service.stop()
    assert not our_modules(desktop)


def test_it_remembers_what_is_set_and_waits_at_login_for_the_server_and_the_microphone(pulse):
    command = install(pulse, "--preset", "paper", "--max-attenuation-db", "6")
    with office(pulse), running(pulse, *command, ready="providing"):
        cli("set", "--preset", "neural", "--device", "Test-web", "--mute", env=pulse.env)
    pulse.stop()
    with running(pulse, *command, ready="providing") as service:
        pulse.start()
        with office(pulse, ["headset"]):
            service.wait_to_say("waiting for the microphone 'webcam'")
            plug(pulse, "webcam")
            service.wait_to_say("Test-webcam")
            now = status(pulse)
            assert (now["preset"], now["max_attenuation_db"]) == ("neural", 6)
            with recording(pulse, "rtmask") as call:
                assert source_of(call.next(0.4)) is None
                cli("set", "--unmute", env=pulse.env)
                wait_to_hear(call, "webcam")


def test_the_unit_is_valid_holds_no_name_of_the_user_s_and_uninstall_leaves_nothing(pulse):
    odd = 'Mic "$HOME" 100%\nExecStartPre=x'
    install(pulse, "--device", odd)
    path = pulse.folder / "systemd/user/rtmask.service"
    assert pulse.run("systemd-analyze", "--user", "verify", str(path)) == ""
    assert "HOME" not in path.read_text()
    stored = json.loads((pulse.folder / "rtmask/service.json").read_text())
    assert (stored["version"], stored["device"]) == (1, odd)

    with running(pulse, *install(pulse), ready="providing"):
        pass  # killed, so its devices and its socket stay
    assert cli("service", "uninstall", env=pulse.env).stderr == "uninstalled\n"
    assert not our_modules(pulse)
    assert [path.name for path in pulse.folder.rglob("*rtmask*")] == ["rtmask-running"]
    assert not list((pulse.folder / "rtmask-running").iterdir())


def test_systemd_finds_a_python_in_a_folder_with_an_odd_name(pulse, here, monkeypatch):
    need("systemctl", "systemd-analyze")
    python = here / "my 100%h $café" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(here))
    unit.install()
    pulse.run("systemd-analyze", "--user", "verify", str(unit.path()))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"version": 2}', "version 2"),
        ('{"version": 1, "preset": "best"}', "preset"),
        ('{"version": 1, "muted": "no"}', "muted"),
        ('{"version": 1, "record": "x.wav"}', "record"),
        ('{"vers', "service.json"),
        ("7", "service.json"),
    ],
)
def test_settings_that_cannot_be_used_are_named_with_the_fix(text, words, here, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(here))
    saved.save({})
    saved.path().write_text(text)
    with pytest.raises(RtmaskError, match=f"{words}.*rtmask service install"):
        saved.load()


def test_bad_options_install_nothing(pulse):
    need("systemctl")
    for options, words in {
        "--device 3": "name",
        "--latency 9": "seconds",
        "--record x.wav": "--record",
    }.items():
        assert_one_line_failure(cli("service", "install", *options.split(), env=pulse.env), words)
    assert not list(pulse.folder.rglob("*rtmask*"))


def test_without_systemd_it_says_so_in_one_line():
    result = main_after("import os; os.environ['PATH'] = ''", "service", "install")
    assert_one_line_failure(result, "Linux with systemd")
