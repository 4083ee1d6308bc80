"""SMPO, the soft mask that weighs each bin by the chance P that its local SNR exceeds θ.

    P = (exp(ν / (1 + θ)) - 1) / (exp(ν) - 1)        equation 31, with ν = γ (1 - ξ) / ξ
    G = P + (1 - P) Gf                               equation 32

Its variants put another gain in place of 1 where speech is present.
"""

from ..jit.compiler import kernel
from ..jit.elementary import exp_and_expm1
from ..jit.lanes import Lanes, where
from .gain_rule import blend, contrast, wiener
from .mmse import mmse_spzc


@kernel
def _presence(prior: Lanes, posterior: Lanes, threshold: float) -> Lanes:
    """P, in exponents that cannot overflow."""
    signed, size = contrast(prior, posterior)
    _, below = exp_and_expm1(size * (-1 / (1 + threshold)))
    decay, above = exp_and_expm1(size * (-threshold / (1 + threshold)))
    return where(signed > 0.0, decay, 1.0) * below / (above + below * decay)


@kernel
def smpo(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    return blend(_presence(prior, posterior, threshold), 1.0, floor)


@kernel
def smpo_wiener(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """G = P W + (1 - P) Gf, equation 28 of Zhao, Liu, Chen and Wang (2014)."""
    return blend(_presence(prior, posterior, threshold), wiener(prior), floor)


@kernel
def smpo_mmse(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """G = P Z + (1 - P) Gf, with MMSE-SPZC's gain Z: their equation 29.

    With another threshold and floor it is MMSE-SPZC-U, Lu and Loizou's equation 43.
    """
    present_gain = mmse_spzc(prior, posterior, threshold, floor)
    return blend(_presence(prior, posterior, threshold), present_gain, floor)
