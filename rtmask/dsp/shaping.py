"""The default's last stage: a steeper mask in speech, an even floor in pauses, and a low cut.

Steps are given for a 10 ms hop, and scaled by `spectrum.pace`.
"""

from typing import Any

import numpy as np

from .compiler import kernel
from .lanes import LANES, maximum
from .spectrum import NARROW_BINS, Spectrum, StageState, band_mean
from .structs import Row

# The mask is multiplied by the square of ξ / (ξ + this).
_KNEE = 0.668  # tune 0.1 3
_NEIGHBOUR_SHARE = 0.151  # tune 0.01 0.3
_LOW_CUT_HZ = 75.0
# The least gains, on power.
_SPEECH_FLOOR = 0.0145  # tune 0.003 0.1
_PAUSE_FLOOR = 0.00498  # tune 0.003 0.012

# The mean mask at which speech is as likely as not: up to 0.8, to 4 and to 8 kHz.
_ACTIVE_LOW = 0.0447  # tune 0.01 0.5
_ACTIVE_MIDDLE = 0.39  # tune 0.02 0.4
_ACTIVE_HIGH = 0.0823  # tune 0.005 0.2
_ACTIVE_VOICE = 0.107  # tune 0.02 20
_RELEASE_STEP = 0.0493  # tune 0.01 0.4

# Where the talker is this far above the noise, the sound is clean and is left alone.
_CLEAN_RATIO = 18200.0  # tune 1000 60000
_LEVEL_RISE, _LEVEL_FALL = 0.15, 0.003


class Shaping(StageState):
    speech_level: float
    mask: Row
    passband: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.fill(passband=np.greater(spectrum.frequencies(), _LOW_CUT_HZ))


@kernel
def _cleanness(spectrum: Spectrum, state: Shaping) -> float:
    """From 0 to 1. Only voiced frames raise the talker's level, so a slammed door does not."""
    power = band_mean(spectrum.power + 2, NARROW_BINS)
    step = _LEVEL_RISE * spectrum.voicing if power > state.speech_level else _LEVEL_FALL
    state.speech_level += step * spectrum.pace * (power - state.speech_level)
    ratio = state.speech_level / (band_mean(spectrum.noise + 4, NARROW_BINS) * _CLEAN_RATIO)
    return min(max(ratio, 1e-3), 1.0) ** 2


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
    floor = min(floor + _cleanness(spectrum, state), 1.0)
    for k in range(0, spectrum.bins, LANES):
        blurred = mask[k] + _NEIGHBOUR_SHARE * (mask[k - 1] + mask[k + 1] - 2.0 * mask[k])
        spectrum.gain[k] = maximum(blurred * activity, floor) * state.passband[k]
