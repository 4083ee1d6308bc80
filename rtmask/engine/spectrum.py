"""What the stages of a hop hand to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..jit.compiler import kernel
from ..jit.lanes import LANES, Lanes, spread, total
from ..jit.structs import Row, Struct

TINY_POWER = 1e-30
"""Added to every power, so that no ratio divides by zero and no average turns subnormal."""

NEGLIGIBLE = 1e-12
"""Where an average that falls toward zero stops, on its way to subnormal numbers."""


def bins_in(hertz: float) -> int:
    """Bins are about 50 Hz apart at any rate. A band that a loop steps through is a multiple of
    800 Hz wide, so that it is whole lanes, however many they are.
    """
    return round(hertz / 50)


LOWEST_VOICE_BIN = bins_in(100)
NARROW_BINS = bins_in(4000)
"""The bins below 4 kHz, which every spectrum has. Decisions about a whole frame use these."""
WIDE_BINS = bins_in(8000)
"""A row has at least so many. Those past `bins` are zero."""


class Spectrum(Struct):
    """One channel's newest frame. A stage is a function of this and of a state of its own."""

    bins: int  # at least up to 4 kHz; those above half the sample rate are empty
    learns: int  # 1 if the frame is whole enough to learn from, 0 if part of it was muted
    channels: int  # this one and those after it that share its power and gain
    bin_hz: float
    top_hz: float  # half the sample rate
    hop_share: float  # of the transform's length
    pace: float  # the hop, in units of 10 ms
    frames_learnt: int  # how many earlier frames the noise tracker has learnt from
    speech_probability: float
    trust_below: float  # the share of `noise` to believe below 1.6 kHz: 1, but as a stream opens
    trust_above: float
    pitch_peak: float  # where a stage measures it: the cepstrum's highest at a voice's pitch
    voicing: float  # from 0 to 1, where a stage measures it: how periodic the frame is
    activity: float  # the same: how lately there has been speech
    real: Row
    imag: Row
    power: Row  # Y²
    noise: Row  # σd²
    prior_snr: Row  # ξ
    posterior_snr: Row  # γ
    gain: Row  # on power

    def frequencies(self) -> NDArray[np.floating[Any]]:
        """The frequency in Hz of each element of a row."""
        return np.arange(np.size(self.power)) * self.bin_hz


class StageState(Struct):
    """A stage's own memory. Each row starts as zeros, one for each bin."""

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        """Store the settings. A stage with tables to fill overrides this."""
        for name, value in settings.items():
            setattr(self, name, value)


@kernel
def hop_seconds(spectrum: Spectrum) -> float:
    return spectrum.pace * 0.01


@kernel
def seconds_learnt(spectrum: Spectrum) -> float:
    return spectrum.frames_learnt * hop_seconds(spectrum)


@kernel
def band_sum(row: Row, bins: int) -> float:
    summed = spread(0.0)
    for k in range(0, bins, LANES):
        summed += row[k]
    return float(total(summed))


@kernel
def band_mean(row: Row, bins: int) -> float:
    return band_sum(row, bins) * (1 / bins)


@kernel
def five_bin_mean(row: Row, k: int) -> Lanes:
    """Wide enough to smooth a voice's harmonics away."""
    return (row[k - 2] + row[k - 1] + row[k] + row[k + 1] + row[k + 2]) * 0.2


@kernel
def blur(row: Row, k: int, share: float) -> Lanes:
    """Each bin, with `share` of each neighbour mixed in."""
    return row[k] * (1 - 2 * share) + (row[k - 1] + row[k + 1]) * share
