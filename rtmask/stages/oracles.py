"""Stages that are told the truth, for evaluation.

They run on three linked channels: the noisy signal, the speech in it, and the noise in it.
"""

from ..engine.spectrum import TINY_POWER, Spectrum, StageState
from ..jit.lanes import LANES, where

_SPEECH, _NOISE = 1, 2
_NOISE_SMOOTHING = 0.85  # β


class Oracle(StageState):
    threshold: float


def true_noise(spectrum: Spectrum, state: Oracle) -> None:
    """N = β N' + (1 - β) D², equation 44, where D² is the real noise's power."""
    smoothing = _NOISE_SMOOTHING if spectrum.frames_learnt else 0.0
    for k in range(0, spectrum.bins, LANES):
        power = spectrum[_NOISE].power[k]
        spectrum.noise[k] = power + smoothing * (spectrum.noise[k] - power)


def noisy_power_alone(spectrum: Spectrum, state: Oracle) -> None:
    """Undo the summing of the linked channels' powers."""
    for k in range(0, spectrum.bins, LANES):
        real, imag = spectrum.real[k], spectrum.imag[k]
        spectrum.power[k] = real * real + imag * imag + TINY_POWER


def binary_mask(spectrum: Spectrum, state: Oracle) -> None:
    """G = 1 if X² / D² ≥ θ, else 0: equation 24, where X² is the real speech's power."""
    for k in range(0, spectrum.bins, LANES):
        speech, noise = spectrum[_SPEECH].power[k], spectrum[_NOISE].power[k]
        spectrum.gain[k] = where(speech >= noise * state.threshold, 1.0, 0.0)


def ratio_mask(spectrum: Spectrum, state: Oracle) -> None:
    """√G = X² / (X² + D²), equation 41."""
    for k in range(0, spectrum.bins, LANES):
        speech, noise = spectrum[_SPEECH].power[k], spectrum[_NOISE].power[k]
        share = speech / (speech + noise)
        spectrum.gain[k] = share * share
