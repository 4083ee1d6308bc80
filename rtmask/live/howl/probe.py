"""A known noise for an output to play, and how much of it the microphone hears.

It repeats every second and is the same sound at every sample rate, so its echo is found at any
delay, without lining the two devices' clocks up.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ring import block_powers

_HERTZ = np.arange(300, 3600)
_PHASES = np.exp(2j * np.pi * np.random.default_rng(0).random(len(_HERTZ)))
_AMPLITUDE = np.sqrt(2 / len(_HERTZ))  # of each frequency, so that the RMS is 1
_BLOCK_SECONDS = 0.025
_SMOOTHING = np.hanning(41) / 20
_ROOM_DELAYS = np.arange(-10, 250)  # those around the strongest, in steps of 0.3 ms
# Other sound alone comes this far above its RMS, at any delay, once in 200,000 tries.
_SIGNIFICANCE = 4.5

Signal = NDArray[np.float32]


class Echo(NamedTuple):
    """Gains from the output to the microphone."""

    strongest: float  # at a single delay
    total: float  # the room's reflections included
    doubt: float  # the most that other sound could have put at a single delay

    @property
    def is_heard(self) -> bool:
        return self.strongest > self.doubt


def probe(rate: int) -> Signal:
    spectrum = np.zeros(rate // 2 + 1, complex)
    spectrum[_HERTZ] = _PHASES * _AMPLITUDE * rate / 2
    return np.fft.irfft(spectrum, rate).astype(np.float32)


def find_echo(heard: Signal, rate: int, level: float) -> Echo:
    """`heard` is up to a second of the microphone, while the probe played at the RMS `level`."""
    spectrum, density, window = _analyse(heard, rate)
    weights = 1 / np.maximum(density, np.median(density))
    response = spectrum * _PHASES.conj() / (window.sum() * level * _AMPLITUDE / 2)
    powers = np.abs(np.fft.ifft(response * weights / weights.mean())) ** 2
    noise = np.median(powers) / np.log(2)
    room = powers.take(powers.argmax() + _ROOM_DELAYS, mode="wrap") - noise
    # Uneven weights smear each echo over its neighbours.
    total = max(room.sum() * weights.mean() ** 2 / np.mean(weights**2), powers.max())
    return Echo(*np.sqrt([powers.max(), total, _SIGNIFICANCE**2 * noise]).tolist())


def background(heard: Signal, rate: int) -> float:
    """The RMS of a probe as loud as what lies between this sound's tones."""
    _, density, window = _analyse(heard, rate)
    return float(np.sqrt(np.median(density) / np.sum(window**2) * 2 * len(_HERTZ) / rate))


def _analyse(heard: Signal, rate: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The spectrum, its smoothed power, and the window, in which loud moments count for less."""
    powers = block_powers(heard, _BLOCK_SECONDS * rate)
    trust = np.convolve(1 / np.maximum(powers, np.quantile(powers, 0.3)), np.hanning(5), "same")
    window = np.interp(np.linspace(0, len(trust) - 1, len(heard)), np.arange(len(trust)), trust)
    window *= np.sin(np.linspace(0, np.pi, len(heard)))
    spectrum = np.fft.rfft(heard * window, rate)[_HERTZ]
    return spectrum, np.convolve(np.abs(spectrum) ** 2, _SMOOTHING, "same") + 1e-30, window
