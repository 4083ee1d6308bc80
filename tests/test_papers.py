"""The engine computes the papers' equations."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special

import rtmask
from rtmask import evaluation, gains
from rtmask.engine.complex_fft import quick_length

from . import reference
from .signals import decibels, noisy_speech, speech

NO_FLOOR = {"floor_db": -math.inf}
GRID = 10 ** (np.concatenate([np.arange(-60, 61, 2.5), [1e-6, -1e-4, 0.01, -0.2]]) / 10)
XI, GAMMA = np.meshgrid(GRID, GRID)
POINTS = [(0.05, 0.3), (0.3, 4.0), (1.0, 2.0), (1.001, 50.0), (3.0, 0.5), (40.0, 12.0)]


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100, 48000])
def test_paper_preset_equals_plain_numpy(rate):
    audio = noisy_speech(rate)
    ours, plain = rtmask.denoise(audio, rate, preset="paper"), reference.smpo(audio, rate)
    body = slice(
        -rate // 50
    )  # the last frames are partly empty, so the engine does not learn from them
    assert decibels((ours - plain)[body], plain) < -60


@given(hop=st.integers(40, 3840) | st.integers(40, 3840).map(quick_length))
def test_fft_equals_numpy_at_any_size(hop):
    audio = np.random.default_rng(hop).standard_normal(2 * hop)
    found = evaluation.trace(audio, 100 * hop, max_attenuation_db=0)
    expected = np.abs(np.fft.rfft(audio * np.hanning(2 * hop + 1)[:-1]))
    np.testing.assert_allclose(np.sqrt(found.power[1]), expected, atol=1e-3)
    np.testing.assert_allclose(found.audio, audio, atol=1e-4)


def posterior_mean(function, xi, gamma, start=0.0):
    """Bayes' rule on the densities of equations 12 and 13, with the noise variance 1."""

    def joint(x):
        return math.exp(-x / xi) * math.exp(-(gamma - x))

    evidence = integrate.quad(joint, 0, gamma, epsabs=0)[0]
    return integrate.quad(lambda x: function(x) * joint(x), start, gamma, epsabs=0)[0] / evidence


@pytest.mark.parametrize(("xi", "gamma"), POINTS)
def test_equation_17_is_the_posterior_mean(xi, gamma):
    assert gains.mmse_spzc(xi, gamma) == pytest.approx(
        posterior_mean(lambda x: x / gamma, xi, gamma), rel=1e-4
    )


@pytest.mark.parametrize("threshold_db", [-5, 0, 5])
@pytest.mark.parametrize(("xi", "gamma"), POINTS)
def test_equations_28_and_31_are_the_chances_of_passing_the_threshold(xi, gamma, threshold_db):
    theta = 10 ** (threshold_db / 10)
    prior = integrate.quad(lambda z: xi / (xi + z) ** 2, theta, math.inf)[0]
    posterior = posterior_mean(lambda x: 1, xi, gamma, theta / (theta + 1) * gamma)
    assert gains.smpr(xi, gamma, threshold_db=threshold_db, **NO_FLOOR) == pytest.approx(
        prior, rel=1e-4
    )
    assert gains.smpo(xi, gamma, threshold_db=threshold_db, **NO_FLOOR) == pytest.approx(
        posterior, rel=1e-4
    )


def expected_gains(xi, gamma):
    nu, wiener = gamma * (1 - xi) / xi, xi / (1 + xi)
    safe = np.where(nu == 0, 1e-300, nu)

    def presence(threshold_db):
        share = 1 / (1 + 10 ** (threshold_db / 10))
        size = np.abs(safe)
        return np.exp(-np.maximum(nu, 0) * (1 - share)) * np.expm1(-size * share) / np.expm1(-size)

    def blend(chance, present, floor_db=-20):
        return chance * present + 10 ** (floor_db / 10) * (1 - chance)

    with np.errstate(over="ignore"):
        spzc = np.where(np.abs(nu) < 1e-5, 0.5, 1 / safe - 1 / np.expm1(safe))
    v = wiener * gamma
    amplitude_snr = (
        np.pi / 4 * wiener * ((1 + v) * special.i0e(v / 2) + v * special.i1e(v / 2)) ** 2
    )
    return {
        "mmse-sp": wiener * (1 / gamma + wiener),
        "mmse-spzc": spzc,
        "mmse-spzc-u": blend(presence(-20), spzc, -28),
        "map": blend(xi >= 1, 1),
        "map-bm": blend(amplitude_snr >= 1, 1),
        "smpr": blend(xi / (xi + 10**0.5), 1),
        "smpo": blend(presence(0), 1),
        "smpo-wiener": blend(presence(-5), wiener),
        "smpo-mmse": blend(presence(-5), spzc),
    }


@pytest.mark.parametrize("estimator", list(expected_gains(XI, GAMMA)))
def test_rules_are_accurate_from_minus_to_plus_60_db(estimator):
    xi, gamma = (snr.astype(np.float32).astype(np.float64) for snr in (XI, GAMMA))
    found = getattr(gains, estimator.replace("-", "_"))(xi, gamma)
    np.testing.assert_allclose(found, expected_gains(xi, gamma)[estimator], rtol=2e-4, atol=2e-7)


@pytest.mark.parametrize("estimator", rtmask.ESTIMATORS)
@pytest.mark.parametrize("threshold_db", [None, 3])
def test_public_rules_are_what_the_engine_applies(estimator, threshold_db):
    found = evaluation.trace(
        noisy_speech(8000)[:12000], 8000, estimator=estimator, threshold_db=threshold_db
    )
    public = gains.gain(estimator, found.prior_snr, found.posterior_snr, threshold_db=threshold_db)
    np.testing.assert_array_equal(public, found.gain)


def test_rules_refuse_decibels():
    with pytest.raises(ValueError, match=r"prior_snr must be a power ratio.*-10"):
        gains.smpo([-10, 0, 10], 1)


def test_oracles_follow_their_equations():
    clean, noisy = speech(8000), noisy_speech(8000, 0.03)
    speech_power, noise_power = (
        evaluation.trace(part, 8000).power[:-2] for part in (clean, noisy - clean)
    )
    ratio, binary = (
        mask(noisy, clean, 8000)
        for mask in (evaluation.ideal_ratio_mask, evaluation.ideal_binary_mask)
    )
    np.testing.assert_allclose(
        np.sqrt(ratio.gain[:-2]), speech_power / (speech_power + noise_power), atol=1e-5
    )
    np.testing.assert_array_equal(binary.gain[:-2], speech_power >= noise_power)

    told = evaluation.oracle_noise(noisy, clean, 8000)
    np.testing.assert_allclose(
        told.noise[2:-2], 0.85 * told.noise[1:-3] + 0.15 * noise_power[2:], rtol=1e-4
    )
    np.testing.assert_allclose(told.power, evaluation.trace(noisy, 8000).power, rtol=1e-5)
    assert (
        decibels(ratio.audio - clean, noisy - clean)
        < decibels(told.audio - clean, noisy - clean)
        < -4
    )
