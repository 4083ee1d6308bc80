"""Drives the live callbacks from a simulated clock, in place of two sound cards."""

import ctypes
from collections.abc import Callable

import numpy as np

from corpus.reading import Signal
from rtmask.live.bridge import Intake, Outlet

_StreamCallback = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_size_t] * 6)


class Cards:
    """A microphone whose clock is `drift` fast, and an output."""

    def __init__(
        self,
        intake: Intake,
        outlet: Outlet,
        input_block: int,
        output_block: int,
        drift: float = 0.0,
    ) -> None:
        self.intake, self.outlet = intake, outlet
        outlet.follow(intake)
        self.heard = np.zeros((input_block, intake.capture.channels), np.float32)
        self.played = np.zeros((output_block, outlet.playback.channels), np.float32)
        self._input_period = input_block / intake.capture.rate / (1 + drift)
        self._output_period = output_block / outlet.playback.rate
        self._next_input, self._next_output = 0.0, self._output_period / 3
        on_input, on_output = intake.callback, outlet.callback
        self._capture = (
            _StreamCallback(on_input.function),
            (self.heard.ctypes.data, 0, input_block, 0, 0, on_input.data),
        )
        self._play = (
            _StreamCallback(on_output.function),
            (0, self.played.ctypes.data, output_block, 0, 0, on_output.data),
        )

    def capture(self) -> None:
        self._capture[0](*self._capture[1])

    def play(self) -> None:
        self._play[0](*self._play[1])

    def run(
        self,
        seconds: float,
        microphone: Callable[[int], Signal] | None = None,
        *,
        stalled: str = "",
    ) -> Signal:
        """The output meanwhile, if there is a `microphone`. `stalled` is "input" or "output"."""
        end, output = min(self._next_input, self._next_output) + seconds, [self.played[:0].copy()]
        while min(self._next_input, self._next_output) < end:
            if self._next_input <= self._next_output:
                self._next_input += self._input_period
                if microphone:
                    self.heard[:] = microphone(len(self.heard))[:, None]
                if stalled != "input":
                    self.capture()
            else:
                self._next_output += self._output_period
                if stalled != "output":
                    self.play()
                    if microphone:
                        output.append(self.played.copy())
        return np.concatenate(output)
