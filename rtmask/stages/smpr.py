"""SMPR, the soft mask from the prior SNR alone.

P = ξ / (ξ + θ)             equation 28: the chance that the local SNR exceeds θ
G = P + (1 - P) Gf          equation 29
"""

from ..jit.compiler import kernel
from ..jit.lanes import Lanes
from .gain_rule import blend


@kernel
def smpr(prior: Lanes, posterior: Lanes, threshold: float, floor: float) -> Lanes:
    return blend(prior / (prior + threshold), 1.0, floor)
