"""Minima-controlled recursive averaging (Cohen and Berdugo, 2002), as the papers use it.

S = 0.8 S' + 0.2 Y²                     the smoothed power
I = 1 if S > 5 min(S), else 0           with the minimum over the last 100 to 200 frames
p = 0.2 p' + 0.8 I                      the presence of speech
N = N' + 0.05 (1 - p) (Y² - N')
"""

from ..engine.spectrum import NEGLIGIBLE, Spectrum, StageState
from ..jit.lanes import LANES, minimum, where
from ..jit.structs import Row
from .first_frames import start_from_mean

_POWER_STEP = 1 - 0.8
_PRESENCE_STEP = 1 - 0.2
_NOISE_STEP = 1 - 0.95
_WINDOW_FRAMES = 100
_SPEECH_RATIO = 5.0


class Mcra(StageState):
    smoothed: Row
    lowest: Row
    next_lowest: Row
    presence: Row


def mcra(spectrum: Spectrum, state: Mcra) -> None:
    if start_from_mean(spectrum):
        for k in range(0, spectrum.bins, LANES):
            state.smoothed[k] = state.lowest[k] = state.next_lowest[k] = spectrum.noise[k]
        return
    window_ends = (spectrum.frames_learnt + 1) % _WINDOW_FRAMES == 0
    for k in range(0, spectrum.bins, LANES):
        power, smoothed = spectrum.power[k], state.smoothed[k]
        smoothed = state.smoothed[k] = smoothed + _POWER_STEP * (power - smoothed)
        next_lowest = minimum(state.next_lowest[k], smoothed)
        lowest = next_lowest if window_ends else minimum(state.lowest[k], smoothed)
        state.lowest[k] = lowest
        state.next_lowest[k] = smoothed if window_ends else next_lowest

        speech = where(smoothed > _SPEECH_RATIO * lowest, 1.0, NEGLIGIBLE)
        presence = state.presence[k] + _PRESENCE_STEP * (speech - state.presence[k])
        state.presence[k] = presence
        spectrum.noise[k] += _NOISE_STEP * (1.0 - presence) * (power - spectrum.noise[k])
