"""An endless supply of clean and noisy pairs, each different."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from corpus.reading import Signal, audio_files, excerpt, read, rms, split
from rtmask.files.writing import appearing_whole

from . import synthetic, voices
from .synthetic import RATE, Random, band, filtered, log_uniform, random_response

CLIP = 8 * RATE
_LEAST_CLEAN_SHARE = 0.15


@dataclass
class Sources:
    speech: list[Signal]
    made_speech: list[Signal]
    noise: list[Signal]
    rooms: list[Signal]


def load_sources(corpus: Path, kept: Path, *, held_out: bool) -> Sources:
    """`kept` is a folder in which synthetic speech is kept from one run to the next."""
    random = np.random.default_rng(int(held_out))
    speech = sorted(_read_all(split(corpus, "speech", held_out=held_out)), key=_noise_floor)
    speech = speech[: round(len(speech) * (1 - _LEAST_CLEAN_SHARE))]
    count = len(speech) // 3
    made = _read_all([_voice(kept, 2 * index + held_out) for index in range(count)])
    made += [voices.whispered(speech[i][:CLIP], random) for i in random.choice(len(speech), count)]
    noise = _read_all(split(corpus, "noise", held_out=held_out))
    rooms = [room[: RATE // 2] for room in _read_all(audio_files(corpus / "rir"))]
    return Sources(speech, made, noise, rooms)


def _read_all(paths: list[Path]) -> list[Signal]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda path: read(path, RATE), paths))


def _voice(folder: Path, number: int) -> Path:
    path = folder / f"{number}.ogg"
    if not path.exists():
        with appearing_whole(path, overwrite=True) as unfinished:
            speech = voices.spoken(np.random.default_rng(number))
            soundfile.write(unfinished, speech, RATE, format="OGG")
    return path


def _noise_floor(speech: Signal) -> float:
    energy = np.square(speech[: len(speech) // 512 * 512]).reshape(-1, 512).mean(1)
    return float(np.percentile(energy, 5) / np.percentile(energy, 90))


def _pick(recordings: list[Signal], random: Random) -> Signal:
    # Long recordings come up more often, but do not crowd out the variety of short ones.
    weights = np.sqrt([len(recording) for recording in recordings])
    return recordings[random.choice(len(recordings), p=weights / weights.sum())]


def _at_speed(recording: Signal, speed: float, random: Random) -> Signal:
    piece = excerpt(recording, int(CLIP * speed) + 16, random)
    return np.asarray(
        soxr.resample(piece, RATE * speed, RATE, "LQ" if speed > 1.5 else "MQ")[:CLIP]
    )


def _room(sources: Sources, random: Random, chance: float) -> Signal | None:
    if random.random() > chance:
        return None
    room = sources.rooms[random.integers(len(sources.rooms))]
    drier = np.exp(-np.arange(len(room), dtype=np.float32) / (RATE * log_uniform(random, 0.02, 1)))
    return room * drier


def _gain(random: Random, low_db: float, high_db: float) -> float:
    return 10 ** (random.uniform(low_db, high_db) / 20)


def _pause(random: Random) -> Signal:
    pause = np.zeros(int(RATE * log_uniform(random, 0.2, 2.5)), np.float32)
    length, gap = 800 * random.integers(4, 12), random.integers(300, 2400)
    if length + gap < len(pause) and random.random() < 0.7:
        pause[-length - gap : -gap] = voices.breath(random, length) * _gain(random, -40, -20)
    return pause


def make_speech(sources: Sources, random: Random) -> Signal:
    """One talker or two in turn, at another pitch, through another microphone, with pauses."""
    recordings = sources.made_speech if random.random() < 0.09 else sources.speech
    speech = _at_speed(_pick(recordings, random), log_uniform(random, 0.84, 1.2), random)
    speech /= rms(speech)
    if random.random() < 0.25:
        other, turn = excerpt(_pick(sources.speech, random), CLIP, random), random.integers(CLIP)
        speech[turn:] = other[turn:] / rms(other) * log_uniform(random, 0.4, 2)
    if random.random() < 0.07:
        vowel = voices.held_vowel(random, int(RATE * random.uniform(0.7, 4.5)))
        start = random.integers(CLIP - len(vowel))
        speech[max(0, start - random.integers(3 * RATE)) : start] = 0
        speech[start : start + len(vowel)] = vowel * log_uniform(random, 0.7, 2.5)
    if random.random() < 0.05:
        speech = np.tanh(speech * log_uniform(random, 0.2, 1.5))  # as harsh as a shout
    for _ in range(random.integers(4)):
        # Pauses go where the speech is already quiet; half of all clips open with one.
        energy = np.square(speech).reshape(-1, 400).sum(1)
        at = 400 * random.choice(np.argsort(energy)[:40]) + 200 if random.random() < 0.55 else 0
        speech = np.concatenate([speech[:at], _pause(random), speech[at:]])[:CLIP]
    if random.random() < 0.3:
        speech *= np.exp(0.5 * synthetic.wander(random, CLIP, 0.6))
    response = random_response(random, random.uniform(0, 5), random.normal(0, 1))
    response *= band(log_uniform(random, 45, 130), 12000, 3)
    speech = filtered(speech, response, _room(sources, random, 0.25))
    # A listener expects a trace of the room: pauses of dead silence sound like a dropped line.
    return speech / rms(speech) + synthetic.room_tone(random, CLIP) * _gain(random, -62, -46)


def make_noise(sources: Sources, random: Random) -> Signal:
    kind, room = random.random(), _room(sources, random, 0.3)
    if kind < 0.53:
        noise = _at_speed(_pick(sources.noise, random), log_uniform(random, 0.65, 1.5), random)
        noise = noise[::-1] if random.random() < 0.1 else noise
    elif kind < 0.69:
        noise, room = np.zeros(CLIP, np.float32), _room(sources, random, 0.85)
        for _ in range(int(log_uniform(random, 4, 18))):
            talker = excerpt(_pick(sources.speech, random), CLIP, random)
            noise += talker * (log_uniform(random, 0.4, 1) / rms(talker))
    elif kind < 0.83:
        noise = synthetic.coloured(random, CLIP)
    elif kind < 0.89:
        noise = synthetic.machine(random, CLIP)
    elif kind < 0.92:
        noise = synthetic.tune(random, CLIP)
    else:
        noise = synthetic.clatter(random, CLIP)
    response = random_response(random, random.uniform(0, 7), random.normal(-0.7, 2))
    noise = filtered(noise, response, room)
    # Judged by what is audible: rumble can be far stronger than speech and still be faint.
    audible = np.diff(noise[::4])
    return noise / (0.8 * rms(audible) + 0.2 * rms(noise))


def mix(speech: Signal, noises: list[Signal], random: Random) -> tuple[Signal, int]:
    """Noisy and clean speech as two channels, and their sample rate."""
    noise = noises[random.integers(len(noises))].copy()
    for _ in range(random.choice(3, p=[0.45, 0.4, 0.15])):
        other = noises[random.integers(len(noises))] * log_uniform(random, 0.05, 1)
        if random.random() < 0.25:
            switch = random.integers(CLIP)
            other[slice(switch) if random.random() < 0.6 else slice(switch, None)] = 0
            other *= log_uniform(random, 1, 6)
        noise += other
    snr_db = np.interp(random.random(), [0, 0.8, 0.93, 1], [-4, 27, 40, 80])
    clean = speech * (random.random() > 0.03)
    pair = np.stack([clean + noise * 10 ** (-float(snr_db) / 20), clean], axis=1)

    if random.random() < 0.04:
        pair[: int(RATE * log_uniform(random, 0.03, 1))] *= log_uniform(random, 1e-5, 0.1)

    channel = random.random()
    if channel < 0.2:
        pair = soxr.resample(pair, RATE, RATE // 2, "MQ")
        if channel < 0.12:
            telephone = band(2 * random.uniform(150, 350), 2 * random.uniform(3300, 3900), 3)
            pair = np.stack([filtered(side, telephone) for side in pair.T], axis=1)
        return pair, RATE // 2
    if channel < 0.27:
        limited = band(20, random.uniform(4000, 7500), 6)
        pair = np.stack([filtered(side, limited) for side in pair.T], axis=1)
    return pair, RATE
