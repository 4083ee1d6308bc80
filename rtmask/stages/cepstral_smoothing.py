"""Smooths ξ below 4 kHz in the cepstrum (Breithaupt, Gerkmann and Martin, 2008).

    c = DCT(log(ξ + offset))                the cepstrum
    s = s' + step (c - s')                  where step is large for the envelope and for any peak
    ξ = bias exp(DCT(s))                    with its pitch peak raised

This removes the lone peaks that are heard as musical noise, and keeps the envelope and the
harmonics. The height of the pitch peak also gives `spectrum.voicing`.
"""

from typing import Any

import numpy as np

from ..engine.spectrum import NARROW_BINS, Spectrum, StageState
from ..jit.elementary import exp, log, ramp
from ..jit.lanes import LANES, maximum, minimum
from ..jit.structs import Row
from .cepstrum import SHORTEST_PERIOD, Cepstrum, cosine_transform, pitch_peak, plan_cepstrum

# Added before the logarithm, so that the depth of the valleys counts for little.
_PRIOR_OFFSET = 0.16
# The cepstrum's level is followed at once, the envelope fast, and the detail beyond it slowly.
_ENVELOPE_STEP = 0.49
_DETAIL_STEP = 0.012
_ENVELOPE_END = 22.0
# A coefficient this large is a pitch peak or an onset, and is followed at once.
_PEAK = 0.34
_PITCH_BOOST = 1.4
_CEPSTRAL_SHARE = 0.9
_CEPSTRAL_BIAS = 0.78
# The pitch peak from which a frame begins to count as voiced, and how much more makes it wholly so.
_UNVOICED = 0.2
_VOICED_SPAN = 0.058
# Frames that overlap more look more periodic by chance.
_SHORT_HOP_UNVOICED = 0.06


class Smoothing(StageState):
    cepstrum: Cepstrum
    cepstral_step: Row
    smoothed: Row
    sharpened: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.cepstrum = plan_cepstrum(self.arena, spectrum)
        places, steps = (0, 3, _ENVELOPE_END), (1, _ENVELOPE_STEP, _DETAIL_STEP)
        self.fill(cepstral_step=np.interp(np.arange(NARROW_BINS + LANES), places, steps))


def smooth_in_cepstrum(spectrum: Spectrum, state: Smoothing) -> None:
    log_prior, pace = state.cepstrum.log_spectrum, spectrum.pace
    for k in range(0, NARROW_BINS + 1, LANES):
        log_prior[k] = log(spectrum.prior_snr[k] + _PRIOR_OFFSET)
    fresh = cosine_transform(state.cepstrum, log_prior, 0.5 / NARROW_BINS)
    peak = spectrum.pitch_peak = pitch_peak(state.cepstrum, fresh)
    spectrum.voicing = ramp(peak, _UNVOICED + _SHORT_HOP_UNVOICED * (pace < 1), _VOICED_SPAN)

    for q in range(0, NARROW_BINS + 1, LANES):
        size = maximum(fresh[q], 0.0) * (1 / _PEAK)
        prominence = minimum(size * size, 1.0)
        step = minimum(state.cepstral_step[q] + prominence, 1.0)
        if pace < 1:
            step = step * pace / (1.0 - step * (1 - pace))
        smoothed = state.smoothed[q] + step * (fresh[q] - state.smoothed[q])
        state.smoothed[q] = smoothed + 1.0 - 1.0  # rounds what would turn subnormal to zero
        boost = _PITCH_BOOST if q >= SHORTEST_PERIOD else 0.0
        state.sharpened[q] = smoothed * (1.0 + prominence * boost)

    smooth = cosine_transform(state.cepstrum, state.sharpened, 1.0)
    for k in range(0, NARROW_BINS, LANES):
        blended = log_prior[k] + _CEPSTRAL_SHARE * (smooth[k] - log_prior[k])
        spectrum.prior_snr[k] = exp(blended) * _CEPSTRAL_BIAS
