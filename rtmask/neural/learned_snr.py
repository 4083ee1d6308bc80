"""The SNR stage of the neural presets. A network gives three terms for each band, and

    log ξ = 2 (offset + slope₁ · the bin's power over its mean + slope₂ · that over its floor)

so that the harmonics inside a band stay apart.
"""

from typing import Any

import numpy as np

from ..engine.spectrum import Spectrum, StageState
from ..jit.compiler import address_of, call, kernel
from ..jit.elementary import exp
from ..jit.lanes import LANES, clip
from ..jit.structs import Address, Row
from ..stages.decision_directed import posterior_snr
from .bands import KNOWN_BINS, TERMS, WIDE_BINS
from .features import OVER_FLOOR, OVER_MEAN, Features, describe, feature, new_features
from .treble import Treble, new_treble, run_treble
from .wideband import Wideband, new_wideband, run_wideband

_MOST_LOG_SNR = 14.0
# At 16 kHz only the last bin lies above the main network's, and holds nothing worth keeping.
_LOWEST_TREBLE_HZ = 8050


class Network(StageState):
    describe: Address
    run_wideband: Address
    run_treble: Address
    has_treble: int
    features: Features
    wideband: Wideband
    treble: Treble
    terms: Row
    log_snr: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        """`network` names the weights file. With `nearest`, other voices count as noise."""
        for function in (describe, run_wideband, run_treble):
            setattr(self, function.__name__, Address(address_of(function)))
        self.has_treble = spectrum.top_hz >= _LOWEST_TREBLE_HZ
        bins = max(np.size(spectrum.power), KNOWN_BINS * self.has_treble)
        self.features = new_features(self.arena, spectrum, bins)
        self.wideband = new_wideband(self.arena, settings["network"], settings["nearest"])
        self.treble = new_treble(self.arena, settings["network"])
        self.fill(terms=np.zeros(TERMS * bins), log_snr=np.full(bins, -_MOST_LOG_SNR))


def learned_snr(spectrum: Spectrum, state: Network) -> None:
    features, bins = state.features, state.features.bins
    call(state.describe, spectrum, features)
    call(state.run_wideband, state.wideband, features.rows, state.terms, bins)
    _combine(state, 0, WIDE_BINS)
    if state.has_treble:
        call(state.run_treble, state.treble, features.rows, state.log_snr, state.terms, bins)
        _combine(state, WIDE_BINS, spectrum.bins)
    for k in range(0, spectrum.bins, LANES):
        spectrum.prior_snr[k] = exp(state.log_snr[k])
        spectrum.posterior_snr[k] = posterior_snr(spectrum.power[k], spectrum.noise[k])
    spectrum.voicing = state.wideband.overall.speech_probability


@kernel
def _combine(state: Network, start: int, stop: int) -> None:
    features, terms, bins = state.features, state.terms, state.features.bins
    for k in range(start, stop, LANES):
        by_mean = terms[bins + k] * feature(features, OVER_MEAN)[k]
        by_floor = terms[2 * bins + k] * feature(features, OVER_FLOOR)[k]
        state.log_snr[k] = clip(
            2.0 * (terms[k] + by_mean + by_floor), -_MOST_LOG_SNR, _MOST_LOG_SNR
        )
