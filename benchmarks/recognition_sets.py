"""A caller's turns, in noise or over a background talker, wideband or through a telephone line."""

import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from corpus.measures import is_speech
from corpus.mixtures import at_level, in_room
from corpus.reading import Signal, audio_files, excerpt, read, resample

from .recognisers import RATE

LEAD_SECONDS = 1
"""How long a suppressor has been running when a turn begins. The recogniser does not hear it."""

_SHORTEST_TURN, _LONGEST_TURN = 8 * RATE, 12 * RATE
_MARGIN = RATE // 6
_SNRS_DB = (0, 5, 10, 15)
_OTHER_LEVELS_DB, _HISS_DB = (-8, -12, -16), -40
_OTHER_STARTS, _OTHER_GOES_ON = RATE, 3 * RATE
_OTHER_TALKERS = 16
_FAR_ROOM = 0.5, -3  # reverberation time in seconds, and the direct sound over it in dB
_TELEPHONE_RATE = 8000


class Set(NamedTuple):
    turns: list[Signal]
    rate: int


def _files(paths: Iterable[Path]) -> list[Path]:
    return [file for path in paths for file in (audio_files(path) if path.is_dir() else [path])]


def _trimmed(speech: Signal) -> Signal:
    words = np.flatnonzero(is_speech(speech, RATE)) * (RATE // 100)
    return speech[max(0, words[0] - _MARGIN) : words[-1] + _MARGIN]


def clean_turns(paths: Iterable[Path]) -> Iterator[Signal]:
    """Short recordings are joined in order, and long ones are cut."""
    turn = np.zeros(0, np.float32)
    for path in _files(paths):
        turn = np.concatenate([turn, at_level(_trimmed(read(path, RATE)))])
        if len(turn) >= _SHORTEST_TURN:
            yield turn[:_LONGEST_TURN]
            turn = turn[:0]


def noises(folder: Path) -> Iterator[Signal]:
    """Its recordings or, if it has `clean/` and `noisy/`, the difference of each pair."""
    if not (folder / "noisy").is_dir():
        return (read(path, RATE) for path in audio_files(folder))
    return (
        read(path, RATE) - read(folder / "clean" / path.name, RATE)
        for path in audio_files(folder / "noisy")
    )


def _in_noise(turn: Signal, noise: Signal, index: int) -> Signal:
    speech = np.pad(turn, (LEAD_SECONDS * RATE, 0))
    noise = excerpt(noise, len(speech), np.random.default_rng(index))
    return speech + at_level(noise, -_SNRS_DB[index % len(_SNRS_DB)])


def _over_a_talker(turn: Signal, other: Signal, index: int) -> Signal:
    """The other starts after the caller, and goes on when the caller has finished."""
    speech = np.pad(turn, (LEAD_SECONDS * RATE, _OTHER_GOES_ON))
    start = LEAD_SECONDS * RATE + _OTHER_STARTS
    other = np.resize(other, len(speech) - start)
    if index % 2:
        other = in_room(other, RATE, *_FAR_ROOM, index)
    other = at_level(other, _OTHER_LEVELS_DB[index % len(_OTHER_LEVELS_DB)])
    hiss = np.random.default_rng(index).standard_normal(len(speech), np.float32)
    return speech + np.pad(other, (start, 0)) + at_level(hiss, _HISS_DB)


def _through_g711(audio: Signal) -> Signal:
    file, narrow = io.BytesIO(), resample(audio, RATE, _TELEPHONE_RATE)
    soundfile.write(file, narrow.clip(-1, 1), _TELEPHONE_RATE, "ULAW", format="WAV")
    file.seek(0)
    return soundfile.read(file, dtype="float32")[0]


def make_sets(turns: list[Signal], noises: Iterable[Signal]) -> dict[str, Set]:
    """A turn's mixture does not depend on how many follow it, so a cache serves a longer run."""
    count = min(len(turns), _OTHER_TALKERS)
    others = turns[count // 2 : count] + turns[: count // 2]
    wideband = {
        "noise": list(map(_in_noise, turns, itertools.cycle(noises), itertools.count())),
        "talker": list(map(_over_a_talker, turns, itertools.cycle(others), itertools.count())),
    }
    sets = {}
    for name, mixed in wideband.items():
        sets[name] = Set(mixed, RATE)
        sets[f"{name}-g711"] = Set([_through_g711(turn) for turn in mixed], _TELEPHONE_RATE)
    return sets
