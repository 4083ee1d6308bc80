"""The engine's frames, features and mask, for whole clips at once. A test holds the two equal."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from rtmask.engine.framing import Frames, window_pair
from rtmask.neural.bands import BINS_PER_BAND, SINGLE_BINS

FRAME_SECONDS = 0.02
_LEVEL_BINS = slice(1, 80)
_LOW_CUT_BINS = 2


class Framing:
    """Cuts audio up as the engine does."""

    def __init__(self, rate: int, hops_per_frame: int, device: torch.device) -> None:
        self.length = round(rate * FRAME_SECONDS)
        self.hop, self.hops_per_frame = self.length // hops_per_frame, hops_per_frame
        frames = Frames(self.length, self.hop, plain=False)
        windows = (torch.tensor(w, dtype=torch.float32, device=device) for w in window_pair(frames))
        self._analysis, self._synthesis = windows
        self._offset_weights = torch.hann_window(self.length, device=device) * (2 / self.length)

    def analyse(self, audio: Tensor) -> Tensor:
        """From (clips, samples) to (clips, frames, bins). Frame n ends with hop n."""
        frames = functional.pad(audio, (self.length - self.hop, 0)).unfold(1, self.length, self.hop)
        offsets = (frames * self._offset_weights).sum(-1, keepdim=True)
        return torch.fft.rfft((frames - offsets) * self._analysis)

    def synthesise(self, spectra: Tensor) -> Tensor:
        """The audio again, aligned, less its last hop."""
        frames = torch.fft.irfft(spectra, self.length)[..., -2 * self.hop :] * self._synthesis
        return (frames[:, 1:, : self.hop] + frames[:, :-1, self.hop :]).flatten(1)


class Features(NamedTuple):
    """Each is (clips, frames, bins). `rtmask.neural.features` says what they mean."""

    over_level: Tensor
    over_mean: Tensor
    over_floor: Tensor
    over_peak: Tensor
    time_real: Tensor
    time_imag: Tensor
    frequency_real: Tensor
    frequency_imag: Tensor


def describe(spectra: Tensor, hops_per_frame: int) -> Features:
    hop_seconds = FRAME_SECONDS / hops_per_frame
    time = torch.arange(spectra.shape[1], device=spectra.device)[:, None] * hop_seconds

    def running_mean(values: Tensor, seconds: float) -> Tensor:
        weights = torch.exp((time.T - time) / seconds).tril()
        return torch.einsum(
            "ts,csb->ctb", weights / weights.sum(1, keepdim=True), values
        ).contiguous()

    def running_minimum(values: Tensor, rise_per_second: float) -> Tensor:
        return (values - rise_per_second * time).cummin(1).values + rise_per_second * time

    power = spectra.real**2 + spectra.imag**2
    now = torch.log(power[..., _LEVEL_BINS].mean(-1, keepdim=True) + 1e-30)
    level = torch.maximum(running_mean(now, 2.0), now - 8)
    peak = -running_minimum(-running_mean(now, 0.1), 0.1)
    power = power + torch.exp(level - 15)
    log_power = torch.log(power)
    floor = running_minimum(running_mean(log_power, 0.025), 1.5)

    phase, lag = spectra * power.rsqrt(), 1 if hops_per_frame == 2 else 2
    turn = torch.arange(power.shape[-1], device=time.device) * (2 * math.pi * lag / hops_per_frame)
    expected = functional.pad(phase, (0, 0, lag, 0))[:, :-lag] * torch.exp(1j * turn)
    over_time = phase * expected.conj()
    over_frequency = phase * functional.pad(phase, (1, 0))[..., :-1].conj()
    return Features(
        ((log_power - level) * 0.3 + 1).clamp(-4, 4),
        ((log_power - running_mean(log_power, 1.0)) * 0.4).clamp(-3, 4),
        ((log_power - floor) * 0.3 - 0.7).clamp(-2, 4),
        ((log_power - peak) * 0.3 + 1.5).clamp(-3, 3),
        over_time.real,
        over_time.imag,
        over_frequency.real,
        over_frequency.imag,
    )


def band_means(row: Tensor, width: int) -> Tensor:
    return row.unflatten(-1, (-1, width)).mean(-1)


def in_bands(row: Tensor) -> Tensor:
    """From the bins below 8 kHz to the main network's bands."""
    upper = band_means(row[..., SINGLE_BINS:], BINS_PER_BAND)
    return torch.cat([row[..., :SINGLE_BINS], upper], -1)


def in_bins(terms: Tensor) -> Tensor:
    """From (..., BANDS, TERMS) to the terms of each bin below 8 kHz."""
    upper = terms[..., SINGLE_BINS:, None, :]
    upper = upper.expand(*upper.shape[:-2], BINS_PER_BAND, -1).flatten(-3, -2)
    return torch.cat([terms[..., :SINGLE_BINS, :], upper], -2)


def log_prior_snr(terms: Tensor, over_mean: Tensor, over_floor: Tensor) -> Tensor:
    offset, by_mean, by_floor = terms.float().unbind(-1)
    return 2 * (offset + by_mean * over_mean + by_floor * over_floor)


def amplitude_gain(log_snr: Tensor) -> Tensor:
    """The SMPR mask at a threshold of 0 dB."""
    return torch.sqrt(torch.sigmoid(log_snr) + 1e-7)


def without_lows(gain: Tensor) -> Tensor:
    return functional.pad(gain[..., _LOW_CUT_BINS:], (_LOW_CUT_BINS, 0))
