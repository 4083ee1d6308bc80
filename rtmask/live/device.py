"""What every sound system gives: its devices, and streams on them that run a compiled callback."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

NOUNS = {"input": "microphone", "output": "output"}
"""The kinds of device, and what a message calls each."""

DOORS = ("pulse", "pipewire", "default")
"""ALSA's devices that lead to a sound server's default, whichever that is."""


@dataclass(frozen=True)
class Device:
    kind: str  # "input" or "output"
    name: str
    system: str
    rate: int
    channels: int
    lowest_latency: float = 0.0
    is_default: bool = False
    index: int | None = None  # PortAudio's
    behind_server: str | None = None  # its name on a PulseAudio or PipeWire server
    is_monitor: bool = False  # it records what an output plays
    is_ours: bool = False  # one of rtmask's virtual devices
    is_worn: bool = False  # known to be headphones at the moment; a card may have speakers too
    priority: int = 0

    @property
    def identity(self) -> tuple[str, str]:
        """What stays the same when the device is unplugged and comes back."""
        return self.system, self.behind_server or self.name

    @property
    def handle(self) -> str | int | None:
        """What a user would give to mean this device and no other."""
        return self.behind_server or self.index

    @property
    def is_door(self) -> bool:
        return not self.behind_server and self.name in DOORS


@dataclass(frozen=True)
class Scene:
    """The devices at one moment."""

    devices: tuple[Device, ...]
    has_server: bool

    def of(self, kind: str) -> list[Device]:
        return [device for device in self.devices if device.kind == kind]

    def on_server(self, kind: str, *names: str) -> Device | None:
        return next((device for device in self.of(kind) if device.behind_server in names), None)


class Callback(NamedTuple):
    """The addresses of a `PaStreamCallback` and of its user data."""

    function: int
    data: int
    owner: object  # keeps the data's memory for as long as a stream may use it


class Stream(Protocol):
    margin: float  # the seconds by which its blocks may come late

    @property
    def is_alive(self) -> bool: ...

    @property
    def latency(self) -> float: ...

    @property
    def load(self) -> float:
        """The share of one core that its callbacks take."""

    def close(self, *, failed: bool = False) -> None: ...
