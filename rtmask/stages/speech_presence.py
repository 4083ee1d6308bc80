"""`speech_probability` for the presets without a network."""

from ..engine.spectrum import NARROW_BINS, Spectrum, StageState, bins_in
from ..jit.lanes import LANES, spread, total

# From 150 to 950 Hz, where vowels are. Fricatives are looked for from 4 to 8 kHz.
_VOWEL_BIN, _VOWEL_BINS = bins_in(150), bins_in(800)
# Speech is as likely as not where the mask keeps this much of the noise plus of the talker's level.
_NOISE_SHARE, _HISS_SHARE, _LEVEL_SHARE = 0.2, 0.05, 0.003
# For a 10 ms hop. The slow release bridges the gaps inside words.
_ATTACK_STEP, _RELEASE_STEP = 0.6, 0.12
_LEVEL_RISE, _LEVEL_FALL = 0.1, 0.003


class Presence(StageState):
    level: float


def detect_speech(spectrum: Spectrum, state: Presence) -> None:
    kept_lanes = usual_lanes = spread(0.0)
    for k in range(_VOWEL_BIN, _VOWEL_BIN + _VOWEL_BINS, LANES):
        kept_lanes += spectrum.gain[k] * spectrum.power[k]
        usual_lanes += spectrum.noise[k] * _NOISE_SHARE
    for k in range(NARROW_BINS, min(spectrum.bins - 1, 2 * NARROW_BINS), LANES):
        kept_lanes += spectrum.gain[k] * spectrum.power[k]
        usual_lanes += spectrum.noise[k] * _HISS_SHARE
    kept = total(kept_lanes)
    # A bang must not deafen it for long.
    rise = _LEVEL_RISE * min(kept - state.level, 10 * state.level + total(usual_lanes))
    state.level += spectrum.pace * (rise if rise > 0 else _LEVEL_FALL * (kept - state.level))

    now = kept / (kept + total(usual_lanes) + _LEVEL_SHARE * state.level)
    change = now - spectrum.speech_probability
    step = _ATTACK_STEP if change > 0 else _RELEASE_STEP
    spectrum.speech_probability = max(
        spectrum.speech_probability + step * spectrum.pace * change, 1e-6
    )
