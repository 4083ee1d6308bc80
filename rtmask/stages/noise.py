"""Noise trackers as they were published. Each updates `spectrum.noise` from `spectrum.power`.

Their steps are given for a 10 ms hop, and scaled by `spectrum.pace`.
"""

from ..engine.spectrum import Spectrum, StageState
from ..jit.compiler import kernel
from ..jit.elementary import exp
from ..jit.lanes import LANES, maximum, minimum, where
from ..jit.structs import Row

_START_FRAMES = 8


@kernel
def _start(spectrum: Spectrum) -> bool:
    """Take the first frames' running mean for noise. False once they have passed."""
    if spectrum.frames_learnt * spectrum.pace >= _START_FRAMES:
        return False
    share = 1.0 / (spectrum.frames_learnt + 1)
    for k in range(0, spectrum.bins, LANES):
        spectrum.noise[k] = spectrum.noise[k] * (1.0 - share) + spectrum.power[k] * share
    return True


_MCRA_POWER_STEP = 1 - 0.8
_MCRA_PRESENCE_STEP = 1 - 0.2
_MCRA_NOISE_STEP = 1 - 0.95
_MCRA_WINDOW_FRAMES = 100
_MCRA_SPEECH_RATIO = 5.0
# Averages of zeros and ones stop here on their way to subnormal numbers.
_NEGLIGIBLE = 1e-12


class Mcra(StageState):
    smoothed: Row
    lowest: Row
    next_lowest: Row
    presence: Row


def plain_mcra(spectrum: Spectrum, state: Mcra) -> None:
    """Minima-controlled recursive averaging (Cohen and Berdugo, 2002), as the papers use it."""
    if _start(spectrum):
        for k in range(0, spectrum.bins, LANES):
            state.smoothed[k] = state.lowest[k] = state.next_lowest[k] = spectrum.noise[k]
        return
    window_ends = (spectrum.frames_learnt + 1) % _MCRA_WINDOW_FRAMES == 0
    for k in range(0, spectrum.bins, LANES):
        power = spectrum.power[k]
        smoothed = state.smoothed[k] = state.smoothed[k] + _MCRA_POWER_STEP * (
            power - state.smoothed[k]
        )
        next_lowest = minimum(state.next_lowest[k], smoothed)
        lowest = state.lowest[k] = (
            next_lowest if window_ends else minimum(state.lowest[k], smoothed)
        )
        state.next_lowest[k] = smoothed if window_ends else next_lowest

        speech = where(smoothed > _MCRA_SPEECH_RATIO * lowest, 1.0, _NEGLIGIBLE)
        presence = state.presence[k] + _MCRA_PRESENCE_STEP * (speech - state.presence[k])
        state.presence[k] = presence
        spectrum.noise[k] += _MCRA_NOISE_STEP * (1.0 - presence) * (power - spectrum.noise[k])


_SPP_SPEECH_SNR = 10 ** (15 / 10)
_SPP_NOISE_STEP = 0.01 / 0.25
_SPP_AVERAGE_STEP = 0.01 / 0.152
_SPP_LEAST_ABSENCE = 0.01


class Spp(StageState):
    mean_presence: Row


def spp(spectrum: Spectrum, state: Spp) -> None:
    """Tracking by speech presence probability (Gerkmann and Hendriks, 2012)."""
    if _start(spectrum):
        return
    average_step, noise_step = _SPP_AVERAGE_STEP * spectrum.pace, _SPP_NOISE_STEP * spectrum.pace
    for k in range(0, spectrum.bins, LANES):
        power, noise = spectrum.power[k], spectrum.noise[k]
        odds = (1 + _SPP_SPEECH_SNR) * exp(
            power / noise * (-_SPP_SPEECH_SNR / (1 + _SPP_SPEECH_SNR))
        )
        absence = maximum(odds / (1.0 + odds), _NEGLIGIBLE)
        mean = state.mean_presence[k] + average_step * (1.0 - absence - state.mean_presence[k])
        state.mean_presence[k] = mean
        # A bin that seems to hold speech for ever is more likely noise that has risen.
        stuck = mean > 1 - _SPP_LEAST_ABSENCE
        absence = where(stuck, maximum(absence, _SPP_LEAST_ABSENCE), absence)
        spectrum.noise[k] = noise + noise_step * absence * (power - noise)
