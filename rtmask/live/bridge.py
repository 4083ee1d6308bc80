"""Joins the two callbacks through one ring. It knows no device, so a simulation can drive it."""

from typing import NamedTuple

from ..denoiser import Denoiser
from ..jit.compiler import address_of
from ..jit.structs import Arena
from .capture import connect, new_capture, on_input
from .playback import Playback, on_output
from .resampler import new_resampler


class Callback(NamedTuple):
    """The addresses of a `PaStreamCallback` and of its user data."""

    function: int
    data: int


class Bridge:
    def __init__(
        self, denoiser: Denoiser, input_channels: int, output_rate: int, output_channels: int
    ) -> None:
        arena = Arena()
        self.denoiser = denoiser
        self.playback = playback = arena.new(Playback)
        playback.rate, playback.channels = output_rate, output_channels
        playback.resampler = new_resampler(arena, denoiser.sample_rate, output_rate)
        self.capture = new_capture(
            arena, denoiser.sample_rate, input_channels, playback.resampler.taps
        )
        playback.capture = self.capture
        connect(self.capture, denoiser.address)
        self.input_callback = Callback(address_of(on_input), self.capture.address)
        self.output_callback = Callback(address_of(on_output), playback.address)

    def input_counters(self) -> tuple[int, int]:
        return self.capture.denoised.written, self.capture.faults

    def output_counters(self) -> tuple[int, int]:
        return self.playback.played, self.playback.faults

    @property
    def delay(self) -> float:
        """Seconds from the input callback to the output's: engine, resampler and ring."""
        ring = self.playback.mean_slack + self.playback.resampler.taps // 2
        return (self.denoiser.delay + ring) / self.capture.rate
