"""Noise tracking by speech presence probability (Gerkmann and Hendriks, 2012).

p = 1 / (1 + (1 + ξ1) exp(-Y² / N' · ξ1 / (1 + ξ1)))      for speech at ξ1 = 15 dB
N = N' + step (1 - p) (Y² - N')                           with a time constant of 250 ms
"""

from ..engine.spectrum import NEGLIGIBLE, Spectrum, StageState
from ..jit.elementary import exp
from ..jit.lanes import LANES, maximum, where
from ..jit.structs import Row
from .first_frames import start_from_mean

_SPEECH_SNR = 10 ** (15 / 10)
_NOISE_STEP = 0.01 / 0.25
_AVERAGE_STEP = 0.01 / 0.152
_LEAST_ABSENCE = 0.01


class Spp(StageState):
    mean_presence: Row


def spp(spectrum: Spectrum, state: Spp) -> None:
    if start_from_mean(spectrum):
        return
    average_step, noise_step = _AVERAGE_STEP * spectrum.pace, _NOISE_STEP * spectrum.pace
    for k in range(0, spectrum.bins, LANES):
        power, noise = spectrum.power[k], spectrum.noise[k]
        odds = (1 + _SPEECH_SNR) * exp(power / noise * (-_SPEECH_SNR / (1 + _SPEECH_SNR)))
        absence = maximum(odds / (1.0 + odds), NEGLIGIBLE)
        mean = state.mean_presence[k] + average_step * (1.0 - absence - state.mean_presence[k])
        state.mean_presence[k] = mean
        # A bin that seems to hold speech for ever is more likely noise that has risen.
        stuck = mean > 1 - _LEAST_ABSENCE
        absence = where(stuck, maximum(absence, _LEAST_ABSENCE), absence)
        spectrum.noise[k] = noise + noise_step * absence * (power - noise)
