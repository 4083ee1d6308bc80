"""G = 0 below 75 Hz. No voice is there, and a gain that opened with each word would pump rumble."""

from typing import Any

import numpy as np

from ..engine.spectrum import Spectrum, StageState
from ..jit.structs import Row

_LOW_CUT_HZ = 75.0


class LowCut(StageState):
    passband: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.fill(passband=np.greater(spectrum.frequencies(), _LOW_CUT_HZ))


def cut_lows(spectrum: Spectrum, state: LowCut) -> None:
    spectrum.gain[0] *= state.passband[0]
