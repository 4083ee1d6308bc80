"""`default`'s prior SNR: decision-directed, then smoothed in the cepstrum below 4 kHz.

    γ = Y² / (margin N), and ξ from it by equation 33
    c = DCT(log(ξ + offset))                the cepstrum
    s = s' + step (c - s')                  where step is large for the envelope and for any peak
    ξ = bias exp(DCT(s))                    with its pitch peak raised

This (Breithaupt, Gerkmann and Martin, 2008) removes the lone peaks that are heard as musical noise,
and keeps the envelope and the harmonics. The height of the pitch peak gives `spectrum.voicing`.
"""

from typing import Any

import numpy as np

from ..engine.spectrum import NARROW_BINS, Spectrum, StageState, bins_in
from ..jit.compiler import kernel
from ..jit.elementary import exp, log, ramp
from ..jit.lanes import LANES, maximum, minimum
from ..jit.structs import Row
from .cepstrum import SHORTEST_PERIOD, Cepstrum, cosine_transform, pitch_peak, plan_cepstrum
from .decision_directed import directed_prior, posterior_snr
from .opening import Opening, trust_in_noise

# 1 - α. Above 4 kHz no cepstrum helps, so it is smaller there.
_FRESH_SHARE = 0.4
_FRESH_SHARE_ABOVE = 0.095
# Real noise is not steady, so it is taken for this many times what was tracked.
_MARGINS_BY_HZ = {0: 5.7, 300: 0.76, 1000: 1.7, 2500: 1.55, 4000: 1.7, 8000: 2.9}
_EXTRA_MARGIN_IN_PAUSES = 0.7
# An opening voice is strong below 1.6 kHz. Above, at least this share of the noise is believed.
_OPENING_VOICE_BINS = bins_in(1600)
_LEAST_TRUST_ABOVE = 0.15
# Frames that overlap more tell less that is new, and look more periodic by chance.
_SHORT_HOP_FRESHNESS = 1.8
_SHORT_HOP_UNVOICED = 0.06
# Their window ends abruptly, which spreads rumble into the bins of speech.
_SHORT_HOP_LEAKAGE = 2.0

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


class CepstralSnr(StageState):
    opening: Opening
    cepstrum: Cepstrum
    margin: Row
    leakage: Row
    cepstral_step: Row
    smoothed: Row
    sharpened: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.cepstrum = plan_cepstrum(self.arena, spectrum)
        steps = 1, _ENVELOPE_STEP, _DETAIL_STEP
        self.fill(
            margin=np.interp(spectrum.frequencies(), [*_MARGINS_BY_HZ], [*_MARGINS_BY_HZ.values()]),
            leakage=_SHORT_HOP_LEAKAGE
            * (spectrum.pace < 1)
            / np.arange(1, np.size(self.margin) + 1) ** 3,
            cepstral_step=np.interp(np.arange(NARROW_BINS + LANES), (0, 3, _ENVELOPE_END), steps),
        )


def cepstral_snr(spectrum: Spectrum, state: CepstralSnr) -> None:
    trust = trust_in_noise(spectrum, state.opening, state.cepstrum)
    trust_above = trust + _LEAST_TRUST_ABOVE * (1 - trust)
    pause_margin = 1 + _EXTRA_MARGIN_IN_PAUSES * (1 - spectrum.activity)
    rumble = spectrum.power.values[0] + spectrum.power.values[1]
    freshness = min(spectrum.pace * _SHORT_HOP_FRESHNESS, 1.0)
    for k in range(0, spectrum.bins, LANES):
        earlier = spectrum.gain[k] * spectrum.posterior_snr[k]
        margin = state.margin[k] * (
            pause_margin * (trust if k < _OPENING_VOICE_BINS else trust_above)
        )
        noise = spectrum.noise[k] * margin + state.leakage[k] * rumble
        posterior = posterior_snr(spectrum.power[k], noise)
        spectrum.posterior_snr[k] = posterior
        fresh_share = _FRESH_SHARE if k < NARROW_BINS else _FRESH_SHARE_ABOVE
        spectrum.prior_snr[k] = directed_prior(earlier, posterior, 1 - fresh_share * freshness)
    _smooth_in_cepstrum(spectrum, state)


@kernel
def _smooth_in_cepstrum(spectrum: Spectrum, state: CepstralSnr) -> None:
    log_prior, pace = state.cepstrum.log_spectrum, spectrum.pace
    for k in range(0, NARROW_BINS + 1, LANES):
        log_prior[k] = log(spectrum.prior_snr[k] + _PRIOR_OFFSET)
    fresh = cosine_transform(state.cepstrum, log_prior, 0.5 / NARROW_BINS)
    spectrum.voicing = ramp(
        pitch_peak(state.cepstrum, fresh),
        _UNVOICED + _SHORT_HOP_UNVOICED * (pace < 1),
        _VOICED_SPAN,
    )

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
