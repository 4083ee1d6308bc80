"""What the main network is shown, and what it is charged for."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from rtmask.neural.bands import WIDE_BINS

from . import loss, spectra
from .mixing import Clips, Mixer
from .model import Network, State
from .recordings import Library

# Of the spectral, envelope, waveform and detection losses.
_WEIGHTS = 3.5, 16.0, 0.05, 0.5
_FLOOR = 0.002  # on amplitude
_FALSE_ALARM_CHARGE = 2.0
_JUDGED_SAMPLES = loss.RATE // 10
_BEARABLE_ERROR, _FAINT_POWER = 0.03, 1e-4  # of the power there, and of the talker's


class Shown(NamedTuple):
    """Each is (clips, time, ...)."""

    inputs: Tensor
    over_mean: Tensor
    over_floor: Tensor
    spectra: Tensor
    speaking: Tensor
    noisy: Tensor
    clean: Tensor


def network_inputs(features: spectra.Features, nearest: Tensor) -> Tensor:
    """As (clips, frames, BANDS, FEATURES + 1)."""
    rows = [spectra.in_bands(row[..., :WIDE_BINS]) for row in features]
    return torch.stack([*rows, nearest[:, None, None].expand_as(rows[0])], -1)


def whole_terms(network: Network, inputs: Tensor, *, rounded: bool = True) -> Tensor:
    """What `network` gives for whole clips, in 16 bits if `rounded`."""
    state, parts = network.blank(len(inputs)), inputs.transpose(0, 1).split(50)
    with torch.autocast(inputs.device.type, enabled=rounded):
        return torch.cat([network(part.contiguous(), state)[0] for part in parts])


def _mended(taught: Tensor, clips: Clips) -> Tensor:
    """A teacher's output, but the clean audio where it does harm or leaves another talker."""
    taught = functional.pad(taught, (0, clips.clean.shape[1] - taught.shape[1]))
    own, wanted, error, noise = (
        functional.avg_pool1d(audio[:, None].square(), _JUDGED_SAMPLES)
        for audio in (taught, clips.clean, taught - clips.clean, clips.noisy - clips.clean)
    )
    harms = error > noise + _BEARABLE_ERROR * wanted + _FAINT_POWER
    leaks = (own > 2 * wanted + _FAINT_POWER) & (clips.nearest[:, None, None] > 0)
    shares = functional.interpolate((harms | leaks).float(), taught.shape[1], mode="linear")
    return torch.lerp(taught, clips.clean, shares[:, 0])


class WidebandLesson:
    """Teaches the main network, on audio at 16 kHz.

    Small batches make a trained network forget. With a `teacher`, that one's output is the target
    unless it fails, so the network changes little elsewhere.
    """

    def __init__(
        self,
        network: Network,
        library: Library,
        hops_per_frame: int,
        nearest_share: float,
        teacher: Network | None = None,
    ) -> None:
        device = network.position.device
        self.model, self._teacher = network, teacher
        self._mixer = Mixer(library, device, loss.RATE, nearest_share)
        self._framing = spectra.Framing(loss.RATE, hops_per_frame, device)
        self._losses = loss.Losses().to(device)
        self.weights = torch.tensor(_WEIGHTS, device=device)

    def examples(self, count: int, seconds: int, seed: int) -> Shown:
        noisy, clean, speaking, nearest = clips = self._mixer.mix(count, seconds, seed)
        frames = self._framing.analyse(noisy)[..., :WIDE_BINS]
        features = spectra.describe(frames, self._framing.hops_per_frame)
        inputs = network_inputs(features, nearest)
        inputs[-1, ..., 4:8] = 0  # linked channels that cancel have no phase
        speaking = speaking.repeat_interleave(self._framing.hops_per_frame // 2, 1)
        if self._teacher:
            terms = whole_terms(self._teacher, inputs)
            gain = _gain(terms, features.over_mean, features.over_floor)
            clean = _mended(self._heard(frames * gain, noisy), clips)
        inputs = inputs.half() if inputs.is_cuda else inputs
        return Shown(
            inputs, features.over_mean, features.over_floor, frames, speaking, noisy, clean
        )

    def losses(self, shown: Shown, state: State) -> Tensor:
        with torch.autocast(shown.inputs.device.type, cache_enabled=False):
            terms, odds = self.model(shown.inputs.transpose(0, 1).contiguous(), state)
        gain = _gain(terms, shown.over_mean, shown.over_floor)
        output = self._heard(shown.spectra * gain, shown.noisy)
        clean = shown.clean[:, : output.shape[1]]
        charge = _FALSE_ALARM_CHARGE + (1 - _FALSE_ALARM_CHARGE) * shown.speaking
        detection = functional.binary_cross_entropy_with_logits(
            odds.float().T, shown.speaking, charge
        )
        return torch.cat([self._losses(output, clean), detection[None]])

    def _heard(self, masked: Tensor, noisy: Tensor) -> Tensor:
        output = self._framing.synthesise(masked)
        return torch.lerp(output, noisy[:, : output.shape[1]], _FLOOR)


@torch.compile(dynamic=False)
def _gain(terms: Tensor, over_mean: Tensor, over_floor: Tensor) -> Tensor:
    log_snr = spectra.log_prior_snr(spectra.in_bins(terms.transpose(0, 1)), over_mean, over_floor)
    return spectra.without_lows(spectra.amplitude_gain(log_snr))
