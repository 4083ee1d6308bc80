"""What the network above 8 kHz is shown, and what it is charged for."""

from typing import NamedTuple

import torch
from torch import Tensor

from rtmask.neural.bands import BINS_PER_TREBLE_BAND, CONTEXT_BANDS, KNOWN_BINS, WIDE_BINS

from . import loss, spectra
from .mixing import Mixer
from .model import Network, State, Treble
from .recordings import Library
from .synthetic import RATE
from .wideband_lesson import network_inputs, whole_terms

_WEIGHTS = 1.0, 0.06  # of the spectral and the waveform loss
_FAINT_ERROR = 1e-5  # of the talker's power
_MOST_LOG_SNR = 14


class Shown(NamedTuple):
    """Each is (clips, frames, ...), above 8 kHz."""

    inputs: Tensor
    over_mean: Tensor
    over_floor: Tensor
    noisy: Tensor
    clean: Tensor


def treble_inputs(
    features: spectra.Features, network: Network, nearest: Tensor, *, rounded: bool = True
) -> Tensor:
    """Each band's features, and what `network` finds just below 8 kHz, in 16 bits if `rounded`."""
    terms = whole_terms(network, network_inputs(features, nearest), rounded=rounded)
    over_level, over_mean, over_floor = (row[..., :WIDE_BINS] for row in features[:3])
    log_snr = spectra.log_prior_snr(spectra.in_bins(terms.transpose(0, 1)), over_mean, over_floor)
    own = [spectra.band_means(row[..., WIDE_BINS:], BINS_PER_TREBLE_BAND) for row in features]
    told = [
        band[..., None].expand_as(own[0])
        for row in (over_level, 0.25 * log_snr.clamp(-_MOST_LOG_SNR, _MOST_LOG_SNR))
        for band in spectra.band_means(row, BINS_PER_TREBLE_BAND).unbind(-1)[-CONTEXT_BANDS:]
    ]
    return torch.stack([*own, *told], -1)


def treble_log_snr(terms: Tensor, over_mean: Tensor, over_floor: Tensor) -> Tensor:
    by_bin = terms.transpose(0, 1)[..., None, :]
    rows = (row.unflatten(-1, (-1, BINS_PER_TREBLE_BAND)) for row in (over_mean, over_floor))
    return spectra.log_prior_snr(by_bin, *rows).flatten(-2)


class TrebleLesson:
    """Teaches `treble` on audio at 48 kHz, beside a main network that stays as it is."""

    def __init__(
        self,
        treble: Treble,
        network: Network,
        library: Library,
        hops_per_frame: int,
        nearest_share: float,
    ) -> None:
        device = treble.position.device
        self.model, self._network = treble, network
        self.weights = torch.tensor(_WEIGHTS, device=device)
        self._mixer = Mixer(library, device, RATE, nearest_share)
        self._framing = spectra.Framing(RATE, hops_per_frame, device)

    def examples(self, count: int, seconds: int, seed: int) -> Shown:
        clips = self._mixer.mix(count, seconds, seed)
        noisy, clean = (
            self._framing.analyse(audio)[..., :KNOWN_BINS] * (2 / self._framing.length)
            for audio in (clips.noisy, clips.clean)
        )
        features = spectra.describe(noisy, self._framing.hops_per_frame)
        rows = features.over_mean, features.over_floor, noisy, clean
        inputs = treble_inputs(features, self._network, clips.nearest)
        return Shown(inputs, *(row[..., WIDE_BINS:].clone() for row in rows))

    def losses(self, shown: Shown, state: State) -> Tensor:
        terms = self.model(shown.inputs.transpose(0, 1).contiguous(), state)
        gain = spectra.amplitude_gain(treble_log_snr(terms, shown.over_mean, shown.over_floor))
        output, clean = torch.view_as_real(shown.noisy * gain), torch.view_as_real(shown.clean)
        error = (output - clean).square().sum((2, 3)).mean(1) + _FAINT_ERROR
        return torch.stack([loss.spectral(output, clean), 10 * torch.log10(error).mean()])
