"""The one interface to the machine's sound: a server if there is one, and PortAudio otherwise."""

import contextlib
import logging
from collections.abc import Callable
from dataclasses import replace

from ..errors import DeviceError
from . import operating_system, portaudio
from .device import DOORS, NOUNS, Callback, Device, Scene, Stream
from .naming import Wanted, match
from .server import client
from .server.libpulse import ServerError

_log = logging.getLogger("rtmask")
_LOWEST_RATE, _HIGHEST_RATE = 8_000, 192_000

SERVER_PACKAGES = "PulseAudio or PipeWire (on Debian: libpulse0, and pipewire-pulse or pulseaudio)"


class SoundSystem:
    def __init__(self, *, server_only: bool = False) -> None:
        self.server = client.connect()
        self._expects_server = server_only or self.server is not None
        self.uses_portaudio = not self._expects_server
        self._hardware, self._rescans = operating_system.hardware(), portaudio.rescans
        self._watch: tuple[Callable[[], None], list[str]] | None = None

    def watch(self, changed: Callable[[], None], streams: list[str]) -> None:
        """Have a server report its changes. PortAudio's are seen only by a `look`."""
        self._watch = changed, streams
        if self.server:
            self.server.watch(changed, streams)

    def close(self) -> None:
        server, self.server = self.server, None
        if server:
            server.close()

    def reconnect(self) -> None:
        """Raises `ServerError` if the server that was there is still away."""
        if self._expects_server and not self.server:
            self.server = client.Client()
            if self._watch:
                self.watch(*self._watch)

    def look(self) -> Scene:
        devices = (
            [device for kind in NOUNS for device in self.server.devices(kind)]
            if self.server
            else []
        )
        for kind in NOUNS if self.uses_portaudio else ():
            for device in portaudio.devices(kind):
                devices.append(replace(device, is_default=device.is_default and not self.server))
        return Scene(tuple(devices), has_server=self.server is not None)

    def refresh(self, *, is_waiting: bool, has_failed: bool = False) -> None:
        """Bring PortAudio's list up to date. That ends its streams, so it needs a reason."""
        if self.uses_portaudio:
            now, before = operating_system.hardware(), self._hardware
            has_new_default = now.default_microphone != before.default_microphone
            if has_failed or has_new_default or (is_waiting and now != before):
                # After another session's rescan, which is what ended the streams, none is needed.
                if self._rescans == portaudio.rescans:
                    portaudio.rescan()
                self._hardware, self._rescans = now, portaudio.rescans

    def include_portaudio(self) -> None:
        """List its devices beside the server's, if it is installed."""
        with contextlib.suppress(DeviceError):
            portaudio.sounddevice()
            self.uses_portaudio = True

    def look_for(self, kind: str, wanted: Wanted) -> Scene:
        """A scene with PortAudio's devices too, unless the server has the wanted one."""
        try:
            match(scene := self.look(), kind, wanted)
        except ServerError:
            raise
        except DeviceError:
            self.include_portaudio()
            self.refresh(is_waiting=True)
            return self.look()
        return scene

    def warm_up(self) -> None:
        if self._expects_server:
            from .server.stream import relay_functions

            relay_functions()

    def formats(self, device: Device) -> list[Device]:
        """The device with the rate and the channels to try, best first."""
        device = replace(device, rate=min(max(device.rate, _LOWEST_RATE), _HIGHEST_RATE))
        choices = portaudio.channel_choices(device)
        return [
            replace(device, channels=count)
            for count in choices[: 1 if device.behind_server else None]
        ]

    def open(self, device: Device, callback: Callback, latency: float) -> Stream:
        if device.behind_server:
            from .server.stream import PinnedStream

            return PinnedStream(device, callback, latency)
        return portaudio.PortAudioStream(device, callback, latency)


def can_recover(scene: Scene, device: Device) -> bool:
    """Whether it is safe to look again for a device that has stopped."""
    # PortAudio aborts if it restarts after JACK has died. A door may now lead to the speakers.
    has_jack = any("JACK" in other.system for other in scene.devices)
    return bool(device.behind_server) or not (
        has_jack or (device.is_door and device.kind == "output")
    )


def warn_if_blind(scene: Scene) -> None:
    if not scene.has_server and any(device.name in DOORS[:2] for device in scene.devices):
        _log.warning(
            "cannot see behind the sound server, which may move the sound to the speakers or to"
            " another microphone when a device goes; preventing that needs %s",
            SERVER_PACKAGES,
        )
