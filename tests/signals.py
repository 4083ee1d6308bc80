"""Sounds for the tests, and how their levels are compared."""

import functools
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from corpus.reading import resample
from rtmask import PRESETS

DATA = Path(__file__).parent / "data"
SOUND_PRESETS = [preset for preset in PRESETS if preset != "paper"]
NEURAL_PRESETS = [preset for preset, settings in PRESETS.items() if settings.network]


@functools.cache
def _speech(rate):
    audio, own_rate = soundfile.read(DATA / "speech.flac", dtype="float32")
    return resample(audio, own_rate, rate)


def speech(rate=16000):
    """0.7 s of silence, three sentences by a synthetic voice, and 1.7 s of silence."""
    return _speech(rate).copy()


def noise(seconds, rate=16000, level=0.01, *, slope=0.0, seed=0):
    """Gaussian noise whose power falls as frequency to the `slope`: 1 is pink."""
    length = round(seconds * rate)
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(length))
    audio = np.fft.irfft(
        spectrum * np.maximum(np.fft.rfftfreq(length, 1 / rate), 20) ** (-slope / 2), length
    )
    return (audio * level / audio.std()).astype(np.float32)


def noisy_speech(rate=16000, level=0.01, seed=0):
    clean = speech(rate)
    return clean + noise(len(clean) / rate, rate, level, seed=seed)


def vowel(seconds, rate, pitch, vibrato=0.0, level=0.1):
    time = np.arange(round(seconds * rate)) / rate
    phase = 2 * np.pi * np.cumsum(pitch * (1 + vibrato * np.sin(2 * np.pi * 5.5 * time))) / rate
    audio = np.zeros(len(time))
    for harmonic in range(1, int(3800 / pitch)):
        formants = sum(
            1 / (1 + ((harmonic * pitch - peak) / 110) ** 2) for peak in (700, 1200, 2600)
        )
        audio += (formants + 0.15) / harmonic * np.sin(harmonic * phase + harmonic**2)
    return (audio * level / audio.std()).astype(np.float32)


def band(audio, rate, low, high):
    return signal.sosfiltfilt(signal.butter(4, [low, high], "band", fs=rate, output="sos"), audio)


def span(start, stop, rate=16000):
    return slice(round(start * rate), None if stop is None else round(stop * rate))


def decibels(audio, reference):
    """The level of `audio` relative to `reference`."""
    power, reference_power = (np.mean(np.square(x, dtype=np.float64)) for x in (audio, reference))
    return 10 * np.log10(power / reference_power + 1e-30)


def pcm(audio):
    return np.clip(np.rint(audio * 32768), -32768, 32767).astype(np.int16)


def pause_drop(before, after, rate):
    """How far the noise fell in the last second of `noisy_speech`, in dB."""
    return -decibels(after[-rate : -rate // 10], before[-rate : -rate // 10])


def largest_step(audio):
    return np.abs(np.diff(np.asarray(audio, np.float64), axis=0)).max()
