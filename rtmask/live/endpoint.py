"""One end of a live session: a device's stream, and how it is faring."""

from collections import deque
from collections.abc import Callable
from typing import Any

from . import portaudio, pulse
from .device import Callback
from .devices import Device

CHECK_SECONDS = 0.05
# Counted in checks, not by the clock: a process that was itself suspended has learnt nothing.
_STALL_CHECKS = round(1.2 / CHECK_SECONDS)
# An idle PulseAudio device takes one buffer at once, then up to two seconds to ask for more.
_START_CHECKS, _CHECKS_TO_FLOW = round(2.4 / CHECK_SECONDS), 6
_SETTLING_CHECKS = round(0.5 / CHECK_SECONDS)
_FAULTS_TO_RAISE, _FAULT_WINDOW_CHECKS = 3, round(10 / CHECK_SECONDS)
_MOST_LATENCY = 0.16
_LEAST_SERVER_LATENCY = 0.02


class Endpoint:
    def __init__(
        self,
        device: Device,
        callback: Callback,
        counters: Callable[[], tuple[int, int]],
        latency: float | None,
    ) -> None:
        """`counters` gives the frames that the callback has handled, and its flagged calls."""
        self.device = device
        self.latency = 0.0
        self.dropouts = 0
        self._callback, self._counters = callback, counters
        self._may_raise = latency is None
        lowest = _LEAST_SERVER_LATENCY if device.behind_server else device.lowest_latency
        self._asked_latency = lowest if latency is None else latency
        self._stream: Any = None
        self._server_streams: set[int] = set()

    @property
    def is_open(self) -> bool:
        return self._stream is not None

    @property
    def is_flowing(self) -> bool:
        return self._busy_checks >= _CHECKS_TO_FLOW

    @property
    def load(self) -> float:
        return self._load if self.is_open else 0.0

    def open(self) -> None:
        kind, served = self.device.kind, self.device.behind_server
        others = set(pulse.own_streams(kind)) if served else set()
        self._frames, self._faults = self._counters()
        self._load = 0.0
        self._checks = self._busy_checks = self._idle_checks = self._settled_at = 0
        self._fault_checks: deque[int] = deque(maxlen=_FAULTS_TO_RAISE)
        self._stream = portaudio.open_stream(self.device, self._callback, self._asked_latency)
        self.latency = self._stream.latency
        self._server_streams = set(pulse.own_streams(kind)) - others if served else set()

    def close(self) -> None:
        if self.is_open:
            stream, self._stream = self._stream, None
            # PortAudio aborts the process if it shuts down after a JACK server has died.
            if self._idle_checks > _STALL_CHECKS // 2:
                portaudio.forgo_shutdown()
            portaudio.close_stream(stream, self._counters)

    def is_present(self) -> bool:
        """Whether the server still has the device. A stream that it moved is moved back."""
        name = self.device.behind_server
        return name is None or pulse.keep_on_device(self.device.kind, self._server_streams, name)

    def check(self, *, after_stall: bool) -> bool:
        """Call every `CHECK_SECONDS`. False once the callbacks have stopped."""
        frames, faults = self._counters()
        self._checks += 1
        self._load = self._stream.cpu_load
        # Devices flag their first calls, and those after a stall that no buffer would have covered.
        if after_stall or self._idle_checks > 2 or not self.is_flowing:
            self._settled_at = self._checks + _SETTLING_CHECKS
        self._busy_checks += frames > self._frames
        self._idle_checks = 0 if frames > self._frames else self._idle_checks + 1
        if faults > self._faults and self._checks > self._settled_at:
            self.dropouts += 1
            self._fault_checks.append(self._checks)
        self._frames, self._faults = frames, faults
        if self._needs_more_latency():
            self.close()
            self._asked_latency = 2 * max(self._asked_latency, 0.005)
            self.open()
        return self._idle_checks < (_STALL_CHECKS if self.is_flowing else _START_CHECKS)

    def _needs_more_latency(self) -> bool:
        # JACK's period is the server's choice, not a client's.
        adjustable = self._may_raise and "JACK" not in self.device.system
        repeated = len(self._fault_checks) == _FAULTS_TO_RAISE
        return (
            adjustable
            and repeated
            and self._checks - self._fault_checks[0] < _FAULT_WINDOW_CHECKS
            and self._asked_latency < _MOST_LATENCY
        )
