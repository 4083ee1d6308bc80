"""The callbacks' memory, as Python sees it. It knows no device, so a simulation can drive it.

An `Intake` is a microphone's side and an `Outlet` an output's. Python changes either by offering
its callback a new struct, and keeps the old ones until the callback has let go of them.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from ..denoiser import Denoiser
from ..jit.compiler import address_of
from ..jit.lanes import LANES
from ..jit.structs import Address, Arena
from .capture import CHUNK, Capture, Engine, on_input
from .device import Callback
from .playback import Playback, on_output
from .reader import Reader
from .resampler import new_resampler
from .ring import copy_out, new_ring

_RING_SECONDS = 10  # how long the recorder may fall behind
_PRIMING_SECONDS = 8
_LONGEST_FILTER_SECONDS = 0.02  # a resampler's
_LEAST_MARGIN_SECONDS = 0.0005


@functools.cache
def callback_functions() -> tuple[int, int]:
    return address_of(on_input), address_of(on_output)


class Intake:
    def __init__(self, denoiser: Denoiser, channels: int, *, muted: bool = False) -> None:
        arena, rate = Arena(), denoiser.sample_rate
        self.capture = capture = arena.new(Capture, row_length=CHUNK + LANES)
        capture.rate, capture.channels, capture.lag = rate, channels, denoiser.delay
        capture.muted, capture.volume = int(muted), float(not muted)
        capture.original = new_ring(arena, _RING_SECONDS * rate)
        capture.denoised = new_ring(
            arena, _RING_SECONDS * rate, int(_LONGEST_FILTER_SECONDS * rate)
        )
        self._kept: list[tuple[Engine, Denoiser]] = []
        self._offer(denoiser)
        capture.engine = capture.offered

    @property
    def callback(self) -> Callback:
        return Callback(callback_functions()[0], self.capture.address, self)

    @property
    def denoiser(self) -> Denoiser:
        return self._kept[-1][1]

    @property
    def is_settled(self) -> bool:
        return self.capture.engine == self.capture.offered and not self.capture.incoming

    def counters(self) -> tuple[int, int]:
        return self.capture.original.written, self.capture.faults

    def switch_to(self, denoiser: Denoiser) -> None:
        """Crossfade to another engine, which first learns the noise from the latest sound."""
        ring = self.capture.original
        start = max(0, ring.written - _PRIMING_SECONDS * self.capture.rate)
        for _ in range(2):  # the second time for what came during the first
            stop = ring.written
            denoiser.process(copy_out(ring, start, stop))
            start = stop
        if self.is_settled:
            del self._kept[:-1]
        self._offer(denoiser)

    def _offer(self, denoiser: Denoiser) -> None:
        engine = Arena().new(Engine, row_length=CHUNK + LANES)
        engine.stream, engine.delay = Address(denoiser.address), denoiser.delay
        engine.chunk_address = Address(np.asarray(engine.chunk).ctypes.data)
        self._kept.append((engine, denoiser))
        self.capture.offered = engine.address


class Outlet:
    def __init__(self, rate: int, channels: int, probe: NDArray[np.float32] | None = None) -> None:
        self.playback = playback = Arena().new(Playback)
        playback.rate, playback.channels = rate, channels
        if probe is not None:
            playback.fill(probe=probe)
        self._kept: list[tuple[Reader, Intake]] = []
        self._earlier_losses = np.zeros(2)

    @property
    def callback(self) -> Callback:
        return Callback(callback_functions()[1], self.playback.address, self)

    @property
    def reader(self) -> Reader:
        return self._kept[-1][0]

    @property
    def is_settled(self) -> bool:
        return self.playback.reader == self.playback.offered and not self.playback.leaving

    def counters(self) -> tuple[int, int]:
        return self.playback.played, self.playback.faults

    def follow(self, intake: Intake, margin: float = 0.0) -> None:
        """Crossfade to a microphone, and stay at least `margin` seconds behind its latest block."""
        arena, source_rate = Arena(), intake.capture.rate
        reader = arena.new(Reader)
        reader.capture, reader.rate = Address(intake.capture.address), self.playback.rate
        reader.least_margin = max(margin, _LEAST_MARGIN_SECONDS) * source_rate
        reader.resampler = new_resampler(arena, source_rate, reader.rate)
        self._earlier_losses = self.losses
        earlier = self._kept[-1:] if self.is_settled else self._kept
        self._kept = [*earlier, (reader, intake)]
        self.playback.offered = reader.address

    @property
    def losses(self) -> NDArray[np.float64]:
        """The dropouts so far, and the seconds of sound that were lost in them."""
        if not self._kept:
            return self._earlier_losses
        reader, intake = self._kept[-1]
        own = reader.dropouts, reader.lost / intake.capture.rate
        return np.asarray(self._earlier_losses + own)

    @property
    def delay(self) -> float:
        """Seconds from the input callback to the output's: engine, resampler and ring."""
        if not self._kept:
            return 0.0
        reader, intake = self._kept[-1]
        samples = intake.capture.lag + reader.mean_slack + reader.resampler.taps // 2
        return samples / intake.capture.rate
