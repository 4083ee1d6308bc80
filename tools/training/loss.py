"""How far an estimate is from the clean speech, in three ways that catch different faults."""

import torch
from torch import Tensor
from torch.nn import functional

from rtmask.dsp.features import FEATURES, KNOWN_BINS

from .model import log_prior_snr

_COMPRESSION = 0.3
_FLOOR = 0.003
_LOST_SPEECH_CHARGE = 1.0
# Examples are scaled to unit RMS; this gives their spectra a total power near 1.
_POWER_SCALE = 1 / (KNOWN_BINS * KNOWN_BINS)
_HEARING_THRESHOLD = 1e-7
_SYLLABLE_FRAMES = 33


def _bands(edges_hz: Tensor) -> Tensor:
    """Each bin's share in each band."""
    low = torch.arange(KNOWN_BINS)[:, None] * 50.0 - 25
    return (torch.minimum(low + 50, edges_hz[1:]) - torch.maximum(low, edges_hz[:-1])).clamp(0) / 50


_BARK_BANDS = _bands(600 * torch.sinh(torch.linspace(0.8, 19.6, 33) / 6))
_THIRD_OCTAVES = _bands(134 * 2 ** (torch.arange(17) / 3))
_ALL_BANDS = torch.cat([_BARK_BANDS, _THIRD_OCTAVES], dim=1)


def losses(coefficients: Tensor, speech_odds: Tensor, example: Tensor) -> Tensor:
    """The spectral, loudness, envelope and speech-detection losses."""
    log_snr = log_prior_snr(coefficients, example[..., :FEATURES])
    noisy_real, noisy_imag, clean_real, clean_imag = example[..., FEATURES:].split(KNOWN_BINS, -1)
    noisy = (noisy_real**2 + noisy_imag**2) * _POWER_SCALE + 1e-11
    clean = (clean_real**2 + clean_imag**2) * _POWER_SCALE + 1e-11
    cross = (noisy_real * clean_real + noisy_imag * clean_imag) * _POWER_SCALE
    # The SMPR mask at a threshold of 0 dB, with a floor: nothing is gained by going deeper.
    estimate = noisy * (torch.sigmoid(log_snr) + _FLOOR) + 1e-11

    estimate_bands, clean_bands = estimate @ _ALL_BANDS, clean @ _ALL_BANDS
    bark = _BARK_BANDS.shape[1]
    speaking = (clean.sum(-1) > 1e-3).float()
    return torch.stack(
        [
            _spectral(estimate, clean, cross * torch.rsqrt(noisy * clean)),
            _loudness(estimate_bands[..., :bark], clean_bands[..., :bark]),
            _envelope(estimate_bands[..., bark:], clean_bands[..., bark:], speaking),
            functional.binary_cross_entropy_with_logits(speech_odds.float(), speaking),
        ]
    )


def _power(base: Tensor, exponent: float) -> Tensor:
    return torch.exp(torch.log(base) * exponent)  # several times faster than `**`


def _spectral(estimate: Tensor, clean: Tensor, phase_agreement: Tensor) -> Tensor:
    """Squared error of compressed spectra, partly complex, with lost speech charged extra."""
    estimate, clean = _power(estimate, _COMPRESSION / 2), _power(clean, _COMPRESSION / 2)
    error = estimate - clean
    phase_error = 2 * estimate * clean * (1 - phase_agreement)
    return (
        error**2 + _LOST_SPEECH_CHARGE * error.clamp(max=0) ** 2 + 0.3 * phase_error
    ).mean() * 100


def _loudness(estimate: Tensor, clean: Tensor) -> Tensor:
    """Audible differences of loudness in critical bands. Added sound and bad moments weigh most."""
    estimate, clean = estimate + _HEARING_THRESHOLD, clean + _HEARING_THRESHOLD
    heard, wanted = _power(estimate, 0.23), _power(clean, 0.23)
    audible = ((heard - wanted).abs() - 0.2 * torch.minimum(heard, wanted)).clamp(min=0)
    intrusion = (estimate / clean - 1).clamp(0, 10).detach()
    frames = torch.sqrt((audible**2).mean(-1) + 1e-8) + 0.7 * (audible * intrusion).mean(-1)
    return torch.sqrt(torch.sqrt((_syllables(frames) ** 4).mean(2) + 1e-12)).mean() * 10


def _envelope(estimate: Tensor, clean: Tensor, speaking: Tensor) -> Tensor:
    """How poorly each band's envelope follows the clean one: what intelligibility rests on."""

    def shape(power: Tensor) -> Tensor:
        envelope = _syllables(torch.sqrt(power + _HEARING_THRESHOLD))
        return envelope - envelope.mean(2, keepdim=True)

    estimate, clean = shape(estimate), shape(clean)
    clean_size = (clean**2).sum(2)
    correlation = (estimate * clean).sum(2) * torch.rsqrt((estimate**2).sum(2) * clean_size + 1e-14)
    weight = _syllables(speaking).mean(2)[..., None] * (clean_size > 1e-5)
    return ((1 - correlation) * weight).mean()


def _syllables(frames: Tensor) -> Tensor:
    count = frames.shape[1] // _SYLLABLE_FRAMES
    return frames[:, : count * _SYLLABLE_FRAMES].unflatten(1, (count, _SYLLABLE_FRAMES))
