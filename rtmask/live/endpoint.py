"""One end of a path: a device's stream, and how it is faring."""

import contextlib
from collections import deque
from typing import Generic, NamedTuple, TypeVar

from ..errors import DeviceError
from .bridge import Intake, Outlet
from .device import Device
from .system import SoundSystem

Side = TypeVar("Side", Intake, Outlet)

_STALL_SECONDS, _HICCUP_SECONDS = 1.0, 0.15
# An idle PulseAudio device takes one buffer at once, then up to two seconds to ask for more.
_START_SECONDS, _SECONDS_TO_FLOW = 2.4, 0.3
_SETTLING_SECONDS = 0.5
_FAULTS_TO_RAISE, _FAULT_WINDOW_SECONDS = 3, 10
_LEAST_RAISED_LATENCY, _MOST_LATENCY = 0.01, 0.16


class Latency(NamedTuple):
    """The seconds that a device buffers: as the user fixed them, or rising from the least."""

    fixed: float | None
    least: float


class Endpoint(Generic[Side]):
    """Its times are sums of what `check` is given, so a suspended process has learnt nothing."""

    def __init__(self, system: SoundSystem, device: Device, side: Side, latency: Latency) -> None:
        self.device = device
        self.side: Side = side
        self.latency = self.load = 0.0
        self.dropouts = 0
        self._system = system
        # JACK's period is the server's choice, not a client's.
        self._may_raise = latency.fixed is None and "JACK" not in device.system
        self._asked_latency = max(device.lowest_latency, latency.least)
        if latency.fixed is not None:
            self._asked_latency = latency.fixed
        self._open()

    @property
    def has_ended(self) -> bool:
        return not (self._is_open and self._stream.is_alive)

    @property
    def has_stalled(self) -> bool:
        return self._idle_for > (_STALL_SECONDS if self.is_flowing else _START_SECONDS)

    @property
    def is_flowing(self) -> bool:
        return self._busy_for >= _SECONDS_TO_FLOW

    @property
    def margin(self) -> float:
        return self._stream.margin

    def _open(self) -> None:
        self._samples, self._faults = self.side.counters()
        self._age = self._busy_for = self._idle_for = self._settled_at = 0.0
        self._fault_times: deque[float] = deque(maxlen=_FAULTS_TO_RAISE)
        self._stream = self._system.open(self.device, self.side.callback, self._asked_latency)
        self._is_open = True

    def close(self) -> None:
        if self._is_open:
            failed = self.has_ended or self._idle_for > _STALL_SECONDS / 2
            self._is_open = False
            self._stream.close(failed=failed)

    def check(self, elapsed: float, *, after_stall: bool) -> None:
        if self.has_ended:
            return
        samples, faults = self.side.counters()
        self._age += elapsed
        self.latency, self.load = self._stream.latency, self._stream.load
        # Devices flag their first calls, and those after a stall that no buffer would have covered.
        if after_stall or self._idle_for > _HICCUP_SECONDS or not self.is_flowing:
            self._settled_at = self._age + _SETTLING_SECONDS
        self._busy_for += elapsed * (samples > self._samples)
        self._idle_for = 0.0 if samples > self._samples else self._idle_for + elapsed
        if faults > self._faults and self._age > self._settled_at:
            self.dropouts += 1
            self._fault_times.append(self._age)
        self._samples, self._faults = samples, faults
        if self._needs_more_latency():
            self.close()
            self._asked_latency = max(2 * self._asked_latency, _LEAST_RAISED_LATENCY)
            with contextlib.suppress(DeviceError):  # it has then ended, like any other that fails
                self._open()

    def _needs_more_latency(self) -> bool:
        return (
            self._may_raise
            and len(self._fault_times) == _FAULTS_TO_RAISE
            and self._age - self._fault_times[0] < _FAULT_WINDOW_SECONDS
            and self._asked_latency < _MOST_LATENCY
        )
