"""A last stage that leaves a clean recording alone: there, suppression can only cost breaths.

    G = max(G, min(L / (ratio · mean N), 1)⁴)        for the talker's level L

Bins that hold loud hum, or far more than the steady noise, are not spared.
"""

from ..engine.spectrum import LOWEST_VOICE_BIN, NARROW_BINS, Spectrum, StageState, band_mean
from ..jit.lanes import LANES, maximum, minimum

# The talker's level over the noise's at which nothing is removed. The floor goes as its 4th power.
_CLEAN_RATIO = 9000.0
# Hum can be loud in one bin and low on average. A bin is spared up to this share of the level.
_LOUDEST_SPARED = 0.05
# Only what is about as faint as the steady noise is spared: typing in a quiet room is not.
_STEADY_SNR = 30.0
_RISE_STEP, _FALL_STEP = 0.15, 0.003


class Talker(StageState):
    level: float


def spare_clean_speech(spectrum: Spectrum, state: Talker) -> None:
    # Only voiced frames raise the level, so a slammed door does not.
    power = band_mean(spectrum.power + LOWEST_VOICE_BIN, NARROW_BINS)
    step = _RISE_STEP * spectrum.voicing if power > state.level else _FALL_STEP
    level = state.level = state.level + step * spectrum.pace * (power - state.level)
    cleanness = min(
        level / (band_mean(spectrum.noise + LOWEST_VOICE_BIN, NARROW_BINS) * _CLEAN_RATIO), 1.0
    )
    if cleanness > 0.1:
        for k in range(0, spectrum.bins, LANES):
            share = minimum(level * _LOUDEST_SPARED / spectrum.noise[k], cleanness)
            steadiness = minimum(spectrum.noise[k] * _STEADY_SNR / spectrum.power[k], 1.0)
            spectrum.gain[k] = maximum(
                spectrum.gain[k], share * share * (share * share) * steadiness
            )
