"""The preset, the microphone and the mute change without a gap or a click."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulation import Cards
from rtmask import PRESETS, Denoiser, denoise
from rtmask.live.bridge import Intake, Outlet
from rtmask.live.ring import copy_out

from ..signals import decibels, largest_step, noise, vowel
from .simulated import levels, playing, tone, transparent

RATE = 16000


@pytest.mark.parametrize(("before", "after"), list(itertools.permutations(PRESETS, 2)))
@pytest.mark.parametrize("pitch", [100, 200])  # 15 ms, the delays' difference, is 1.5 or 3 periods
def test_no_10_ms_of_a_steady_voice_falls_by_3_db_across_a_change_of_preset(before, after, pitch):
    sound = np.concatenate([np.zeros(RATE, np.float32), vowel(2, RATE, pitch)])
    sound += noise(3, level=0.001)
    cards = Cards(Intake(Denoiser(RATE, preset=before), 1), Outlet(RATE, 1), 160, 160)
    microphone = playing(sound)
    cards.run(1.3, microphone)
    cards.intake.switch_to(Denoiser(RATE, preset=after))
    output = cards.run(1.5, microphone)[:, 0]

    alone = [denoise(sound, RATE, preset=name)[20000:45000] for name in (before, after)]
    assert levels(output, RATE).min() > min(levels(each, RATE).min() for each in alone) - 1.5
    if "paper" not in (before, after):  # which takes a held note for noise
        assert levels(output, RATE).min() > levels(sound[RATE:], RATE).mean() - 3
    assert largest_step(output) < 1.2 * largest_step(sound)
    assert cards.intake.is_settled
    assert not cards.outlet.losses.any()


def test_the_new_preset_knows_the_noise_at_once_and_brings_its_own_delay():
    cards = Cards(Intake(Denoiser(RATE), 1), Outlet(RATE, 1), 160, 160)
    sound = noise(8)
    microphone = playing(sound)
    cards.run(4, microphone)
    delay = cards.outlet.delay
    cards.intake.switch_to(Denoiser(RATE, preset="low-latency", max_attenuation_db=12))
    cards.run(0.2, microphone)
    assert decibels(cards.run(0.2, microphone), sound) == pytest.approx(-12, abs=1)
    cards.run(1, microphone)
    assert delay - cards.outlet.delay == pytest.approx(0.015, abs=0.001)


@given(st.lists(st.tuples(st.sampled_from(list(PRESETS)), st.integers(0, 40)), max_size=6))
def test_no_run_of_changes_disturbs_the_recorded_sound(changes):
    cards, sound = transparent(blocks=(100, 256)), noise(9, level=0.1)
    microphone = playing(sound)
    cards.run(0.2, microphone)
    for preset, wait in changes:
        cards.intake.switch_to(Denoiser(RATE, preset=preset, max_attenuation_db=0))
        cards.run(wait / 50, microphone)
    cards.run(2, microphone)
    ring = cards.intake.capture.denoised
    np.testing.assert_allclose(copy_out(ring, 0, ring.written), sound[: ring.written], atol=1e-4)
    assert cards.intake.is_settled
    assert not cards.outlet.losses.any()


@pytest.mark.parametrize("rate", [16000, 44100])
def test_one_microphone_fades_into_another_at_any_rate(rate):
    old = transparent(48000, 48000, (480, 480))
    first, second = tone(200, 48000), tone(300, rate)
    old.run(1, first)
    intake = Intake(Denoiser(rate, max_attenuation_db=0), 1)
    new, output = Cards(intake, old.outlet, rate // 100, 480), []
    for _ in range(100):
        old.run(0.01, first, stalled="output")
        output.append(new.run(0.01, second)[:, 0])
    output = np.concatenate(output)
    assert levels(output, 48000).min() > levels(output, 48000).max() - 4
    assert largest_step(output) < 0.025
    assert np.abs(np.fft.rfft(output[-24000:])).argmax() * 2 == 300
    assert old.outlet.is_settled


def test_a_mute_is_exact_silence_and_does_not_click():
    cards, microphone = transparent(), tone(100, RATE)
    output = [cards.run(0.503, microphone)]
    for muted in (1, 0):
        cards.intake.capture.muted = muted
        output.append(cards.run(0.503, microphone))
    assert not output[1][1000:].any()
    assert decibels(output[2][1000:], output[0][2000:]) == pytest.approx(0, abs=0.1)
    assert largest_step(np.concatenate(output)[1000:]) < 0.025
