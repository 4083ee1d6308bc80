"""The default SNR stage: decision-directed, cautious at the start, and smoothed in the cepstrum.

Smoothing the cepstrum (Breithaupt, Gerkmann and Martin, 2008) removes the lone peaks that are heard
as musical noise, and keeps the envelope and the harmonics. It also shows how periodic a frame is.
"""

from typing import Any

import numpy as np

from .compiler import kernel
from .elementary import exp, log
from .fft import Fft, forward, plan_fft
from .lanes import LANES, clip, largest, maximum, minimum, reverse, spread, total
from .snr import directed_prior, posterior_snr
from .spectrum import NARROW_BINS, Spectrum, StageState
from .structs import Row

_FRESH_SHARE = 0.282  # tune 0.03 0.95
_FRESH_SHARE_ABOVE = 0.0326  # tune 0.02 0.5
_PRIOR_OFFSET = 0.198  # tune 0.003 1
# The noise is taken for this much more than was tracked, at 0, 0.3, 1, 2.5, 4 and 8 kHz.
_MARGIN_0 = 4.4  # tune 0.5 5
_MARGIN_1 = 1.22  # tune 0.5 4
_MARGIN_2 = 1.87  # tune 0.5 4
_MARGIN_3 = 2.14  # tune 0.5 4
_MARGIN_4 = 0.97  # tune 0.5 4
_MARGIN_5 = 2.23  # tune 0.5 4

# In a frame this far under the talker's recent peak, the margin is raised by up to this much.
_WEAK_FRAME = 0.000161  # tune 0.0001 0.1
_WEAK_MARGIN = 2.94  # tune 0.1 30
_PEAK_DECAY = 0.00357  # tune 0.002 0.05
_WEAK_BIN = 0.0001  # tune 0.0001 0.3
_BIN_MARGIN = 0.345  # tune 0.05 10
_BIN_DECAY = 0.0107  # tune 0.002 0.5

# How fast the cepstrum follows: its level, the envelope, and the detail beyond.
_LEVEL_STEP = 1.0  # tune 0.2 1
_ENVELOPE_STEP = 0.497  # tune 0.1 1
_DETAIL_STEP = 0.0255  # tune 0.02 0.8
_ENVELOPE_END = 20.1  # tune 4 24
# A coefficient this large is a pitch peak or an onset, and is followed at once.
_PEAK = 0.328  # tune 0.1 2
_CEPSTRAL_SHARE = 0.599  # tune 0.2 1
_CEPSTRAL_BIAS = 0.815  # tune 0.5 5

_SHORTEST_PERIOD = 16  # in samples at 8 kHz: a pitch of 500 Hz
_PERIODICITY_STEP = 0.7  # tune 0.08 0.7
_UNVOICED = 0.163  # tune 0.05 0.4
_VOICED_SPAN = 0.0589  # tune 0.02 0.3

# Until the sound has been steady for a while it may be speech, and most of it is let through.
_FIRST_TRUST = 0.00844  # tune 0.003 0.3
_TRUST_STEP = 0.0583  # tune 0.03 0.5
_STEADY = 0.099  # tune 0.03 0.5
_DOUBT_STEP = 0.0182  # tune 0.01 1
_LONGEST_DOUBT_FRAMES = 67.6  # tune 60 300


class Refined(StageState):
    trust: float
    peak_energy: float
    peaks: Row
    fft: Fft
    margin: Row
    recent_power: Row
    cepstral_step: Row
    log_prior: Row
    mirrored: Row
    cepstrum: Row
    smoothed_cepstrum: Row
    periodicity: Row
    unused_imag: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.fft = plan_fft(self.arena, 2 * NARROW_BINS)
        margins = [_MARGIN_0, _MARGIN_1, _MARGIN_2, _MARGIN_3, _MARGIN_4, _MARGIN_5]
        steps = [_LEVEL_STEP, _ENVELOPE_STEP, _DETAIL_STEP]
        self.fill(
            margin=np.interp(spectrum.frequencies(), [0, 300, 1000, 2500, 4000, 8000], margins),
            cepstral_step=np.interp(np.arange(NARROW_BINS + LANES), [0, 3, _ENVELOPE_END], steps),
        )


