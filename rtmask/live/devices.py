"""Lists sound devices, and finds the one that a user means."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..errors import DeviceError
from ..settings import HIGHEST_RATE, LOWEST_RATE
from . import pulse
from .portaudio import sounddevice

_SERVER_DOORS = ("pulse", "default", "pipewire")


@dataclass(frozen=True)
class Device:
    kind: str  # "input" or "output"
    index: int  # PortAudio's
    name: str
    system: str
    rate: int
    channels: int
    lowest_latency: float
    is_default: bool = False
    behind_server: str | None = None  # the PulseAudio source or sink

    @contextlib.contextmanager
    def routed(self) -> Iterator[None]:
        """Send a stream that is opened meanwhile to this device, not to the server's default."""
        name = pulse.variable(self.kind)
        before = os.environ.get(name)
        if self.behind_server:
            os.environ[name] = self.behind_server
        try:
            yield
        finally:
            os.environ.pop(name, None)
            if before is not None:
                os.environ[name] = before


def list_devices(kind: str) -> list[Device]:
    """PortAudio's devices, then those behind a PulseAudio or PipeWire server."""
    library = sounddevice()
    default = library.default.device[kind]
    devices = [
        Device(
            kind,
            index,
            found["name"],
            library.query_hostapis(found["hostapi"])["name"],
            round(found["default_samplerate"]),
            found[f"max_{kind}_channels"],
            found[f"default_low_{kind}_latency"],
            is_default=index == default,
        )
        for index, found in enumerate(library.query_devices())
        if found[f"max_{kind}_channels"]
    ]
    door = next((device for device in devices if device.name == "pulse"), None)
    if door is None or not pulse.is_running():
        return devices
    for name, found in pulse.devices(kind).items():
        _, channels, rate = found["sample_specification"].split()
        devices.append(
            replace(
                door,
                # pactl's JSON gives "(null)" for text that is not ASCII.
                name=name if found["description"] == "(null)" else found["description"],
                system="PulseAudio",
                rate=int(rate.removesuffix("Hz")),
                channels=int(channels.removesuffix("ch")),
                is_default=False,
                behind_server=name,
            )
        )
    return devices


def find_device(kind: str, wanted: int | str | None) -> Device:
    """The device with this index or with this in its name, or the default, ready to be opened."""
    devices = list_devices(kind)
    if not devices:
        raise DeviceError(f"there is no {kind} device; plug one in, or start the sound server")
    device = _match(devices, wanted)
    served = {other.behind_server: other for other in devices if other.behind_server}
    if served and device.name in _SERVER_DOORS and not device.behind_server:
        # Pinned by name: the server moves a stream whose device has gone to any other.
        name = pulse.default_device(kind)
        if name not in served:
            raise DeviceError(
                f"the sound server has no {kind} {name!r}; there are {_names(devices)}"
            )
        device = served[name]
    rate = min(max(device.rate, LOWEST_RATE), HIGHEST_RATE)
    return replace(device, rate=rate, channels=_channels(device))


def _match(devices: list[Device], wanted: int | str | None) -> Device:
    kind = devices[0].kind
    if wanted is None:
        return next((device for device in devices if device.is_default), devices[0])
    if isinstance(wanted, int) or wanted.isdecimal():
        found = [
            device for device in devices if device.index == int(wanted) and not device.behind_server
        ]
    else:
        names = [
            (device, f"{device.behind_server or ''}\n{device.name}".casefold())
            for device in devices
        ]
        exact = [device for device, name in names if wanted.casefold() in name.split("\n")]
        found = exact or [device for device, name in names if wanted.casefold() in name]
    if not found:
        raise DeviceError(f"no {kind} device matches {wanted!r}; there are {_names(devices)}")
    if len(found) > 1:
        raise DeviceError(f"{wanted!r} matches several {kind} devices: {_names(found)}; say which")
    return found[0]


def _names(devices: list[Device]) -> str:
    return ", ".join(
        repr(device.behind_server) if device.behind_server else f"{device.index} {device.name!r}"
        for device in devices
    )


def _channels(device: Device) -> int:
    """Mono in and both ears out, or as near as the device allows."""
    library = sounddevice()
    wanted = min(device.channels, 1 if device.kind == "input" else 2)
    if device.behind_server:
        return wanted
    try:
        getattr(library, f"check_{device.kind}_settings")(device.index, wanted, "float32")
    except library.PortAudioError:
        return device.channels
    return wanted
