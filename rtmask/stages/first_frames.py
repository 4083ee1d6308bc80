"""How the published noise trackers start: they take the first 80 ms for noise alone."""

from ..engine.spectrum import Spectrum, seconds_learnt
from ..jit.compiler import kernel
from ..jit.lanes import LANES

_START_SECONDS = 0.079


@kernel
def start_from_mean(spectrum: Spectrum) -> bool:
    """Set N to the mean of Y² so far. False once the first frames have passed."""
    if seconds_learnt(spectrum) >= _START_SECONDS:
        return False
    share = 1.0 / (spectrum.frames_learnt + 1)
    for k in range(0, spectrum.bins, LANES):
        spectrum.noise[k] = spectrum.noise[k] * (1.0 - share) + spectrum.power[k] * share
    return True
