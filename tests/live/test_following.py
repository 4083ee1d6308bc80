"""A run follows the default microphone, waits for a named one, and outlives the server."""

import signal
import time

import numpy as np
import soundfile

from benchmarks.desk import RATE, recording

from .office import STEADY, office, plug, run, source_of, status, wait_to_hear


def test_the_default_is_followed_within_two_seconds_of_sound(desktop):
    with office(desktop), run(desktop) as rtmask, recording(desktop, "ears.monitor") as heard:
        wait_to_hear(heard, "headset")
        for change, name in [
            (lambda: desktop.make_default("source", "webcam"), "webcam"),
            (lambda: desktop.unplug("webcam"), "headset"),
        ]:
            change()
            start = len(heard)
            wait_to_hear(heard, name)
            heard.next(0.4)  # so that a whole piece of it is there, however it is cut
            tenths = heard.since(start)[: 2 * RATE]
            assert name in map(source_of, np.array_split(tenths, len(tenths) // 1600))
            rtmask.wait_to_say(f"the microphone is now 'Test-{name}'")


def test_a_named_microphone_is_waited_for_and_never_replaced(desktop):
    with (
        office(desktop),
        run(desktop, "--device", "Test-headset") as rtmask,
        recording(desktop, "ears.monitor") as heard,
    ):
        wait_to_hear(heard, "headset")
        desktop.unplug("headset")
        rtmask.wait_to_say("'Test-headset' has gone; silence until it is back")
        wait_to_hear(heard, None)
        now = status(desktop)
        assert (now["microphone_lost"], now["input_db"], now["output_db"]) == (True, -120, -120)
        plug(desktop, "headset")
        wait_to_hear(heard, "headset")
    spectrum = np.abs(np.fft.rfft(heard.since()))
    assert (
        spectrum[1250 * len(heard) // RATE : 1350 * len(heard) // RATE].max() < spectrum.max() / 100
    )


def test_the_virtual_microphone_outlives_a_restart_of_the_server(desktop):
    with run(desktop, "--virtual-mic") as rtmask:
        desktop.stop()
        rtmask.wait_to_say("waiting for the sound server")
        desktop.start()
        rtmask.wait_to_say("the sound server is back")
        with office(desktop), recording(desktop, "rtmask") as call:
            wait_to_hear(call, "headset")


def test_a_suspend_is_outlived_even_in_the_middle_of_a_request(desktop):
    with (
        office(desktop),
        run(desktop, *STEADY) as rtmask,
        recording(desktop, "ears.monitor") as heard,
    ):
        wait_to_hear(heard, "headset")
        # The first stop leaves the change unread; rtmask then asks about it, and gets no answer.
        rtmask.process.send_signal(signal.SIGSTOP)
        desktop.make_default("source", "webcam")
        heard.next(0.1)
        desktop.send_signal(signal.SIGSTOP)
        rtmask.process.send_signal(signal.SIGCONT)
        time.sleep(0.1)
        rtmask.process.send_signal(signal.SIGSTOP)
        time.sleep(1.5)  # longer than it waits for an answer
        rtmask.process.send_signal(signal.SIGCONT)
        desktop.send_signal(signal.SIGCONT)
        wait_to_hear(heard, "webcam")
        rtmask.stop()
    assert not rtmask.has_said("sound server")


def test_a_microphone_that_the_server_suspends_is_waited_for(pulse):
    with office(pulse), run(pulse) as rtmask, recording(pulse, "ears.monitor") as heard:
        wait_to_hear(heard, "headset")
        pulse.run("pactl", "suspend-sink", "at_headset", "1")
        rtmask.wait_to_say("'Test-headset' has stopped; waiting")
        pulse.run("pactl", "suspend-sink", "at_headset", "0")
        wait_to_hear(heard, "headset")


def test_a_microphone_of_zeros_gets_a_line_after_three_seconds(pulse):
    with run(pulse, "--record", "take.wav") as rtmask:
        rtmask.wait_to_say("'Test-mic' gives only silence")
        rtmask.stop()
    assert soundfile.info("take.wav").duration > 2.9
    assert rtmask.has_said("silence") == 1
