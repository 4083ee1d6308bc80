"""Which device a user means by an index or by part of a name."""

from ..errors import DeviceError
from .device import DOORS, Device, Scene
from .operating_system import HOST_API

Wanted = int | str | None


def is_index(wanted: Wanted) -> bool:
    return isinstance(wanted, int) or str(wanted).isdecimal()


def distinct(scene: Scene, kind: str) -> list[Device]:
    """Each device once, though PortAudio lists it for every way that there is to reach it."""
    devices = scene.of(kind)
    if any(device.system == HOST_API for device in devices):
        return [device for device in devices if device.system == HOST_API]
    served = {device.name for device in devices if device.behind_server}
    return [
        device
        for device in devices
        if device.behind_server
        or not (scene.has_server and (device.system == "PulseAudio" or device.name in served))
    ]


def candidates(scene: Scene, kind: str) -> list[Device]:
    """Those that may be used unnamed: not rtmask's own, and not behind a server's back."""
    return [
        device
        for device in distinct(scene, kind)
        if not device.is_ours and bool(device.behind_server) == scene.has_server
    ]


def match(scene: Scene, kind: str, wanted: Wanted) -> Device | None:
    """The device that is meant, or None for whichever is the default."""
    devices = distinct(scene, kind)
    if wanted is None or wanted == "default" or (scene.has_server and wanted in DOORS):
        return None
    if is_index(wanted):
        found = [device for device in scene.of(kind) if device.index == int(wanted)]
    else:
        found = _named(devices, str(wanted).casefold())
    if not found:
        raise DeviceError(f"no {kind} device matches {wanted!r}; there are {_names(devices)}")
    if len(found) > 1:
        raise DeviceError(f"{wanted!r} matches several {kind} devices: {_names(found)}; say which")
    return None if scene.has_server and found[0].is_door else found[0]


def _named(devices: list[Device], text: str) -> list[Device]:
    """The best matches: whole names before parts, and a card before its monitor or its raw self."""

    def rank(device: Device) -> tuple[bool, ...]:
        is_whole = [text == (name or "").casefold() for name in (device.behind_server, device.name)]
        return *is_whole, bool(device.behind_server), not device.is_monitor

    found = [
        each for each in devices if text in f"{each.behind_server or ''}\n{each.name}".casefold()
    ]
    best = max(map(rank, found), default=None)
    return [device for device in found if rank(device) == best]


def _names(devices: list[Device]) -> str:
    names = (
        repr(device.behind_server) if device.behind_server else f"{device.index} {device.name!r}"
        for device in devices
    )
    return ", ".join(names) or "none"
