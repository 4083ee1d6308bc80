"""The `neural` preset's SNR stage: a small recurrent network. docs/model-card.md describes it."""

import functools
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiler import address_of, call, kernel
from .elementary import exp, sigmoid
from .features import BANDS, FEATURES, KNOWN_BINS, TERMS, Features, band_of_bins, describe
from .lanes import LANES, Lanes, clip, largest, load_int8, maximum, spread
from .snr import posterior_snr
from .spectrum import Spectrum, StageState
from .structs import Address, Row, Struct

WEIGHTS_FILE = resources.files("rtmask") / "data" / "network.npz"

# Outputs that are summed together: four vectors keep the multipliers busy.
_GROUP = 4 * LANES
_MOST_LOG_SNR = 14.0
# A cell's output saturates long before this, so the bound only stops drift.
_LARGEST_CELL = 50.0


class Layer(Struct):
    inputs: int
    outputs: int
    weights: Address  # int8, shared by all streams
    scale: Row
    bias: Row


class Network(StageState):
    width: int
    multiply: Address
    layers: Layer
    bands: Row
    features: Features
    inputs: Row
    activations: Row  # the entry layer's, then each LSTM's
    cells: Row
    sums: Row
    merged: Row
    coefficients: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        layers, bins = _load_layers(), np.size(spectrum.power)
        width = self.width = len(layers[0][1])
        self.multiply = Address(address_of(_multiply))
        self.layers = self.arena.new(Layer, len(layers))
        for index, (weights, scale, bias) in enumerate(layers):
            layer = self.layers[index]
            layer.inputs, layer.outputs = weights.shape[1], len(scale)
            layer.weights = Address(weights.ctypes.data)
            layer.fill(scale=scale, bias=bias)
        self.features = self.arena.new(Features, row_length=bins)
        self.fill(
            bands=band_of_bins(bins),
            inputs=np.zeros(FEATURES),
            activations=np.zeros(3 * width),
            cells=np.zeros(2 * width),
            sums=np.zeros(max(len(scale) for _, scale, _ in layers)),
            merged=np.zeros(width),
            coefficients=np.zeros(TERMS * LANES),
        )


@functools.cache
def _load_layers() -> list[tuple[NDArray[np.int8], NDArray[np.float32], NDArray[np.float32]]]:
    """Each layer's weights, scale and bias, with the weights in the order that they are read."""
    layers = []
    with WEIGHTS_FILE.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        for name in ("entry", "lower", "upper", "merge", "exit"):
            weights, scale, bias = (
                stored[f"{name}_{part}"] for part in ("weights", "scale", "bias")
            )
            spare = (0, -len(scale) % _GROUP)
            grouped = np.pad(weights, (spare, (0, 0))).reshape(-1, _GROUP, weights.shape[1])
            layers.append(
                (grouped.transpose(0, 2, 1).copy(), np.pad(scale, spare), np.pad(bias, spare))
            )
    return layers


def _multiply(layer: Layer, inputs: Row, outputs: Row) -> None:
    address = int(layer.weights)
    for first in range(0, layer.outputs, _GROUP):
        a = b = c = d = spread(0.0)
        for index in range(layer.inputs):
            value = spread(inputs.values[index])
            a += load_int8(address) * value
            b += load_int8(address + LANES) * value
            c += load_int8(address + 2 * LANES) * value
            d += load_int8(address + 3 * LANES) * value
            address += _GROUP
        outputs[first], outputs[first + LANES] = a, b
        outputs[first + 2 * LANES], outputs[first + 3 * LANES] = c, d
    for n in range(0, layer.outputs, LANES):
        outputs[n] = outputs[n] * layer.scale[n] + layer.bias[n]


@kernel
def _rectified(state: Network, layer: Layer, inputs: Row, outputs: Row) -> None:
    call(state.multiply, layer, inputs, outputs)
    for n in range(0, state.width, LANES):
        outputs[n] = maximum(outputs[n], 0.0)


@kernel
def _tanh(x: Lanes) -> Lanes:
    return 2.0 * sigmoid(2.0 * x) - 1.0


@kernel
def _remember(state: Network, index: int) -> None:
    """One LSTM step. Its input and its last output lie side by side in `activations`."""
    width, gates = state.width, state.sums
    inputs, cells = state.activations + index * width, state.cells + index * width
    call(state.multiply, state.layers[1 + index], inputs, gates)
    for n in range(0, width, LANES):
        kept = sigmoid(gates[width + n]) * cells[n]
        cell = kept + sigmoid(gates[n]) * _tanh(gates[2 * width + n])
        cells[n] = clip(cell, -_LARGEST_CELL, _LARGEST_CELL) + 1.0 - 1.0  # never subnormal
        inputs[width + n] = sigmoid(gates[3 * width + n]) * _tanh(cell)


def learned_snr(spectrum: Spectrum, state: Network) -> None:
    """Log ξ is a band's offset, plus its slopes times what sets each bin apart."""
    features, terms = state.features, state.coefficients
    describe(spectrum, features, state.inputs)
    _rectified(state, state.layers[0], state.inputs, state.activations)
    for index in range(2):
        _remember(state, index)
    _rectified(state, state.layers[3], state.activations, state.merged)
    call(state.multiply, state.layers[4], state.merged, state.sums)
    log_odds = spread(state.sums.values[TERMS * BANDS])
    spectrum.speech_probability = spectrum.voicing = largest(sigmoid(log_odds))

    for k in range(0, spectrum.bins, LANES):
        # Above the known bins every lane has the same band, so the terms are gathered once more.
        if k <= KNOWN_BINS:
            for lane in range(LANES):
                band = int(state.bands.values[k + lane])
                for term in range(TERMS):
                    terms.values[term * LANES + lane] = state.sums.values[term * BANDS + band]
        power = features.over_level
        log_snr = 2.0 * (
            terms[0]
            + terms[LANES] * features.over_noise[k]
            + terms[2 * LANES] * features.over_floor[k]
            + terms[3 * LANES] * (2.0 * power[k] - power[k - 1] - power[k + 1])
        )
        spectrum.prior_snr[k] = exp(clip(log_snr, -_MOST_LOG_SNR, _MOST_LOG_SNR))
        spectrum.posterior_snr[k] = posterior_snr(spectrum.power[k], spectrum.noise[k])
