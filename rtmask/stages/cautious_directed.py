"""`default`'s prior SNR: decision-directed, against more noise than was tracked.

γ = Y² / (margin · trust · N)           with the trust that `opening.py` gives
ξ = max(α G' γ' + (1 - α) max(γ - 1, 0), ξmin)
"""

from typing import Any

import numpy as np

from ..engine.spectrum import NARROW_BINS, Spectrum, StageState
from ..jit.lanes import LANES
from ..jit.structs import Row
from .decision_directed import directed_prior, posterior_snr
from .opening import VOWEL_BINS

# 1 - α. Above 4 kHz no cepstrum helps, so it is smaller there.
_FRESH_SHARE = 0.4
_FRESH_SHARE_ABOVE = 0.095
# Real noise is not steady, so it is taken for this many times what was tracked.
_MARGINS_BY_HZ = {0: 5.7, 300: 0.76, 1000: 1.7, 2500: 1.55, 4000: 1.7, 8000: 2.9}
_EXTRA_MARGIN_IN_PAUSES = 0.7
# Frames that overlap more tell less that is new.
_SHORT_HOP_FRESHNESS = 1.8
# Their window ends abruptly, which spreads rumble into the bins of speech.
_SHORT_HOP_LEAKAGE = 2.0


class Cautious(StageState):
    margin: Row
    leakage: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        hertz = spectrum.frequencies()
        leakage = _SHORT_HOP_LEAKAGE if spectrum.pace < 1 else 0
        self.fill(
            margin=np.interp(hertz, [*_MARGINS_BY_HZ], [*_MARGINS_BY_HZ.values()]),
            leakage=leakage / np.arange(1, len(hertz) + 1) ** 3,
        )


def cautious_directed(spectrum: Spectrum, state: Cautious) -> None:
    pause_margin = 1 + _EXTRA_MARGIN_IN_PAUSES * (1 - spectrum.activity)
    below, above = pause_margin * spectrum.trust_below, pause_margin * spectrum.trust_above
    rumble = spectrum.power.values[0] + spectrum.power.values[1]
    freshness = min(spectrum.pace * _SHORT_HOP_FRESHNESS, 1.0)
    for k in range(0, spectrum.bins, LANES):
        earlier = spectrum.gain[k] * spectrum.posterior_snr[k]
        margin = state.margin[k] * (below if k < VOWEL_BINS else above)
        noise = spectrum.noise[k] * margin + state.leakage[k] * rumble
        posterior = posterior_snr(spectrum.power[k], noise)
        spectrum.posterior_snr[k] = posterior
        fresh_share = _FRESH_SHARE if k < NARROW_BINS else _FRESH_SHARE_ABOVE
        spectrum.prior_snr[k] = directed_prior(earlier, posterior, 1 - fresh_share * freshness)
