"""What follows the gain rule: a steeper mask in speech, an even floor in pauses, and a low cut.

Steps are given for a 10 ms hop, and scaled by `spectrum.pace`.
"""

from typing import Any

import numpy as np

from ..engine.spectrum import NARROW_BINS, Spectrum, StageState, band_mean, blur
from ..jit.elementary import ramp
from ..jit.lanes import LANES, maximum
from ..jit.structs import Row

# The mask is multiplied by the square of ξ / (ξ + this).
_KNEE = 0.73
_NEIGHBOUR_SHARE = 0.14
_LOW_CUT_HZ = 75.0
# Suppression is shallow at first, until it is known whether the sound is clean. After that,
# `max_attenuation_db` is what sets the floor.
_FIRST_FLOOR, _FLOOR = 10 ** (-18.5 / 10), 10 ** (-45 / 10)
_FIRST_FRAMES, _DEEPENING_FRAMES = 60.0, 110.0

# The mean mask at which speech is as likely as not: up to 0.8, to 4 and to 8 kHz.
_ACTIVE_LOW = 0.054
_ACTIVE_MIDDLE = 0.39
_ACTIVE_HIGH = 0.082
_RELEASE_STEP = 0.046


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
    released = spectrum.activity * (1 - _RELEASE_STEP * spectrum.pace)
    activity = spectrum.activity = max(odds / (1 + odds), released, 1e-6)

    age = ramp(spectrum.frames_learnt * spectrum.pace, _FIRST_FRAMES, _DEEPENING_FRAMES)
    floor = _FIRST_FLOOR + age * (_FLOOR - _FIRST_FLOOR)
    for k in range(0, spectrum.bins, LANES):
        spectrum.gain[k] = maximum(blur(mask, k, _NEIGHBOUR_SHARE) * activity, floor)


def cut_lows(spectrum: Spectrum, state: Shaping) -> None:
    """The low cut alone. A gain that opened with each word would make rumble pump."""
    spectrum.gain[0] *= state.passband[0]
