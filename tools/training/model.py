"""The network in PyTorch. `rtmask/neural/network.py` is the same one for use."""

import re
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn, relu

from rtmask.neural.features import BANDS, FEATURES, KNOWN_BINS, band_of_bins
from rtmask.neural.network import CHANNELS, GROUPS, POSITIONS, TERMS

State = dict[str, tuple[Tensor, ...]]
"""What each LSTM holds. An empty one is a stream's start."""

_OVERALL_WIDTH = 192
_GROUP = POSITIONS // GROUPS * CHANNELS


class Across(nn.Linear):
    """A layer over each position and its two neighbours."""

    def __init__(self, channels: int) -> None:
        super().__init__(3 * channels, CHANNELS)

    def forward(self, values: Tensor) -> Tensor:
        kernel = self.weight.view(CHANNELS, 1, 3, -1).movedim(-1, 1)
        return torch.conv2d(values.movedim(-1, 1), kernel, self.bias, padding=(0, 1)).movedim(1, -1)


class Network(nn.Module):
    """Layers that are shared along frequency, before and after an LSTM that hears all of it."""

    bands_to_bins: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.entry = Across(FEATURES // POSITIONS)
        self.position = nn.Parameter(0.1 * torch.randn(POSITIONS * CHANNELS))
        self.blend, self.join, self.refine = (Across(CHANNELS) for _ in range(3))
        self.lower, self.upper = (nn.LSTM(CHANNELS, CHANNELS) for _ in range(2))
        self.gather = nn.Linear(_GROUP, CHANNELS)
        self.overall = nn.LSTM(GROUPS * CHANNELS, _OVERALL_WIDTH)
        self.answer = nn.Linear(_OVERALL_WIDTH, GROUPS * CHANNELS)
        self.scatter = nn.Linear(CHANNELS, _GROUP)
        self.shortcut = nn.Linear(CHANNELS, CHANNELS)
        self.exit = nn.Linear(CHANNELS, TERMS * BANDS // POSITIONS)
        self.detect = nn.Linear(_OVERALL_WIDTH, 1)
        spreading = torch.eye(BANDS)[band_of_bins()].T
        self.register_buffer("bands_to_bins", spreading.contiguous(), persistent=False)
        with torch.no_grad():
            self.exit.weight *= 0.3
            self.exit.bias.view(-1, TERMS)[:, 1:] = 0.4

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, Tensor]:
        """From (frames, clips, FEATURES) to terms for `log_prior_snr` and log odds of speech."""

        def remember(name: str, values: Tensor) -> Tensor:
            output, held = getattr(self, name)(values.flatten(1, -2), state.get(name))
            state[name] = tuple(part.detach() for part in held)
            return output.view(*values.shape[:-1], -1)

        def in_parts(values: Tensor, count: int) -> Tensor:
            return values.reshape(*features.shape[:2], count, -1)

        early = self.entry(in_parts(features, POSITIONS))
        early = relu(early + self.position.view(POSITIONS, -1).to(early.dtype))
        early = early + relu(self.blend(early))
        main = early + remember("lower", early)
        overall = remember("overall", self.gather(in_parts(main, GROUPS)).flatten(2))
        advice = self.scatter(in_parts(self.answer(overall), GROUPS))
        main = relu(self.join(main) + in_parts(advice, POSITIONS))
        main = main + remember("upper", main)
        terms = in_parts(self.exit(relu(self.refine(main) + self.shortcut(early))), BANDS)
        return terms.mT.contiguous() @ self.bands_to_bins, self.detect(overall)[..., 0]


def log_prior_snr(terms: Tensor, bin_snrs: Tensor) -> Tensor:
    """A band's offset, plus its slopes times each bin's own two SNRs."""
    offset, by_noise, by_floor = terms.float().unbind(-2)
    over_noise, over_floor = bin_snrs.split(KNOWN_BINS, -1)
    return 2 * (offset + by_noise * over_noise + by_floor * over_floor)


def _stored_name(name: str) -> str:
    """An LSTM is stored as two plain layers: `lower.weight_ih_l0` as `lower.ih.weight`."""
    return re.sub(r"(weight|bias)_(..)_l0", r"\2.\1", name)


def export(network: Network, path: Path) -> None:
    """Save each layer as int8 weights, with a scale and a bias for each output."""
    arrays = {}
    for own_name, parameter in network.state_dict().items():
        name, values = _stored_name(own_name), parameter.cpu().numpy()
        if values.ndim == 2:
            scale = arrays[name.replace("weight", "scale")] = np.abs(values).max(1) / 127 + 1e-12
            values = np.round(values / scale[:, None]).astype(np.int8)
        arrays[name] = values
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load_exported(path: Path) -> Network:
    """The network that `export` saved, with its weights as rounded."""
    network = Network()
    with np.load(path) as stored:
        for own_name, parameter in network.state_dict().items():
            name = _stored_name(own_name)
            scale = stored[name.replace("weight", "scale")][:, None] if parameter.ndim == 2 else 1
            parameter.copy_(torch.from_numpy(stored[name] * scale))
    return network
