"""One source, through one engine, to any number of outputs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..denoiser import Denoiser
from ..errors import DeviceError
from ..settings import Overrides, resolve
from .bridge import Intake, Outlet
from .device import Device
from .endpoint import Endpoint, Latency, Side
from .howl.guard import HowlGuard
from .howl.probe import probe
from .statistics import Statistics, decibels
from .system import SoundSystem


class Path:
    def __init__(
        self, system: SoundSystem, preset: str, overrides: Overrides, latency: Latency
    ) -> None:
        self._system, self._latency = system, latency
        self.preset, self.overrides = preset, overrides
        self.intake = Intake(Denoiser(48000, 1, preset, **overrides), 1)
        self.fixed_rate: int | None = None
        self.source: Endpoint[Intake] | None = None
        self.outputs: list[Endpoint[Outlet]] = []
        self.guard: HowlGuard | None = None
        self._guarded: Endpoint[Outlet] | None = None
        self._leaving: Endpoint[Intake] | None = None
        self._earlier_totals = np.zeros(3)

    @property
    def ends(self) -> list[Endpoint[Any]]:
        return [end for end in (self.source, self._leaving, *self.outputs) if end]

    def connect(
        self, source: Device | None, outputs: list[Device], guarded: Device | None = None
    ) -> None:
        """Be on these devices, and guard one of them against howling.

        Raises `DeviceError` for one that will not open, when all the rest is done.
        """
        wanted = {device.identity for device in outputs}
        for end in self.outputs:
            if end.device.identity not in wanted:
                self.drop(end)
        failures = []
        try:
            self._connect_source(source)
        except DeviceError as error:
            failures.append(error)
        for device in outputs:
            if all(end.device.identity != device.identity for end in self.outputs):
                try:
                    self._add_output(device, is_guarded=device == guarded)
                except DeviceError as error:
                    failures.append(error)
        if failures:
            raise failures[0]

    def drop(self, end: Endpoint[Any]) -> None:
        end.close()
        if end is self.source:
            self.source = None
            self._start_guard()
        elif end is self._leaving:
            self._leaving = None
        else:
            self.outputs = [other for other in self.outputs if other is not end]
            self._earlier_totals = self._earlier_totals + _totals(end)
            if end is self._guarded:
                self._guarded = self.guard = None

    def close(self) -> None:
        for end in self.ends:
            end.close()

    def _open(self, device: Device, new_side: Callable[[Device], Side]) -> Endpoint[Side]:
        *first, last = self._system.formats(device)
        for each in first:
            try:
                return Endpoint(self._system, each, new_side(each), self._latency)
            except DeviceError:
                continue
        return Endpoint(self._system, last, new_side(last), self._latency)

    def _connect_source(self, device: Device | None) -> None:
        if device is None:
            for end in filter(None, (self.source, self._leaving)):
                self.drop(end)
        elif not self.source or self.source.device.identity != device.identity:
            # The old one sounds on until the outputs have faded over to the new.
            new = self._open(replace(device, rate=self.fixed_rate or device.rate), self._new_intake)
            if self._leaving:
                self.drop(self._leaving)
            self._leaving, self.source, self.intake = self.source, new, new.side
            for output in self.outputs:
                output.side.follow(self.intake, new.margin)
            self._start_guard()

    def _new_intake(self, device: Device) -> Intake:
        denoiser = Denoiser(device.rate, 1, self.preset, **self._current_overrides())
        return Intake(denoiser, device.channels, muted=self.is_muted)

    def _add_output(self, device: Device, *, is_guarded: bool) -> None:
        def new_outlet(each: Device) -> Outlet:
            outlet = Outlet(each.rate, each.channels, probe(each.rate) if is_guarded else None)
            if self.source:
                outlet.follow(self.intake, self.source.margin)
            return outlet

        end = self._open(device, new_outlet)
        self.outputs = [*self.outputs, end]
        if is_guarded:
            self._guarded = end
            self._start_guard()

    def _start_guard(self) -> None:
        """What was known of a loop held for one microphone only."""
        if self._guarded:
            self.guard = HowlGuard(self.intake.capture, self._guarded.side.playback)
            self.guard.lift()

    def check(self, elapsed: float, *, after_stall: bool) -> None:
        for end in self.ends:
            end.check(elapsed, after_stall=after_stall)
        if self._leaving and all(end.side.is_settled for end in self.outputs):
            self.drop(self._leaving)
        if self.guard and self.source:
            self.guard.check()

    def _current_overrides(self) -> Overrides:
        """With the strength that may have been set on the denoiser itself."""
        strength = self.intake.denoiser.max_attenuation_db
        if strength == resolve(self.preset, self.overrides).max_attenuation_db:
            return self.overrides
        return self.overrides | Overrides(max_attenuation_db=strength)

    def change_sound(self, preset: str | None, changes: Overrides) -> None:
        preset, overrides = preset or self.preset, self._current_overrides() | changes
        new, old = resolve(preset, overrides), resolve(self.preset, self.overrides)
        if replace(old, max_attenuation_db=new.max_attenuation_db) == new:
            self.intake.denoiser.max_attenuation_db = new.max_attenuation_db
        else:
            self.intake.switch_to(Denoiser(self.intake.capture.rate, 1, preset, **overrides))
        self.preset, self.overrides = preset, overrides

    @property
    def is_muted(self) -> bool:
        return bool(self.intake.capture.muted)

    def mute(self, muted: bool) -> None:
        for intake in (self.intake, self._leaving.side if self._leaving else self.intake):
            if intake.capture.muted != muted:
                intake.capture.muted = int(muted)
        if self.guard and not muted:
            self.guard.lift()

    def statistics(self, *, microphone_lost: bool) -> Statistics:
        capture, source, outputs, guarded = (
            self.intake.capture,
            self.source,
            self.outputs,
            self._guarded,
        )
        feedback = bool(guarded and guarded.side.playback.muted)
        is_silent = self.is_muted or (feedback and len(outputs) == 1) or not source
        ends: list[Endpoint[Any]] = [*filter(None, [source]), *outputs[:1]]
        seconds, dropouts, lost = self._earlier_totals + sum(map(_totals, outputs[:1]))
        device_delay = sum(end.latency for end in ends)
        return Statistics(
            seconds=float(seconds),
            input_db=decibels(capture.input_power if source else 0),
            output_db=decibels(0 if is_silent else capture.output_power),
            noise_removed_db=decibels(capture.pause_input_power)
            - decibels(capture.pause_output_power),
            speech_probability=self.intake.denoiser.speech_probability if source else 0.0,
            delay_ms=1000 * (device_delay + sum(end.side.delay for end in outputs[:1])),
            device_delay_ms=1000 * device_delay,
            load=sum(end.load for end in self.ends),
            dropouts=max(int(dropouts), source.dropouts if source else 0),
            lost_ms=1000 * float(lost),
            muted=self.is_muted or feedback,
            feedback=feedback,
            microphone_lost=microphone_lost,
        )


def _totals(end: Endpoint[Outlet]) -> np.ndarray:
    """The seconds played, the dropouts, and the seconds lost."""
    dropouts, lost = end.side.losses
    return np.array([end.side.playback.played / end.device.rate, max(dropouts, end.dropouts), lost])
