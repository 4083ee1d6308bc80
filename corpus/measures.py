"""Scores of an output against the clean speech."""

import math

import numpy as np
import pystoi
from scipy import signal, stats

from .reading import Signal, resample

_WIDEBAND = 16000


def pesq(clean: Signal, output: Signal, rate: int) -> float:
    """Wideband PESQ (P.862.2), or at 8 kHz the raw P.862 score that the papers give."""
    import pesq as pesq_library  # it needs a C compiler to install, and the other measures do not

    if rate == 8000:
        opinion = pesq_library.pesq(rate, clean, output, "nb")
        return (4.6607 - math.log(4 / (opinion - 0.999) - 1)) / 1.4945
    pair = (resample(audio, rate, _WIDEBAND) for audio in (clean, output))
    return float(pesq_library.pesq(_WIDEBAND, *pair, "wb"))


def stoi(clean: Signal, output: Signal, rate: int) -> float:
    return float(pystoi.stoi(clean, output, rate))


def si_sdr(clean: Signal, output: Signal, rate: int) -> float:
    target = clean * (np.dot(output, clean) / np.dot(clean, clean))
    return float(10 * np.log10(np.sum(target**2) / np.sum((output - target) ** 2)))


def dnsmos(output: Signal, rate: int) -> float:
    """DNSMOS P.835 overall, a model of listeners that needs no reference, on the first 9 s."""
    from speechmos import dnsmos as model

    start = np.resize(resample(output, rate, _WIDEBAND), int(model.INPUT_LENGTH * _WIDEBAND))
    return float(model.run(np.clip(start, -1, 1), _WIDEBAND)["ovrl_mos"])


def segmental_snr(clean: Signal, output: Signal, rate: int) -> float:
    """Over 30 ms frames at 75% overlap, each held between -10 and 35 dB."""
    length = round(0.03 * rate)
    window = np.hanning(length + 2)[1:-1]

    def energies(audio: Signal) -> np.ndarray:
        frames = np.lib.stride_tricks.sliding_window_view(audio, length)[:: length // 4][:-1]
        return np.sum((frames * window) ** 2, axis=1) + 1e-16

    return float(np.clip(10 * np.log10(energies(clean) / energies(clean - output)), -10, 35).mean())


def kurtosis_ratio(noise: Signal, output: Signal, rate: int) -> float:
    """How much peakier each bin's power has become over time. Musical noise raises it above 1."""

    def kurtosis(audio: Signal) -> float:
        hertz, _, spectra = signal.stft(
            audio, rate, nperseg=round(0.032 * rate), boundary=None, padded=False
        )
        power = np.abs(spectra[(hertz > 200) & (hertz < 0.45 * rate)]).astype(np.float64) ** 2
        power /= power.mean(axis=1, keepdims=True) + 1e-30
        return float(np.mean(power**4) / np.mean(power**2) ** 2)

    return kurtosis(output) / kurtosis(noise)


def is_speech(clean: Signal, rate: int) -> np.ndarray:
    """For each 10 ms block, whether the clean signal is within 30 dB of its loud blocks."""
    hop = rate // 100
    energy = np.square(clean[: len(clean) // hop * hop]).reshape(-1, hop).sum(axis=1)
    return np.asarray(energy > np.percentile(energy, 95) / 1000)


def area_under_roc(truth: np.ndarray, scores: np.ndarray) -> float:
    pairs = truth.sum() * (~truth).sum()
    return float(stats.mannwhitneyu(scores[truth], scores[~truth]).statistic / pairs)
