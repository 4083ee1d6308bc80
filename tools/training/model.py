"""The network in PyTorch. `rtmask/dsp/network.py` is the same one for use."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rtmask.dsp.features import BANDS, FEATURES, KNOWN_BINS, TERMS, band_of_bins

State = list[tuple[Tensor, Tensor]]


class Network(nn.Module):
    """A dense layer, two LSTM layers, a dense layer over all three, and the output."""

    bands_to_bins: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.entry = nn.Linear(FEATURES, width)
        self.memories = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(2))
        self.merge = nn.Linear(3 * width, width)
        self.exit = nn.Linear(width, TERMS * BANDS + 1)
        spreading = torch.eye(BANDS)[band_of_bins(KNOWN_BINS)].T
        self.register_buffer("bands_to_bins", spreading.contiguous(), persistent=False)
        with torch.no_grad():
            self.exit.weight *= 0.1
            self.exit.bias[BANDS : 3 * BANDS] = 0.5

    def blank_state(self, clips: int) -> State:
        return [(torch.zeros(1, clips, self.width),) * 2 for _ in self.memories]

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        """The coefficients for `log_prior_snr`, the log odds of speech, and the new state."""
        layers, new_state = [torch.relu(self.entry(features))], []
        for memory, (hidden, cell) in zip(self.memories, state, strict=True):
            dtype = layers[0].dtype
            output, (hidden, cell) = memory(layers[-1], (hidden.to(dtype), cell.to(dtype)))
            layers.append(output)
            new_state.append((hidden.detach(), cell.detach()))
        output = self.exit(torch.relu(self.merge(torch.cat(layers, -1))))
        coefficients = output[..., :-1].reshape(-1, BANDS) @ self.bands_to_bins
        return coefficients.view(*features.shape[:2], TERMS, -1), output[..., -1], new_state


def log_prior_snr(coefficients: Tensor, features: Tensor) -> Tensor:
    """A band's offset, plus its slopes times what sets each bin apart: that keeps the harmonics."""
    offset, by_noise, by_floor, by_contrast = coefficients.float().unbind(-2)
    over_level, over_noise, over_floor = features.split(KNOWN_BINS, -1)
    beside = nn.functional.pad(over_level, (1, 1))
    contrast = 2 * over_level - beside[..., :-2] - beside[..., 2:]
    return 2 * (offset + by_noise * over_noise + by_floor * over_floor + by_contrast * contrast)


def export(network: Network, path: Path) -> None:
    """Save each layer as int8 weights, with a scale and a bias for each output."""
    found = {name: value.numpy() for name, value in network.state_dict().items()}
    layers = {
        name: (found[f"{name}.weight"], found[f"{name}.bias"])
        for name in ("entry", "merge", "exit")
    }
    for index, name in enumerate(("lower", "upper")):
        prefix = f"memories.{index}"
        weights = np.hstack([found[f"{prefix}.weight_ih_l0"], found[f"{prefix}.weight_hh_l0"]])
        layers[name] = weights, found[f"{prefix}.bias_ih_l0"] + found[f"{prefix}.bias_hh_l0"]
    arrays = {}
    for name, (weights, bias) in layers.items():
        scale = np.abs(weights).max(axis=1) / 127 + 1e-12
        arrays[f"{name}_weights"] = np.round(weights / scale[:, None]).astype(np.int8)
        arrays[f"{name}_scale"], arrays[f"{name}_bias"] = scale, bias
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load_exported(path: Path) -> Network:
    """The network that `export` saved, with its weights as rounded."""
    with np.load(path) as stored:
        layers = {
            name: (
                stored[f"{name}_weights"] * stored[f"{name}_scale"][:, None],
                stored[f"{name}_bias"],
            )
            for name in ("entry", "lower", "upper", "merge", "exit")
        }
    network, found = Network(len(layers["entry"][1])), {}
    for index, name in enumerate(("lower", "upper")):
        weights, bias = layers.pop(name)
        parts = dict(zip(("ih", "hh"), np.hsplit(weights, 2), strict=True))
        for side, part in parts.items():
            found[f"memories.{index}.weight_{side}_l0"] = part
            found[f"memories.{index}.bias_{side}_l0"] = bias / 2
    for name, (weights, bias) in layers.items():
        found[f"{name}.weight"], found[f"{name}.bias"] = weights, bias
    network.load_state_dict({name: torch.tensor(value) for name, value in found.items()})
    return network
