"""Both promises hold through a seeded run of random events, and nothing is left behind.

For a long run, set RTMASK_EVENTS=200, and RTMASK_SEED for another order.
"""

import contextlib
import os
import random
import signal
import time

from benchmarks.desk import RTMASK, recording, running
from benchmarks.servers import wait_for
from rtmask import PRESETS

from ..conftest import cli, need
from .office import TONES, office, our_modules, plug, raw_samples, source_of, wait_until_unused


class Day:
    """The service feeds a call, and plays to headphones. The speakers must stay silent."""

    def __init__(self, server, stack, seed):
        self.server, self.random = server, random.Random(seed)
        self.plugged, self.named, self.muted = {*TONES, "headphones"}, None, False
        self.programs, self.service = (
            stack.enter_context(contextlib.ExitStack()) for _ in range(2)
        )
        server.run(
            *RTMASK, "service", "install", "--output-device", "headphones", "--no-howl-guard"
        )
        self.start_service()
        self.start_programs()

    def start_service(self):
        command = running(self.server, *RTMASK, "service", "run", ready="providing")
        self.rtmask = self.service.enter_context(command)

    def start_programs(self):
        server, enter = self.server, self.programs.enter_context
        wait_for(lambda: "rtmask" in server.names("sources"))
        enter(office(server, sorted(self.plugged - {"headphones"})))
        if "headphones" in self.plugged:
            server.plug_output("headphones")
        self.speakers, self.call = (
            enter(recording(server, "ears.monitor")),
            enter(recording(server, "rtmask", 2)),
        )

    def plug_or_unplug(self):
        name = self.random.choice([*TONES, "headphones"])
        if name in self.plugged:
            self.server.unplug(name)
        elif name == "headphones":
            self.server.plug_output(name)
        else:
            plug(self.server, name)
        self.plugged ^= {name}

    def change_default(self):
        name = self.random.choice([*sorted(self.plugged), "ears", "rtmask"])
        self.server.make_default("sink" if name in ("ears", "headphones") else "source", name)

    def restart_rtmask(self):
        self.rtmask.process.send_signal(self.random.choice([signal.SIGTERM, signal.SIGKILL]))
        self.rtmask.wait_to_end()
        self.service.close()
        self.start_service()

    def restart_server(self):
        self.server.send_signal(self.random.choice([signal.SIGTERM, signal.SIGKILL]))
        self.server.stop()
        self.programs.close()
        self.check_promises()
        self.server.start()
        self.start_programs()

    def suspend(self):
        for number in (signal.SIGSTOP, signal.SIGCONT):
            for sleeper in self.random.sample([self.server, self.rtmask.process], 2):
                sleeper.send_signal(number)
            time.sleep(self.random.choice([0.1, 1.5]) * (number == signal.SIGSTOP))

    def set_something(self):
        self.muted = self.random.random() < 0.2
        self.named = self.random.choice([None, *sorted(self.plugged - {"headphones"})])
        changes = {
            "--preset": self.random.choice(list(PRESETS)),
            "--max-attenuation-db": self.random.choice([6, 12, 20]),
            "--device": self.named or "default",
        }
        words = [f"{option}={value}" for option, value in changes.items()]
        result = cli("set", *words, "--mute" if self.muted else "--unmute", env=self.server.env)
        assert result.returncode == 0, result.stderr

    def check_promises(self):
        assert raw_samples(self.call.since()) == 0
        assert not self.speakers.since().any()

    def wait_for_the_right_sound(self):
        right = (
            [None]
            if self.muted
            else sorted({self.named} & self.plugged if self.named else self.plugged & TONES.keys())
            or [None]
        )
        self.call.wait_until(lambda audio: source_of(audio) in right, 0.1)


EVENTS = [
    Day.plug_or_unplug,
    Day.change_default,
    Day.restart_rtmask,
    Day.restart_server,
    Day.suspend,
    Day.set_something,
]


def test_random_events(desktop):
    need("systemctl")
    count, seed = int(os.environ.get("RTMASK_EVENTS", 8)), int(os.environ.get("RTMASK_SEED", 1))
    with contextlib.ExitStack() as stack:
        day = Day(desktop, stack, seed)
        events = (
            day.random.choices(EVENTS, [6, 3, 1, 1, 1, 3], k=max(0, count - len(EVENTS))) + EVENTS
        )
        day.random.shuffle(events)
        for event in events:
            print(event.__name__, day.plugged, day.named, day.muted)
            event(day)
            day.wait_for_the_right_sound()
            day.check_promises()
        day.programs.close()
        wait_until_unused(desktop)
        day.rtmask.stop()
    assert not our_modules(desktop)
    assert not list((desktop.folder / "rtmask-running").iterdir())
    wait_for(lambda: "rtmask" not in desktop.run("pactl", "list", "clients"))
