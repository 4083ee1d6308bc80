"""The `neural` preset's last stage: leave an even trace of the steady noise.

Pauses gated to nothing sound like a dropped call. A click is still taken down to that trace,
which is further than a fixed floor would take it.
"""

from .lanes import LANES, maximum, minimum
from .spectrum import Spectrum, StageState


class RoomTone(StageState):
    floor: float  # the power gain for steady noise
    steady_snr: float  # power up to this far over the tracked noise counts as steady


def keep_room_tone(spectrum: Spectrum, state: RoomTone) -> None:
    for k in range(0, spectrum.bins, LANES):
        floor = state.floor * minimum(state.steady_snr / spectrum.posterior_snr[k], 1.0)
        spectrum.gain[k] = maximum(spectrum.gain[k], floor)
