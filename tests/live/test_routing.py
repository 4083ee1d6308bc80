"""The decisions about devices, with no sound system."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtmask.errors import DeviceError
from rtmask.live.device import Device, Scene
from rtmask.live.naming import distinct, match
from rtmask.live.routing import Route, Routing, Wishes


def served(kind, name, **facts):
    return Device(kind, name.title(), "PulseAudio", 48000, 2, behind_server=name, **facts)


DEVICES = {
    device.behind_server: device
    for device in [
        served("input", "headset", priority=2),
        served("input", "webcam", priority=1),
        served("input", "speakers.monitor", is_monitor=True),
        served("input", "rtmask", is_ours=True),
        served("output", "headphones"),
        served("output", "earbuds", is_worn=True),
        served("output", "speakers"),
        served("output", "rtmask_feed", is_ours=True),
    ]
}


def scene(names):
    """The devices that are there. A star marks a default."""
    devices = (replace(DEVICES[name.strip("*")], is_default="*" in name) for name in names.split())
    return Scene(tuple(devices), has_server=True)


def choices(end, scenes, **wishes):
    routing = Routing(Wishes(**wishes))
    devices = [getattr(routing.decide(scene(names)), end) for names in scenes]
    return [device and device.behind_server for device in devices]


@pytest.mark.parametrize(
    ("scenes", "expected"),
    [
        (["headset* webcam", "headset webcam*", "headset*"], ["headset", "webcam", "headset"]),
        (["headset webcam*", "headset webcam rtmask*"], ["webcam", "webcam"]),
        (
            ["webcam headset rtmask*", "webcam rtmask*", "webcam headset rtmask*"],
            ["headset", "webcam", "webcam"],
        ),
        (
            ["headset* speakers.monitor", "speakers.monitor*", "headset speakers.monitor*"],
            ["headset", None, "headset"],
        ),
        (
            ["headset* speakers.monitor", "headset speakers.monitor*"],
            ["headset", "speakers.monitor"],
        ),
        (["speakers.monitor*", "speakers.monitor headset*"], ["speakers.monitor", "headset"]),
    ],
    ids=[
        "default",
        "ours",
        "ours at the start",
        "stopgap monitor",
        "chosen monitor",
        "only monitor",
    ],
)
def test_which_microphone_is_followed(scenes, expected):
    assert choices("microphone", scenes, virtual_mic=True) == expected


def test_unattended_it_waits_for_a_name_and_never_sends_what_the_speakers_play():
    unattended = {"virtual_mic": True, "unattended": True}
    assert choices("microphone", ["speakers.monitor*"], **unattended) == [None]
    assert choices("microphone", ["speakers.monitor"], device="speakers", **unattended) == [None]
    scenes = ["webcam*", "webcam* headset", "webcam*"]
    assert choices("microphone", scenes, device="head", **unattended) == [None, "headset", None]


def test_the_microphone_moves_to_a_new_default_output_only_if_that_is_worn():
    scenes = [
        "headphones* speakers",
        "headphones speakers*",
        "speakers*",
        "speakers earbuds*",
        "speakers*",
    ]
    chosen = choices("headphones", [f"headset* {names}" for names in scenes])
    assert chosen == ["headphones", "headphones", None, "earbuds", None]


def test_headphones_pulled_from_a_card_s_jack_do_not_leave_the_microphone_on_its_speakers():
    routing, card = Routing(Wishes()), replace(DEVICES["speakers"], is_default=True)
    plugged = [False, True, False, True]
    scenes = (Scene((DEVICES["headset"], replace(card, is_worn=each)), True) for each in plugged)
    assert [bool(routing.decide(each).headphones) for each in scenes] == [True, True, False, True]


def test_the_other_side_of_a_call_follows_the_default_but_never_into_rtmask():
    scenes = ["headphones* speakers", "speakers*", "speakers rtmask_feed*"]
    assert choices("speakers", scenes, virtual_speaker=True) == ["headphones", *["speakers"] * 2]


@pytest.mark.parametrize(
    "trouble", [None, scene("speakers.monitor* speakers*")], ids=["server", "microphone"]
)
def test_only_a_run_with_no_virtual_device_gives_up_and_not_at_once(trouble, caplog):
    plain, virtual = Routing(Wishes()), Routing(Wishes(virtual_mic=True))
    for _ in range(3):
        assert plain.decide(scene("headset* speakers*")).headphones
        assert plain.decide(trouble, 0.1) == plain.decide(trouble, 1.5) == Route()
    assert not caplog.messages
    with pytest.raises(DeviceError, match="has gone"):
        plain.decide(trouble, 0.5)
    virtual.decide(scene("headset* speakers*"))
    assert virtual.decide(trouble, 1000) == virtual.decide(trouble, 1000) == Route()


@st.composite
def scenes(draw):
    names = draw(st.sets(st.sampled_from(sorted(DEVICES))))
    defaults = [
        draw(st.sampled_from([name for name in DEVICES if DEVICES[name].kind == kind]))
        for kind in ("input", "output")
    ]
    return scene(" ".join(name + "*" * (name in defaults) for name in sorted(names)))


@given(st.lists(st.none() | scenes()), st.sampled_from([None, "webcam"]), st.booleans())
def test_no_run_of_events_puts_the_microphone_where_it_was_not_chosen(events, device, far_side):
    routing = Routing(Wishes(device, "headphones", True, far_side, unattended=True))
    for event in events:
        route = routing.decide(event)
        names = [each and each.behind_server for each in (route.microphone, route.headphones)]
        assert names[0] in (
            ("webcam", None) if device else ("headset", "webcam", "speakers.monitor", None)
        )
        assert names[1] in ((None,) if far_side else ("headphones", None))
        if event and not device and event.on_server("input", "headset", "webcam"):
            assert route.microphone


def test_a_card_is_listed_once_and_named_before_its_monitor_and_its_raw_self():
    yeti = Device("input", "Yeti Analog", "PulseAudio", 48000, 2, behind_server="usb-1")
    others = [
        replace(
            yeti, name="Monitor of Yeti Analog", behind_server="usb-1.monitor", is_monitor=True
        ),
        Device("input", "Yeti: USB Audio (hw:1,0)", "ALSA", 48000, 2, index=0),
        Device("input", "Yeti Analog", "JACK Audio Connection Kit", 48000, 2, index=1),
        Device("input", "usb-1", "PulseAudio", 48000, 2, index=2),
    ]
    everything = Scene((yeti, *others), has_server=True)
    assert distinct(everything, "input") == [yeti, *others[:2]]
    wanted = "yeti", "hw:1", "monitor of", "1"
    assert [match(everything, "input", each) for each in wanted] == [
        yeti,
        others[1],
        others[0],
        others[2],
    ]
