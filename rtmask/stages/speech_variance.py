"""The MAP estimator's prior SNR, from an estimate V of the speech's variance: equations 34 to 39.

    S = η S' + (1 - η) Y²
    V = α G' Y'² + (1 - α) (S - N)          where G is MMSE-SP's gain
    ξ = V / N

α is smaller at an onset, where γ passes a bound that depends on ξ'.
"""

from ..engine.spectrum import Spectrum
from ..jit.lanes import LANES, clip, where
from ..jit.structs import Row
from .decision_directed import LEAST_PRIOR, MOST_SNR, Directed, posterior_snr
from .mmse import mmse_sp

_POWER_SMOOTHING = 0.65  # η
_WEAK_PRIOR = 0.2  # δ
_ONSET_AFTER_WEAK, _ONSET_AFTER_STRONG = 14.0, 5.0  # ζ0, ζ1
_ONSET_SMOOTHING, _STEADY_SMOOTHING = 0.92, 0.96  # α0, α1


class Variance(Directed):
    smoothed_power: Row
    earlier_speech: Row


def speech_variance(spectrum: Spectrum, state: Variance) -> None:
    for k in range(0, spectrum.bins, LANES):
        power, noise = spectrum.power[k], spectrum.noise[k]
        posterior = spectrum.posterior_snr[k] = posterior_snr(power, noise)
        smoothed = power + _POWER_SMOOTHING * (state.smoothed_power[k] - power)
        state.smoothed_power[k] = smoothed

        onset = where(spectrum.prior_snr[k] < _WEAK_PRIOR, _ONSET_AFTER_WEAK, _ONSET_AFTER_STRONG)
        smoothing = where(posterior > onset, _ONSET_SMOOTHING, _STEADY_SMOOTHING)
        fresh = smoothed - noise
        variance = fresh + smoothing * (state.earlier_speech[k] - fresh)
        prior = spectrum.prior_snr[k] = clip(variance / noise, LEAST_PRIOR, MOST_SNR)
        state.earlier_speech[k] = mmse_sp(prior, posterior, 0.0, 0.0) * power
