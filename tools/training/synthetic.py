"""Noises that the recordings lack: fans, hum, rumble, clatter, tunes and room tone."""

import numpy as np
from scipy import fft

from corpus.reading import Signal, rms

RATE = 16000
Random = np.random.Generator

CURVE_HZ = np.linspace(0, RATE / 2, 801)


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def random_response(random: Random, spread_db: float, tilt_db_per_octave: float = 0.0) -> Signal:
    """A smooth frequency response, as amplitudes every 10 Hz."""
    octaves = np.log2(np.maximum(CURVE_HZ, 30) / 1000)
    knots = np.linspace(octaves[0], octaves[-1], random.integers(3, 12))
    decibels = np.interp(octaves, knots, random.normal(0, spread_db, len(knots)))
    return np.asarray(10 ** ((decibels + tilt_db_per_octave * octaves) / 20), np.float32)


def band(low_hz: float, high_hz: float, order: int) -> Signal:
    """A Butterworth band's response, on the same frequencies."""
    hertz = np.maximum(CURVE_HZ, 1)
    power = (1 + (low_hz / hertz) ** (2 * order)) * (1 + (hertz / high_hz) ** (8 * order))
    return np.asarray(power**-0.5, np.float32)


def filtered(audio: Signal, response: Signal, room: Signal | None = None) -> Signal:
    spectrum = fft.rfft(audio)
    spectrum *= np.repeat(response, -(-len(spectrum) // (len(response) - 1)))[: len(spectrum)]
    if room is not None:
        spectrum *= fft.rfft(room, len(audio))
    return np.asarray(fft.irfft(spectrum, len(audio)))


def wander(random: Random, length: int, changes_per_second: float) -> Signal:
    """A slow random curve of about unit size."""
    knots = random.normal(size=int(length / RATE * changes_per_second) + 2)
    coarse = np.interp(np.linspace(0, len(knots) - 1, length // 16 + 1), range(len(knots)), knots)
    return np.repeat(coarse.astype(np.float32), 16)[:length]


def harmonics(pitch_hz: Signal, amplitudes: Signal, random: Random) -> Signal:
    cycle = np.zeros(2049, complex)
    cycle[1 : len(amplitudes) + 1] = amplitudes * np.exp(
        2j * np.pi * random.random(len(amplitudes))
    )
    table = fft.irfft(cycle).astype(np.float32)
    phase = np.cumsum(pitch_hz, dtype=np.float64) * (len(table) / RATE)
    tone = table[phase.astype(np.int64) % len(table)]
    return np.asarray(tone / rms(tone))


def coloured(random: Random, length: int) -> Signal:
    """From hiss to a car's rumble, steady or gusty."""
    response = random_response(random, random.uniform(0, 8), random.uniform(-9, 1.5))
    noise = filtered(random.standard_normal(length, np.float32), response)
    if random.random() < 0.4:
        noise *= np.exp(
            random.uniform(0.1, 0.7) * wander(random, length, log_uniform(random, 0.3, 12))
        )
    return noise / rms(noise)


def machine(random: Random, length: int) -> Signal:
    """Mains hum or a fan: steady harmonics over some noise."""
    mains = random.random() < 0.5
    pitch = random.choice([50, 60]) if mains else log_uniform(random, 20, 1500)
    count = min(random.integers(2, 60 if mains else 12), int(7000 / pitch))
    amplitudes = np.arange(1, count + 1) ** -random.uniform(0, 1.5)
    amplitudes *= np.exp(random.normal(0, random.uniform(0, 1.2), count))
    drift = 1 + (0.0005 if mains else 0.004) * wander(random, length, 0.5)
    tones = harmonics(pitch * drift, amplitudes, random)
    return tones + coloured(random, length) * log_uniform(random, 0.01 if mains else 0.5, 4)


def clatter(random: Random, length: int) -> Signal:
    """Things being struck: keys, cutlery, doors."""
    noise = np.zeros(length + RATE // 2, np.float32)
    for _ in range(random.integers(1, 5)):
        decay = log_uniform(random, 0.002, 0.08)
        time = np.arange(int(6 * decay * RATE), dtype=np.float32) / RATE
        modes = np.exp(random.uniform(np.log(80), np.log(7500), (random.integers(1, 9), 1)))
        ring = np.sin(2 * np.pi * modes.astype(np.float32) * time).sum(0) * random.random()
        hit = (ring + random.standard_normal(len(time)) * np.exp(-time / 0.01)) * np.exp(
            -time / decay
        )
        for start in random.integers(length, size=int(log_uniform(random, 3, 50))):
            noise[start : start + len(hit)] += hit * log_uniform(random, 0.15, 1)
    return noise[:length]


def tune(random: Random, length: int) -> Signal:
    """Notes that are struck and die away: a piano next door, a chime, a ringtone."""
    noise = np.zeros(length + 2 * RATE, np.float32)
    time = np.arange(2 * RATE, dtype=np.float32) / RATE
    fade = np.exp(-time / log_uniform(random, 0.05, 0.5))
    lowest, count = log_uniform(random, 100, 1500), random.integers(1, 12)
    amplitudes = np.exp(random.normal(0, 1, count)) / np.arange(1, count + 1)
    for start in random.integers(length, size=int(log_uniform(random, 3, 30))):
        pitch = lowest * 2 ** (random.integers(20) / 12)
        note = harmonics(np.full_like(time, pitch), amplitudes[: int(7500 / pitch)], random)
        noise[start : start + len(time)] += note * fade * log_uniform(random, 0.3, 1)
    return noise[:length]


def room_tone(random: Random, length: int) -> Signal:
    """What a quiet room and a microphone add to any recording."""
    response = random_response(random, 2, random.uniform(-4, -1))
    response *= 1 + (log_uniform(random, 60, 300) / np.maximum(CURVE_HZ, 40)) ** 2
    tone = filtered(random.standard_normal(length, np.float32), response)
    return tone / rms(filtered(tone, band(300, 4000, 2)))
