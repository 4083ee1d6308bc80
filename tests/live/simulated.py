"""The live callbacks between simulated sound cards."""

import numpy as np

from benchmarks.simulation import Cards
from rtmask import Denoiser
from rtmask.live.bridge import Intake, Outlet


def transparent(input_rate=16000, output_rate=16000, blocks=(128, 128), drift=0.0, channels=(1, 1)):
    intake = Intake(Denoiser(input_rate, max_attenuation_db=0), channels[0])
    return Cards(intake, Outlet(output_rate, channels[1]), *blocks, drift)


def playing(audio):
    """A microphone that hears `audio`, round and round."""
    position = 0

    def microphone(count):
        nonlocal position
        position += count
        return audio[np.arange(position - count, position) % len(audio)]

    return microphone


def tone(hertz, rate):
    return playing((0.5 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)).astype(np.float32))


def levels(audio, rate):
    """The level in dB of every stretch of 10 ms, a millisecond apart."""
    energy = np.cumsum(np.square(audio, dtype=np.float64))[:: rate // 1000]
    return 10 * np.log10((energy[10:] - energy[:-10]) / (rate // 1000 * 10) + 1e-20)
