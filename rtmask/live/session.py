"""`Live`: the public face of live audio, and the thread that watches over it."""

import contextlib
import enum
import math
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from ..denoiser import Denoiser, warm_up
from ..errors import RtmaskError
from ..settings import Overrides, check_number, resolve
from . import clatter
from .bridge import callback_functions
from .device import Device
from .naming import Wanted, candidates
from .ring import latest
from .router import Router
from .routing import Wishes
from .statistics import Statistics

if TYPE_CHECKING:
    from .recorder import Recorder

# Windows does not let Ctrl+C interrupt a wait.
_LONGEST_WAIT_SECONDS = 0.25 if sys.platform == "win32" else 3600


class _Unchanged(enum.Enum):
    DEVICE = enum.auto()


class Live:
    """Runs a microphone through a `Denoiser` to an output, inside a `with` block.

    Args:
        device, output_device: An index, part of a name, or None for the system's default.
        latency: The seconds that each device buffers. With None it starts low, and rises if
            dropouts repeat.
        record: A .wav, .flac or .ogg file for the denoised sound: new, unless `overwrite`.
        virtual_mic: Play into a new microphone named "rtmask", and to `output_device` if given.
        virtual_speaker: Denoise what programs play to a new output named "rtmask".
        cancel_echo: Keep what the speakers play out of the virtual microphone.
        unattended: Wait for the server and for the devices instead of failing to start, and hold
            the microphone only while a program listens. The service runs so.
        muted: Start with the microphone muted.
        howl_guard: Mute the output while it feeds back into the microphone.
        preset, **overrides: As for `Denoiser`.

    A failure is raised by `wait`, or else on leaving the block. Notices go to the "rtmask" logger.
    """

    def __init__(
        self,
        device: Wanted = None,
        output_device: Wanted = None,
        *,
        latency: float | None = None,
        record: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        virtual_mic: bool = False,
        virtual_speaker: bool = False,
        cancel_echo: bool = False,
        unattended: bool = False,
        muted: bool = False,
        howl_guard: bool = True,
        preset: str = "default",
        **overrides: Unpack[Overrides],
    ) -> None:
        resolve(preset, overrides)
        if latency is not None:
            check_number("latency (in seconds)", latency, 0, 0.5)
        self.wishes = Wishes(
            device, output_device, virtual_mic, virtual_speaker, cancel_echo, unattended
        )
        self._latency, self._howl_guard, self._starts_muted = latency, howl_guard, muted
        self._record, self._overwrite = None if record is None else Path(record), overwrite
        self._first_sound = preset, overrides

    def __enter__(self) -> Self:
        if self._record:
            from . import recorder  # only now, since it loads the libraries for files

            recorder.check_destination(self._record, self._overwrite)
        warm_up(self._first_sound[0], **self._first_sound[1])
        callback_functions()
        self._error: Exception | None = None
        self._jobs: queue.SimpleQueue[tuple[Callable[[], None], Future[None]]] = queue.SimpleQueue()
        self._woken, self._started, self._ended = (threading.Event() for _ in range(3))
        self._recorder: Recorder | None = None
        self._is_stopping = False
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()
        try:
            while not self._started.wait(_LONGEST_WAIT_SECONDS):
                pass
            self.wait(0)
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self._stop()
        if raised is None:
            self.wait(0)

    def wait(self, seconds: float | None = None) -> None:
        """Let the audio run for `seconds`, or until it fails."""
        deadline = math.inf if seconds is None else time.monotonic() + seconds
        while not self._ended.is_set() and (left := deadline - time.monotonic()) > 0:
            self._ended.wait(min(left, _LONGEST_WAIT_SECONDS))
        error, self._error = self._error, None
        if error:
            raise error

    def change(
        self,
        *,
        preset: str | None = None,
        device: Wanted | _Unchanged = _Unchanged.DEVICE,
        muted: bool | None = None,
        **overrides: Unpack[Overrides],
    ) -> None:
        """Change what is given, while running and without a gap. After an error, nothing has.

        `device=None` follows the system's default. Settings that were given earlier stay through a
        change of preset. A preset that must be compiled first is waited for; the sound goes on.
        """
        if muted not in (None, False, True):
            raise TypeError(f"muted must be True or False, not {muted!r}")
        if preset is not None or overrides:
            warm_up(self.preset if preset is None else preset, **self._path.overrides | overrides)

        def apply() -> None:
            if not isinstance(device, _Unchanged):
                self._router.change_microphone(device)
            for path in self._router.paths:
                path.change_sound(preset, overrides)
            if muted is not None:
                self._path.mute(muted)

        done: Future[None] = Future()
        self._jobs.put((apply, done))
        self._woken.set()
        while not wait([done], 0.25).done:
            if self._ended.is_set():
                raise RtmaskError("nothing is running; make changes inside the `with` block")
        done.result()

    def unmute(self) -> None:
        """Undo a mute, the howl guard's too."""
        self.change(muted=False)

    @property
    def preset(self) -> str:
        return self._path.preset

    @property
    def denoiser(self) -> Denoiser:
        """The one in use. A change of preset or of microphone brings a new one."""
        return self._path.intake.denoiser

    @property
    def input_device(self) -> Device | None:
        """The real microphone, or None while there is none."""
        chosen, source = self._router.route.microphone, self._path.source
        return replace(chosen, rate=source.device.rate) if chosen and source else chosen

    @property
    def output_device(self) -> Device | None:
        """The real output, if there is one; or else what feeds the virtual microphone."""
        route = self._router.route
        feeds = (end.device for end in self._path.outputs if not self.wishes.has_output)
        return route.headphones or route.speakers or next(feeds, None)

    @property
    def statistics(self) -> Statistics:
        is_lost = self.wishes.has_microphone and self._router.route.microphone is None
        return self._path.statistics(microphone_lost=is_lost)

    @property
    def is_idle(self) -> bool:
        """Whether it is unattended, and has let go of every device."""
        return self.wishes.unattended and not any(path.ends for path in self._router.paths)

    @property
    def named_microphone(self) -> Wanted:
        """What names the chosen microphone and no other, or None if the default is followed."""
        fixed = self._router.routing.microphone.fixed
        return fixed.handle if fixed else None

    def next_microphone(self) -> Wanted:
        """The real one that is listed after the one in use, for `change`."""
        real = [each for each in candidates(self._router.scene, "input") if not each.is_monitor]
        current = self.input_device and self.input_device.identity
        place = next((n for n, device in enumerate(real) if device.identity == current), -1)
        return real[(place + 1) % len(real)].handle if real else None

    def lets_clatter_through(self) -> bool:
        """Whether the latest output has many sudden noises in it."""
        capture = self._path.intake.capture
        return clatter.has_clatter(
            latest(capture.denoised, clatter.SECONDS * capture.rate), capture.rate
        )

    def _stop(self) -> None:
        self._is_stopping = True
        self._woken.set()
        self._supervisor.join()

    def _supervise(self) -> None:
        try:
            with contextlib.ExitStack() as stack:
                self._open(stack)
                self._started.set()
                while not self._is_stopping:
                    self._step()
        except Exception as error:
            self._error = error
        self._ended.set()
        self._started.set()

    def _open(self, stack: contextlib.ExitStack) -> None:
        stack.callback(self._close_recorder)
        self._router = Router(
            stack, self.wishes, self._latency, self._howl_guard, *self._first_sound
        )
        path = self._path = self._router.paths[0]
        path.mute(self._starts_muted)
        self._router.start(self._woken.set)
        # Last, so that a device that will not open costs no earlier recording.
        if self._record:
            from . import recorder

            path.fixed_rate = path.intake.capture.rate
            self._recorder = recorder.Recorder(self._record, lambda: path.intake)

    def _step(self) -> None:
        if self._woken.wait(self._router.patience):
            self._woken.clear()
            if self._is_stopping:
                return
            while not self._jobs.empty():
                job, done = self._jobs.get()
                try:
                    done.set_result(job())
                except Exception as error:
                    done.set_exception(error)
            self._router.reroute()
        self._router.check()
        if self._recorder and self._recorder.error:
            raise self._recorder.error

    def _close_recorder(self) -> None:
        if self._recorder:
            self._recorder.close()
            if self._recorder.error:
                raise self._recorder.error
