"""A loop is muted quickly and for as long as it lasts. Nothing else is, for more than a moment."""

import numpy as np
import pytest
from scipy import signal

from benchmarks.simulation import Cards
from rtmask import Denoiser
from rtmask.live.bridge import Intake, Outlet
from rtmask.live.howl.guard import HowlGuard
from rtmask.live.howl.probe import find_echo, probe

from ..signals import noise, noisy_speech, speech, vowel

RATE, BLOCK = 16000, 160
PRESETS = "default", "low-latency", "neural"


def guarded(source, preset="default", loop=None, *, clip=1.0, closed=(2, np.inf)):
    """For each 10 ms, whether the output was muted, and its RMS.

    `loop` is the path from the speaker, which saturates at `clip`, back to the microphone.
    """
    intake, outlet = Intake(Denoiser(RATE, preset=preset), 1), Outlet(RATE, 1, probe(RATE))
    cards, guard = Cards(intake, outlet, BLOCK, BLOCK), HowlGuard(intake.capture, outlet.playback)
    heard, muted, rms = np.pad(source, (0, RATE)), [], []
    for step in range(len(source) // BLOCK):
        end = (step + 1) * BLOCK
        cards.heard[:, 0] = np.clip(heard[end - BLOCK : end], -1, 1)
        cards.capture()
        cards.play()
        if loop is not None and closed[0] <= step / 100 < closed[1]:
            echo = signal.fftconvolve(np.clip(cards.played[:, 0], -clip, clip), loop)
            heard[end : end + len(echo)] += echo
        if step % 5 == 4:
            guard.check()
        muted.append(outlet.playback.muted)
        rms.append(cards.played.std())
    return np.array(muted, bool), np.array(rms)


def acoustic_path(gain, delay, reverberant):
    path = np.zeros(RATE // 2)
    start = int(delay * RATE)
    path[start] = 1
    if reverberant:
        tail = noise(3000 / RATE, RATE, 0.03, seed=4) * np.exp(-np.arange(3000) / 600)
        path[start + 30 : start + 3030] = tail
        path = signal.sosfilt(signal.butter(2, [300, 6000], "band", fs=RATE, output="sos"), path)
    return path * gain


LOOPS = [(1.2, 0.01, False), (2, 0.1, False), (1.3, 0.03, True), (4, 0.06, True), (30, 0.02, True)]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("loop", LOOPS, ids=str)
def test_a_loop_is_muted_within_half_a_second(preset, loop):
    muted, _ = guarded(noisy_speech(level=0.003)[: 3 * RATE], preset, acoustic_path(*loop))
    assert not muted[:200].any()
    assert muted[250:].all()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("loop", [*LOOPS[1:4], (2, 0.005, True), (10, 0.03, True)], ids=str)
def test_a_loop_whose_speaker_saturates_is_stopped_within_a_second(preset, loop):
    source = noisy_speech(level=0.003)[: 5 * RATE]
    muted, _ = guarded(source, preset, acoustic_path(*loop), clip=0.15)
    assert muted[300:].all()


@pytest.mark.parametrize("loop", [LOOPS[1], LOOPS[2]], ids=str)
def test_the_mute_lasts_as_long_as_the_loop_and_then_lifts(loop):
    source = np.tile(noisy_speech(level=0.003), 2)
    muted, rms = guarded(source, loop=acoustic_path(*loop), closed=(2, 11))
    assert muted[250:1100].all()
    assert rms[400:1100].max() < 0.01
    assert not muted[1500:].any()
    assert rms[1500:].max() > 0.05


@pytest.mark.parametrize("preset", ["default", "neural"])
def test_speech_song_and_a_faint_echo_are_never_muted(preset):
    notes = [
        vowel(1.5, RATE, pitch, vibrato, 0.25)
        for pitch, vibrato in [(110, 0), (220, 0.02), (440, 0), (330, 0.005)]
    ]
    swelling = vowel(2, RATE, 262, 0.01, 0.3) * np.geomspace(0.02, 1, 32000)
    whistle = 0.8 * np.sin(2 * np.pi * 1500 * np.arange(32000) / RATE) * np.linspace(0, 1, 32000)
    song = np.concatenate([np.zeros(8000), *notes, swelling, whistle]).astype(np.float32)
    too_hot = speech() * 0.8 / speech().std() / 2
    for sound in (song + noise(len(song) / RATE), noisy_speech(), too_hot):
        assert not guarded(sound, preset)[0].any()
    assert not guarded(noisy_speech(), preset, acoustic_path(0.2, 0.05, True))[0].any()


def test_music_that_repeats_itself_ever_louder_is_muted_once_for_a_moment():
    beat = vowel(0.11, RATE, 170, 0.2) * np.hanning(1760) + noise(0.11, level=0.03)
    bar = np.concatenate([beat * min(0.05 * 1.5**step, 3) for step in range(25)])
    muted, _ = guarded(np.tile(bar, 4).astype(np.float32))
    assert 0 < muted.sum() <= 60


@pytest.mark.parametrize("rates", [(8000, 48000), (44100, 16000)])
def test_the_probe_measures_a_gain_under_louder_sound_and_across_rates(rates):
    played, rate = rates
    returned = signal.resample(probe(played), rate)
    heard = 0.01 * 0.4 * np.roll(returned, 1234) + noise(1, rate, 0.01) + vowel(1, rate, 150)
    echo = find_echo(heard, rate, 0.01)
    assert echo.is_heard
    assert echo.total == pytest.approx(0.4, abs=0.1)
    assert not find_echo(heard - 0.004 * np.roll(returned, 1234), rate, 0.01).is_heard
