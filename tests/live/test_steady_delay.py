"""Whatever the devices' clocks do, the sound stays clean and its delay bounded."""

import numpy as np
import pytest
from scipy import signal

from ..signals import decibels, largest_step, noise
from .simulated import playing, tone, transparent


@pytest.mark.parametrize(
    ("source", "target"),
    [(48000, 48000), (44100, 48000), (48000, 44100), (16000, 48000), (48000, 8000)],
)
@pytest.mark.parametrize("share", [0.02, 0.2, 0.4])
def test_the_resampler_leaves_a_tone_clean(source, target, share):
    cards = transparent(source, target, (source // 100, target // 100), channels=(2, 2))
    hertz = round(share * min(source, target))
    microphone = tone(hertz, source)
    cards.run(1.02, microphone)
    cards.outlet.reader.steering, cards.outlet.reader.window_length = 0.001, 0
    output = cards.run(0.2, microphone)
    np.testing.assert_array_equal(output[:, 0], output[:, 1])
    phase = 2 * np.pi * hertz * 1.001 * np.arange(len(output)) / target
    basis = np.stack([np.sin(phase), np.cos(phase)], axis=1)
    fitted = basis @ np.linalg.lstsq(basis, output[:, 0])[0]
    assert decibels(output[:, 0] - fitted, fitted) < -70
    assert decibels(fitted, 0.5 / np.sqrt(2)) == pytest.approx(0, abs=0.05)


def test_the_output_fades_in():
    output = transparent().run(0.5, tone(1000, 16000))[:, 0]
    start = np.flatnonzero(output)[0]
    assert np.abs(output[start : start + 48]).max() < 0.1 < 0.49 < np.abs(output[-160:]).max()


@pytest.mark.parametrize("stalled", ["output", "input"])
def test_delay_returns_after_stalls_without_a_click(stalled):
    cards = transparent()
    microphone = tone(100, 16000)
    cards.run(4, microphone)
    baseline = cards.outlet.delay
    for _ in range(5):
        during = cards.run(0.3, microphone, stalled=stalled)
        after = cards.run(1, microphone)
        assert cards.outlet.delay == pytest.approx(baseline, abs=0.004)
        # A stalled microphone has itself cut the tone, so only what follows the cut is judged.
        assert largest_step(during if stalled == "input" else after) < 0.03
    assert cards.outlet.reader.dropouts == 5
    assert cards.outlet.reader.lost / 16000 == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize(("drift", "blocks"), [(200e-6, (80, 80)), (-200e-6, (256, 100))])
def test_drifting_clocks_cause_no_dropout_and_no_growth_in_an_hour(drift, blocks):
    cards = transparent(8000, 8000, blocks, drift)
    delays = [(cards.run(5), cards.outlet.delay)[1] for _ in range(720)]
    assert (cards.outlet.reader.dropouts, cards.outlet.reader.lost) == (0, 0)
    assert np.mean(delays[-120:]) == pytest.approx(np.mean(delays[:120]), abs=0.002)
    assert max(delays) < 0.025 + 3 * max(blocks) / 8000


def test_the_buffer_grows_until_a_jittery_microphone_is_covered():
    cards = transparent()

    def jitter(times):
        for _ in range(times):
            cards.run(0.036, stalled="input")
            for _ in range(5):
                cards.capture()
            cards.run(0.96)

    jitter(30)
    dropouts = cards.outlet.reader.dropouts
    jitter(30)
    assert cards.outlet.reader.dropouts == dropouts > 1
    assert cards.outlet.delay < 0.12


def test_the_reported_delay_is_the_measured_one():
    cards = transparent()
    audio = noise(4, level=0.1)
    output = cards.run(3, playing(audio))[:, 0]
    measured = (
        signal.correlate(output[32000:], audio[: len(output)], "full").argmax()
        - len(output)
        + 1
        + 32000
    )
    assert abs(measured - cards.outlet.delay * 16000) <= 128
