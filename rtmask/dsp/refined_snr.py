"""The default SNR stage: decision-directed, then smoothed in the cepstrum.

Smoothing the cepstrum (Breithaupt, Gerkmann and Martin, 2008) removes the lone peaks that are heard
as musical noise, and keeps the envelope and the harmonics. It also shows how periodic a frame is.
Steps are given for a 10 ms hop, and scaled by `spectrum.pace`.
"""

from typing import Any

import numpy as np

from .cepstrum import SHORTEST_PERIOD, Cepstrum, cosine_transform, pitch_peak, plan_cepstrum, ramp
from .compiler import kernel
from .elementary import exp, log
from .lanes import LANES, maximum, minimum
from .opening import Opening, trust_in_noise
from .snr import directed_prior, posterior_snr
from .spectrum import NARROW_BINS, Spectrum, StageState
from .structs import Row

# 1 - α. Above 4 kHz no cepstrum helps, so it is smaller there.
_FRESH_SHARE = 0.402  # tune 0.05 0.95
_FRESH_SHARE_ABOVE = 0.0946  # tune 0.015 0.3
# Real noise is not steady, so it is taken for this much more than was tracked.
_MARGIN_HZ = (0, 300, 1000, 2500, 4000, 8000)
_MARGIN_0 = 5.66  # tune 0.7 8
_MARGIN_1 = 0.759  # tune 0.7 4
_MARGIN_2 = 1.71  # tune 0.7 4
_MARGIN_3 = 1.54  # tune 0.7 4
_MARGIN_4 = 1.7  # tune 0.7 4
_MARGIN_5 = 2.87  # tune 0.7 6
_TRUST_ABOVE = 0.152  # tune 0.01 1
_PAUSE_MARGIN = 0.705  # tune 0.02 3

# Added before the logarithm, so that the depth of the valleys counts for little.
_PRIOR_OFFSET = 0.163  # tune 0.02 1
# The cepstrum's level is followed at once, the envelope fast, and the detail beyond it slowly.
_ENVELOPE_STEP = 0.494  # tune 0.1 1
_DETAIL_STEP = 0.0119  # tune 0.01 0.5
_ENVELOPE_END = 22.1  # tune 4 40
# A coefficient this large is a pitch peak or an onset, and is followed at once.
_PEAK = 0.343  # tune 0.1 1
_PITCH_BOOST = 1.03  # tune 0.05 2
_CEPSTRAL_SHARE = 0.903  # tune 0.3 1
_CEPSTRAL_BIAS = 0.784  # tune 0.3 2
_UNVOICED = 0.203  # tune 0.1 0.4
_SHORT_HOP_UNVOICED = 0.08  # tune 0.001 0.2
_SHORT_HOP_FRESH = 1.8  # tune 0.3 3
_VOICED_SPAN = 0.0577  # tune 0.04 0.3


class Refined(StageState):
    opening: Opening
    cepstrum: Cepstrum
    margin: Row
    cepstral_step: Row
    smoothed: Row
    sharpened: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.opening = self.arena.new(Opening, row_length=NARROW_BINS + LANES)
        self.cepstrum = plan_cepstrum(self.arena)
        margins = [_MARGIN_0, _MARGIN_1, _MARGIN_2, _MARGIN_3, _MARGIN_4, _MARGIN_5]
        steps = 1, _ENVELOPE_STEP, _DETAIL_STEP
        self.fill(
            margin=np.interp(spectrum.frequencies(), _MARGIN_HZ, margins),
            cepstral_step=np.interp(np.arange(NARROW_BINS + LANES), (0, 3, _ENVELOPE_END), steps),
        )


def refined_snr(spectrum: Spectrum, state: Refined) -> None:
    trust = trust_in_noise(spectrum, state.opening, state.cepstrum)
    scale = 1 + _PAUSE_MARGIN * (1 - spectrum.activity)
    for k in range(0, spectrum.bins, LANES):
        earlier = spectrum.gain[k] * spectrum.posterior_snr[k]
        posterior = posterior_snr(spectrum.power[k], spectrum.noise[k] * state.margin[k] * (scale * (trust if k < 2 * LANES else trust + _TRUST_ABOVE * (1 - trust))))
        spectrum.posterior_snr[k] = posterior
        fresh_share = _FRESH_SHARE if k < NARROW_BINS else _FRESH_SHARE_ABOVE
        spectrum.prior_snr[k] = directed_prior(earlier, posterior, 1 - fresh_share * spectrum.pace * (1 if spectrum.pace == 1 else _SHORT_HOP_FRESH))
    _smooth_in_cepstrum(spectrum, state)


@kernel
def _smooth_in_cepstrum(spectrum: Spectrum, state: Refined) -> None:
    log_prior, pace = state.cepstrum.log_spectrum, spectrum.pace
    for k in range(0, NARROW_BINS + 1, LANES):
        log_prior[k] = log(spectrum.prior_snr[k] + _PRIOR_OFFSET)
    fresh = cosine_transform(state.cepstrum, log_prior, 0.5 / NARROW_BINS)
    spectrum.voicing = ramp(pitch_peak(fresh), _UNVOICED + _SHORT_HOP_UNVOICED * (1 - pace), _VOICED_SPAN)

    for q in range(0, NARROW_BINS + 1, LANES):
        size = maximum(fresh[q], 0.0) * (1 / _PEAK)
        prominence = minimum(size * size, 1.0)
        step = minimum(state.cepstral_step[q] + prominence, 1.0)
        step = step * pace / (1.0 - step * (1 - pace))
        smoothed = state.smoothed[q] + step * (fresh[q] - state.smoothed[q])
        state.smoothed[q] = smoothed + 1.0 - 1.0  # rounds what would turn subnormal to zero
        boost = _PITCH_BOOST if q >= SHORTEST_PERIOD else 0.0
        state.sharpened[q] = smoothed * (1.0 + prominence * boost)

    smooth = cosine_transform(state.cepstrum, state.sharpened, 1.0)
    for k in range(0, NARROW_BINS, LANES):
        blended = log_prior[k] + _CEPSTRAL_SHARE * (smooth[k] - log_prior[k])
        spectrum.prior_snr[k] = exp(blended) * _CEPSTRAL_BIAS
