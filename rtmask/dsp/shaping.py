"""The default's last stage: a steeper mask in speech, an even floor in pauses, and a low cut.

Steps are given for a 10 ms hop, and scaled by `spectrum.pace`.
"""

from typing import Any

import numpy as np

from .lanes import LANES, maximum
from .spectrum import NARROW_BINS, Spectrum, StageState, band_mean
from .structs import Row

# The mask is multiplied by the square of ξ / (ξ + this).
_KNEE = 0.727  # tune 0.1 3
_NEIGHBOUR_SHARE = 0.137  # tune 0.01 0.3
_LOW_CUT_HZ = 75.0
# The least gains, on power.
_SPEECH_FLOOR = 0.009  # tune 0.003 0.1
_PAUSE_FLOOR = 0.009  # tune 0.003 0.012

# The mean mask at which speech is as likely as not: up to 0.8, to 4 and to 8 kHz.
_ACTIVE_LOW = 0.0537  # tune 0.01 0.5
_ACTIVE_MIDDLE = 0.386  # tune 0.02 0.4
_ACTIVE_HIGH = 0.0822  # tune 0.005 0.2
_ACTIVE_VOICE = 0.0857  # tune 0.02 20
_RELEASE_STEP = 0.0458  # tune 0.01 0.4


class Shaping(StageState):
    mask: Row
    passband: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.fill(passband=np.greater(spectrum.frequencies(), _LOW_CUT_HZ))


def shape_gain(spectrum: Spectrum, state: Shaping) -> None:
    mask = state.mask
    for k in range(0, spectrum.bins, LANES):
        steepening = spectrum.prior_snr[k] / (spectrum.prior_snr[k] + _KNEE)
        mask[k] = spectrum.gain[k] * steepening * steepening * state.passband[k]

    low, high = band_mean(mask, LANES), band_mean(mask + NARROW_BINS, NARROW_BINS)
    middle = band_mean(mask + LANES, NARROW_BINS - LANES)
    odds = (low / _ACTIVE_LOW) ** 2 + (high / _ACTIVE_HIGH) ** 2 + (middle / _ACTIVE_MIDDLE) ** 2
    odds += spectrum.voicing * _ACTIVE_VOICE
    released = spectrum.activity * (1 - _RELEASE_STEP * spectrum.pace)
    activity = spectrum.activity = max(odds / (1 + odds), released, 1e-6)

    floor = _PAUSE_FLOOR + (_SPEECH_FLOOR - _PAUSE_FLOOR) * activity
    for k in range(0, spectrum.bins, LANES):
        blurred = mask[k] + _NEIGHBOUR_SHARE * (mask[k - 1] + mask[k + 1] - 2.0 * mask[k])
        spectrum.gain[k] = maximum(blurred * activity, floor)
