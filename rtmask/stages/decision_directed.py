"""The decision-directed prior SNR (Ephraim and Malah, 1984), fed back from the gain applied.

γ = Y² / N
ξ = max(α G' γ' + (1 - α) max(γ - 1, 0), ξmin)        equation 33, with ξmin at -20 dB
"""

from ..engine.spectrum import Spectrum, StageState
from ..jit.compiler import kernel
from ..jit.lanes import LANES, Lanes, clip, maximum

LEAST_PRIOR = 0.01
_LEAST_POSTERIOR, MOST_SNR = 1e-8, 1000.0


@kernel
def posterior_snr(power: Lanes, noise: Lanes) -> Lanes:
    return clip(power / noise, _LEAST_POSTERIOR, MOST_SNR)


@kernel
def directed_prior(earlier_snr: Lanes, posterior: Lanes, smoothing: Lanes | float) -> Lanes:
    """Equation 33, where `earlier_snr` is the last frame's speech estimate over its noise."""
    fresh = maximum(posterior - 1.0, 0.0)
    return maximum(fresh + smoothing * (earlier_snr - fresh), LEAST_PRIOR)


class Directed(StageState):
    smoothing: float  # α


def decision_directed(spectrum: Spectrum, state: Directed) -> None:
    for k in range(0, spectrum.bins, LANES):
        earlier = spectrum.gain[k] * spectrum.posterior_snr[k]
        posterior = spectrum.posterior_snr[k] = posterior_snr(spectrum.power[k], spectrum.noise[k])
        spectrum.prior_snr[k] = directed_prior(earlier, posterior, state.smoothing)
