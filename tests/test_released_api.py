"""A program that follows the manual of release 0.1.0 still runs."""

import pickle

import numpy as np
import pytest

import rtmask
from rtmask import evaluation, gains

from .signals import pause_drop, speech

ESTIMATORS = "smpo smpr smpo-wiener smpo-mmse mmse-sp mmse-spzc mmse-spzc-u map map-bm"
AUDIO = np.random.default_rng(0).normal(0, 0.01, (48000, 2)).astype(np.float32)


@pytest.mark.parametrize("preset", ["default", "low-latency", "neural", "paper"])
def test_the_api_page(preset):
    rtmask.warm_up(preset=preset, estimator="smpr")
    clean = rtmask.denoise(AUDIO, 48000, preset=preset)
    denoiser = rtmask.Denoiser(48000, 2, preset, 480)
    blocks = [denoiser.process(block) for block in AUDIO.reshape(-1, 480, 2)]
    assert 0 <= denoiser.speech_probability <= 1
    denoiser = pickle.loads(pickle.dumps(denoiser))
    streamed = np.concatenate([*blocks, denoiser.flush()])
    assert np.array_equal(streamed[denoiser.delay :], clean)

    denoiser.reset()
    denoiser.max_attenuation_db = 0
    block = AUDIO[:960].copy()
    denoiser.process(block=block, out=block)
    np.testing.assert_allclose(block[denoiser.delay :], AUDIO[: 960 - denoiser.delay], atol=1e-6)


def test_its_types_and_keywords():
    settings = {"max_attenuation_db": None, "threshold_db": -5, "estimator": "smpo"}
    settings |= {"noise_tracker": "spp", "link_channels": True}
    whole = (AUDIO * 32768).astype("<i2")
    output = rtmask.denoise(whole, 8000, **settings)
    assert pause_drop(whole, output, 8000) > 20
    assert rtmask.denoise(whole.tobytes(), 8000, channels=2, **settings) == output.tobytes()
    assert rtmask.Denoiser(sample_rate=16000, channels=1, block_size=None).delay == 319
    assert set(ESTIMATORS.split()) <= set(rtmask.ESTIMATORS)
    assert {"default", "low-latency", "neural", "paper"} <= set(rtmask.PRESETS)


def test_the_section_for_research():
    curve = gains.smpo(np.logspace(-2, 2, 50), 3.0, threshold_db=-5)
    assert curve[0] < 0.1 < 0.7 < curve[-1]

    clean, rate = speech().astype(np.float64), 16000
    noisy = clean + np.random.default_rng(0).normal(0, 0.02, len(clean))
    for result in (
        evaluation.trace(noisy, rate, estimator="map"),
        evaluation.oracle_noise(noisy, clean, rate, estimator="smpr"),
        evaluation.ideal_binary_mask(noisy, clean, rate),
        evaluation.ideal_ratio_mask(noisy, clean, rate),
    ):
        assert pause_drop(noisy, result.audio, rate) > 10
        rows = result.power, result.noise, result.prior_snr, result.posterior_snr, result.gain
        assert {row.shape for row in rows} == {(len(clean) // 160 + 1, 161)}
