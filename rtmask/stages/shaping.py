"""What follows `default`'s gain rule: a steeper mask in speech, and an even floor in pauses.

M = G (ξ / (ξ + knee))²                 and 0 below the low cut
odds = Σ (mean M in a band / c)²        over three bands, each with its own c
a = odds / (1 + odds)                   the activity, which is released slowly
G = max(a M, floor)                     with M blurred over neighbouring bins
"""

from ..engine.spectrum import (
    NARROW_BINS,
    WIDE_BINS,
    Spectrum,
    band_mean,
    bins_in,
    blur,
    seconds_learnt,
)
from ..jit.elementary import ramp
from ..jit.lanes import LANES, maximum
from ..jit.structs import Row
from .low_cut import LowCut

# The mask is multiplied by the square of ξ / (ξ + this).
_KNEE = 0.73
_NEIGHBOUR_SHARE = 0.14
# Suppression is shallow at first, until it is known whether the sound is clean. After that,
# `max_attenuation_db` is what sets the floor.
_FIRST_FLOOR, _FLOOR = 10 ** (-18.5 / 10), 10 ** (-45 / 10)
_FIRST_SECONDS, _DEEPENING_SECONDS = 0.6, 1.1

_LOW_BINS = bins_in(800)
# The mean mask at which speech is as likely as not: up to 0.8, to 4 and to 8 kHz.
_ACTIVE_LOW = 0.054
_ACTIVE_MIDDLE = 0.39
_ACTIVE_HIGH = 0.082
_RELEASE_STEP = 0.046


class Shaping(LowCut):
    mask: Row


def shape_gain(spectrum: Spectrum, state: Shaping) -> None:
    mask = state.mask
    for k in range(0, spectrum.bins, LANES):
        steepening = spectrum.prior_snr[k] / (spectrum.prior_snr[k] + _KNEE)
        mask[k] = spectrum.gain[k] * steepening * steepening * state.passband[k]

    low = band_mean(mask, _LOW_BINS) * (1 / _ACTIVE_LOW)
    middle = band_mean(mask + _LOW_BINS, NARROW_BINS - _LOW_BINS) * (1 / _ACTIVE_MIDDLE)
    high = band_mean(mask + NARROW_BINS, WIDE_BINS - NARROW_BINS) * (1 / _ACTIVE_HIGH)
    odds = low * low + middle * middle + high * high
    released = spectrum.activity * (1 - _RELEASE_STEP * spectrum.pace)
    activity = spectrum.activity = max(odds / (1 + odds), released, 1e-6)

    age = ramp(seconds_learnt(spectrum), _FIRST_SECONDS, _DEEPENING_SECONDS)
    floor = _FIRST_FLOOR + age * (_FLOOR - _FIRST_FLOOR)
    for k in range(0, spectrum.bins, LANES):
        spectrum.gain[k] = maximum(blur(mask, k, _NEIGHBOUR_SHARE) * activity, floor)
