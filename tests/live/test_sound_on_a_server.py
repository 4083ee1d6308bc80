"""What comes out of real servers is the right sound."""

import re
import sys

import numpy as np
import soundfile

from benchmarks import round_trip, servers
from benchmarks.desk import RATE, RTMASK, play, playing, recording
from corpus.reading import resample

from ..conftest import need
from ..signals import largest_step, noise, span, speech, vowel
from .office import (
    CLEAN,
    NOISY,
    STEADY,
    assert_denoised,
    office,
    our_modules,
    recorders_of,
    run,
    status,
    wait_to_hear,
    wait_until_unused,
)
from .simulated import levels


def test_a_mono_microphone_is_denoised_into_both_ears_and_a_recording_at_its_own_rate(here):
    need(*servers.DESKTOPS["pulseaudio"], linux_only=True)
    with (
        servers.desktop(microphone_rate=44100) as server,
        run(server, "--record", "take.wav", *STEADY) as rtmask,
        recording(server, "ears.monitor", 2) as heard,
    ):
        play(server, "room", NOISY)
        heard.next(0.5)
        rtmask.stop()
    assert re.fullmatch(
        r"[\d.]+ s, noise down \d+ dB, delay [\d.]+ ms, \d+ dropouts .*\n", rtmask.lines[-1]
    )
    assert_denoised(heard.since()[:, 0])
    np.testing.assert_array_equal(*heard.since().T)
    take, rate = soundfile.read("take.wav", dtype="float32")
    assert rate == 44100
    assert_denoised(resample(take, rate, RATE))


def test_both_sides_of_a_call_are_denoised_and_kept_apart(desktop):
    with run(desktop, "--virtual-mic", "--virtual-speaker", *STEADY) as rtmask:
        with recording(desktop, "rtmask") as call, recording(desktop, "ears.monitor") as heard:
            with playing(desktop, "rtmask_speaker", NOISY[::-1], 1):
                heard.wait_until(np.any)
            assert not call.since().any()
            heard.wait_until(lambda audio: not audio.any(), 0.1)
            start = len(heard)
            play(desktop, "room", NOISY)
            call.next(0.5)
            assert not heard.since(start).any()
        wait_until_unused(desktop)
        rtmask.stop()
    assert_denoised(call.since())
    assert not our_modules(desktop)


def test_the_virtual_speaker_alone_is_named_rtmask_and_uses_no_microphone(desktop):
    with run(desktop, "--virtual-speaker", *STEADY), recording(desktop, "ears.monitor", 2) as heard:
        desktop.make_default("sink", "rtmask")
        assert not recorders_of(desktop, "mic")
        play(desktop, "rtmask", NOISY)
        heard.next(0.5)
    assert_denoised(heard.since()[:, 0])


def test_no_10_ms_of_a_steady_voice_falls_by_3_db_across_changes_of_preset(desktop):
    # A busy machine may take so long that the note counts as noise, so the strength is slight. The
    # simulated cards try every pair of presets at full strength.
    voice = vowel(1, RATE, 100)
    with (
        run(desktop, "--virtual-mic", "--latency", "0.2", "--max-attenuation-db", "2"),
        recording(desktop, "rtmask") as call,
        playing(desktop, "room", voice),
    ):
        call.wait_until(lambda audio: audio[:160].std() > 0.07, 0.1)
        start = len(call)
        for preset in ("low-latency", "neural"):
            desktop.run(*RTMASK, "set", "--preset", preset)
            call.next(1.1)
        heard = call.since(start)
        assert status(desktop)["preset"] == "neural"
    assert levels(heard, RATE).min() > np.median(levels(heard, RATE)) - 3
    assert largest_step(heard) < 1.2 * largest_step(voice)


def test_echo_falls_by_30_db_and_the_user_is_understood_over_it(desktop):
    from benchmarks import calls  # its measures are not installed everywhere

    need("systemctl")
    voice = speech()[span(0.7, 7.7)]
    with calls.echoing_call(desktop, voice[::-1]) as room:
        room.call.wait_until(np.any)
        servers.wait_for(lambda: room.fall_db(1) > 30 and room.fall_db(1) > 30)
        found = room.talk(voice[: 2 * RATE])
    assert found["STOI in the call"] > 0.6
    assert found["level in the call, dB"] > -9


def test_the_echo_canceller_follows_the_microphone_and_is_removed_with_rtmask(desktop):
    with office(desktop), playing(desktop, "ears", np.zeros(RATE)):
        with run(desktop, "--virtual-mic", "--cancel-echo") as rtmask:
            with recording(desktop, "rtmask") as call:
                wait_to_hear(call, "headset")
                desktop.unplug("headset")
                wait_to_hear(call, "webcam")
            wait_until_unused(desktop)
            rtmask.stop()
        assert not our_modules(desktop)
        ears = next(row[0] for row in desktop.rows("sinks") if row[1] == "ears")
        servers.wait_for(lambda: ears in [row[1] for row in desktop.rows("sink-inputs")])


def test_a_real_loop_is_muted_with_a_line_that_says_why_until_it_is_gone(desktop):
    desktop.run("pactl", "set-source-volume", "mic", "125%")
    with (
        run(desktop, "--output-device", "room") as rtmask,
        playing(desktop, "room", CLEAN + noise(3, level=0.002)),
    ):
        rtmask.wait_to_say("feeds back")
        with recording(desktop, "room.monitor") as heard:
            heard.wait_until(lambda audio: np.abs(audio).max() < 0.05)
        assert status(desktop)["feedback"]
        desktop.run("pactl", "set-source-volume", "mic", "30%")
        rtmask.wait_to_say("no feedback now")


def test_holding_the_gil_loses_no_audio(pulse):
    program = """
import ctypes, rtmask
with rtmask.Live(latency=0.2) as live:
    live.wait(0.7)
    before = live.statistics
    ctypes.PyDLL(None).sleep(1)  # PyDLL keeps the GIL
    after = live.statistics
print(after.seconds - before.seconds, after.lost_ms - before.lost_ms)
"""
    played, lost = map(float, pulse.run(sys.executable, "-c", program).split())
    assert played > 0.8
    assert lost == 0


def test_delay_through_jack_is_bounded_and_honestly_reported():
    """JACK waits for its clients here, so this counts samples and does not depend on speed."""
    need("jackd", linux_only=True)
    found = round_trip.measure("low-latency", 3.1, busy=False)
    assert found["added ms"] <= 12
    assert (
        abs(found["reported ms"] - found["added ms"]) <= 1000 * round_trip.PERIOD / round_trip.RATE
    )
