"""What is particular to the `neural` preset. The stream and sound tests cover it too."""

import numpy as np
import pytest

from rtmask import denoise, evaluation
from rtmask.cli.demo import load_clip
from rtmask.dsp.network import WEIGHTS_FILE
from tools.training import examples, mixing, synthetic

from .signals import DATA, decibels, noise, speech


def test_numba_agrees_with_pytorch():
    stored = np.load(DATA / "network_case.npz")
    found = evaluation.trace(*load_clip("typing"), preset="neural").prior_snr
    # The last known bin has a neighbour in the engine, and none in training.
    expected = stored["log_snr"][:, :159].clip(-14, 14)
    np.testing.assert_allclose(np.log(found[stored["frames"], :159]), expected, atol=0.01)


def test_the_weights_are_under_a_megabyte():
    assert len(WEIGHTS_FILE.read_bytes()) < 1_000_000


@pytest.mark.parametrize("room_level", [0, 3e-5, 1e-3])
def test_typing_goes_and_the_voice_stays_however_quiet_the_room(room_level):
    clip, rate = load_clip("typing")
    clean = speech()
    keys = clip - clean
    keys *= np.convolve(np.abs(keys) > 0.02, np.ones(300), "same") > 0
    noisy = clean + keys + noise(len(clean) / rate, level=room_level)
    output = denoise(noisy, rate, preset="neural")
    assert decibels(denoise(noisy - clean, rate, preset="neural"), noisy - clean) < -18
    # Straight after a sentence it is readier to take a click for a consonant.
    assert decibels(output[-rate:], noisy[-rate:]) < -12
    assert abs(decibels(output, clean)) < 1.5


def test_training_examples_are_seeded_and_hold_both_spectra():
    random = np.random.default_rng(0)
    sources = mixing.Sources(
        [speech()],
        [synthetic.whispered(speech(), random)],
        [noise(3)],
        [np.eye(1, 99, dtype="f4")[0]],
    )
    first, second = np.zeros((2, 12, examples.CLIP_FRAMES, examples.WIDTH), np.float32)
    for batch in (first, second):
        examples.fill_examples(batch, sources, np.random.default_rng(1))
    np.testing.assert_array_equal(first, second)
    features, noisy, clean = np.split(first, [480, 800], axis=-1)
    assert np.abs(features).max() <= 4
    assert -25 < decibels(noisy - clean, clean) < 10
