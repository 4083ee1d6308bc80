"""What the search for constants aims at. Each aim gives named figures, and a loss to lower."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pesq
from scipy import signal

from corpus import measures
from corpus.mixtures import from_first_word
from corpus.reading import Signal, rms
from corpus.scenes import Scene
from corpus.turns import score_gate
from rtmask import denoise

PRESETS = ("default", "low-latency")


class Verdict(NamedTuple):
    loss: float
    figures: dict[str, float]


def _decibels(audio: Signal, reference: Signal) -> float:
    return 20 * float(np.log10(rms(audio) / rms(reference)))


def _hiss(audio: Signal, rate: int) -> Signal:
    return signal.sosfilt(signal.butter(4, 3500, "high", fs=rate, output="sos"), audio)


def fricatives(speech: Signal, rate: int) -> Iterator[tuple[int, int]]:
    """Where 60 ms or more are audible, and mostly hiss."""
    hop = rate // 100
    speech = speech[: len(speech) // hop * hop]
    whole, high = (np.square(x).reshape(-1, hop).mean(1) for x in (speech, _hiss(speech, rate)))
    is_hiss = (high > 0.7 * whole) & (whole > whole.mean() / 30)
    edges = np.flatnonzero(np.diff(np.pad(is_hiss, 1))).reshape(-1, 2)
    return ((start * hop, stop * hop) for start, stop in edges if stop - start >= 6)


def opening(scenes: list[Scene], preset: str) -> Verdict:
    """A stream keeps a word or an /s/ that it opens with, but not noise."""
    words, hisses, noises, random = [], [], [], np.random.default_rng(0)
    for speech, noise, rate in scenes:
        word, first = from_first_word(speech, rate)[: rate // 2], slice(rate * 3 // 10)
        output = denoise(word + noise[: len(word)], rate, preset=preset)
        words.append(-_decibels(output[first], word[first]))
        # Few recordings are as bright as white noise, which is the nearest to an /s/.
        alone = noise[:rate] if len(noises) % 4 else random.standard_normal(rate, np.float32)
        noises.append(_decibels(denoise(alone, rate, preset=preset), alone))
        for start, stop in [*fricatives(speech, rate)][:2]:
            # In louder noise, an /s/ is not heard to begin with.
            sound, own = speech[start : start + rate // 2], slice(stop - start)
            output = denoise(sound + noise[: len(sound)] / 4, rate, preset=preset)
            hisses.append(-_decibels(_hiss(output, rate)[own], _hiss(sound, rate)[own]))
    figures = {
        "first word, dB lost": np.mean(np.maximum(words, 0)),
        "first /s/, dB lost": np.mean(np.maximum(hisses, 0)),
        "first second of noise, dB": np.mean(noises),
    }
    return Verdict(np.dot([1, 1, 0.5], [*figures.values()]), figures)


def gate(scenes: list[Scene], preset: str) -> Verdict:
    """Few false starts, while little clear speech is missed and the gate shuts again."""
    score = score_gate(scenes, preset)
    starts, shut_out = score.starts / score.minutes, 100 * score.missed_share
    figures = {"starts a minute": starts, "% open": 100 * score.open_share, "% missed": shut_out}
    return Verdict(starts + 10 * score.open_share + 2.5 * max(shut_out - 3.5, 0), figures)


def sound(scenes: list[Scene], preset: str) -> Verdict:
    """PESQ and STOI in noise, clean speech left alone, and the opening."""
    scores = []
    for speech, noise, rate in scenes:
        output, alone = (denoise(audio, rate, preset=preset) for audio in (speech + noise, speech))
        with contextlib.suppress(pesq.NoUtterancesError):
            quality = measures.pesq(speech, output, rate), measures.stoi(speech, output, rate)
            scores.append((*quality, -_decibels(alone, speech)))
    figures = dict(zip(("PESQ", "STOI", "clean, dB lost"), np.mean(scores, axis=0), strict=True))
    start = opening(scenes, preset)
    loss = np.dot([-50, -200, 3], [*figures.values()]) + 0.5 * start.loss
    return Verdict(loss, figures | start.figures)
