"""Reads the corpora, makes what they lack, and keeps it all in one array of samples."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from corpus.reading import Signal, audio_files, read, rms

from . import synthetic, voices
from .synthetic import RATE, Random

ROOM_SAMPLES = RATE * 6 // 10
_BLOCK = RATE // 100
_DIRECT_SAMPLES = RATE // 400
_NOISIEST_SHARE = 0.15
_LOUDEST_FLOOR = 10 ** (-38 / 10)  # anything above this is more likely faint speech
_MADE_SECONDS = 8
# How many of each are made, for each hundred recordings of noise.
_MADE_NOISES = {
    synthetic.coloured: 130,
    synthetic.machine: 130,
    synthetic.clatter: 170,
    synthetic.crackle: 60,
    synthetic.tune: 70,
    synthetic.signals: 70,
}
_MADE_VOICES = {voices.breath: 100, voices.held_vowel: 500, voices.scream: 500, voices.laugh: 300}


class Recording(NamedTuple):
    start: int
    cuts: list[int]  # from 0 to its length; speech is also cut between phrases
    full_band: bool


@dataclass
class Library:
    """Recordings at unit level, by kind: speech, lively, whisper, noise, or their maker's name."""

    samples: NDArray[np.float16]
    kinds: dict[str, list[Recording]]
    tails: Signal  # each room's response without the direct sound, at unit energy


class _Sound(NamedTuple):
    kind: str
    samples: NDArray[np.float16]
    cuts: list[int]
    floor: float = 0.0
    full_band: bool = False


def load_library(corpora: Sequence[Path], folder: Path) -> Library:
    """`folder` keeps the result from one run to the next."""
    index, samples, tails = (folder / name for name in ("index.json", "samples.npy", "tails.npy"))
    if not index.exists():
        folder.mkdir(parents=True, exist_ok=True)
        sounds = _gather(corpora)
        starts = np.cumsum([0, *(len(sound.samples) for sound in sounds)]).tolist()
        np.save(samples, np.concatenate([sound.samples for sound in sounds]))
        np.save(tails, [_tail(path) for path in _find(corpora, "rir")])
        rows = [(s.kind, at, s.cuts, s.full_band) for s, at in zip(sounds, starts, strict=False)]
        index.write_text(json.dumps(rows))
    kinds: dict[str, list[Recording]] = {}
    for kind, *recording in json.loads(index.read_text()):
        kinds.setdefault(kind, []).append(Recording(*recording))
    return Library(np.load(samples, mmap_mode="c"), kinds, np.load(tails))


def _find(corpora: Sequence[Path], pattern: str) -> list[Path]:
    folders = [folder for corpus in corpora for folder in sorted(corpus.glob(pattern))]
    if not folders:
        raise SystemExit(f"no corpus has a {pattern} folder")
    return [path for folder in folders for path in audio_files(folder)]


def _gather(corpora: Sequence[Path]) -> list[_Sound]:
    talkers, noises = _find(corpora, "speech*"), _find(corpora, "noise")
    counts = (_MADE_NOISES | _MADE_VOICES).items()
    makers = [maker for maker, count in counts for _ in range(-(-count * len(noises) // 100))]
    with ProcessPoolExecutor() as pool:
        spoken = pool.map(_speech, talkers)
        others = (
            pool.map(_noise, noises),
            pool.map(_whisper, talkers[::16]),
            pool.map(_made, makers, range(len(makers)), chunksize=8),
        )
        speech = list(spoken)
        noisiest = np.quantile([sound.floor for sound in speech], 1 - _NOISIEST_SHARE)
        kept = [sound for sound in speech if sound.kind == "lively" or sound.floor <= noisiest]
        return kept + [sound for sounds in others for sound in sounds]


def _block_powers(audio: Signal) -> Signal:
    return np.square(audio[: len(audio) // _BLOCK * _BLOCK]).reshape(-1, _BLOCK).mean(1)


def _at_unit_level(audio: Signal) -> Signal:
    """Pauses do not count toward the level."""
    powers = _block_powers(audio)
    return np.asarray(audio / np.sqrt(powers[powers >= powers.mean() / 30].mean() + 1e-20))


def _speech(path: Path) -> _Sound:
    audio = _at_unit_level(read(path, RATE))
    floor = float(np.percentile(_block_powers(audio), 5))
    clean, treble_share = _without_room_tone(audio)
    kind = "lively" if "expressive" in path.parent.name else "speech"
    return _Sound(kind, clean.astype(np.float16), _phrase_cuts(clean), floor, treble_share > 3e-5)


def _without_room_tone(audio: Signal) -> tuple[Signal, float]:
    """The speech alone, and its share of power above 10 kHz.

    A network that is asked to keep a recording's own hiss learns to leave noise in every pause.
    """
    hertz, _, spectra = signal.stft(audio, RATE, nperseg=1024)
    power = spectra.real**2 + spectra.imag**2
    totals = power.sum(0)
    sounding = np.flatnonzero(totals > 1e-8 * totals.mean())
    quietest = sounding[np.argsort(totals[sounding])[: len(sounding) // 16 + 1]]
    tone = power[:, quietest].mean(1, keepdims=True)
    tone *= min(1, _LOUDEST_FLOOR * totals.mean() / tone.sum())
    around = np.maximum(ndimage.uniform_filter(power, (3, 5)), 1e-20)
    gain = np.clip(1 - 3 * tone / around, 0.02, 1)
    clean = signal.istft(spectra * gain, nperseg=1024)[1][: len(audio)]
    return clean, float((power * gain**2)[hertz > 10000].sum() / totals.sum())


def _phrase_cuts(audio: Signal) -> list[int]:
    """The quietest moment of every second or so."""
    powers = ndimage.uniform_filter1d(_block_powers(audio).astype(np.float64), 9) + 1e-6
    quiet, _ = signal.find_peaks(-np.log(powers), height=np.log(300), distance=110)
    inner = [int(block) * _BLOCK for block in quiet if 40 < block < len(powers) - 40]
    return [0, *inner, len(audio)]


def _whisper(path: Path) -> _Sound:
    speech, _ = _without_room_tone(_at_unit_level(read(path, RATE)[: _MADE_SECONDS * RATE]))
    whisper = voices.whispered(speech, np.random.default_rng(len(speech)))
    return _Sound("whisper", whisper.astype(np.float16), _phrase_cuts(speech))


def _whole(kind: str, audio: Signal) -> _Sound:
    return _Sound(kind, (audio / rms(audio)).astype(np.float16), [0, len(audio)])


def _noise(path: Path) -> _Sound:
    return _whole("noise", read(path, RATE))


def _made(maker: Callable[..., Signal], seed: int) -> _Sound:
    random: Random = np.random.default_rng(seed)
    audio = maker(random) if maker in _MADE_VOICES else maker(random, _MADE_SECONDS * RATE)
    return _whole(maker.__name__, audio)


def _tail(path: Path) -> Signal:
    response = read(path, RATE)
    tail = np.zeros(ROOM_SAMPLES, np.float32)
    late = response[np.abs(response).argmax() :][_DIRECT_SAMPLES:ROOM_SAMPLES]
    tail[_DIRECT_SAMPLES : _DIRECT_SAMPLES + len(late)] = late / (np.linalg.norm(late) + 1e-9)
    return tail


def phrases(recording: Recording) -> list[tuple[int, int]]:
    """Where each phrase starts in the library's samples, and its length."""
    return [(recording.start + at, end - at) for at, end in pairwise(recording.cuts)]
