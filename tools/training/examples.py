"""Turns audio into what the network is shown and judged on, by running the engine itself."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.corpus import Signal
from rtmask.dsp import engine, noise, samples, stream
from rtmask.dsp.compiler import entry_point
from rtmask.dsp.features import FEATURES, KNOWN_BINS, Features, describe
from rtmask.dsp.framing import Frames
from rtmask.dsp.lanes import LANES
from rtmask.dsp.spectrum import Spectrum, StageState
from rtmask.dsp.structs import Row, pointer_to

from .mixing import CLIP, Sources, make_noise, make_speech, mix
from .synthetic import RATE, Random

CLIP_FRAMES = CLIP * 100 // RATE
# A frame of an example: the features, then the noisy and the clean spectrum, real before imaginary.
WIDTH = FEATURES + 4 * KNOWN_BINS

_row_at = pointer_to(Row)


class Capture(StageState):
    destination: int
    is_clean: int
    features: Features

    def prepare(self, spectrum: Spectrum, **settings: Any) -> None:
        self.features = self.arena.new(Features, row_length=np.size(spectrum.power))


def capture(spectrum: Spectrum, state: Capture) -> None:
    frame = _row_at(state.destination)
    if not state.is_clean:
        describe(spectrum, state.features, frame)
    own = frame + (FEATURES + 2 * KNOWN_BINS * state.is_clean)
    for k in range(0, KNOWN_BINS, LANES):
        own[k], own[KNOWN_BINS + k] = spectrum.real[k], spectrum.imag[k]
    state.destination += 4 * WIDTH


def describe_pair(pair: Signal, rate: int, example: NDArray[np.float32]) -> None:
    """Fill `example`, of shape (frames, WIDTH), from noisy and clean channels."""
    hop = rate // 100
    steps = engine.step(noise.spp), engine.step(capture)
    running = engine.new_stream(engine.Plan(rate, Frames(2 * hop, hop, False), 2, False, steps))
    for channel in range(2):
        state = Capture(running.arena, running.stages[2 * channel + 1].state.start)
        state.destination, state.is_clean = example.ctypes.data, channel
    # The engine runs no stage on exact silence, and every frame is wanted here.
    audio = pair[: len(example) * hop] * np.float32(RATE / rate) + np.float32(1e-8)
    entry_point(stream.process_buffer)(running.address, audio, samples.FLOAT32)


def fill_examples(examples: NDArray[np.float32], sources: Sources, random: Random) -> None:
    """Fill an array of shape (clips, CLIP_FRAMES, WIDTH) with new mixtures."""
    speech = [make_speech(sources, random) for _ in range(len(examples) // 2)]
    noises = [make_noise(sources, random) for _ in range(len(examples) // 2)]
    for index, example in enumerate(examples):
        describe_pair(*mix(speech[index % len(speech)], noises, random), example)
