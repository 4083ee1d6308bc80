"""Whether a stream opens with noise, as a tracker assumes, or with a voice that it would eat.

    doubt = max(doubt' - decay, sign (1 - c⁴))       where c rises to 1 as no sign is seen
    trust = exp(-drop · doubt)                       the share of N that the SNR stage believes

There is one doubt for a vowel, which is strong below 1.6 kHz, and one for the hiss of an /s/ above.
"""

from typing import Any

from ..engine.spectrum import (
    LOWEST_VOICE_BIN,
    NARROW_BINS,
    TINY_POWER,
    WIDE_BINS,
    Spectrum,
    StageState,
    band_mean,
    bins_in,
    five_bin_mean,
    hop_seconds,
    seconds_learnt,
)
from ..jit.compiler import kernel
from ..jit.elementary import exp_of, log, log_of, ramp
from ..jit.lanes import LANES, minimum, spread, total
from ..jit.structs import Row
from .cepstrum import Cepstrum, cosine_transform, pitch_peak, plan_cepstrum

VOWEL_BINS = bins_in(1600)

# Each sign counts from its first figure, and in full from its span further on. The first sign of a
# vowel is a pitch peak in the cepstrum.
_PITCH_STEP = 0.22
_UNPITCHED = 0.32
_PITCH_SPAN = 0.044
# The second is a fall below what was taken for noise, in natural log of power.
_NO_FALL = 0.65
_FALL_SPAN = 0.33
# The third is a bump from 100 to 900 Hz, over both the rumble below and the sound from 1.6 kHz up.
_BUMP_BINS = bins_in(800)
_BUMP_STEP = 0.4
_NO_BUMP = 2.0
_BUMP_SPAN = 1.1
_RUMBLE_WEIGHT = 0.021
# The sign of an /s/ is more power from 3.2 kHz up than from 0.8 to 2.4 kHz, which is rare in noise.
_HISS_BIN, _MIDDLE_BIN, _MIDDLE_BINS = bins_in(3200), bins_in(800), bins_in(1600)
_NO_HISS = 0.814
_HISS_SPAN = 0.973
# After this long with no sign, the stream has opened with noise.
_SECONDS_TO_CONFIRM = 0.051
_DOUBT_DECAY = 0.042
_LONGEST_DOUBT_SECONDS = 0.4
# In full doubt the noise is taken to be lower by this much, in natural log of power.
_VOWEL_DROP = 4.0
_HISS_DROP = 8.14
# Above 1.6 kHz a vowel leaves at least this share of the noise believed.
_LEAST_SHARE_ABOVE = 0.15


class Opening(StageState):
    vowel_doubt: float
    hiss_doubt: float
    bump: float
    calm_seconds: float
    cepstrum: Cepstrum
    mean_cepstrum: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.cepstrum = plan_cepstrum(self.arena, spectrum)


def judge_opening(spectrum: Spectrum, state: Opening) -> None:
    confirmed = max(
        state.calm_seconds * (1 / _SECONDS_TO_CONFIRM),
        seconds_learnt(spectrum) * (1 / _LONGEST_DOUBT_SECONDS),
    )
    vowel = hiss = 0.0
    if confirmed < 1.0:
        weight = 1 - confirmed * confirmed * confirmed * confirmed
        vowel, hiss = weight * _sign_of_vowel(spectrum, state), weight * _sign_of_hiss(spectrum)
    elif not state.vowel_doubt + state.hiss_doubt:
        return

    decay = _DOUBT_DECAY * spectrum.pace
    vowel = state.vowel_doubt = max(state.vowel_doubt - decay, vowel)
    hiss = state.hiss_doubt = max(state.hiss_doubt - decay, hiss)
    if spectrum.frames_learnt:
        calm = 1 - max(vowel, hiss)
        state.calm_seconds += hop_seconds(spectrum) * calm * calm
    trust = spectrum.trust_below = exp_of(-_VOWEL_DROP * vowel)
    spectrum.trust_above = min(trust + _LEAST_SHARE_ABOVE * (1 - trust), exp_of(-_HISS_DROP * hiss))


@kernel
def _sign_of_hiss(spectrum: Spectrum) -> float:
    hiss = band_mean(spectrum.power + _HISS_BIN, min(spectrum.bins - 1, WIDE_BINS) - _HISS_BIN)
    middle = band_mean(spectrum.power + _MIDDLE_BIN, _MIDDLE_BINS)
    return ramp(log_of(hiss / middle + 0.01), _NO_HISS, _HISS_SPAN)


@kernel
def _sign_of_vowel(spectrum: Spectrum, state: Opening) -> float:
    power, cepstrum, fall = spectrum.power, state.cepstrum, spread(0.0)
    for k in range(0, NARROW_BINS + 1, LANES):
        around = five_bin_mean(power, k) + TINY_POWER
        cepstrum.log_spectrum[k] = log(power[k] / around + 0.1)
        if k < NARROW_BINS:
            fall -= log(minimum(around / five_bin_mean(spectrum.noise, k), 1.0) + 1e-3)

    fresh = cosine_transform(cepstrum, cepstrum.log_spectrum, 0.5 / NARROW_BINS)
    mean = state.mean_cepstrum
    for q in range(0, NARROW_BINS + 1, LANES):
        mean[q] += _PITCH_STEP * spectrum.pace * (fresh[q] - mean[q])

    rumble = _RUMBLE_WEIGHT * (power.values[0] + power.values[1])
    beside = rumble + band_mean(power + VOWEL_BINS, NARROW_BINS - VOWEL_BINS)
    bump = log_of(band_mean(power + LOWEST_VOICE_BIN, _BUMP_BINS) / beside + 0.01)
    step = max(_BUMP_STEP * spectrum.pace, 1 / (spectrum.frames_learnt + 1))
    state.bump += step * (bump - state.bump)
    return max(
        ramp(pitch_peak(cepstrum, mean), _UNPITCHED, _PITCH_SPAN),
        ramp(total(fall) / NARROW_BINS, _NO_FALL, _FALL_SPAN),
        ramp(state.bump, _NO_BUMP, _BUMP_SPAN),
    )
