"""The microphone never plays on an output that was not chosen."""

from benchmarks.desk import recording

from .office import office, recorders_of, run, wait_to_hear


def test_unplugged_headphones_are_waited_for(desktop):
    desktop.plug_output("headphones")
    desktop.make_default("sink", "headphones")
    with (
        office(desktop),
        recording(desktop, "ears.monitor") as speakers,
        run(desktop) as rtmask,
    ):
        with recording(desktop, "headphones.monitor") as worn:
            wait_to_hear(worn, "headset")
        desktop.make_default("sink", "ears")
        speakers.next(0.2)
        desktop.unplug("headphones")
        rtmask.wait_to_say("the output 'Test-headphones' has gone")
        speakers.next(0.3)
        desktop.plug_output("headphones")
        rtmask.wait_to_say("is back")
        with recording(desktop, "headphones.monitor") as worn:
            wait_to_hear(worn, "headset")
    assert not speakers.since().any()


def test_one_engine_serves_the_call_and_hearing_oneself(desktop):
    with office(desktop), run(desktop, "--virtual-mic", "--output-device", "ears"):
        with recording(desktop, "rtmask") as call, recording(desktop, "ears.monitor") as worn:
            wait_to_hear(call, "headset")
            wait_to_hear(worn, "headset")
        assert len(recorders_of(desktop, "headset")) == 1
