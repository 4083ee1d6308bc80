"""The gain rules, as gains on power. Equation numbers are those of Lu and Loizou (2011).

Each takes the prior SNR ξ, the posterior SNR γ, a threshold θ and a floor Gf, all as power ratios.
To add one, write it here and list it in `rtmask.settings.ESTIMATORS`.
"""

import functools
from collections.abc import Callable

from ..engine.spectrum import Spectrum, StageState
from ..jit.compiler import kernel
from ..jit.elementary import exp_and_expm1
from ..jit.lanes import LANES, Lanes, absolute, maximum, where

Rule = Callable[[Lanes, Lanes, float, float], Lanes]

# Keeps the ratios below off 0/0 at ξ = 1, where they tend to the papers' special cases.
_LEAST_CONTRAST = 1e-9


@kernel
def _contrast(prior: Lanes, posterior: Lanes) -> Lanes:
    """ν, equation 18: positive where noise is likelier to dominate than speech."""
    return posterior * (1.0 - prior) / prior


@kernel
def _wiener(prior: Lanes) -> Lanes:
    return prior / (1.0 + prior)


@kernel
def _blend(presence: Lanes, present_gain: Lanes | float, floor: float) -> Lanes:
    """The expected gain, equation 26."""
    return presence * (present_gain - floor) + floor


@kernel
def _presence(prior: Lanes, posterior: Lanes, threshold: float) -> Lanes:
    """The chance that the local SNR exceeds θ, equation 31, in exponents that cannot overflow."""
    contrast = _contrast(prior, posterior)
    size = maximum(absolute(contrast), _LEAST_CONTRAST)
    _, below = exp_and_expm1(size * (-1 / (1 + threshold)))
    decay, above = exp_and_expm1(size * (-threshold / (1 + threshold)))
    return where(contrast > 0.0, decay, 1.0) * below / (above + below * decay)


@kernel
def mmse_sp(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """The MMSE estimate of the power spectrum, equation 3 (Wolfe and Godsill, 2003)."""
    wiener = _wiener(prior)
    return wiener * (1.0 / posterior + wiener)


@kernel
def mmse_spzc(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """The MMSE estimate when cross terms are taken as zero, equation 17."""
    contrast = _contrast(prior, posterior)
    size = maximum(absolute(contrast), _LEAST_CONTRAST)
    decay, decay_less_one = exp_and_expm1(0.0 - size)
    # Near ν = 0 the two terms cancel, and their series does not.
    series = 0.5 - size * (1 / 12 - size * size * (1 / 720 - size * size / 30240))
    gain = where(size < 1.0, series, 1.0 / size + decay / decay_less_one)
    return where(contrast > 0.0, gain, 1.0 - gain)


@kernel
def mmse_spzc_u(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """MMSE-SPZC with uncertainty about the presence of speech, equation 43."""
    present_gain = mmse_spzc(prior, posterior, threshold, floor)
    return _blend(_presence(prior, posterior, threshold), present_gain, floor)


@kernel
def map(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """The MAP estimate, a binary mask on the prior SNR: equation 22."""
    return where(prior >= threshold, 1.0, floor)


@kernel
def amplitude_snr(prior: Lanes, posterior: Lanes) -> Lanes:
    """The square of Ephraim and Malah's (1984) amplitude estimate, over the noise."""
    wiener = _wiener(prior)
    v = wiener * posterior
    # A fit, within 2e-5, to π/4 · M(-1/2; 1; -v)² - v, in place of two Bessel functions.
    above = 0.285398 + v * (0.006013 + v * 0.008774)
    below = 1.0 + v * (0.773546 + v * (0.264023 + v * 0.057232))
    return wiener * (v + 0.5 + above / below)


@kernel
def map_bm(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """A binary mask on the local SNR of the amplitude estimate, equation 24."""
    return where(amplitude_snr(prior, posterior) >= threshold, 1.0, floor)


@kernel
def smpr(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """The soft mask from the prior SNR, equation 29."""
    return _blend(prior / (prior + threshold), 1.0, floor)


@kernel
def smpo(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """The soft mask from the posterior SNR, equation 32."""
    return _blend(_presence(prior, posterior, threshold), 1.0, floor)


@kernel
def smpo_wiener(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """SMPO with the Wiener gain where speech is present: the second paper's equation 28."""
    return _blend(_presence(prior, posterior, threshold), _wiener(prior), floor)


@kernel
def smpo_mmse(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """The second paper's equation 29. It is equation 43 with another threshold and floor."""
    return mmse_spzc_u(prior, posterior, threshold, floor)


class RuleSettings(StageState):
    threshold: float
    floor: float


@functools.cache
def stage_for(estimator: str) -> Callable[[Spectrum, RuleSettings], None]:
    """The stage that fills `spectrum.gain` by the rule of this name."""
    name = estimator.replace("-", "_")
    rule: Rule = globals()[name]

    def apply_rule(spectrum: Spectrum, state: RuleSettings) -> None:
        for k in range(0, spectrum.bins, LANES):
            prior, posterior = spectrum.prior_snr[k], spectrum.posterior_snr[k]
            spectrum.gain[k] = rule(prior, posterior, state.threshold, state.floor)

    # The name is what tells one rule's machine code from another's in the cache.
    apply_rule.__qualname__ = f"apply_{name}"
    return apply_rule
