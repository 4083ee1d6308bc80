"""Makes test signals of speech: at a level, in a room, and from its first word."""

import numpy as np
from scipy import signal

from .reading import Signal, rms


def from_first_word(speech: Signal, rate: int) -> Signal:
    hop = rate // 100
    energy = np.square(speech[: len(speech) // hop * hop]).reshape(-1, hop).mean(1)
    return speech[hop * int(np.argmax(energy > 0.05 * energy.mean())) :]


def at_level(audio: Signal, decibels: float = 0) -> Signal:
    """0 dB is a usual level for speech."""
    return audio * np.float32(0.05 * 10 ** (decibels / 20) / rms(audio))


def in_room(voice: Signal, rate: int, seconds: float, direct_db: float, seed: int) -> Signal:
    """Through a room whose response is noise that dies away by 60 dB in `seconds`."""
    time = np.arange(int(seconds * rate)) / rate
    noise = np.random.default_rng(seed).standard_normal(len(time))
    response = signal.lfilter([1], [1, -0.5], noise) * 10 ** (-3 * time / seconds) * (time > 0.004)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return signal.fftconvolve(voice, response)[: len(voice)].astype(np.float32)
