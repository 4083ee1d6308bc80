"""The `neural` preset's SNR stage: a small recurrent network. docs/model-card.md describes it."""

import functools
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.spectrum import Spectrum, StageState, band_mean
from ..jit.compiler import kernel
from ..jit.elementary import exp, sigmoid
from ..jit.lanes import LANES, clip, largest, maximum, minimum, spread, total
from ..jit.structs import Row
from ..stages.decision_directed import posterior_snr
from .features import (
    BANDS,
    FEATURES,
    KNOWN_BINS,
    Features,
    band_of_bins,
    describe,
    new_features,
)
from .layers import Layer, Matrix, Memory, add, apply, arrange, new_layer, new_memory, remember

WEIGHTS_FILE = resources.files("rtmask") / "data" / "network.npz"

POSITIONS = BANDS // 2
"""The places along frequency at which the shared layers run. Each holds two bands."""
CHANNELS = 32
GROUPS = POSITIONS // 4
"""The overall LSTM hears from the positions, and answers them, in groups."""
TERMS = 3
"""The numbers that the network gives for each band: an offset and two slopes."""

_SIZE = POSITIONS * CHANNELS
_PATCH = FEATURES // POSITIONS
# Where each layer runs, and how many neighbouring places it reads.
_LAYERS = {
    "entry": (POSITIONS, 3),
    "blend": (POSITIONS, 3),
    "gather": (GROUPS, 1),
    "answer": (1, 1),
    "scatter": (GROUPS, 1),
    "join": (POSITIONS, 3),
    "refine": (POSITIONS, 3),
    "shortcut": (POSITIONS, 1),
    "exit": (POSITIONS, 1),
    "detect": (1, 1),
}
_MEMORIES = {"lower": POSITIONS, "overall": 1, "upper": POSITIONS}
# Bins above 8 kHz take the terms of 6.6 to 7.4 kHz: higher up, 16 kHz audio rolls off.
_TOP_BINS = KNOWN_BINS - 28
_MOST_LOG_SNR = 14.0
# Over sixteen bins, noise alone seldom passes this multiple of its tracked power.
_NOISE_SPREAD, _LEAST_EXCESS = 2.3, 1e-3


class Network(StageState):
    features: Features
    entry: Layer
    blend: Layer
    lower: Memory
    gather: Layer
    overall: Memory
    answer: Layer
    scatter: Layer
    join: Layer
    upper: Memory
    refine: Layer
    shortcut: Layer
    exit: Layer
    detect: Layer
    position: Row
    term_of_bin: Row  # where in the exit layer's output a bin's terms are
    # These three have a position of zeros at each end.
    inputs: Row
    early: Row
    main: Row
    sums: Row
    grouped: Row
    terms: Row

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        matrices, position = _load()
        self.features = new_features(self.arena, spectrum)
        for name in _LAYERS:
            setattr(self, name, new_layer(self.arena, matrices[name]))
        for name in _MEMORIES:
            parts = matrices[f"{name}.ih"], matrices[f"{name}.hh"]
            setattr(self, name, new_memory(self.arena, *parts))
        bands = band_of_bins()
        self.fill(
            position=position,
            term_of_bin=bands // 2 * self.exit.outputs + bands % 2 * TERMS,
            inputs=np.zeros(FEATURES + 2 * _PATCH),
            early=np.zeros(_SIZE + 2 * CHANNELS),
            main=np.zeros(_SIZE + 2 * CHANNELS),
            sums=np.zeros(4 * _SIZE),
            grouped=np.zeros(GROUPS * CHANNELS),
            terms=np.zeros(TERMS * (KNOWN_BINS + LANES)),
        )


@functools.cache
def _load() -> tuple[dict[str, Matrix], NDArray[np.float32]]:
    shapes = _LAYERS | {
        f"{name}.{side}": (positions, 1)
        for name, positions in _MEMORIES.items()
        for side in ("ih", "hh")
    }
    with WEIGHTS_FILE.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        matrices = {
            name: arrange(
                stored[f"{name}.weight"], stored[f"{name}.scale"], stored[f"{name}.bias"], *shape
            )
            for name, shape in shapes.items()
        }
        return matrices, stored["position"]


@kernel
def _run_layers(state: Network) -> None:
    """From `inputs` to each position's terms in `sums`. tools/training/model.py is its twin."""
    early, main, sums = state.early + CHANNELS, state.main + CHANNELS, state.sums
    apply(state.entry, state.inputs + _PATCH, sums)
    for n in range(0, _SIZE, LANES):
        early[n] = maximum(sums[n] + state.position[n], 0.0)
    apply(state.blend, early, sums)
    for n in range(0, _SIZE, LANES):
        early[n] += maximum(sums[n], 0.0)
    remember(state.lower, early, sums)
    for n in range(0, _SIZE, LANES):
        main[n] = early[n] + state.lower.output[n]

    apply(state.gather, main, state.grouped)
    remember(state.overall, state.grouped, sums)
    apply(state.answer, state.overall.output, state.grouped)
    apply(state.scatter, state.grouped, sums)

    add(state.join, main, sums)
    for n in range(0, _SIZE, LANES):
        main[n] = maximum(sums[n], 0.0)
    remember(state.upper, main, sums)
    for n in range(0, _SIZE, LANES):
        main[n] += state.upper.output[n]
    apply(state.refine, main, sums)
    add(state.shortcut, early, sums)
    for n in range(0, _SIZE, LANES):
        main[n] = maximum(sums[n], 0.0)
    apply(state.exit, main, sums)


def learned_snr(spectrum: Spectrum, state: Network) -> None:
    """Log ξ is a band's offset, plus its slopes times the bin's own two SNRs."""
    features = state.features
    describe(spectrum, features, state.inputs + _PATCH)
    _run_layers(state)
    apply(state.detect, state.overall.output, state.grouped)
    spectrum.speech_probability = largest(sigmoid(spread(state.grouped.values[0])))
    spectrum.voicing = spectrum.speech_probability

    length = KNOWN_BINS + LANES
    for term in range(TERMS):
        row = state.terms + term * length
        for k in range(KNOWN_BINS):
            row.values[k] = state.sums.values[int(state.term_of_bin.values[k]) + term]
        row[KNOWN_BINS] = band_mean(row + _TOP_BINS, LANES)
    for k in range(0, spectrum.bins, LANES):
        terms = state.terms + min(k, KNOWN_BINS)
        log_snr = 2.0 * (
            terms[0]
            + terms[length] * features.over_noise[k]
            + terms[2 * length] * features.over_floor[k]
        )
        prior = exp(clip(log_snr, -_MOST_LOG_SNR, _MOST_LOG_SNR))
        if k >= KNOWN_BINS:
            # A voice may end at 8 kHz, and then hiss up here must not rise with each word.
            excess = total(spectrum.power[k]) / total(spectrum.noise[k]) - _NOISE_SPREAD
            prior = minimum(prior, max(excess, _LEAST_EXCESS))
        spectrum.prior_snr[k] = prior
        spectrum.posterior_snr[k] = posterior_snr(spectrum.power[k], spectrum.noise[k])
