"""The stage that applies a gain rule, and the terms that rules share.

A rule is a kernel that gives G from ξ, γ, a threshold θ and a floor Gf, all as ratios of power.
"""

import functools
from collections.abc import Callable

from ..engine.spectrum import Spectrum, StageState
from ..jit.compiler import kernel
from ..jit.lanes import LANES, Lanes, absolute, maximum

Rule = Callable[[Lanes, Lanes, float, float], Lanes]

# Keeps ratios off 0/0 at ξ = 1, where they tend to the papers' special cases.
_LEAST_CONTRAST = 1e-9


@kernel
def contrast(prior: Lanes, posterior: Lanes) -> tuple[Lanes, Lanes]:
    """ν = γ (1 - ξ) / ξ, equation 18, and its size. It is positive where noise is the likelier."""
    signed = posterior * (1.0 - prior) / prior
    return signed, maximum(absolute(signed), _LEAST_CONTRAST)


@kernel
def wiener(prior: Lanes) -> Lanes:
    """W = ξ / (1 + ξ)"""
    return prior / (1.0 + prior)


@kernel
def blend(presence: Lanes, present_gain: Lanes | float, floor: float) -> Lanes:
    """The expected gain P G + (1 - P) Gf, equation 26."""
    return presence * (present_gain - floor) + floor


class RuleSettings(StageState):
    threshold: float
    floor: float


@functools.cache
def stage_for(rule: Rule) -> Callable[[Spectrum, RuleSettings], None]:
    """The stage that fills `spectrum.gain` by this rule."""

    def apply_rule(spectrum: Spectrum, state: RuleSettings) -> None:
        for k in range(0, spectrum.bins, LANES):
            prior, posterior = spectrum.prior_snr[k], spectrum.posterior_snr[k]
            spectrum.gain[k] = rule(prior, posterior, state.threshold, state.floor)

    return apply_rule
