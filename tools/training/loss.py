"""How far the output is from the clean speech, in three ways that catch different faults."""

import torch
from torch import Tensor
from torch.nn import functional

from rtmask.neural.features import KNOWN_BINS

from .examples import Frame
from .model import log_prior_snr
from .synthetic import RATE

_COMPRESSION = 0.3
_FLOOR = 0.002  # on power
_LOST_SPEECH_CHARGE = 0.25
_INTRUSION_CHARGE = 0.45
# Powers, relative to the talker's.
_TINY = 1e-11
_FAINTEST_HEARD = 5e-9
_FAINT_BAND, _FAINT_FRAME = 1e-7, 1e-5
_SPEAKING = 1e-3
# The output is judged in longer frames than it is made in, so that flutter between frames counts.
_FRAME = 512
_SYLLABLE_FRAMES = 20


def _bands(edges_hz: Tensor) -> Tensor:
    """Each bin's share in each band."""
    edges, low = edges_hz * _FRAME / RATE, torch.arange(_FRAME // 2)[:, None] - 0.5
    return (torch.minimum(low + 1, edges[1:]) - torch.maximum(low, edges[:-1])).clamp(0)


class Losses(torch.nn.Module):
    """The spectral, loudness, envelope and speech-detection losses."""

    synthesis: Tensor
    analysis: Tensor
    critical_bands: Tensor
    third_octaves: Tensor
    threshold: Tensor

    def __init__(self) -> None:
        super().__init__()
        edges = 600 * torch.sinh(torch.linspace(0.8, 19.6, 43) / 6)
        khz = (edges[1:] + edges[:-1]) / 2000
        # The threshold of hearing, after Terhardt (1979).
        decibels = 3.64 * khz**-0.8 - 6.5 * torch.exp(-0.6 * (khz - 3.3) ** 2) + 1e-3 * khz**4
        self.synthesis = torch.nn.Buffer(torch.hann_window(2 * KNOWN_BINS).sqrt())
        self.analysis = torch.nn.Buffer(0.72 * torch.hann_window(_FRAME))
        self.critical_bands = torch.nn.Buffer(_bands(edges))
        self.third_octaves = torch.nn.Buffer(_bands(134 * 2 ** (torch.arange(17) / 3)))
        self.threshold = torch.nn.Buffer(_FAINTEST_HEARD * 10 ** (decibels / 10))

    def forward(self, terms: Tensor, speech_odds: Tensor, frames: Frame[Tensor]) -> Tensor:
        output = self._heard(_masked(terms, frames.bin_snrs, frames.noisy))
        clean = self._heard(frames.clean)
        # Timbre is judged against this. Against the room tone itself, the network would let
        # rumble through to imitate it.
        best = self._heard(torch.lerp(frames.clean, frames.noisy, _FLOOR**0.5))
        speaking = ((frames.clean**2).sum(-1) > _SPEAKING).float()
        detection = functional.binary_cross_entropy_with_logits(speech_odds.float(), speaking)
        return torch.stack([*self._compare(output, clean, best), detection])

    def _heard(self, spectra: Tensor) -> Tensor:
        """Overlap-add and analyse anew, into (clips, frames, bins, real and imaginary)."""
        spectra = torch.view_as_complex(spectra.unflatten(-1, (-1, 2))).transpose(0, 1)
        frames = torch.fft.irfft(spectra, 2 * KNOWN_BINS) * self.synthesis
        audio = (frames[:, 1:, :KNOWN_BINS] + frames[:, :-1, KNOWN_BINS:]).flatten(1)
        return torch.view_as_real(torch.fft.rfft(audio.unfold(1, _FRAME, 256) * self.analysis))

    @torch.compile(dynamic=False)
    def _compare(
        self, output: Tensor, clean: Tensor, best: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        got, wanted = _product(output, output) + _TINY, _product(clean, clean) + _TINY
        speaking = (wanted.sum(-1) > _SPEAKING / 10).float()
        bands, thirds = self.critical_bands, self.third_octaves
        return (
            _spectral(got, wanted, _product(output, clean) * torch.rsqrt(got * wanted)),
            _loudness(got @ bands, _product(best, best) @ bands, self.threshold),
            _envelope(got @ thirds, wanted @ thirds, speaking),
        )


@torch.compile(dynamic=False)
def _masked(terms: Tensor, bin_snrs: Tensor, noisy: Tensor) -> Tensor:
    """The SMPR mask at a threshold of 0 dB, with a floor: nothing is gained by going deeper."""
    gain = torch.sqrt(torch.sigmoid(log_prior_snr(terms, bin_snrs)) + _FLOOR)
    return (noisy.unflatten(-1, (-1, 2)) * gain[..., None]).flatten(-2)


def _product(first: Tensor, second: Tensor) -> Tensor:
    """The real part of one spectrum times the other's conjugate, below the Nyquist bin."""
    return first[..., :-1, 0] * second[..., :-1, 0] + first[..., :-1, 1] * second[..., :-1, 1]


def _power(base: Tensor, exponent: float) -> Tensor:
    return torch.exp(torch.log(base) * exponent)  # several times faster than `**`


def _spectral(got: Tensor, wanted: Tensor, phase_agreement: Tensor) -> Tensor:
    """Squared error of compressed spectra, partly complex, with lost speech charged extra."""
    got, wanted = _power(got, _COMPRESSION / 2), _power(wanted, _COMPRESSION / 2)
    error, phase_error = got - wanted, 2 * got * wanted * (1 - phase_agreement)
    lost = error.clamp(max=0)
    return (error**2 + _LOST_SPEECH_CHARGE * lost**2 + 0.3 * phase_error).mean() * 115


def _loudness(got: Tensor, wanted: Tensor, threshold: Tensor) -> Tensor:
    """Audible changes of timbre in critical bands. Added sound and bad moments weigh most."""
    # A moment's level is left to the other losses, or silence would be the safest answer here.
    wanted_level, level = (power.sum(-1, keepdim=True) + _FAINT_FRAME for power in (wanted, got))
    got = got * (wanted_level / level).clamp(0.01, 5)
    heard, meant = (_power(power + threshold, 0.23) - threshold**0.23 for power in (got, wanted))
    audible = ((heard - meant).abs() - 0.2 * torch.minimum(heard, meant)).clamp(min=0)
    excess = (got + _FAINT_BAND) / (wanted + _FAINT_BAND)
    intrusion = _power(excess, 1.2).clamp(max=12) * torch.sigmoid(3 * (excess - 2.5))

    def worst_moments(frames: Tensor) -> Tensor:
        return (((_syllables(frames) ** 4).mean(2) + 1e-16) ** 0.25).mean() * 10

    changed = worst_moments(torch.sqrt((audible**2).mean(-1) + 1e-8))
    return changed + _INTRUSION_CHARGE * worst_moments((audible * intrusion).mean(-1))


def _envelope(got: Tensor, wanted: Tensor, speaking: Tensor) -> Tensor:
    """How poorly each band's envelope follows the clean one: what intelligibility rests on."""

    def shape(power: Tensor) -> Tensor:
        envelope = _syllables(torch.sqrt(power + _FAINT_BAND))
        return envelope - envelope.mean(2, keepdim=True)

    got, wanted = shape(got), shape(wanted)
    wanted_size = (wanted**2).sum(2)
    correlation = (got * wanted).sum(2) * torch.rsqrt((got**2).sum(2) * wanted_size + 1e-14)
    weight = _syllables(speaking).mean(2)[..., None] * (wanted_size > 1e-5)
    return ((1 - correlation) * weight).mean()


def _syllables(frames: Tensor) -> Tensor:
    count = frames.shape[1] // _SYLLABLE_FRAMES
    return frames[:, : count * _SYLLABLE_FRAMES].unflatten(1, (count, _SYLLABLE_FRAMES))
