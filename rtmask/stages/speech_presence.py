"""`paper`'s `speech_probability`: whether any sound stands out from the noise.

    s = K / (K + a N + b L)        summed over the bands of vowels and of hiss
    p → s                          quickly upward and slowly downward

K = G Y² is the power that the mask keeps, and L is its recent level.
"""

from ..engine.spectrum import NARROW_BINS, WIDE_BINS, Spectrum, StageState, band_sum, bins_in
from ..jit.compiler import kernel
from ..jit.lanes import LANES, spread, total

# Vowels are looked for from 150 to 950 Hz, and hiss from 4 to 8 kHz.
VOWEL_BIN, VOWEL_BINS = bins_in(150), bins_in(800)
_NOISE_SHARE, _HISS_SHARE, _LEVEL_SHARE = 0.2, 0.05, 0.003
# The slow release bridges the gaps inside words.
_ATTACK_STEP, _RELEASE_STEP = 0.6, 0.12
_LEVEL_RISE_STEP, _LEVEL_FALL_STEP = 0.1, 0.003


class Presence(StageState):
    level: float


@kernel
def kept_power(spectrum: Spectrum, start: int, stop: int) -> float:
    kept = spread(0.0)
    for k in range(start, stop, LANES):
        kept += spectrum.gain[k] * spectrum.power[k]
    return float(total(kept))


@kernel
def salience(
    spectrum: Spectrum, state: Presence, noise_share: float, hiss_share: float, level_share: float
) -> tuple[float, float, float]:
    """s, then the power kept of vowels and of hiss."""
    top = min(spectrum.bins - 1, WIDE_BINS)
    vowel = kept_power(spectrum, VOWEL_BIN, VOWEL_BIN + VOWEL_BINS)
    hiss = kept_power(spectrum, NARROW_BINS, top)
    usual = noise_share * band_sum(spectrum.noise + VOWEL_BIN, VOWEL_BINS)
    usual += hiss_share * band_sum(spectrum.noise + NARROW_BINS, top - NARROW_BINS)
    kept, level = vowel + hiss, state.level
    # A bang must not deafen it for long.
    rise = _LEVEL_RISE_STEP * min(kept - level, 10 * level + usual)
    level += spectrum.pace * (rise if rise > 0 else _LEVEL_FALL_STEP * (kept - level))
    state.level = level
    return kept / (kept + usual + level_share * level), vowel, hiss


@kernel
def approach(spectrum: Spectrum, probability: float, attack: float, release: float) -> None:
    change = probability - spectrum.speech_probability
    step = (attack if change > 0 else release) * spectrum.pace
    spectrum.speech_probability = max(spectrum.speech_probability + step * change, 1e-6)


def detect_speech(spectrum: Spectrum, state: Presence) -> None:
    standing_out = salience(spectrum, state, _NOISE_SHARE, _HISS_SHARE, _LEVEL_SHARE)[0]
    approach(spectrum, standing_out, _ATTACK_STEP, _RELEASE_STEP)
