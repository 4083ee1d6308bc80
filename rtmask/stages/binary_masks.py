"""The maximum a posteriori (MAP) estimates, which keep a bin whole or floor it."""

from ..jit.compiler import kernel
from ..jit.lanes import Lanes, where
from .amplitude_directed import amplitude_snr


@kernel
def map_prior(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """G = 1 if ξ ≥ θ, else Gf: equation 22."""
    return where(prior >= threshold, 1.0, floor)


@kernel
def map_bm(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    """G = 1 if A² / N ≥ θ, else Gf: equation 24, for an estimate A of the speech's amplitude."""
    return where(amplitude_snr(prior, posterior) >= threshold, 1.0, floor)
