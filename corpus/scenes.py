"""Seeded scenes to tune on, from the speakers and noises that are not held out."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal

from .mixtures import from_first_word
from .reading import Signal, audio_files, excerpt, is_held_out, read, rms

_RATES = (16000, 16000, 8000)


class Scene(NamedTuple):
    speech: Signal
    noise: Signal
    rate: int


def _files(corpora: Sequence[Path], kind: str) -> list[Path]:
    folders = (folder for corpus in corpora for folder in sorted(corpus.glob(f"{kind}*")))
    return [path for each in folders for path in audio_files(each) if not is_held_out(path, kind)]


def scenes(corpora: Sequence[Path], count: int, seconds: int, seed: int) -> Iterator[Scene]:
    """At 0 to 20 dB SNR. Half open with speech, and in one in four the noise changes."""
    random, read_noise = np.random.default_rng(seed), functools.cache(read)
    speakers, noises = _files(corpora, "speech"), _files(corpora, "noise")

    def unit_noise(rate: int) -> Signal:
        noise = excerpt(read_noise(noises[random.integers(len(noises))], rate), length, random)
        if random.random() < 0.5:  # as through a wall, or from a distance
            muffling = signal.butter(1, random.uniform(100, 1000), fs=rate, output="sos")
            noise = signal.sosfilt(muffling, noise).astype(np.float32)
        return noise / rms(noise)

    for index in range(count):
        rate = _RATES[index % len(_RATES)]
        length, pause = seconds * rate, np.zeros(rate, np.float32)
        words = from_first_word(read(speakers[random.integers(len(speakers))], rate), rate)
        parts = (pause, words) if index % 2 else (words, pause)
        speech = np.resize(np.concatenate(parts), length)
        speech *= 0.05 / rms(speech)
        noise = unit_noise(rate)
        if random.random() < 0.25:
            change = int(random.uniform(0.3, 0.7) * length)
            noise[change:] = unit_noise(rate)[change:] * 10 ** (random.uniform(-6, 9) / 20)
        yield Scene(speech, noise * (0.05 / rms(noise) * 10 ** (random.uniform(-20, 0) / 20)), rate)
