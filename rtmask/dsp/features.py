"""What the network sees of a frame, and the bands that it answers in. Training runs this code."""

import numpy as np
from numpy.typing import NDArray

from .compiler import kernel
from .elementary import exp, log
from .lanes import LANES, clip, largest, minimum, spread, total
from .spectrum import NARROW_BINS, TINY_POWER, Spectrum
from .structs import Row, Struct

KNOWN_BINS = 2 * NARROW_BINS
"""The network knows the bins below 8 kHz."""

FEATURES = 3 * KNOWN_BINS
TERMS = 4
"""The numbers that the network gives for each band."""

# Bands are single bins up to 2.4 kHz, pairs up to 4 kHz, and then five bins wide.
_BAND_WIDTHS = [1] * 48 + [2] * 16 + [5] * 16
BANDS = len(_BAND_WIDTHS)
# The very top bands lie in the roll-off of 16 kHz audio. This one, near 7 kHz, does not.
_BAND_FOR_UNKNOWN_BINS = BANDS - 5

_LEVEL_STEP = 0.01 / 2.0
# Near silence, as when a microphone wakes, must not hold the level or the floor down for long.
_LEVEL_REACH = 8.0
_WIDEST_USUAL_GAP = 6.0
# 65 dB under the level, all is alike: a missing band, a filtered one, or rounding errors.
_LOG_DEPTH = 15.0
_SMOOTHING_STEP = 0.35
_FLOOR_RISE = 0.012


class Features(Struct):
    """Logarithms of power ratios, scaled to about ±1, so none depends on the input's level."""

    level: float
    over_level: Row
    over_noise: Row
    over_floor: Row  # right even when a stream opens with speech, which misleads the tracker
    smoothed: Row
    floor: Row


def band_of_bins(bins: int) -> NDArray[np.int64]:
    bands = np.repeat(np.arange(BANDS), _BAND_WIDTHS)[:bins]
    return np.pad(bands, (0, bins - len(bands)), constant_values=_BAND_FOR_UNKNOWN_BINS)


@kernel
def describe(spectrum: Spectrum, features: Features, inputs: Row) -> None:
    """Update `features` for every bin, and put those of the known bins in `inputs`."""
    power = spread(TINY_POWER)
    for k in range(0, NARROW_BINS, LANES):
        power += spectrum.power[k]
    now = largest(log(spread(total(power) / NARROW_BINS)))
    level = features.level if spectrum.frames_learnt else now
    step = max(1.0 / (spectrum.frames_learnt + 1), _LEVEL_STEP)
    features.level = max(level + step * max(now - level, -_LEVEL_REACH), now - _LEVEL_REACH)
    depth = exp(spread(features.level - _LOG_DEPTH))

    for k in range(0, max(spectrum.bins, KNOWN_BINS), LANES):
        power = spectrum.power[k] + depth
        log_power = smoothed = floor = log(power)
        if spectrum.frames_learnt:
            smoothed = features.smoothed[k] + _SMOOTHING_STEP * (log_power - features.smoothed[k])
            gap = (smoothed - features.floor[k]) / _WIDEST_USUAL_GAP
            floor = minimum(
                features.floor[k] + _FLOOR_RISE * (1.0 + gap * gap * gap * gap), smoothed
            )
        features.smoothed[k], features.floor[k] = smoothed, floor
        features.over_level[k] = clip((log_power - features.level) * 0.3 + 1.0, -4.0, 4.0)
        features.over_noise[k] = log(clip(power / (spectrum.noise[k] + depth), 0.05, 1e4)) * 0.4
        features.over_floor[k] = minimum((smoothed - floor) * 0.4 - 0.7, 4.0)
    for k in range(0, KNOWN_BINS, LANES):
        inputs[k] = features.over_level[k]
        inputs[KNOWN_BINS + k] = features.over_noise[k]
        inputs[2 * KNOWN_BINS + k] = features.over_floor[k]
