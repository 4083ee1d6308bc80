"""`speech_probability` for the presets without a network."""

from .lanes import LANES, minimum, spread, total
from .spectrum import NARROW_BINS, Spectrum, StageState

# The mean SNR of what the mask keeps, at which speech is as likely as not.
_EVEN_SNR = 0.25
_MOST_SNR = 30.0
# For a 10 ms hop. The slow release bridges the gaps inside words.
_ATTACK_STEP, _RELEASE_STEP = 0.6, 0.08


class Presence(StageState):
    pass


def detect_speech(spectrum: Spectrum, state: Presence) -> None:
    kept = spread(0.0)
    for k in range(0, min(spectrum.bins - 1, 2 * NARROW_BINS), LANES):
        kept += minimum(spectrum.gain[k] * spectrum.posterior_snr[k], _MOST_SNR)
    odds = (total(kept) / (NARROW_BINS * _EVEN_SNR)) ** 2
    change = odds / (1 + odds) - spectrum.speech_probability
    step = _ATTACK_STEP if change > 0 else _RELEASE_STEP
    spectrum.speech_probability = max(spectrum.speech_probability + step * spectrum.pace * change, 1e-6)
