"""Carries out `Routing`'s decisions on the sound system, and notices when they need making anew."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

from ..errors import DeviceError
from ..settings import Overrides
from .device import NOUNS, Device, Scene
from .endpoint import Endpoint, Latency
from .naming import Wanted
from .operating_system import SILENCE_ADVICE
from .path import Path
from .routing import Route, Routing, Wishes
from .server import virtual
from .server.call_devices import CallDevices, Claim, Use
from .server.libpulse import FrozenServerError, ServerError
from .system import SERVER_PACKAGES, SoundSystem, can_recover, warn_if_blind

_log = logging.getLogger("rtmask")

_GUARD_SECONDS, _CHECK_SECONDS, _RETRY_SECONDS = 0.05, 0.1, 0.2
_UNATTENDED_CHECK_SECONDS = 0.5  # each check wakes Python, which costs as much as a block of sound
_ZEROS_SECONDS = 3
_THRIFTY_LATENCY = 0.04


class Router:
    """One thread uses it. Its `paths` are the microphone's and the virtual speaker's."""

    def __init__(
        self,
        stack: contextlib.ExitStack,
        wishes: Wishes,
        latency: float | None,
        howl_guard: bool,
        preset: str,
        overrides: Overrides,
    ) -> None:
        self.wishes, self.routing, self.route = wishes, Routing(wishes), Route()
        self.scene, self._howl_guard = Scene((), has_server=False), howl_guard
        system = self._system = SoundSystem(server_only=wishes.is_virtual)
        stack.callback(system.close)
        self._devices: CallDevices | None = None
        if wishes.is_virtual:
            if not system.server and not wishes.unattended:
                raise DeviceError(
                    f"virtual devices need Linux with {SERVER_PACKAGES}; on macOS or Windows"
                    " give a loopback driver such as BlackHole or VB-Cable as --output-device"
                )
            stack.callback(Claim().close)
            stack.callback(self._remove_devices)
        # Longer blocks take less of the processor, and only hearing oneself needs short ones.
        is_thrifty = wishes.unattended and (wishes.plays_far_side or not wishes.has_output)
        buffering = Latency(latency, _THRIFTY_LATENCY if is_thrifty else 0.0)
        self._voice = Path(system, preset, overrides, buffering) if wishes.has_microphone else None
        self._far = Path(system, preset, overrides, buffering) if wishes.virtual_speaker else None
        self.paths = [path for path in (self._voice, self._far) if path]
        for path in self.paths:
            stack.callback(path.close)
        self._checked = self._routed = time.monotonic()
        self._failures: list[DeviceError] = []
        self._said: set[str] = set()
        self._silent: set[tuple[str, str]] = set()

    def start(self, changed: Callable[[], None]) -> None:
        """`changed` is called, from any thread, when a `reroute` is due."""
        wishes, system = self.wishes, self._system
        system.watch(changed, ["input"] * wishes.virtual_mic + ["output"] * wishes.plays_far_side)
        system.warm_up()
        if wishes.unattended:
            self.reroute()
            return
        system.look_for("input", wishes.device)
        scene = system.look_for("output", wishes.output_device)
        self.routing.decide(scene)  # so that a wrong name fails before anything is made
        warn_if_blind(scene)
        self._route_or_raise()

    @property
    def patience(self) -> float | None:
        """The seconds until `check` is due. With None, there is nothing to do until a change."""
        if any(path.guard for path in self.paths):
            return _GUARD_SECONDS
        if self._is_polling or not self.wishes.unattended:
            return _CHECK_SECONDS
        return _UNATTENDED_CHECK_SECONDS if self._ends() else None

    def check(self) -> None:
        now, period = time.monotonic(), self.patience or _CHECK_SECONDS
        if now - self._checked < 0.9 * period:
            return
        waited, self._checked = now - self._checked, now
        for path in self.paths:
            path.check(min(waited, 2 * period), after_stall=waited > 4 * period)
        self._notice_zeros()
        if self._failed_ends() or (self._is_polling and now - self._routed > _RETRY_SECONDS):
            self.reroute()
        elif all(end.is_flowing for _, end in self._ends()) and not self._failures:
            self._said.clear()

    def reroute(self) -> None:
        """Look at the devices, decide, and be on those that were decided."""
        now = time.monotonic()
        elapsed, self._routed = min(now - self._routed, 2 * _RETRY_SECONDS), now
        stalled = [end.device for _, end in self._failed_ends() if not end.has_ended]
        self._drop_failed_ends()
        try:
            self._route(elapsed)
        except ServerError as error:
            self._lose_server(error, elapsed)
            return
        problems = [str(failure) for failure in self._failures]
        if not self.routing.is_waiting:
            problems += [f"{_describe(device)} has stopped; waiting for it" for device in stalled]
        for problem in set(problems) - self._said:
            self._said.add(problem)
            _log.warning("%s", problem)

    def change_microphone(self, wanted: Wanted) -> None:
        """If the new one cannot be found or opened, the old one stays."""
        system, before = self._system, self.routing.microphone
        try:
            system.reconnect()
            scene = system.look() if self.wishes.unattended else system.look_for("input", wanted)
            self.routing.microphone = self.routing.choose_microphone(wanted, scene)
            self._drop_failed_ends()
            self._route_or_raise()
        except DeviceError:
            self.routing.microphone = before
            raise

    @property
    def _is_polling(self) -> bool:
        return bool(self._failures) or self.routing.is_giving_up or self._system.uses_portaudio

    def _ends(self) -> list[tuple[Path, Endpoint[Any]]]:
        return [(path, end) for path in self.paths for end in path.ends]

    def _failed_ends(self) -> list[tuple[Path, Endpoint[Any]]]:
        return [(path, end) for path, end in self._ends() if end.has_ended or end.has_stalled]

    def _drop_failed_ends(self) -> None:
        failed = [end.device for _, end in self._failed_ends()]
        for device in failed:
            if not can_recover(self.scene, device):
                raise DeviceError(
                    f"{_describe(device)} has stopped;"
                    " check that it is plugged in and that the sound server runs"
                )
        for path, end in self._failed_ends():
            path.drop(end)
        self._system.refresh(
            is_waiting=bool(self._failures) or self.routing.is_waiting,
            has_failed=any(not device.behind_server for device in failed),
        )
        for path, end in self._failed_ends():  # those that the refresh ended
            path.drop(end)

    def _notice_zeros(self) -> None:
        microphone, source = self.route.microphone, self._voice and self._voice.source
        if microphone and source and microphone.identity not in self._silent:
            capture = source.side.capture
            if capture.zeros > _ZEROS_SECONDS * capture.rate:
                # Once only: a microphone with a noise gate does this in every pause.
                self._silent.add(microphone.identity)
                _log.warning("%s gives only silence; %s", _describe(microphone), SILENCE_ADVICE)

    def _lose_server(self, error: ServerError, elapsed: float) -> None:
        self._system.close()
        self._devices, self._failures = None, [error]
        for path in self.paths:
            path.connect(None, [])
        if isinstance(error, FrozenServerError) and not self.wishes.is_virtual:
            raise DeviceError(f"{error}; restart it, and then rtmask") from error
        self.route = self.routing.decide(None, elapsed)

    def _route_or_raise(self) -> None:
        self._route(0.0)
        if self._failures:
            raise self._failures[0]

    def _route(self, elapsed: float) -> None:
        system, wishes = self._system, self.wishes
        system.reconnect()
        self._failures = []
        use = Use(has_listener=False, has_player=False)
        if wishes.is_virtual and system.server:
            self._devices = self._devices or CallDevices(system.server, wishes)
            with self._attempt():
                use = self._devices.provide()
        self.scene = system.look()
        route = self.route = self.routing.decide(self.scene, elapsed)

        is_heard = use.has_listener or route.headphones is not None or not wishes.unattended
        microphone, speakers = route.microphone if is_heard else None, route.speakers
        if wishes.cancel_echo and self._devices:
            with self._attempt():
                microphone, speakers = self._devices.cancel_echo(microphone, speakers)
        self._connect_voice(microphone, feeds_calls=wishes.virtual_mic and is_heard)
        self._connect_far_side(speakers if use.has_player or not wishes.unattended else None)

    def _connect_voice(self, microphone: Device | None, *, feeds_calls: bool) -> None:
        feed = self.scene.on_server("output", virtual.FEED) if feeds_calls else None
        headphones = self.route.headphones
        outputs = [device for device in (feed, headphones) if device]
        if self._voice:
            with self._attempt():
                self._voice.connect(microphone, outputs, headphones if self._howl_guard else None)

    def _connect_far_side(self, speakers: Device | None) -> None:
        monitor = self.scene.on_server("input", *(f"{name}.monitor" for name in virtual.SPEAKERS))
        if self._far:
            with self._attempt():
                self._far.connect(monitor if speakers else None, [speakers] if speakers else [])

    @contextlib.contextmanager
    def _attempt(self) -> Iterator[None]:
        """What cannot be made or opened holds up nothing else, and is tried again soon."""
        try:
            yield
        except ServerError:
            raise
        except DeviceError as error:
            self._failures.append(error)

    def _remove_devices(self) -> None:
        if self._devices:
            self._devices.remove()


def _describe(device: Device) -> str:
    return f"the {NOUNS[device.kind]} {device.name!r}"
