"""Noises that the recordings lack: fans, hum, rumble, clatter, tunes, beeps and calls."""

import numpy as np
from scipy import fft

from corpus.reading import Signal, rms

RATE = 48000
Random = np.random.Generator

CURVE_HZ = np.linspace(0, RATE / 2, 2401)


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def clock(length: int) -> Signal:
    return np.arange(length, dtype=np.float32) / RATE


def fades(length: int, seconds: float) -> Signal:
    """A gain that rises at the start and falls at the end."""
    time = clock(length)
    return np.minimum(1, np.minimum(time, time[::-1]) / np.float32(seconds))


def resonances(centres_hz: np.ndarray, widths_hz: np.ndarray, heights: np.ndarray) -> Signal:
    """A frequency response with peaks, as amplitudes on `CURVE_HZ`."""
    peaks = 1 / (1 + ((CURVE_HZ[:, None] - centres_hz) / widths_hz) ** 2)
    return np.asarray(peaks @ heights, np.float32)


def filtered(audio: Signal, response: Signal) -> Signal:
    size = fft.next_fast_len(len(audio), real=True)
    spectrum = fft.rfft(audio, size)
    spectrum *= np.repeat(response, -(-len(spectrum) // (len(response) - 1)))[: len(spectrum)]
    return np.asarray(fft.irfft(spectrum, size)[: len(audio)])


def wander(random: Random, length: int, changes_per_second: float) -> Signal:
    """A slow random curve of about unit size."""
    knots = random.normal(size=int(length / RATE * changes_per_second) + 2)
    coarse = np.interp(np.linspace(0, len(knots) - 1, length // 8 + 1), range(len(knots)), knots)
    return np.repeat(coarse.astype(np.float32), 8)[:length]


def harmonics(pitch_hz: Signal, amplitudes: np.ndarray, random: Random) -> Signal:
    cycle = np.zeros(16385, np.complex64)
    phases = np.exp(2j * np.pi * random.random(len(amplitudes)))
    cycle[1 : len(amplitudes) + 1] = amplitudes * phases
    table = fft.irfft(cycle)
    phase = np.cumsum(pitch_hz, dtype=np.float64) * (len(table) / RATE)
    tone = table[phase.astype(np.int64) & (len(table) - 1)]
    return np.asarray(tone / rms(table))


def coloured(random: Random, length: int) -> Signal:
    """From hiss to a car's rumble, steady or gusty."""
    octaves = np.log2(np.maximum(CURVE_HZ, 30) / 1000)
    knots = np.linspace(octaves[0], octaves[-1], random.integers(3, 30))
    decibels = np.interp(octaves, knots, random.normal(0, random.uniform(0, 7), len(knots)))
    response = 10 ** ((decibels + random.uniform(-9, 1.5) * octaves) / 20)
    noise = filtered(random.standard_normal(length, np.float32), response.astype(np.float32))
    if random.random() < 0.4:
        gusts = wander(random, length, log_uniform(random, 0.3, 25))
        noise *= np.exp(random.uniform(0.1, 0.9) * gusts)
    return noise / rms(noise)


def machine(random: Random, length: int) -> Signal:
    """Mains hum or a fan: steady harmonics over some noise."""
    mains = random.random() < 0.45
    pitch = random.choice([50, 60]) if mains else log_uniform(random, 20, 2500)
    count = min(random.integers(2, 70 if mains else 14), int(16000 / pitch))
    amplitudes = np.arange(1, count + 1) ** -random.uniform(0, 1.5)
    amplitudes *= np.exp(random.normal(0, random.uniform(0, 1.2), count))
    drift = 1 + (0.0005 if mains else 0.004) * wander(random, length, 0.5)
    tones = harmonics(pitch * drift, amplitudes, random)
    return tones + coloured(random, length) * log_uniform(random, 0.01 if mains else 0.5, 4)


def _scattered(sound: Signal, count: int, length: int, random: Random) -> Signal:
    noise = np.zeros(length + len(sound), np.float32)
    for start in random.integers(length, size=count):
        noise[start : start + len(sound)] += sound * log_uniform(random, 0.15, 1)
    return noise[:length]


def clatter(random: Random, length: int) -> Signal:
    """Things being struck: keys, cutlery, doors."""
    noise = np.zeros(length, np.float32)
    for _ in range(random.integers(1, 6)):
        decay = log_uniform(random, 0.002, 0.15)
        time = clock(int(7 * decay * RATE))
        modes = np.exp(random.uniform(np.log(80), np.log(16000), (random.integers(1, 12), 1)))
        ring = np.sin(2 * np.pi * modes.astype(np.float32) * time).sum(0) * random.random()
        burst = random.standard_normal(len(time)) * np.exp(-time / log_uniform(random, 0.002, 0.04))
        hit = (ring + burst) * np.exp(-time / decay)
        noise += _scattered(hit, int(log_uniform(random, 3, 50)), length, random)
    return noise


def crackle(random: Random, length: int) -> Signal:
    """Countless small clicks that come in bursts: wrappers, paper, chewing, running water."""
    density = log_uniform(random, 30, 3000) * np.exp(1.5 * wander(random, length, 4))
    clicks = random.random(length, np.float32) < density / RATE
    sizes = random.standard_normal(length, np.float32)
    centres = np.exp(random.uniform(np.log(300), np.log(12000), 6))
    response = resonances(centres, centres * random.uniform(0.05, 0.8, 6), random.random(6))
    return filtered(clicks * sizes * np.abs(sizes), response)


def tune(random: Random, length: int) -> Signal:
    """Notes that are struck and die away: a piano next door, a chime, a ringtone."""
    noise, time = np.zeros(length, np.float32), clock(2 * RATE)
    fade = np.exp(-time / log_uniform(random, 0.05, 0.5))
    lowest, count = log_uniform(random, 100, 1500), random.integers(1, 12)
    amplitudes = np.exp(random.normal(0, 1, count)) / np.arange(1, count + 1)
    for _ in range(random.integers(2, 9)):
        pitch = lowest * 2 ** (random.integers(20) / 12)
        note = harmonics(np.full_like(time, pitch), amplitudes[: int(16000 / pitch)], random)
        noise += _scattered(note * fade, random.integers(1, 5), length, random)
    return noise


def signals(random: Random, length: int) -> Signal:
    """Beeps, alarms, sirens and chirps: tones that repeat more exactly than a voice can."""
    time = clock(length)
    cycle = time * np.float32(log_uniform(random, 0.3, 9)) % 1
    sweep = random.choice([0, 0, 0.2, 0.6]) * (np.abs(cycle - random.choice([0, 0.5, 1])) - 0.3)
    pitch = log_uniform(random, 400, 6000)
    orders = np.arange(1, min(random.choice([2, 2, 4, 12]), int(16000 / pitch) + 1))
    # In a voice's range they are sine or square waves, since a full series could be sung.
    amplitudes = np.where(
        orders % 2, 1, random.random() * (pitch > 1400)
    ) / orders ** random.uniform(0.5, 3)
    duty = random.uniform(0.15, 1.2)
    gate = np.clip(np.minimum(cycle, duty - cycle) * log_uniform(random, 5, 200), 0, 1)
    return np.asarray(harmonics(pitch * np.exp(sweep), amplitudes, random) * gate)
