"""What the network sees of a frame, and the bands that it works in. Training runs this code."""

import numpy as np
from numpy.typing import NDArray

from ..engine.spectrum import NARROW_BINS, Spectrum, band_mean
from ..jit.compiler import kernel
from ..jit.elementary import exp, log
from ..jit.lanes import LANES, clip, largest, minimum, spread, sqrt
from ..jit.structs import Arena, Row, Struct

KNOWN_BINS = 2 * NARROW_BINS
"""The network knows the bins below 8 kHz."""

# Bands are single bins up to 3.2 kHz, where harmonics stand apart, and then three bins wide.
_SINGLE_BINS = 64
BANDS = _SINGLE_BINS + (KNOWN_BINS - _SINGLE_BINS) // 3
POWER_FEATURES, PHASE_FEATURES = 3, 4
BAND_FEATURES = POWER_FEATURES + PHASE_FEATURES
FEATURES = BANDS * BAND_FEATURES

_LEVEL_STEP = 0.01 / 2.0
# Near silence, as when a microphone wakes, must not hold the level or the floor down for long.
_LEVEL_REACH = 8.0
_WIDEST_USUAL_GAP = 6.0
# 65 dB under the level, all is alike: a missing band, a filtered one, or rounding errors.
_LOG_DEPTH = 15.0
_SMOOTHING_STEP = 0.35
_FLOOR_RISE = 0.012


class Phasors(Struct):
    real: Row
    imag: Row


class Features(Struct):
    """All are ratios, scaled to about ±1, so none depends on the input's level."""

    level: float
    over_level: Row
    over_noise: Row
    over_floor: Row  # right even when a stream opens with speech, which misleads the tracker
    smoothed: Row
    floor: Row
    phase: Phasors
    turn: Phasors  # how far a tone at the bin's centre turns in a hop
    expected: Phasors
    over_time: Phasors  # tells a steady harmonic's exact frequency
    over_frequency: Phasors  # tells when in the frame a click or an onset falls


def new_features(arena: Arena, spectrum: Spectrum) -> Features:
    features = arena.new(Features, row_length=np.size(spectrum.power))
    for name, (_, kind) in Features.fields.items():
        if kind is Phasors:
            setattr(features, name, arena.new(Phasors, row_length=KNOWN_BINS))
    angles = 2 * np.pi * spectrum.hop_share * np.arange(KNOWN_BINS)
    features.turn.fill(real=np.cos(angles), imag=np.sin(angles))
    return features


def band_of_bins() -> NDArray[np.int64]:
    return np.repeat(np.arange(BANDS), np.where(np.arange(BANDS) < _SINGLE_BINS, 1, 3))


@kernel
def describe(spectrum: Spectrum, features: Features, inputs: Row) -> None:
    """Update `features` for every bin, and put those of the bands in `inputs`, band by band."""
    now = largest(log(spread(band_mean(spectrum.power, NARROW_BINS))))
    level = features.level if spectrum.frames_learnt else now
    step = max(1.0 / (spectrum.frames_learnt + 1), _LEVEL_STEP)
    features.level = max(level + step * max(now - level, -_LEVEL_REACH), now - _LEVEL_REACH)
    depth = largest(exp(spread(features.level - _LOG_DEPTH)))
    _describe_power(spectrum, features, depth)
    _describe_phase(spectrum, features, depth)

    rows = (
        features.over_level,
        features.over_noise,
        features.over_floor,
        features.over_time.real,
        features.over_time.imag,
        features.over_frequency.real,
        features.over_frequency.imag,
    )
    for index in range(BAND_FEATURES):
        bins, bands = rows[index].values, (inputs + index).values
        for band in range(_SINGLE_BINS):
            bands[band * BAND_FEATURES] = bins[band]
        for band in range(_SINGLE_BINS, BANDS):
            k = 3 * band - 2 * _SINGLE_BINS
            bands[band * BAND_FEATURES] = (bins[k] + bins[k + 1] + bins[k + 2]) * (1 / 3)


@kernel
def _describe_power(spectrum: Spectrum, features: Features, depth: float) -> None:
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


@kernel
def _describe_phase(spectrum: Spectrum, features: Features, depth: float) -> None:
    phase, turn, expected = features.phase, features.turn, features.expected
    for k in range(0, KNOWN_BINS, LANES):
        real = imag = spread(0.0)
        for channel in range(spectrum.channels):
            real += spectrum[channel].real[k]
            imag += spectrum[channel].imag[k]
        # The sum of n equal channels has n times the power that `depth` is measured against.
        scale = 1.0 / sqrt(real * real + imag * imag + depth * spectrum.channels)
        phase.real[k], phase.imag[k] = real * scale, imag * scale
    for k in range(0, KNOWN_BINS, LANES):
        _compare(phase, k, expected, k, features.over_time)
        _compare(phase, k, phase, k - 1, features.over_frequency)
        expected.real[k] = phase.real[k] * turn.real[k] - phase.imag[k] * turn.imag[k]
        expected.imag[k] = phase.real[k] * turn.imag[k] + phase.imag[k] * turn.real[k]


@kernel
def _compare(phase: Phasors, k: int, other: Phasors, other_k: int, difference: Phasors) -> None:
    real, imag = other.real[other_k], other.imag[other_k]
    difference.real[k] = phase.real[k] * real + phase.imag[k] * imag
    difference.imag[k] = phase.imag[k] * real - phase.real[k] * imag
