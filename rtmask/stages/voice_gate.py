"""`default`'s `speech_probability`: a sound stands out, and there has lately been a voice.

    e = a · pitch peak + log(K below 950 Hz / K above) + b log(K / N below 950 Hz)
    v = v' + attack · s · ramp(e) (1 - v') - release · v'
    p → s min(base + v, 1)

s and K are those of `speech_presence.py`. A bang or a clatter stands out too, but the evidence e
shows that it is neither periodic nor shaped like a vowel.
"""

from ..engine.spectrum import NARROW_BINS, NEGLIGIBLE, TINY_POWER, Spectrum, band_sum
from ..jit.elementary import log_of, ramp
from .speech_presence import VOWEL_BIN, VOWEL_BINS, Presence, approach, kept_power, salience

# A sound stands out from these shares of the noise under vowels, that under hiss, and the level.
_NOISE_SHARE = 0.0187
_HISS_SHARE = 0.124
_LEVEL_SHARE = 0.000239
_PITCH_WEIGHT = 7.2
_SNR_WEIGHT = 0.459
# Beyond these ratios a sound is no more like a vowel.
_MOST_TILT = 73.1
_MOST_SNR = 833.0
_EVIDENCE_STEP = 0.755
_NO_VOWEL = 5.64
_VOWEL_SPAN = 1.56
# The short window of a short hop blurs the evidence, so less of it must do.
_SHORT_HOP_FACTOR = 0.907
# A voice is remembered for a second or two, which covers the consonants around its vowels.
_VOICE_ATTACK_STEP = 0.103
_VOICE_RELEASE_STEP = 0.00541
_UNVOICED_SHARE = 0.405
# The gate shuts 0.15 s after a sound. A search would hold it open, to run false starts together.
_ATTACK_STEP, _RELEASE_STEP = 1, 1 / 22


class VoiceGate(Presence):
    evidence: float
    voice: float


def gate_voice(spectrum: Spectrum, state: VoiceGate) -> None:
    standing_out, vowel, hiss = salience(spectrum, state, _NOISE_SHARE, _HISS_SHARE, _LEVEL_SHARE)
    rest = hiss + kept_power(spectrum, VOWEL_BIN + VOWEL_BINS, VOWEL_BIN + NARROW_BINS)
    tilt = min(vowel / (rest + TINY_POWER), _MOST_TILT)
    snr = min(vowel / band_sum(spectrum.noise + VOWEL_BIN, VOWEL_BINS), _MOST_SNR)
    fresh = (
        _PITCH_WEIGHT * spectrum.pitch_peak + log_of(tilt + 0.02) + _SNR_WEIGHT * log_of(snr + 0.1)
    )
    evidence = state.evidence + _EVIDENCE_STEP * spectrum.pace * (fresh - state.evidence)
    state.evidence = evidence

    least = _NO_VOWEL * (_SHORT_HOP_FACTOR if spectrum.pace < 1 else 1.0)
    rise = _VOICE_ATTACK_STEP * standing_out * ramp(evidence, least, _VOWEL_SPAN)
    change = rise * (1 - state.voice) - _VOICE_RELEASE_STEP * state.voice
    voice = state.voice = max(state.voice + spectrum.pace * change, NEGLIGIBLE)
    now = standing_out * min(_UNVOICED_SHARE + voice, 1.0)
    approach(spectrum, now, _ATTACK_STEP, _RELEASE_STEP)
