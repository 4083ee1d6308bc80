"""Weights files, as `rtmask.neural.weights` reads them. An LSTM is stored as one plain layer."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from .model import Network, Treble


def _parts(network: Network, treble: Treble) -> list[tuple[str, nn.Module]]:
    return [*network.named_modules(), *treble.named_modules(prefix="treble")]


@torch.no_grad()
def export(network: Network, treble: Treble, path: Path) -> None:
    arrays = {"position": network.position, "treble.position": treble.position}
    for name, part in _parts(network, treble):
        if isinstance(part, nn.LSTM):
            weight = torch.cat([part.weight_ih_l0, part.weight_hh_l0], 1)
            bias = part.bias_ih_l0 + part.bias_hh_l0
        elif isinstance(part, nn.Linear):
            weight, bias = part.weight, part.bias
        else:
            continue
        scale = weight.abs().amax(1) / 127 + 1e-12
        whole = (weight / scale[:, None]).round().to(torch.int8)
        arrays |= {f"{name}.weight": whole, f"{name}.scale": scale, f"{name}.bias": bias}
    np.savez_compressed(path, **{name: a.numpy(force=True) for name, a in arrays.items()})


@torch.no_grad()
def load(path: Path) -> tuple[Network, Treble]:
    with np.load(path) as file:
        arrays = {name: torch.from_numpy(values) for name, values in file.items()}
    blocks = sum(name.endswith(".ask.bias") for name in arrays)
    network, treble = Network(len(arrays["blend.bias"]), blocks), Treble()
    network.position.copy_(arrays["position"])
    treble.position.copy_(arrays["treble.position"])
    for name, part in _parts(network, treble):
        if not isinstance(part, nn.LSTM | nn.Linear):
            continue
        weight = arrays[f"{name}.weight"] * arrays[f"{name}.scale"][:, None]
        bias = arrays[f"{name}.bias"]
        if isinstance(part, nn.LSTM):
            values = *weight.tensor_split([part.input_size], 1), bias, torch.zeros_like(bias)
        else:
            values = weight, bias
        for parameter, value in zip(part.parameters(), values, strict=True):
            parameter.copy_(value)
    return network, treble
