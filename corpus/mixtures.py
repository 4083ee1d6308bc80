"""A seeded set of 10 s mixtures from speakers and noises that no preset was tuned or trained on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .reading import Signal, read, rms, split

SECONDS = 10
_SNRS_DB = (0, 5, 10, 15, 20)


def from_first_word(speech: Signal, rate: int) -> Signal:
    hop = rate // 100
    energy = np.square(speech[: len(speech) // hop * hop]).reshape(-1, hop).mean(1)
    return speech[hop * int(np.argmax(energy > 0.05 * energy.mean())) :]


def mixtures(
    corpus: Path, rate: int, count: int, *, seed: int = 0, held_out: bool = True
) -> Iterator[tuple[Signal, Signal]]:
    """Clean and noisy pairs. Three in four open with speech; in one in three the noise changes."""
    random = np.random.default_rng(seed)
    speakers, noises = (split(corpus, kind, held_out=held_out) for kind in ("speech", "noise"))
    speaker_order, noise_order = random.permutation(len(speakers)), random.permutation(len(noises))
    length = SECONDS * rate

    for index in range(count):
        # Each clip draws on its own numbers, so that it is the same clip at every rate.
        own = np.random.default_rng([seed, index])
        other_noise, change_at, change_db = (
            own.choice(len(noises)),
            own.uniform(3, 7),
            own.uniform(-6, 9),
        )
        speech = from_first_word(read(speakers[speaker_order[index % len(speakers)]], rate), rate)
        lead = np.zeros(rate if index % 4 == 3 else 0, np.float32)
        clean = np.resize(np.concatenate([lead, speech]), length)

        noise = _unit_noise(noises[noise_order[index % len(noises)]], rate, own.random())
        if index % 3 == 2:
            later = _unit_noise(noises[other_noise], rate, own.random()) * 10 ** (change_db / 20)
            noise[int(change_at * rate) :] = later[int(change_at * rate) :]
        noisy = clean + noise * (rms(clean) / rms(noise) * 10 ** (-_SNRS_DB[index % 5] / 20))
        scale = np.float32(min(0.05 / rms(clean), 0.95 / np.abs(noisy).max()))
        yield clean * scale, noisy * scale


def _unit_noise(path: Path, rate: int, position: float) -> Signal:
    recording = read(path, rate)
    spare_seconds = max(0, len(recording) // rate - SECONDS)
    noise = np.resize(recording[int(position * spare_seconds) * rate :], SECONDS * rate)
    return noise / rms(noise)
