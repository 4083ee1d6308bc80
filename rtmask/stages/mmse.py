"""The minimum mean-square error estimates of the speech's power spectrum."""

from ..jit.compiler import kernel
from ..jit.elementary import exp_and_expm1
from ..jit.lanes import Lanes, where
from .gain_rule import contrast, wiener


@kernel
def mmse_sp(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """G = W (1 / γ + W), equation 3 (Wolfe and Godsill, 2003)."""
    return wiener(prior) * (1.0 / posterior + wiener(prior))


@kernel
def mmse_spzc(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """G = 1 / ν - 1 / (exp(ν) - 1), equation 17, where cross terms are taken as zero."""
    signed, size = contrast(prior, posterior)
    decay, decay_less_one = exp_and_expm1(-size)
    # Near ν = 0 the two terms cancel, and their series does not.
    series = 0.5 - size * (1 / 12 - size * size * (1 / 720 - size * size / 30240))
    gain = where(size < 1.0, series, 1.0 / size + decay / decay_less_one)
    return where(signed > 0.0, gain, 1.0 - gain)
