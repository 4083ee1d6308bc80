"""Sounds of a voice that the recordings lack: breaths, held vowels, whispers, other languages."""

import io
import subprocess

import numpy as np
import soundfile
from scipy import signal

from corpus.reading import Signal, resample, rms

from .synthetic import CURVE_HZ, RATE, Random, band, filtered, harmonics, log_uniform, wander

_VOWEL_FORMANTS = [
    (730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480), (570, 840, 2410),
]  # fmt: skip
_LANGUAGES = [
    "en-us", "en-gb", "de", "fr", "es", "it", "pt", "ru", "pl",
    "tr", "hi", "ar", "cmn", "vi", "ko", "sw", "fi", "el",
]  # fmt: skip
_VOICES = [
    "m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "whisper", "whisperf",
]  # fmt: skip
_ONSETS = ["b", "ch", *"dfghjklmnprss", "sh", "st", "t", "th", *"vwz"]
_VOWELS = list("aeiou")


def breath(random: Random, length: int) -> Signal:
    """Air drawn in through the mouth, often after a click of the lips."""
    formants = np.array([550, 1600, 2600, 3700, 4700]) * np.exp(random.normal(0, 0.15, 5))
    peaks = 1 / (1 + ((CURVE_HZ[:, None] - formants) / random.uniform(70, 300, 5)) ** 2)
    response = peaks @ (np.array([0.8, 1, 0.6, 0.35, 0.2]) * np.exp(random.normal(0, 0.6, 5)))
    course = np.linspace(0, 1, length, dtype=np.float32) ** log_uniform(random, 0.6, 1.8)
    air = random.standard_normal(length, np.float32) * np.abs(np.sin(np.pi * course))
    for start in random.integers(length // 4, size=random.choice(3, p=[0.5, 0.3, 0.2])):
        air[start : start + 24] += random.normal(0, log_uniform(random, 1, 8), 24)
    air = filtered(air, (response + 0.04).astype(np.float32) * band(150, 9000, 1))
    return air / rms(air)


def held_vowel(random: Random, length: int) -> Signal:
    """A sung or drawn-out vowel, with or without vibrato."""
    pitch = log_uniform(random, 85, 420)
    hertz = pitch * np.arange(1, int(random.uniform(3000, 7200) / pitch))
    amplitudes = (hertz / pitch) ** -random.uniform(0.5, 1.5)
    if random.random() < 0.75:
        formants = random.choice(_VOWEL_FORMANTS)[:, None] * random.uniform(0.9, 1.25)
        peaks = 1 / (1 + ((hertz - formants) / random.uniform(50, 150)) ** 2)
        amplitudes *= peaks.sum(0) + log_uniform(random, 0.03, 0.4)
    time = np.arange(length, dtype=np.float32) / RATE
    vibrato = random.choice([0, 0.005, 0.02]) * np.sin(2 * np.pi * random.uniform(4, 7) * time)
    unsteady = random.choice([0, 0.003, 0.01])
    course = pitch * (1 + vibrato + unsteady * wander(random, length, 6))
    fade = np.minimum(1, np.minimum(time, time[::-1]) / log_uniform(random, 0.005, 0.15))
    swell = np.exp(15 * unsteady * wander(random, length, 2))
    return np.asarray(harmonics(course, amplitudes, random) * fade * swell, np.float32)


def whispered(speech: Signal, random: Random) -> Signal:
    """The same words with noise in place of the voice."""
    # Frames shorter than a pitch period or two keep the formants and lose the harmonics.
    envelope = np.abs(signal.stft(speech, nperseg=96)[2]) ** 2
    envelope = np.sqrt(signal.lfilter(np.full(6, 1 / 6), 1, envelope))
    breath = signal.stft(random.standard_normal(len(speech)), nperseg=96)[2]
    whisper = signal.istft(envelope * breath, nperseg=96)[1][: len(speech)].astype(np.float32)
    return filtered(whisper, band(random.uniform(400, 900), 9000, 2))


def spoken(random: Random) -> Signal:
    """Made-up words from espeak-ng, in one of many languages and voices."""

    def word() -> str:
        syllables = (
            random.choice(_ONSETS) + random.choice(_VOWELS) for _ in range(random.integers(1, 4))
        )
        return "".join(syllables) + str(random.choice(["", "", "s", "n", "t", ",", "."]))

    voice = f"{random.choice(_LANGUAGES)}+{random.choice(_VOICES)}"
    style = ["-p", str(random.integers(25, 80)), "-s", str(random.integers(130, 200))]
    text = " ".join(word() for _ in range(28))
    command = ["espeak-ng", "--stdout", "-v", voice, *style, text]
    wave = subprocess.run(command, capture_output=True, check=True).stdout
    audio, rate = soundfile.read(io.BytesIO(wave), dtype="float32")
    return resample(audio, rate, RATE)
