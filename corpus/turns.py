"""A speech probability as a turn detector uses it: read every 10 ms, and gated at 0.5."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import rtmask

from .measures import is_speech
from .reading import Signal

_THRESHOLD = 0.5
_BLOCKS_TO_CHANGE = 20  # a turn starts, or ends, after 0.2 s on the other side


class GateScore(NamedTuple):
    starts: int  # of turns, on the noise alone
    minutes: float
    open_share: float  # of the time, on the noise alone
    missed_share: float  # of clear speech, in the noise


def _blocks(audio: Signal, rate: int) -> Signal:
    hop = rate // 100
    return audio[: len(audio) // hop * hop].reshape(-1, hop)


def is_open(audio: Signal, rate: int, preset: str) -> np.ndarray:
    """The gate of a new stream, after each block."""
    denoiser, found = rtmask.Denoiser(rate, preset=preset), []
    for block in _blocks(audio, rate):
        denoiser.process(block)
        found.append(denoiser.speech_probability)
    return np.greater(found, _THRESHOLD)


def count_starts(gate: np.ndarray) -> int:
    runs = np.split(gate, np.flatnonzero(np.diff(gate)) + 1)
    lasting = [int(run[0]) for run in runs if len(run) >= _BLOCKS_TO_CHANGE]
    return int(np.sum(np.diff([0, *lasting]) > 0))


def is_clear(speech: Signal, noise: Signal, rate: int) -> np.ndarray:
    """For each block, whether it holds speech that is louder than the noise."""
    own, other = (np.square(_blocks(audio, rate)).sum(axis=1) for audio in (speech, noise))
    return is_speech(speech, rate) & (own > other)


def score_gate(scenes: Iterable[tuple[Signal, Signal, int]], preset: str) -> GateScore:
    """Each scene is speech, noise and their sample rate."""
    alone, in_speech = [], []
    for speech, noise, rate in scenes:
        alone.append(is_open(noise, rate, preset))
        in_speech.append(is_open(speech + noise, rate, preset)[is_clear(speech, noise, rate)])
    blocks = np.concatenate(alone)
    missed = 1 - np.concatenate(in_speech).mean()
    return GateScore(sum(map(count_starts, alone)), len(blocks) / 6000, blocks.mean(), missed)
