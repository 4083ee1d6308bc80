"""The decision-directed prior SNR for MAP-BM, whose binary mask is too coarse to feed back.

    ξ = max(α A'² / N' + (1 - α) max(γ - 1, 0), ξmin)

A is Ephraim and Malah's (1984) estimate of the speech's amplitude.
"""

from ..engine.spectrum import Spectrum
from ..jit.compiler import kernel
from ..jit.lanes import LANES, Lanes
from ..jit.structs import Row
from .decision_directed import Directed, directed_prior, posterior_snr
from .gain_rule import wiener


@kernel
def amplitude_snr(prior: Lanes, posterior: Lanes) -> Lanes:
    """A² / N = W π/4 M(-1/2; 1; -v)², where W = ξ / (1 + ξ), v = W γ and M is Kummer's function."""
    v = wiener(prior) * posterior
    # Within 2e-5 of the whole, in place of two Bessel functions. See tools/fit_polynomials.py.
    above = 0.285409 + v * (0.007976 + v * 0.009442)
    below = 1.0 + v * (0.781368 + v * (0.268508 + v * 0.063241))
    return wiener(prior) * (v + 0.5 + above / below)


class AmplitudeDirected(Directed):
    earlier_snr: Row


def amplitude_directed(spectrum: Spectrum, state: AmplitudeDirected) -> None:
    for k in range(0, spectrum.bins, LANES):
        posterior = spectrum.posterior_snr[k] = posterior_snr(spectrum.power[k], spectrum.noise[k])
        prior = directed_prior(state.earlier_snr[k], posterior, state.smoothing)
        spectrum.prior_snr[k] = prior
        state.earlier_snr[k] = amplitude_snr(prior, posterior)