@kernel
def _trust_in_noise(spectrum: Spectrum, state: Refined) -> float:
    """The share of the tracked noise to believe. It reaches 1 at the first pause, and stays."""
    if state.trust >= 1.0:
        return 1.0
    step = max(0.3 * spectrum.pace, 1.0 / (spectrum.frames_learnt + 1))
    change = spread(0.0)
    for k in range(0, NARROW_BINS, LANES):
        power, noise = spectrum.power, spectrum.noise
        recent = state.recent_power[k]
        recent = state.recent_power[k] = recent + step * (power[k - 1] + power[k] + power[k + 1] - recent)
        tracked = noise[k - 1] + noise[k] + noise[k + 1]
        difference = (recent - tracked) / (recent + tracked)
        change += difference * difference
    doubt = max(min(total(change) / NARROW_BINS / _STEADY - 1.0, 1.0), spectrum.voicing)
    trust = state.trust + spectrum.pace * (_TRUST_STEP * (1 - doubt) - _DOUBT_STEP * doubt)
    overdue = spectrum.frames_learnt * spectrum.pace / _LONGEST_DOUBT_FRAMES
    state.trust = min(max(trust, overdue), 1.0 if spectrum.frames_learnt else 0.0)
    return _FIRST_TRUST + (1 - _FIRST_TRUST) * state.trust * state.trust


@kernel
def _cosine_transform(state: Refined, values: Row, result: Row) -> None:
    """The transform of the even sequence that `values` is half of. It is its own inverse, scaled."""
    for k in range(0, NARROW_BINS, LANES):
        state.mirrored[k] = values[k]
        state.mirrored[NARROW_BINS + k] = reverse(values[NARROW_BINS - k - (LANES - 1)])
    forward(state.fft, state.mirrored, result, state.unused_imag)


@kernel
def _smooth_cepstrum(spectrum: Spectrum, state: Refined) -> None:
    for k in range(0, NARROW_BINS + 1, LANES):
        state.log_prior[k] = log(spectrum.prior_snr[k] + _PRIOR_OFFSET)
    _cosine_transform(state, state.log_prior, state.cepstrum)

    peak = spread(0.0)
    for q in range(0, NARROW_BINS + 1, LANES):
        fresh, smoothed = state.cepstrum[q] * (0.5 / NARROW_BINS), state.smoothed_cepstrum[q]
        prominence = maximum(fresh, 0.0) * (1 / _PEAK)
        step = minimum(state.cepstral_step[q] + prominence * prominence, 1.0)
        step = step * spectrum.pace / (1.0 - step * (1 - spectrum.pace))
        # Adding and taking away 1 rounds what would turn subnormal to zero.
        state.smoothed_cepstrum[q] = smoothed + step * (fresh - smoothed) + 1.0 - 1.0
        if q >= _SHORTEST_PERIOD:
            periodicity = state.periodicity[q]
            periodicity += _PERIODICITY_STEP * spectrum.pace * (fresh - periodicity)
            state.periodicity[q] = periodicity + 1.0 - 1.0
            peak = maximum(peak, periodicity)
    spectrum.voicing = largest(clip((peak - _UNVOICED) / _VOICED_SPAN, 0.0, 1.0))

    _cosine_transform(state, state.smoothed_cepstrum, state.cepstrum)
    for k in range(0, NARROW_BINS, LANES):
        own = state.log_prior[k]
        spectrum.prior_snr[k] = exp(own + _CEPSTRAL_SHARE * (state.cepstrum[k] - own)) * _CEPSTRAL_BIAS


def refined_snr(spectrum: Spectrum, state: Refined) -> None:
    energy = spread(0.0)
    for k in range(0, 2 * NARROW_BINS, LANES):
        energy += spectrum.power[k + 3]
    now = total(energy)
    peak = state.peak_energy = max(now, state.peak_energy * (1 - _PEAK_DECAY * spectrum.pace))
    weakness = _WEAK_FRAME * peak / (_WEAK_FRAME * peak + now)
    trust = _trust_in_noise(spectrum, state) * (1 + _WEAK_MARGIN * weakness)
    for k in range(0, spectrum.bins, LANES):
        earlier = spectrum.gain[k] * spectrum.posterior_snr[k]
        noise = spectrum.noise[k] * state.margin[k] * trust
        peaks = state.peaks[k] = maximum(state.peaks[k] * (1 - _BIN_DECAY * spectrum.pace), spectrum.power[k])
        posterior = posterior_snr(spectrum.power[k], noise + minimum(noise * _BIN_MARGIN, peaks * _WEAK_BIN))
        spectrum.posterior_snr[k] = posterior
        fresh_share = _FRESH_SHARE if k < NARROW_BINS else _FRESH_SHARE_ABOVE
        spectrum.prior_snr[k] = directed_prior(earlier, posterior, 1 - fresh_share * spectrum.pace)
    _smooth_cepstrum(spectrum, state)
