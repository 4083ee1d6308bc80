"""`Live`: a microphone, denoised, to an output, watched over by one thread."""

import contextlib
import logging
import math
import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self, Unpack

from ..denoiser import Denoiser
from ..errors import DeviceError, RtmaskError
from ..settings import Overrides, check_number, resolve
from . import pulse
from .bridge import Intake, Outlet
from .devices import Device, find_device
from .endpoint import CHECK_SECONDS, Endpoint
from .howl import HowlGuard
from .probe import probe
from .recorder import Recorder, check_destination

_log = logging.getLogger("rtmask")
_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Statistics:
    seconds: float
    input_db: float  # RMS, relative to full scale
    output_db: float
    noise_removed_db: float  # in the latest pauses
    speech_probability: float
    delay_ms: float  # from the microphone to the output, the devices' buffers included
    device_delay_ms: float  # the part of that which the devices report
    load: float  # the share of one core that the callbacks take
    dropouts: int
    lost_ms: float
    muted: bool  # by the howl guard
    microphone_lost: bool


class Live:
    """Runs a microphone through a `Denoiser` to an output, inside a `with` block.

    Args:
        device, output_device: An index, part of a name, or None for the system's default.
        latency: The seconds that each device buffers. With None it starts low, and rises if
            dropouts repeat.
        record: A .wav, .flac or .ogg file for the denoised sound: new, unless `overwrite`.
        virtual_mic: Play into a new microphone named "rtmask" (PulseAudio and PipeWire).
        howl_guard: Mute the output when it feeds back into the microphone.
        preset, **overrides: As for `Denoiser`.

    A failure is raised by `wait`, or else on leaving the block. Notices go to the "rtmask" logger.
    """

    def __init__(
        self,
        device: int | str | None = None,
        output_device: int | str | None = None,
        *,
        latency: float | None = None,
        record: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        virtual_mic: bool = False,
        howl_guard: bool = True,
        preset: str = "default",
        **overrides: Unpack[Overrides],
    ) -> None:
        resolve(preset, overrides)
        if latency is not None:
            check_number("latency (in seconds)", latency, 0, 0.5)
        if virtual_mic and output_device is not None:
            raise ValueError(
                "a virtual microphone is the output, so no output device can be given too"
            )
        self._wanted_input, self._wanted_output = device, output_device
        self._latency, self._overwrite = latency, overwrite
        self._record = None if record is None else Path(record)
        self._virtual_mic, self._howl_guard = virtual_mic, howl_guard and not virtual_mic
        self._preset, self._overrides = preset, overrides

    def __enter__(self) -> Self:
        if self._record:
            check_destination(self._record, self._overwrite)
        self._error: Exception | None = None
        self._ended, self._server_changed = threading.Event(), threading.Event()
        with contextlib.ExitStack() as stack:
            self._open(stack)
            supervisor = threading.Thread(target=self._supervise, daemon=True)
            supervisor.start()
            stack.callback(supervisor.join)
            stack.callback(self._ended.set)
            self._closing = stack.pop_all()
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self._closing.close()
        if raised is None:
            self.wait(0)

    def wait(self, seconds: float | None = None) -> None:
        """Let the audio run for `seconds`, or until it fails."""
        deadline = math.inf if seconds is None else time.monotonic() + seconds
        # In short waits, because Windows does not let Ctrl+C interrupt one.
        while not self._ended.is_set() and (left := deadline - time.monotonic()) > 0:
            self._ended.wait(min(left, 0.25))
        error, self._error = self._error, None
        if error:
            raise error

    def unmute(self) -> None:
        """Let the output sound again after the howl guard has muted it."""
        self._howl.lift()

    @property
    def statistics(self) -> Statistics:
        capture, playback = self._intake.capture, self._outlet.playback
        ends = self._input, self._output
        return Statistics(
            seconds=playback.played / playback.rate,
            input_db=_decibels(capture.input_power),
            output_db=_decibels(0 if playback.muted else capture.output_power),
            noise_removed_db=_decibels(capture.pause_input_power)
            - _decibels(capture.pause_output_power),
            speech_probability=self.denoiser.speech_probability,
            delay_ms=1000 * (self._outlet.delay + sum(end.latency for end in ends)),
            device_delay_ms=1000 * sum(end.latency for end in ends),
            load=sum(end.load for end in ends),
            dropouts=max(int(self._outlet.losses[0]), sum(end.dropouts for end in ends)),
            lost_ms=1000 * self._outlet.losses[1],
            muted=bool(playback.muted),
            microphone_lost=bool(capture.muted),
        )

    def _open(self, stack: contextlib.ExitStack) -> None:
        self.input_device, self.output_device = self._find_devices(stack)
        microphone, output = self.input_device, self.output_device
        self.denoiser = Denoiser(microphone.rate, 1, self._preset, **self._overrides)
        self._intake = Intake(self.denoiser, microphone.channels)
        self._outlet = Outlet(output.rate, output.channels, probe(output.rate))
        self._outlet.follow(self._intake)
        self._howl = HowlGuard(self._intake.capture, self._outlet.playback)
        self._input = Endpoint(
            microphone, self._intake.callback, self._intake.counters, self._latency
        )
        self._output = Endpoint(output, self._outlet.callback, self._outlet.counters, self._latency)
        if microphone.behind_server or output.behind_server:
            stack.callback(pulse.Changes(self._server_changed).close)
        self._recorder: Recorder | None = None
        stack.callback(self._close_recorder)
        for end in (self._input, self._output):
            stack.callback(end.close)
            end.open()
        # Last, so that a device that will not open costs no earlier recording.
        if self._record:
            self._recorder = Recorder(self._record, self._intake.capture)

    def _find_devices(self, stack: contextlib.ExitStack) -> tuple[Device, Device]:
        if not self._virtual_mic:
            return find_device("input", self._wanted_input), find_device(
                "output", self._wanted_output
            )
        pulse.require_server()
        # The real microphone is chosen while the virtual one does not exist, so cannot be it.
        pulse.remove_stale_microphone()
        microphone = find_device("input", self._wanted_input)
        stack.callback(self._remove_virtual_microphone)
        pulse.create_microphone(microphone.rate)
        return microphone, find_device("output", pulse.FEED)

    def _remove_virtual_microphone(self) -> None:
        # A dead server has taken it along, and the next start removes it from a frozen one.
        with contextlib.suppress(DeviceError):
            pulse.remove_microphone()

    def _close_recorder(self) -> None:
        if self._recorder:
            self._recorder.close()
            self._error = self._error or self._recorder.error

    def _supervise(self) -> None:
        try:
            checked = self._next_retry = time.monotonic()
            while not self._ended.is_set():
                if self._server_changed.wait(max(0, checked + CHECK_SECONDS - time.monotonic())):
                    self._server_changed.clear()
                    self._check_routes()
                if (waited := time.monotonic() - checked) >= CHECK_SECONDS:
                    checked += waited
                    self._check(after_stall=waited > 4 * CHECK_SECONDS)
        except Exception as error:
            self._intake.capture.muted = 1
            self._error = error
            self._ended.set()

    def _check_routes(self) -> None:
        if self._input.is_open and not self._input.is_present():
            self._lose_microphone("has gone")
        if self._virtual_mic and not self._output.is_present():
            raise DeviceError(
                "the virtual microphone was removed by another program; start rtmask again"
            )

    def _check(self, *, after_stall: bool) -> None:
        if self._recorder and self._recorder.error:
            raise self._recorder.error
        if not self._output.check(after_stall=after_stall):
            raise DeviceError(
                f"the output {self.output_device.name!r} has stopped;"
                " check that it is plugged in and that the sound server runs"
            )
        if not self._input.is_open:
            self._try_microphone_again()
        elif not self._input.check(after_stall=after_stall):
            self._lose_microphone("has stopped")
        if self._howl_guard:
            self._howl.check()

    def _lose_microphone(self, how: str) -> None:
        # The server has by now moved the stream to some other microphone.
        self._intake.capture.muted = 1
        problem = f"the microphone {self.input_device.name!r} {how}"
        if not self._virtual_mic:
            raise DeviceError(
                f"{problem}; check that it is plugged in and that the sound server runs"
            )
        self._input.close()
        self._input.is_present()  # raises if it is the server that has stopped
        _log.warning("%s; sending silence until it is back", problem)

    def _try_microphone_again(self) -> None:
        if time.monotonic() < self._next_retry:
            return
        self._next_retry = time.monotonic() + _RETRY_SECONDS
        with contextlib.suppress(RtmaskError):
            if self._input.is_present():
                self._input.open()
                self._intake.capture.muted = 0
                _log.warning("the microphone %r is back", self.input_device.name)


def _decibels(power: float) -> float:
    return 10 * math.log10(max(power, 1e-12))
