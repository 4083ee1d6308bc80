"""The live callbacks, driven by simulated sound cards."""

import numpy as np
import pytest
import soundfile
from scipy import signal

from benchmarks.servers import wait_for
from benchmarks.simulation import Cards
from rtmask import Denoiser
from rtmask.live import recorder
from rtmask.live.bridge import Bridge
from rtmask.live.howl import HowlDetector

from .signals import SOUND_PRESETS, decibels, largest_step, noise, noisy_speech, speech, vowel


def transparent(input_rate=16000, output_rate=16000, blocks=(128, 128), drift=0.0, channels=(1, 1)):
    bridge = Bridge(
        Denoiser(input_rate, max_attenuation_db=0), channels[0], output_rate, channels[1]
    )
    return bridge, Cards(bridge, *blocks, drift)


def playing(audio):
    """A microphone that hears `audio`, round and round."""
    position = 0

    def microphone(count):
        nonlocal position
        position += count
        return audio[np.arange(position - count, position) % len(audio)]

    return microphone


def tone(hertz, rate):
    return playing((0.5 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)).astype(np.float32))


@pytest.mark.parametrize(
    ("source", "target"),
    [(48000, 48000), (44100, 48000), (48000, 44100), (16000, 48000), (48000, 8000)],
)
@pytest.mark.parametrize("share", [0.02, 0.2, 0.4])
def test_the_resampler_leaves_a_tone_clean(source, target, share):
    bridge, cards = transparent(source, target, (source // 100, target // 100), channels=(2, 2))
    hertz = round(share * min(source, target))
    microphone = tone(hertz, source)
    cards.run(1.02, microphone)
    bridge.playback.steering, bridge.playback.window_frames = 0.001, 0
    output = cards.run(0.2, microphone)
    np.testing.assert_array_equal(output[:, 0], output[:, 1])
    phase = 2 * np.pi * hertz * 1.001 * np.arange(len(output)) / target
    basis = np.stack([np.sin(phase), np.cos(phase)], axis=1)
    fitted = basis @ np.linalg.lstsq(basis, output[:, 0])[0]
    assert decibels(output[:, 0] - fitted, fitted) < -70
    assert decibels(fitted, 0.5 / np.sqrt(2)) == pytest.approx(0, abs=0.05)


def test_the_output_fades_in():
    output = transparent()[1].run(0.5, tone(1000, 16000))[:, 0]
    start = np.flatnonzero(output)[0]
    assert np.abs(output[start : start + 160]).max() < 0.1 < 0.49 < np.abs(output[-160:]).max()


@pytest.mark.parametrize("stalled", ["output", "input"])
def test_delay_returns_after_stalls_without_a_click(stalled):
    bridge, cards = transparent()
    microphone = tone(100, 16000)
    cards.run(4, microphone)
    baseline = bridge.delay
    for _ in range(5):
        during = cards.run(0.3, microphone, stalled=stalled)
        after = cards.run(1, microphone)
        assert bridge.delay == pytest.approx(baseline, abs=0.004)
        # A stalled microphone has itself cut the tone, so only what follows the cut is judged.
        assert largest_step(during if stalled == "input" else after) < 0.03
    assert bridge.playback.dropouts == 5
    assert bridge.playback.lost / 16000 == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize(
    ("drift", "blocks"), [(200e-6, (80, 80)), (-200e-6, (80, 80)), (-200e-6, (256, 100))]
)
def test_drifting_clocks_cause_no_dropout_and_no_growth_in_an_hour(drift, blocks):
    bridge, cards = transparent(8000, 8000, blocks, drift)
    delays = [(cards.run(5), bridge.delay)[1] for _ in range(720)]
    assert (bridge.playback.dropouts, bridge.playback.lost) == (0, 0)
    assert np.mean(delays[-120:]) == pytest.approx(np.mean(delays[:120]), abs=0.002)
    assert max(delays) < 0.025 + 3 * max(blocks) / 8000


def test_the_buffer_grows_until_a_jittery_microphone_is_covered():
    bridge, cards = transparent()

    def jitter(times):
        for _ in range(times):
            cards.run(0.036, stalled="input")
            for _ in range(5):
                cards.capture()
            cards.run(0.96)

    jitter(30)
    dropouts = bridge.playback.dropouts
    jitter(30)
    assert bridge.playback.dropouts == dropouts > 1
    assert bridge.delay < 0.12


def test_the_reported_delay_is_the_measured_one():
    bridge, cards = transparent()
    audio = noise(4, level=0.1)
    output = cards.run(3, playing(audio))[:, 0]
    measured = (
        signal.correlate(output[32000:], audio[: len(output)], "full").argmax()
        - len(output)
        + 1
        + 32000
    )
    assert abs(measured - bridge.delay * 16000) <= 128


def seconds_until_muted(source, preset, loop=None, rate=16000):
    """`loop` is the path from the output back to the microphone. It closes after two seconds."""
    block = rate // 100
    bridge = Bridge(Denoiser(rate, preset=preset), 1, rate, 1)
    cards, detector, talker = (
        Cards(bridge, block, block),
        HowlDetector(bridge.capture),
        playing(source),
    )
    returning = np.zeros(len(source) + 2 * rate, np.float32)
    for step in range(len(source) // block):
        now = slice(step * block, (step + 1) * block)
        cards.heard[:, 0] = np.clip(talker(block) + returning[now], -1, 1)
        cards.capture()
        cards.play()
        if loop is not None and step >= 200:
            echo = signal.fftconvolve(cards.played[:, 0], loop)
            returning[now.stop : now.stop + len(echo)] += echo
        if step % 5 == 4 and detector.is_howling():
            return step / 100 - 2
    return None


def acoustic_path(gain, delay, reverberant, rate=16000):
    path = np.zeros(rate // 2)
    start = int(delay * rate)
    path[start] = 1
    if reverberant:
        path[start + 30 : start + 3030] = noise(3000 / rate, rate, 0.03, seed=4) * np.exp(
            -np.arange(3000) / 600
        )
        path = signal.sosfilt(signal.butter(2, [300, 6000], "band", fs=rate, output="sos"), path)
    return path * gain


@pytest.mark.parametrize("preset", SOUND_PRESETS)
@pytest.mark.parametrize(
    ("gain", "delay", "reverberant"),
    [(1.2, 0.01, False), (2, 0.1, False), (1.3, 0.03, True), (4, 0.06, True), (30, 0.02, True)],
)
def test_a_loop_is_noticed_within_half_a_second(preset, gain, delay, reverberant):
    muted = seconds_until_muted(
        noisy_speech(level=0.003), preset, acoustic_path(gain, delay, reverberant)
    )
    assert muted is not None
    assert 0 <= muted <= 0.5


@pytest.mark.parametrize("preset", SOUND_PRESETS)
def test_speech_song_and_a_faint_echo_are_never_taken_for_a_howl(preset):
    notes = [
        vowel(1.5, 16000, pitch, vibrato, 0.25)
        for pitch, vibrato in [(110, 0), (220, 0.02), (440, 0), (330, 0.005)]
    ]
    swelling = vowel(2, 16000, 262, 0.01, 0.3) * np.geomspace(0.02, 1, 32000)
    whistle = 0.8 * np.sin(2 * np.pi * 1500 * np.arange(32000) / 16000) * np.linspace(0, 1, 32000)
    song = np.concatenate([np.zeros(8000), *notes, swelling, whistle]).astype(np.float32)
    for sound in (
        song,
        song + noise(len(song) / 16000),
        noisy_speech(),
        np.clip(6 * speech(), -1, 1),
    ):
        assert seconds_until_muted(sound, preset) is None
    assert seconds_until_muted(noisy_speech(), preset, acoustic_path(0.2, 0.05, True)) is None


def test_a_recording_too_long_for_one_wav_goes_on_in_another(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_WAV_FRAMES", 1000)
    bridge, cards = transparent()
    writer = recorder.Recorder(tmp_path / "day.wav", bridge.capture)

    cards.run(1, tone(100, 16000))
    wait_for((tmp_path / "day-2.wav").exists)
    cards.run(1, tone(100, 16000))
    writer.close()
    assert (
        sum(soundfile.info(path).frames for path in tmp_path.iterdir())
        == bridge.capture.denoised.written
    )
