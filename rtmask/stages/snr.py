"""The papers' estimates of the prior SNR ξ. Each also sets the posterior SNR γ."""

from ..engine.spectrum import Spectrum, StageState
from ..jit.compiler import kernel
from ..jit.lanes import LANES, Lanes, clip, maximum, where
from ..jit.structs import Row
from .gains import amplitude_snr, mmse_sp

LEAST_PRIOR = 0.01
_LEAST_POSTERIOR, _MOST_POSTERIOR = 1e-8, 1000.0


@kernel
def posterior_snr(power: Lanes, noise: Lanes) -> Lanes:
    return clip(power / noise, _LEAST_POSTERIOR, _MOST_POSTERIOR)


@kernel
def directed_prior(earlier_snr: Lanes, posterior: Lanes, smoothing: Lanes | float) -> Lanes:
    """Equation 33, where `earlier_snr` is the last frame's speech estimate over its noise."""
    fresh = maximum(posterior - 1.0, 0.0)
    return maximum(fresh + smoothing * (earlier_snr - fresh), LEAST_PRIOR)


class Directed(StageState):
    smoothing: float  # α
    earlier_snr: Row


def decision_directed(spectrum: Spectrum, state: Directed) -> None:
    """Ephraim and Malah's estimate, fed back from the gain that was applied."""
    for k in range(0, spectrum.bins, LANES):
        earlier = spectrum.gain[k] * spectrum.posterior_snr[k]
        posterior = spectrum.posterior_snr[k] = posterior_snr(spectrum.power[k], spectrum.noise[k])
        spectrum.prior_snr[k] = directed_prior(earlier, posterior, state.smoothing)


def amplitude_directed(spectrum: Spectrum, state: Directed) -> None:
    """The same, fed back from the amplitude estimate: a binary mask is too coarse for that."""
    for k in range(0, spectrum.bins, LANES):
        posterior = spectrum.posterior_snr[k] = posterior_snr(spectrum.power[k], spectrum.noise[k])
        prior = directed_prior(state.earlier_snr[k], posterior, state.smoothing)
        spectrum.prior_snr[k] = prior
        state.earlier_snr[k] = amplitude_snr(prior, posterior)


_POWER_SMOOTHING = 0.65  # η
_WEAK_PRIOR = 0.2  # δ
_ONSET_AFTER_WEAK, _ONSET_AFTER_STRONG = 14.0, 5.0  # ζ0, ζ1
_ONSET_SMOOTHING, _STEADY_SMOOTHING = 0.92, 0.96  # α0, α1


class Variance(StageState):
    smoothing: float
    smoothed_power: Row
    earlier_speech: Row


def speech_variance(spectrum: Spectrum, state: Variance) -> None:
    """The MAP estimator's speech variance over the noise, equations 34 to 39."""
    for k in range(0, spectrum.bins, LANES):
        power, noise = spectrum.power[k], spectrum.noise[k]
        posterior = spectrum.posterior_snr[k] = posterior_snr(power, noise)
        smoothed = power + _POWER_SMOOTHING * (state.smoothed_power[k] - power)
        state.smoothed_power[k] = smoothed

        onset = where(spectrum.prior_snr[k] < _WEAK_PRIOR, _ONSET_AFTER_WEAK, _ONSET_AFTER_STRONG)
        smoothing = where(posterior > onset, _ONSET_SMOOTHING, _STEADY_SMOOTHING)
        fresh = smoothed - noise
        variance = fresh + smoothing * (state.earlier_speech[k] - fresh)
        prior = spectrum.prior_snr[k] = clip(variance / noise, LEAST_PRIOR, _MOST_POSTERIOR)
        state.earlier_speech[k] = mmse_sp(prior, posterior, 0.0, 0.0) * power
