"""The neural presets' `speech_probability`: the network's own, weighed by how sure it has been.

    c = clip(c' + max(rise · (z - sure), -fall), 0, 1)        for the network's log odds z
    log odds = z + doubt + (trust - doubt) c

A noise that resembles a voice leaves the network unsure, while some of each word does not. So the
first word must be clear, and those after it may be faint.
"""

from ..engine.spectrum import Spectrum, StageState
from ..jit.elementary import exp_of, log_of

_SURE, _DOUBT, _TRUST = 2.0, -2.0, 1.0  # as log odds
_RISE_STEP, _FALL_STEP = 0.03, 0.003
_LEAST_CHANCE = 1e-4


class Confirmation(StageState):
    confidence: float


def confirm_speech(spectrum: Spectrum, state: Confirmation) -> None:
    odds = max(spectrum.voicing, _LEAST_CHANCE) / max(1 - spectrum.voicing, _LEAST_CHANCE)
    change = max(_RISE_STEP * (log_of(odds) - _SURE), -_FALL_STEP)
    confidence = state.confidence = min(max(state.confidence + spectrum.pace * change, 0.0), 1.0)
    odds *= exp_of(_DOUBT + (_TRUST - _DOUBT) * confidence)
    spectrum.speech_probability = odds / (1 + odds)
