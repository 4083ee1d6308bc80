"""Whether a stream opens with noise, as a tracker assumes, or with a voice that it would eat."""

from ..engine.spectrum import (
    LOWEST_VOICE_BIN,
    NARROW_BINS,
    TINY_POWER,
    Spectrum,
    band_mean,
    bins_in,
    five_bin_mean,
    hop_seconds,
    seconds_learnt,
)
from ..jit.compiler import kernel
from ..jit.elementary import exp, log, ramp
from ..jit.lanes import LANES, largest, minimum, spread, total
from ..jit.structs import Row, Struct
from .cepstrum import Cepstrum, cosine_transform, pitch_peak

# Each sign of a voice counts from its first figure, and in full from its span further on.
# The first sign is a pitch peak in the cepstrum.
_PITCH_STEP = 0.22
_UNPITCHED = 0.32
_PITCH_SPAN = 0.044
# The second is a fall below what was taken for noise, in natural log of power.
_NO_FALL = 0.65
_FALL_SPAN = 0.33
# The third is a bump from 100 to 900 Hz, over both the rumble below and the sound from 1.6 kHz up.
_BUMP_BINS, _ABOVE_BUMP = bins_in(800), bins_in(1600)
_BUMP_STEP = 0.4
_NO_BUMP = 2.0
_BUMP_SPAN = 1.1
_RUMBLE_WEIGHT = 0.021
# After this long with no sign, the stream has opened with noise.
_SECONDS_TO_CONFIRM = 0.051
_DOUBT_DECAY = 0.042
_LONGEST_DOUBT_SECONDS = 0.4
# In full doubt the noise is taken to be lower by this much, in natural log of power.
_DOUBTED_DROP = 4.0


class Opening(Struct):
    doubt: float
    bump: float
    calm_seconds: float
    mean_cepstrum: Row


@kernel
def trust_in_noise(spectrum: Spectrum, opening: Opening, cepstrum: Cepstrum) -> float:
    """The share of the tracked noise to believe."""
    pace = spectrum.pace
    confirmed = opening.calm_seconds / _SECONDS_TO_CONFIRM
    confirmed = max(confirmed, seconds_learnt(spectrum) / _LONGEST_DOUBT_SECONDS)
    evidence = _sign_of_voice(spectrum, opening, cepstrum) if confirmed < 1.0 else 0.0
    opening.doubt = max(opening.doubt - _DOUBT_DECAY * pace, evidence * (1 - confirmed**4))
    if opening.doubt <= 0.0 and confirmed >= 1.0:
        return 1.0
    if spectrum.frames_learnt:
        opening.calm_seconds += hop_seconds(spectrum) * (1 - opening.doubt) ** 2
    return float(largest(exp(spread(-_DOUBTED_DROP * opening.doubt))))


@kernel
def _sign_of_voice(spectrum: Spectrum, opening: Opening, cepstrum: Cepstrum) -> float:
    power, fall = spectrum.power, spread(0.0)
    for k in range(0, NARROW_BINS + 1, LANES):
        around = five_bin_mean(power, k) + TINY_POWER
        cepstrum.log_spectrum[k] = log(power[k] / around + 0.1)
        if k < NARROW_BINS:
            fall -= log(minimum(around / five_bin_mean(spectrum.noise, k), 1.0) + 1e-3)

    fresh, mean = (
        cosine_transform(cepstrum, cepstrum.log_spectrum, 0.5 / NARROW_BINS),
        opening.mean_cepstrum,
    )
    for q in range(0, NARROW_BINS + 1, LANES):
        mean[q] += _PITCH_STEP * spectrum.pace * (fresh[q] - mean[q])

    rumble = _RUMBLE_WEIGHT * (power.values[0] + power.values[1])
    beside = rumble + band_mean(power + _ABOVE_BUMP, NARROW_BINS - _ABOVE_BUMP)
    bump = largest(log(spread(band_mean(power + LOWEST_VOICE_BIN, _BUMP_BINS) / beside + 0.01)))
    step = max(_BUMP_STEP * spectrum.pace, 1 / (spectrum.frames_learnt + 1))
    opening.bump += step * (bump - opening.bump)
    return max(
        ramp(pitch_peak(cepstrum, mean), _UNPITCHED, _PITCH_SPAN),
        ramp(total(fall) / NARROW_BINS, _NO_FALL, _FALL_SPAN),
        ramp(opening.bump, _NO_BUMP, _BUMP_SPAN),
    )
