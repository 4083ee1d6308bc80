"""How a live session is faring."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Statistics:
    seconds: float
    input_db: float  # RMS, relative to full scale
    output_db: float
    noise_removed_db: float  # in the latest pauses
    speech_probability: float
    delay_ms: float  # from the microphone to the output, the devices' buffers included
    device_delay_ms: float  # the part of that which the devices report
    load: float  # the share of one core that the callbacks take
    dropouts: int
    lost_ms: float
    muted: bool  # on request, or by the howl guard
    feedback: bool  # by the howl guard
    microphone_lost: bool


def decibels(power: float) -> float:
    return 10 * math.log10(max(power, 1e-12))
