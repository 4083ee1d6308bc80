"""Turns audio into what the network is shown and judged on, by running the engine itself."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpus.reading import Signal
from rtmask.engine import layout
from rtmask.engine.framing import Frames
from rtmask.engine.spectrum import Spectrum, StageState
from rtmask.jit.lanes import LANES, interleave_high, interleave_low
from rtmask.jit.structs import Row, pointer_to
from rtmask.neural.features import (
    BANDS,
    FEATURES,
    KNOWN_BINS,
    POWER_FEATURES,
    Features,
    describe,
    new_features,
)
from rtmask.stages.spp import spp

from .mixing import CLIP, Sources, make_noise, make_speech, mix
from .synthetic import RATE, Random

CLIP_FRAMES = CLIP * 100 // RATE
_PAIR = 2 * KNOWN_BINS
WIDTH = FEATURES + 3 * _PAIR
# Speech comes with unit RMS; this gives its spectrum a total power near 1.
_SCALE = 1 / KNOWN_BINS

Values = TypeVar("Values")
_row_at = pointer_to(Row)


class Frame(NamedTuple, Generic[Values]):
    """The parts of an example's last axis."""

    features: Values
    bin_snrs: Values  # over the noise, then over the floor
    noisy: Values  # real and imaginary in turn
    clean: Values


def parts_of(example: Any) -> Frame[Any]:
    pairs = (example[..., start : start + _PAIR] for start in range(FEATURES, WIDTH, _PAIR))
    return Frame(example[..., :FEATURES], *pairs)


class Capture(StageState):
    destination: int
    is_clean: int
    features: Features

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.features = new_features(self.arena, spectrum)


def capture(spectrum: Spectrum, state: Capture) -> None:
    frame, features = _row_at(state.destination), state.features
    if not state.is_clean:
        describe(spectrum, features, frame)
        for k in range(0, KNOWN_BINS, LANES):
            frame[FEATURES + k] = features.over_noise[k]
            frame[FEATURES + KNOWN_BINS + k] = features.over_floor[k]
    own = frame + (FEATURES + _PAIR * (1 + state.is_clean))
    for k in range(0, KNOWN_BINS, LANES):
        own[2 * k] = interleave_low(spectrum.real[k], spectrum.imag[k])
        own[2 * k + LANES] = interleave_high(spectrum.real[k], spectrum.imag[k])
    state.destination += 4 * WIDTH


def describe_pair(pair: Signal, rate: int, example: NDArray[np.float32]) -> None:
    """Fill `example`, of shape (frames, WIDTH), from noisy and clean channels."""
    hop = rate // 100
    steps = layout.step(spp), layout.step(capture)
    running = layout.new_stream(layout.Plan(rate, Frames(2 * hop, hop, False), 2, False, steps))
    for channel in range(2):
        state = Capture(running.arena, running.stages[2 * channel + 1].state.start)
        state.destination, state.is_clean = example.ctypes.data, channel
    # The engine runs no stage on exact silence, and every frame is wanted here.
    audio = pair[: len(example) * hop] * np.float32(_SCALE * RATE / rate) + np.float32(1e-10)
    layout.way_in(running)(audio, audio)


def fill_examples(examples: NDArray[np.float32], sources: Sources, random: Random) -> None:
    """Fill an array of shape (clips, CLIP_FRAMES, WIDTH) with new mixtures."""
    speech = [make_speech(sources, random) for _ in range(len(examples) // 2)]
    noises = [make_noise(sources, random) for _ in range(len(examples) // 2)]
    for index, example in enumerate(examples):
        describe_pair(*mix(speech[index % len(speech)], noises, random), example)
        if random.random() < 0.02:  # linked channels that cancel have no phase
            parts_of(example).features.reshape(CLIP_FRAMES, BANDS, -1)[..., POWER_FEATURES:] = 0
