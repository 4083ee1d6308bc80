"""The default's last stage: a steeper mask in speech, and an even floor in the pauses."""

from typing import Any

import numpy as np

from .compiler import kernel
from .lanes import LANES, maximum, spread, total
from .spectrum import NARROW_BINS, Spectrum, StageState
from .structs import Row

# The mask is multiplied by the square of ξ / (ξ + this).
_KNEE = 0.374  # tune 0.03 4
_NEIGHBOUR_SHARE = 0.0298  # tune 0.005 0.3
# The least gain in speech, at 0.1, 0.5, 2 and 6 kHz.
_FLOOR_0 = 0.001  # tune 0.001 0.3
_FLOOR_1 = 0.0249  # tune 0.002 0.3
_FLOOR_2 = 0.00778  # tune 0.002 0.3
_FLOOR_3 = 0.0438  # tune 0.002 0.3
_PAUSE_FLOOR = 0.00651  # tune 0.001 0.012
_LOW_CUT_HZ = 75.0

# The mean mask of a band at which speech is as likely as not: to 0.8, to 4 and to 8 kHz.
_ACTIVE_LOW = 0.139  # tune 0.01 0.7
_ACTIVE_MIDDLE = 0.5  # tune 0.005 0.5
_ACTIVE_HIGH = 0.0234  # tune 0.005 0.3
_RELEASE_STEP = 0.0243  # tune 0.005 0.8
_MASK_IN_PAUSE = 0.00903  # tune 0.003 1


class Shaping(StageState):
    activity: float
    mask: Row
    floor: Row
    passband: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        hertz = spectrum.frequencies()
        floors = [_FLOOR_0, _FLOOR_1, _FLOOR_2, _FLOOR_3]
        self.fill(floor=np.interp(hertz, [100, 500, 2000, 6000], floors), passband=hertz > _LOW_CUT_HZ)


@kernel
def _mean(row: Row, start: int, stop: int) -> float:
    summed = spread(0.0)
    for k in range(start, stop, LANES):
        summed += row[k]
    return float(total(summed) / (stop - start))


def shape_gain(spectrum: Spectrum, state: Shaping) -> None:
    mask = state.mask
    for k in range(0, spectrum.bins, LANES):
        steepening = spectrum.prior_snr[k] / (spectrum.prior_snr[k] + _KNEE)
        mask[k] = spectrum.gain[k] * steepening * steepening * state.passband[k]

    evidence = (
        (_mean(mask, 0, LANES) / _ACTIVE_LOW) ** 2
        + (_mean(mask, LANES, NARROW_BINS) / _ACTIVE_MIDDLE) ** 2
        + (_mean(mask, NARROW_BINS, 2 * NARROW_BINS) / _ACTIVE_HIGH) ** 2
    )
    released = state.activity * (1 - _RELEASE_STEP * spectrum.pace)
    activity = state.activity = max(evidence / (1 + evidence), released, 1e-6)
    spectrum.speech_probability = activity

    mask_share = _MASK_IN_PAUSE + (1 - _MASK_IN_PAUSE) * activity
    for k in range(0, spectrum.bins, LANES):
        blurred = mask[k] * (1 - 2 * _NEIGHBOUR_SHARE) + (mask[k - 1] + mask[k + 1]) * _NEIGHBOUR_SHARE
        floor = _PAUSE_FLOOR + (state.floor[k] - _PAUSE_FLOOR) * activity
        spectrum.gain[k] = maximum(blurred * mask_share, floor) * state.passband[k]
