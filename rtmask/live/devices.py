"""Lists sound devices, and finds the one that a user means."""

import contextlib

from ..errors import DeviceError
from .device import Device, Scene
from .naming import Wanted
from .routing import Choice, Wishes
from .system import SoundSystem


def every_device() -> Scene:
    with contextlib.closing(SoundSystem()) as system:
        system.include_portaudio()
        return system.look()


def find_device(kind: str, wanted: Wanted) -> Device:
    """The device with this index or with this in its name, or the default."""
    with contextlib.closing(SoundSystem()) as system:
        device = Choice(kind, wanted, Wishes()).pick(system.look_for(kind, wanted))
        if device is None:
            raise DeviceError(f"there is no {kind} device; plug one in, or start the sound server")
        return system.formats(device)[0]
