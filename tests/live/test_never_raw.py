"""A call that chose rtmask never gets the raw microphone."""

import contextlib
import signal
import subprocess
from pathlib import Path

import pytest

from benchmarks.desk import RTMASK, recording
from benchmarks.servers import wait_for

from ..conftest import assert_one_line_failure, cli
from .office import office, our_modules, plug, raw_samples, run, wait_to_hear, wait_until_unused


@contextlib.contextmanager
def frozen(server, rtmask):
    """The promise must not rest on how quickly rtmask reacts."""
    server.run(*RTMASK, "set", "--unmute")  # it is answered after what came before
    rtmask.process.send_signal(signal.SIGSTOP)
    yield
    rtmask.process.send_signal(signal.SIGCONT)


def test_the_raw_microphone_would_be_noticed(desktop):
    with office(desktop), recording(desktop, "headset", 2) as call:
        call.wait_until(lambda audio: raw_samples(audio) > 0.9 * len(audio))


def test_the_call_is_silent_while_rtmask_is_away_and_the_next_start_takes_it_over(desktop):
    with contextlib.ExitStack() as stack:
        stack.enter_context(office(desktop))
        rtmask = stack.enter_context(run(desktop, "--virtual-mic"))
        call = stack.enter_context(recording(desktop, "rtmask", 2))
        for how in (signal.SIGTERM, signal.SIGKILL):
            wait_to_hear(call, "headset")
            rtmask.process.send_signal(how)
            rtmask.wait_to_end()
            wait_to_hear(call, None)
            rtmask = stack.enter_context(run(desktop, "--virtual-mic"))
        wait_to_hear(call, "headset")
        assert len(our_modules(desktop)) == 2
        call.process.kill()
        wait_until_unused(desktop)
        rtmask.stop()
    assert raw_samples(call.since()) == 0
    assert not our_modules(desktop)


@pytest.mark.parametrize("begins_without", [False, True])
def test_the_call_stays_when_the_only_microphone_goes_and_comes_back(desktop, begins_without):
    """The virtual microphone is then the default for a while, and a server would carry it off."""
    with office(desktop, ["headset"]), run(desktop, "--virtual-mic") as rtmask:
        if begins_without:
            desktop.unplug("headset")
            wait_for(lambda: "rtmask" in desktop.run("pactl", "get-default-source"))
        with recording(desktop, "rtmask", 2) as call:
            if not begins_without:
                wait_to_hear(call, "headset")
                desktop.unplug("headset")
            rtmask.wait_to_say("'Test-headset' has gone; silence")
            wait_to_hear(call, None)
            with frozen(desktop, rtmask):
                plug(desktop, "headset")
                wait_for(lambda: "headset" in desktop.run("pactl", "get-default-source"))
                call.next(0.1)
            wait_to_hear(call, "headset")
    assert raw_samples(call.since()) == 0


def test_as_the_default_it_stays_on_the_real_microphone_and_keeps_its_call(desktop):
    with office(desktop), run(desktop, "--virtual-mic") as rtmask:
        desktop.make_default("source", "rtmask")
        with recording(desktop, "rtmask", 2) as call:
            wait_to_hear(call, "headset")
            with frozen(desktop, rtmask):
                assert desktop.run("pactl", "get-default-source") == "rtmask\n"
                desktop.make_default("source", "webcam")
                call.next(0.1)
            wait_to_hear(call, "webcam")
    assert raw_samples(call.since()) == 0
    assert len(our_modules(desktop)) == 2


def test_of_two_starts_at_once_one_wins(desktop):
    command, options = [*RTMASK, "run", "--virtual-mic"], {"stderr": subprocess.PIPE, "text": True}
    with desktop.client(*command, **options) as one, desktop.client(*command, **options) as other:
        lines = sorted(each.stderr.readline() for each in (one, other))
        assert "Ctrl+C" in lines[0]
        assert "another rtmask" in lines[1]
        wait_for(lambda: {one.poll(), other.poll()} == {None, 1})
        assert len(our_modules(desktop)) == 2


def test_it_starts_no_process_that_could_outlive_it(pulse):
    with run(pulse, "--virtual-mic", "--virtual-speaker", "--cancel-echo") as rtmask:
        tasks = list(Path(f"/proc/{rtmask.process.pid}/task").iterdir())
        assert not "".join((task / "children").read_text() for task in tasks)


def test_devices_that_another_program_removes_are_made_again(desktop):
    with office(desktop), run(desktop, "--virtual-mic"):
        before = our_modules(desktop)
        desktop.unplug("rtmask")
        wait_for(lambda: len(our_modules(desktop)) == 2 and "rtmask" in desktop.names("sources"))
        assert our_modules(desktop)[0] == before[0]
        with recording(desktop, "rtmask", 2) as call:
            wait_to_hear(call, "headset")


def test_it_refuses_to_listen_to_itself(pulse):
    with run(pulse, "--virtual-mic"):
        assert_one_line_failure(cli("set", "--device", "rtmask", env=pulse.env), "rtmask's own")
