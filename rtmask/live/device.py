"""What every sound system gives: its devices, and streams on them that run a compiled callback."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

NOUNS = {"input": "microphone", "output": "output"}
"""The kinds of device, and what a message calls each."""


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
    port: str | None = None  # where a card has several: its headphones or its speakers, say
    priority: int = 0

    @property
    def identity(self) -> tuple[str, str]:
        """What stays the same when the device is unplugged and comes back."""
        return self.system, self.behind_server or self.name


class Callback(NamedTuple):
    """The addresses of a `PaStreamCallback` and of its user data."""

    function: int
    data: int


class Stream(Protocol):
    margin: float  # the seconds by which its blocks may come late

    @property
    def is_alive(self) -> bool: ...

    @property
    def latency(self) -> float: ...

    @property
    def load(self) -> float:
        """The share of one core that its callbacks take."""

    def close(self, memory: object, *, stalled: bool = False) -> None:
        """End it. `memory` is what the callback uses, and is kept if that may still be called."""
