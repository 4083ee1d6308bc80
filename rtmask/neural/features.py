"""What a network sees of a frame. All are ratios, so none depends on the input's level.

Each bin has its log power over four references:

- the *level*, the mean over 2 s of the log power below 4 kHz;
- the bin's own *mean* over 1 s;
- the bin's *floor*, which falls at once and rises slowly;
- the *peak* of the power below 4 kHz, which rises at once and falls very slowly.

It also has the cosine and sine of two differences of phase. That from 10 ms or 5 ms earlier tells
a harmonic's exact frequency, and that from the bin below tells when in the frame a click falls.
"""

import numpy as np

from ..engine.spectrum import NARROW_BINS, Spectrum, hop_seconds
from ..jit.compiler import kernel
from ..jit.elementary import exp, log
from ..jit.lanes import LANES, clip, largest, minimum, spread, sqrt, total
from ..jit.structs import Arena, Row, Struct
from .bands import FEATURES

OVER_LEVEL, OVER_MEAN, OVER_FLOOR, OVER_PEAK, OVER_TIME, OVER_FREQUENCY = 0, 1, 2, 3, 4, 6
"""The order of the rows."""

_SECONDS = {"level": 2.0, "recent": 0.1, "of_mean": 1.0, "of_smoothed": 0.025}
# In natural log of power. Near silence, as when a microphone wakes, must not hold the level down.
_LEVEL_REACH = 8.0
# 65 dB under the level, all is alike: a missing band, a filtered one, or rounding errors.
_DEPTH = 15.0
_FLOOR_RISE_PER_SECOND, _PEAK_FALL_PER_SECOND = 1.5, 0.1


class Average(Struct):
    """A running mean that starts as the plain mean of what it has seen."""

    decay: float
    weight: float
    value: float


class Phasors(Struct):
    real: Row
    imag: Row


class Features(Struct):
    bins: int  # and so the step from one of `rows` to the next
    lag: int  # in frames
    oldest: int
    peak: float
    level: Average
    recent: Average
    of_mean: Average
    of_smoothed: Average
    turn: Phasors  # how far a tone at the bin's centre turns in `lag` frames
    expected: Phasors  # one for each of the next `lag` frames
    phase: Phasors
    power: Row
    mean: Row
    smoothed: Row
    floor: Row
    rows: Row


def new_features(arena: Arena, spectrum: Spectrum, bins: int) -> Features:
    features = arena.new(Features, row_length=bins)
    features.bins, features.lag = bins, 1 if spectrum.pace == 1 else 2
    for name, seconds in _SECONDS.items():
        setattr(features, name, arena.new(Average))
        getattr(features, name).decay = np.exp(-hop_seconds(spectrum) / seconds)
    angles = 2 * np.pi * spectrum.hop_share * features.lag * np.arange(bins)
    features.turn = arena.new(Phasors)
    features.turn.fill(real=np.cos(angles), imag=np.sin(angles))
    features.expected = arena.new(Phasors, features.lag, row_length=bins)
    features.phase = arena.new(Phasors, row_length=bins)
    features.fill(rows=np.zeros(FEATURES * bins))
    return features


@kernel
def feature(features: Features, index: int) -> Row:
    return features.rows + index * features.bins


@kernel
def _step(average: Average, learns: bool) -> float:
    """The share that the newest frame takes."""
    if not learns:
        return 0.0
    average.weight = average.weight * average.decay + 1.0
    return 1.0 / average.weight


def describe(spectrum: Spectrum, features: Features) -> None:
    # A frame that is partly muted would pull the floors down for seconds.
    is_first = features.level.weight == 0
    learns = spectrum.learns != 0 or spectrum.frames_learnt == 0
    seconds = hop_seconds(spectrum) if learns else 0.0

    summed = spread(0.0)
    for k in range(0, NARROW_BINS, LANES):
        summed += spectrum.power[k]
    now = largest(log(spread((total(summed) - spectrum.power.values[0]) / (NARROW_BINS - 1))))
    for average in (features.level, features.recent):
        average.value += _step(average, learns) * (now - average.value)
    fallen = features.peak - _PEAK_FALL_PER_SECOND * seconds
    features.peak = now if is_first else max(features.recent.value, fallen)
    level = max(features.level.value, now - _LEVEL_REACH)
    depth = largest(exp(spread((level - _DEPTH) / 2))) ** 2

    for k in range(0, spectrum.bins, LANES):
        features.power[k] = spectrum.power[k]
    mean_step, smoothing = _step(features.of_mean, learns), _step(features.of_smoothed, learns)
    rise = np.inf if is_first else _FLOOR_RISE_PER_SECOND * seconds
    for k in range(0, features.bins, LANES):
        power, mean, smoothed = (
            log(features.power[k] + depth),
            features.mean[k],
            features.smoothed[k],
        )
        mean = features.mean[k] = mean + mean_step * (power - mean)
        smoothed = features.smoothed[k] = smoothed + smoothing * (power - smoothed)
        floor = features.floor[k] = minimum(features.floor[k] + rise, smoothed)
        feature(features, OVER_LEVEL)[k] = clip((power - level) * 0.3 + 1.0, -4.0, 4.0)
        feature(features, OVER_MEAN)[k] = clip((power - mean) * 0.4, -3.0, 4.0)
        feature(features, OVER_FLOOR)[k] = clip((power - floor) * 0.3 - 0.7, -2.0, 4.0)
        feature(features, OVER_PEAK)[k] = clip((power - features.peak) * 0.3 + 1.5, -3.0, 3.0)
    _describe_phase(spectrum, features, depth)


@kernel
def _describe_phase(spectrum: Spectrum, features: Features, depth: float) -> None:
    phase, turn, expected = features.phase, features.turn, features.expected[features.oldest]
    features.oldest = features.lag - 1 - features.oldest
    for k in range(0, spectrum.bins, LANES):
        real = imag = spread(0.0)
        for channel in range(spectrum.channels):
            real += spectrum[channel].real[k]
            imag += spectrum[channel].imag[k]
        # The sum of n equal channels has n times the power that `depth` is measured against.
        scale = 1.0 / sqrt(real * real + imag * imag + depth * spectrum.channels)
        phase.real[k], phase.imag[k] = real * scale, imag * scale
    for k in range(0, spectrum.bins, LANES):
        _compare(features, k, expected, k, OVER_TIME)
        _compare(features, k, phase, k - 1, OVER_FREQUENCY)
        expected.real[k] = phase.real[k] * turn.real[k] - phase.imag[k] * turn.imag[k]
        expected.imag[k] = phase.real[k] * turn.imag[k] + phase.imag[k] * turn.real[k]


@kernel
def _compare(features: Features, k: int, other: Phasors, other_k: int, index: int) -> None:
    phase, real, imag = features.phase, other.real[other_k], other.imag[other_k]
    feature(features, index)[k] = phase.real[k] * real + phase.imag[k] * imag
    feature(features, index + 1)[k] = phase.imag[k] * real - phase.real[k] * imag
