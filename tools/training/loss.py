"""How far the output is from the clean speech, in ways that catch different faults.

Powers are relative to the talker's. Spectra are (clips, frames, bins, real and imaginary).
"""

import torch
from torch import Tensor

RATE = 16000
_COMPRESSION = 0.3
_LOST_SPEECH_CHARGE, _PHASE_CHARGE = 0.8, 0.3
_TINY, _FAINT_BAND, _SPEAKING = 1e-11, 1e-7, 1e-4
# The output is judged in longer frames than it is made in, so that flutter between frames counts.
_FRAME = 512
_SYLLABLE_FRAMES = 20


class Losses(torch.nn.Module):
    """The spectral, envelope and waveform losses of audio at `RATE`."""

    def __init__(self) -> None:
        super().__init__()
        window = torch.hann_window(_FRAME)
        self.window = torch.nn.Buffer(window / (window.square().sum() * _FRAME / 2).sqrt())
        edges = 134 * 2 ** (torch.arange(17) / 3) * _FRAME / RATE
        low = torch.arange(_FRAME // 2 + 1)[:, None] - 0.5
        shares = torch.minimum(low + 1, edges[1:]) - torch.maximum(low, edges[:-1])
        self.third_octaves = torch.nn.Buffer(shares.clamp(0))

    def forward(self, output: Tensor, clean: Tensor) -> Tensor:
        error = (output - clean).square().mean(1) + 0.002 * clean.square().mean(1) + _SPEAKING
        got, wanted = (
            torch.view_as_real(torch.fft.rfft(audio.unfold(1, _FRAME, _FRAME // 2) * self.window))
            for audio in (output, clean)
        )
        envelope = _envelope(got, wanted, self.third_octaves)
        return torch.stack([spectral(got, wanted), envelope, 10 * torch.log10(error).mean()])


def _product(first: Tensor, second: Tensor) -> Tensor:
    """The real part of one spectrum times the other's conjugate."""
    return first[..., 0] * second[..., 0] + first[..., 1] * second[..., 1]


@torch.compile(dynamic=False)
def spectral(output: Tensor, clean: Tensor) -> Tensor:
    """The error of compressed spectra, partly complex, with lost speech charged extra."""
    powers = _product(output, output) + _TINY, _product(clean, clean) + _TINY
    agreement = _product(output, clean) * powers[0].rsqrt() * powers[1].rsqrt()
    got, wanted = (torch.exp(torch.log(power) * (_COMPRESSION / 2)) for power in powers)
    error, phase_error = got - wanted, 2 * got * wanted * (1 - agreement)
    lost = error.clamp(max=0)
    return (error**2 + _LOST_SPEECH_CHARGE * lost**2 + _PHASE_CHARGE * phase_error).mean() * 115


@torch.compile(dynamic=False)
def _envelope(output: Tensor, clean: Tensor, bands: Tensor) -> Tensor:
    """How poorly each band's envelope follows the clean one: what intelligibility rests on."""

    def shape(power: Tensor) -> Tensor:
        envelope = _syllables(torch.sqrt(power @ bands + _FAINT_BAND))
        return envelope - envelope.mean(2, keepdim=True)

    power = _product(clean, clean)
    got, wanted = shape(_product(output, output)), shape(power)
    wanted_size = (wanted**2).sum(2)
    correlation = (got * wanted).sum(2) * torch.rsqrt((got**2).sum(2) * wanted_size + 1e-14)
    speaking = _syllables((power.sum(-1) > _SPEAKING).float()).mean(2)
    return ((1 - correlation) * speaking[..., None] * (wanted_size > 1e-5)).mean()


def _syllables(frames: Tensor) -> Tensor:
    count = frames.shape[1] // _SYLLABLE_FRAMES
    return frames[:, : count * _SYLLABLE_FRAMES].unflatten(1, (count, _SYLLABLE_FRAMES))
