"""From samples to a spectrum and back: windows, transforms and overlap-add."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..jit.compiler import kernel
from ..jit.lanes import LANES, absolute, clip, every, spread, sqrt, total
from ..jit.structs import Arena, Row, Struct
from .complex_fft import quick_length
from .fft import Fft, forward, inverse, plan_fft
from .spectrum import TINY_POWER, Spectrum


@dataclass(frozen=True)
class Frames:
    """How a stream is cut up. `plain` is the papers' way: Hann on analysis only, no padding.

    Padding a frame speeds its FFT up, but moves the bins off multiples of 50 Hz.
    """

    length: int
    hop: int
    plain: bool
    most_padding: float = 0.025

    @property
    def fft_size(self) -> int:
        quick = 2 * quick_length(self.length // 2)
        fits = quick <= self.length * (1 + self.most_padding)
        return quick if fits and not self.plain else self.length

    @property
    def bins(self) -> int:
        return self.fft_size // 2 + 1


class Framing(Struct):
    length: int
    hop: int
    fft: Fft
    analysis: Row
    synthesis: Row  # over the frame's last two hops
    offset_weights: Row
    windowed: Row
    scaled_real: Row
    scaled_imag: Row


class Channel(Struct):
    offset: float  # the newest frame's DC
    frame: Row
    overlap: Row
    finished: Row  # the last two hops of output


def _hann(length: int) -> NDArray[np.float64]:
    return np.sin(np.pi * np.arange(length) / length) ** 2


def window_pair(frames: Frames) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The analysis and synthesis windows. Their product is a Hann window two hops long.

    With a hop under half the frame they are asymmetric (Mauler and Martin, 2007): the long
    analysis window sets the resolution, and the short synthesis window the delay.
    """
    span, rise = 2 * frames.hop, frames.length - frames.hop
    if frames.plain:
        return _hann(span), np.ones(span)
    analysis = np.sqrt(np.concatenate([_hann(2 * rise)[:rise], _hann(span)[frames.hop :]]))
    return analysis, _hann(span) / np.maximum(analysis[-span:], 1e-9)


def plan_framing(arena: Arena, frames: Frames) -> Framing:
    framing = arena.new(Framing, row_length=frames.fft_size + 2 * LANES)
    framing.length, framing.hop = frames.length, frames.hop
    framing.fft = plan_fft(arena, frames.fft_size)
    analysis, synthesis = window_pair(frames)
    framing.fill(
        analysis=np.pad(analysis, (0, frames.fft_size - frames.length)),
        synthesis=synthesis,
        offset_weights=_hann(frames.length) * (0 if frames.plain else 2 / frames.length),
    )
    return framing


@kernel
def analyse(framing: Framing, channel: Channel, spectrum: Spectrum, silence: float) -> float:
    """Transform the frame and move it on by a hop. Gives the share of it that was muted."""
    frame, length = channel.frame, framing.length
    weighted, muted = spread(0.0), 0
    for n in range(0, length, LANES):
        weighted += frame[n] * framing.offset_weights[n]
        muted += every(absolute(frame[n]) <= silence)
    # DC leaks through the window into the bins of speech, where a varying gain makes it buzz.
    offset = channel.offset = total(weighted)
    for n in range(0, 2 * framing.fft.points, LANES):
        framing.windowed[n] = (frame[n] - offset) * framing.analysis[n]
    for n in range(0, length - framing.hop, LANES):
        frame[n] = frame[n + framing.hop]

    forward(framing.fft, framing.windowed, spectrum.real, spectrum.imag)
    for k in range(0, spectrum.bins, LANES):
        real, imag = spectrum.real[k], spectrum.imag[k]
        spectrum.power[k] = real * real + (imag * imag + TINY_POWER)
    return muted * LANES / length


@kernel
def synthesise(
    framing: Framing, channel: Channel, spectrum: Spectrum, gain: Row, floor: float, ceiling: float
) -> None:
    """Apply the power `gain`, held between two amplitudes, and finish one hop of output."""
    scale = 1.0 / framing.fft.points
    for k in range(0, spectrum.bins, LANES):
        amplitude = clip(sqrt(gain[k]), floor, ceiling) * scale
        framing.scaled_real[k] = spectrum.real[k] * amplitude
        framing.scaled_imag[k] = spectrum.imag[k] * amplitude
    inverse(framing.fft, framing.scaled_real, framing.scaled_imag, framing.windowed)

    hop, offset = framing.hop, channel.offset * floor
    start = framing.length - 2 * hop
    signal, analysis, synthesis = (
        framing.windowed + start,
        framing.analysis + start,
        framing.synthesis,
    )
    for n in range(0, hop, LANES):
        channel.finished[n] = channel.finished[hop + n]
    for n in range(0, hop, LANES):
        later = hop + n
        head = (signal[n] + analysis[n] * offset) * synthesis[n]
        channel.finished[later] = channel.overlap[n] + head
        channel.overlap[n] = (signal[later] + analysis[later] * offset) * synthesis[later]
