"""Sounds of a voice that the recordings lack: breaths, held vowels, outbursts and whispers."""

import numpy as np
from scipy import signal

from corpus.reading import Signal, rms

from .synthetic import (
    CURVE_HZ,
    RATE,
    Random,
    clock,
    fades,
    filtered,
    harmonics,
    log_uniform,
    resonances,
    wander,
)

_VOWEL_FORMANTS = [
    (730, 1090, 2440),
    (270, 2290, 3010),
    (300, 870, 2240),
    (530, 1840, 2480),
    (570, 840, 2410),
]


def _length(random: Random, shortest: float, longest: float) -> int:
    return int(RATE * log_uniform(random, shortest, longest))


def breath(random: Random) -> Signal:
    """Air drawn in through the mouth."""
    length = _length(random, 0.2, 0.6)
    centres = np.array([550, 1600, 2600, 3700, 4700]) * np.exp(random.normal(0, 0.15, 5))
    heights = np.array([0.8, 1, 0.6, 0.35, 0.2]) * np.exp(random.normal(0, 0.6, 5))
    course = np.linspace(0, 1, length, dtype=np.float32) ** log_uniform(random, 0.6, 1.8)
    air = random.standard_normal(length, np.float32) * np.abs(np.sin(np.pi * course))
    air = filtered(air, resonances(centres, random.uniform(70, 300, 5), heights))
    return air / rms(air)


def _vibrato(random: Random, length: int, depth: float) -> Signal:
    return np.asarray(depth * np.sin(2 * np.pi * random.uniform(4, 7) * clock(length)), np.float32)


def held_vowel(random: Random) -> Signal:
    """A sung or drawn-out vowel, from a bass's to a soprano's, with or without vibrato."""
    length = _length(random, 0.8, 5)
    pitch = log_uniform(random, *((85, 400) if random.random() < 0.2 else (400, 1100)))
    orders = np.arange(1, max(4, int(log_uniform(random, 2200, 7000) / pitch)))
    amplitudes = orders ** -random.uniform(0.5, 1.8)
    if random.random() < 0.8:
        centres = random.choice(_VOWEL_FORMANTS) * random.uniform(0.9, 1.25)
        peaks = resonances(centres, random.uniform(50, 150, 3), np.ones(3))
        amplitudes *= np.interp(pitch * orders, CURVE_HZ, peaks) + log_uniform(random, 0.03, 0.4)
    unsteady = random.choice([0, 0, 0.003, 0.01])
    course = _vibrato(random, length, random.choice([0, 0.007, 0.02, 0.035]))
    course += unsteady * wander(random, length, 6)
    swell = np.exp(15 * unsteady * wander(random, length, 2))
    tone = harmonics(pitch * (1 + course), amplitudes, random)
    return np.asarray(tone * fades(length, log_uniform(random, 0.0005, 0.1)) * swell, np.float32)


def _cry(random: Random, length: int, pitch: float, breathiness: float) -> Signal:
    """A raised voice, which scoops up to its pitch and may be rough."""
    time, roughness = clock(length), random.choice([0.001, 0.001, 0.01, 0.01, 0.04])
    scoops = np.exp(-time / 0.07) + np.exp(-time[::-1] / 0.12)
    course = _vibrato(random, length, random.choice([0, 0.01, 0.035]))
    course += random.choice([0.005, 0.04, 0.12]) * wander(random, length, 3)
    course += roughness * wander(random, length, 150) - random.uniform(0, 0.4) * scoops
    orders = np.arange(1, int(random.uniform(5000, 11000) / pitch))
    source = harmonics(pitch * np.exp(course), orders ** -random.uniform(0.3, 2), random)
    source += breathiness * random.standard_normal(length, np.float32)
    centres = np.array([880, 1550, 3100, 4300]) * np.exp(random.normal(0, 0.2, 4))
    mouth = resonances(centres, random.uniform(80, 350, 4), np.ones(4))
    mouth += log_uniform(random, 0.03, 0.5) / (1 + (CURVE_HZ / 6000) ** 4)
    strain = np.exp(0.3 * wander(random, length, 4) + 6 * roughness * wander(random, length, 90))
    sound = filtered(source, mouth) * strain * fades(length, log_uniform(random, 0.02, 0.2))
    return np.asarray(sound / rms(sound), np.float32)


def scream(random: Random) -> Signal:
    pitch, breathiness = log_uniform(random, 280, 1500), log_uniform(random, 0.015, 0.45)
    return _cry(random, _length(random, 0.4, 3.5), pitch, breathiness)


def laugh(random: Random) -> Signal:
    length = _length(random, 0.6, 3.5)
    sound = _cry(random, length, log_uniform(random, 140, 700), log_uniform(random, 0.02, 1.5))
    beat = np.pi * random.uniform(3.5, 7) * clock(length) + 0.5 * wander(random, length, 3)
    sound *= np.abs(np.sin(beat)) ** random.uniform(1, 6)
    return sound / rms(sound)


def whispered(speech: Signal, random: Random) -> Signal:
    """The same words with noise in place of the voice."""
    # Frames shorter than a pitch period or two keep the formants and lose the harmonics.
    envelope = np.abs(signal.stft(speech, nperseg=288)[2]) ** 2
    envelope = np.sqrt(signal.lfilter(np.full(6, 1 / 6), 1, envelope))
    air = signal.stft(random.standard_normal(len(speech), np.float32), nperseg=288)[2]
    whisper = signal.istft(envelope * air, nperseg=288)[1][: len(speech)].astype(np.float32)
    thin = 1 / np.sqrt(1 + (random.uniform(400, 900) / np.maximum(CURVE_HZ, 1)) ** 4)
    whisper = filtered(whisper, thin.astype(np.float32))
    return whisper * (rms(speech) / rms(whisper))
