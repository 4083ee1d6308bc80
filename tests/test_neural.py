"""What is particular to the `neural` preset. The stream and sound tests cover it too."""

import numpy as np
import pytest

from rtmask import denoise, evaluation
from rtmask.clips import load_clip
from rtmask.neural.network import WEIGHTS_FILE
from tools.training import examples, mixing, voices

from .signals import DATA, band, decibels, noise, noisy_speech, speech


def test_numba_agrees_with_pytorch():
    stored = np.load(DATA / "network_case.npz")
    found = evaluation.trace(*load_clip("typing"), preset="neural").prior_snr
    expected = stored["log_snr"].clip(-14, 14)
    np.testing.assert_allclose(np.log(found[stored["frames"], :160]), expected, atol=0.01)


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
        [voices.whispered(speech(), random)],
        [noise(3)],
        [np.eye(1, 99, dtype="f4")[0]],
    )
    first, second = np.zeros((2, 12, examples.CLIP_FRAMES, examples.WIDTH), np.float32)
    for batch in (first, second):
        examples.fill_examples(batch, sources, np.random.default_rng(1))
    np.testing.assert_array_equal(first, second)
    features, _, noisy, clean = examples.parts_of(first)
    assert np.abs(features).max() <= 4
    assert -25 < decibels(noisy - clean, clean) < 10


@pytest.mark.parametrize("second", [1, 0, -1], ids=["equal", "dead", "inverted"])
def test_linked_channels_sound_like_one_whatever_the_other_holds(second):
    clean, noisy = speech(), noisy_speech()
    pair = np.stack([noisy * second, noisy], axis=1)
    linked = denoise(pair, 16000, preset="neural", link_channels=True)[:, 1]
    alone = denoise(noisy, 16000, preset="neural")
    # Channels that cancel leave the network without phase, and it does a little worse.
    assert decibels(linked - clean, alone - clean) < (1 if second < 0 else 0.01)


def test_hiss_above_a_wideband_voice_does_not_rise_with_its_words():
    hiss = noise(len(speech()) / 16000, 48000, level=0.015)
    output = denoise(speech(48000) + hiss, 48000, preset="neural")
    assert decibels(*(band(audio, 48000, 12000, 20000) for audio in (output, hiss))) < -21


def test_a_breath_in_a_quiet_room_is_kept():
    voice, random = speech()[: 7 * 16000], np.random.default_rng(5)
    breath = voices.breath(random, 6400) * voice.std() / 30
    clean = np.concatenate([voice, np.zeros(8000), breath, voice[10000:]], dtype=np.float32)
    output = denoise(clean + noise(len(clean) / 16000, level=3e-4), 16000, preset="neural")
    drawn = slice(len(voice) + 8000, len(voice) + 14400)
    assert decibels(output[drawn], clean[drawn]) > -3
