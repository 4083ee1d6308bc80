"""Guarantees about the stream, for every preset."""

import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rtmask
from corpus.measures import area_under_roc, is_speech
from rtmask import Denoiser, denoise
from rtmask.engine import layout
from rtmask.jit.structs import Row, is_struct
from rtmask.stages.catalogue import NOISE_TRACKERS

from .signals import (
    band,
    decibels,
    largest_step,
    noise,
    noisy_speech,
    pause_drop,
    pcm,
    span,
    speech,
)

RATES = [4000, 6000, 8000, 11025, 16000, 22050, 44100, 48000, 96000, 192000, 384000]
VARIANTS = [{"preset": preset} for preset in rtmask.PRESETS]
VARIANTS += [
    {"preset": preset, "estimator": name}
    for preset in ("paper", "default")
    for name in rtmask.ESTIMATORS
]
VARIANTS += [
    {"preset": preset, "noise_tracker": name}
    for preset in ("paper", "default", "neural")
    for name in NOISE_TRACKERS
    if name != rtmask.PRESETS[preset].noise_tracker
]


def name_of(settings):
    return "/".join(settings.values())


every_preset = pytest.mark.parametrize("preset", rtmask.PRESETS)
every_variant = pytest.mark.parametrize("settings", VARIANTS, ids=name_of)


@every_variant
def test_any_chunking_gives_identical_samples(settings):
    audio = noisy_speech()
    cuts = np.cumsum([0, 1, 0, *np.random.default_rng(1).integers(0, 5001, 50)])
    blocks, denoiser = np.split(audio, cuts), Denoiser(16000, **settings)
    outputs = [denoiser.process(block) for block in blocks]
    assert [len(output) for output in outputs] == [len(block) for block in blocks]
    streamed = np.concatenate([*outputs, denoiser.flush()])[denoiser.delay :]
    np.testing.assert_array_equal(streamed, denoise(audio, 16000, **settings))


@given(
    rate=st.integers(4000, 384000),
    preset=st.sampled_from(list(rtmask.PRESETS)),
    block_size=st.none() | st.integers(1, 1000),
    multiples=st.lists(st.integers(0, 9), min_size=1, max_size=12),
    channels=st.integers(1, 3),
)
def test_no_attenuation_is_exactly_a_delay(rate, preset, block_size, multiples, channels):
    denoiser = Denoiser(rate, channels, preset, block_size, max_attenuation_db=0)
    lengths = np.multiply(multiples, block_size or 137)
    audio = np.random.default_rng(rate).integers(-32768, 32768, (lengths.sum(), channels), np.int16)
    outputs = [denoiser.process(block) for block in np.split(audio, lengths.cumsum()[:-1])]
    delayed = np.pad(audio, ((denoiser.delay, 0), (0, 0)))
    np.testing.assert_array_equal(np.concatenate([*outputs, denoiser.flush()]), delayed)
    np.testing.assert_array_equal(denoise(audio, rate, preset=preset, max_attenuation_db=0), audio)


@pytest.mark.parametrize(("block_size", "delay"), [(None, 959), (480, 480), (960, 480), (128, 928)])
def test_delay_depends_on_the_promised_block_size(block_size, delay):
    assert Denoiser(48000, block_size=block_size).delay == delay


@pytest.mark.parametrize("rate", RATES)
def test_low_latency_trails_by_at_most_5_ms(rate):
    assert Denoiser(rate, preset="low-latency").delay <= 0.005 * rate


@every_preset
def test_every_rate_sounds_alike(preset):
    drops = []
    for rate in RATES:
        audio = noisy_speech(rate, 0.01 * (rate / 16000) ** 0.5)
        output = denoise(audio, rate, preset=preset)
        assert output.shape == audio.shape
        drops.append(pause_drop(audio, output, rate))
    assert min(drops) > 10
    assert np.ptp(drops) < 3


@every_preset
@pytest.mark.parametrize("rate", [rate for rate in RATES if rate >= 8000])
def test_the_top_band_is_kept(preset, rate):
    clean, top = speech(rate), (0.4 * rate, 0.47 * rate)
    # Hiss that comes and goes with the voice, as the top of a fricative does.
    envelope = np.convolve(np.abs(band(speech(), 16000, 4000, 7500)), np.ones(160) / 160, "same")
    hiss = band(noise(len(clean) / rate, rate, 1, seed=3), rate, min(top[0], 19200), top[1])
    clean += (
        hiss * np.interp(np.arange(len(clean)) / rate * 16000, range(len(envelope)), envelope)
    ).astype(np.float32)
    output = denoise(clean + noise(len(clean) / rate, rate, 3e-4), rate, preset=preset)
    assert decibels(band(output, rate, *top), band(clean, rate, *top)) > -3


@every_preset
@pytest.mark.parametrize("length", [0, 1, 159, 161])
def test_short_signals_keep_their_length_and_tail(preset, length):
    audio = np.full(length, 0.5, np.float32)
    assert denoise(audio, 16000, preset=preset).shape == (length,)
    np.testing.assert_allclose(
        denoise(audio, 16000, preset=preset, max_attenuation_db=0), audio, atol=1e-6
    )


@every_preset
def test_sound_up_to_the_last_sample_is_there(preset):
    audio = noisy_speech(level=0.002)
    audio = audio[: np.abs(audio).argmax() + 7]
    assert decibels(denoise(audio, 16000, preset=preset)[-80:], audio[-80:]) > -3


@every_variant
def test_two_minutes_of_zeros_leave_no_trace(settings):
    denoiser, audio = Denoiser(8000, **settings), noisy_speech(8000)
    assert not denoiser.process(np.zeros(120 * 8000, np.float32)).any()
    assert denoiser.speech_probability == 0
    np.testing.assert_array_equal(
        denoiser.process(audio), Denoiser(8000, **settings).process(audio)
    )


def floats_in(struct):
    """Views of every float that a struct holds or leads to."""
    for name, (offset, kind) in struct.fields.items():
        if kind is float:
            yield np.frombuffer(struct.arena.memory, np.float32, 1, struct.start + offset)
        elif kind is Row and name not in ("packed", "spare"):  # those hold pairs of integers
            yield getattr(struct, name)
        elif is_struct(kind) and getattr(struct, name).start != struct.start:
            yield from floats_in(getattr(struct, name))


@pytest.mark.parametrize(
    "settings", [each for each in VARIANTS if "estimator" not in each], ids=name_of
)
@pytest.mark.parametrize("sound", ["zeros", "subnormal", "faint", "dc", "tone", "noise"])
def test_the_state_never_turns_subnormal(settings, sound):
    """Subnormal numbers are what would make silence cost more than speech."""
    levels = {"zeros": 0.0, "subnormal": 1e-40, "faint": 1e-11, "dc": 0.25}
    second = np.full(8000, levels.get(sound, 0), np.float32)
    second += {"tone": np.resize([0.25, 0, -0.25, 0], 8000), "noise": noise(1, 8000)}.get(sound, 0)
    denoiser = Denoiser(8000, **settings)
    stream, steps = denoiser._stream, denoiser._plan.steps
    states = [
        layout.state_type(step.function)(stream.arena, stream.stages[index].state.start)
        for index, step in enumerate(steps)
    ]
    views = [view for struct in (stream, *states) for view in floats_in(struct)]
    assert sum(map(len, views)) > 4000

    denoiser.process(noisy_speech(8000) * 2**31)
    # A quick decay is subnormal for only a few hops, and the slowest gets there in over a minute.
    for block in [*second.reshape(-1, 80), *[second] * 90]:
        denoiser.process(block)
        sizes = np.abs(np.concatenate(views))
        assert not np.isnan(sizes).any()
        assert not ((sizes > 0) & (sizes < np.finfo(np.float32).tiny)).any()


@every_variant
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e30])
def test_a_bad_sample_is_forgotten_within_half_a_second(settings, bad):
    audio = noisy_speech()
    spoilt = audio.copy()
    spoilt[40000] = bad
    output, normal = denoise(spoilt, 16000, **settings), denoise(audio, 16000, **settings)
    assert np.abs(output).max() < 1
    assert decibels((output - normal)[48000:], normal[48000:]) < -25


@every_preset
@pytest.mark.parametrize("dtype", [np.int16, np.int32])
def test_full_scale_saturates_and_never_wraps(preset, dtype):
    top = np.iinfo(dtype).max
    clipped = np.clip(noisy_speech(level=0.001).astype(np.float64) * 30, -1, 1)
    output = denoise((clipped * top).astype(dtype), 16000, preset=preset)
    unbounded = denoise(clipped, 16000, preset=preset)
    assert np.abs(unbounded).max() > 1
    np.testing.assert_allclose(output / top, np.clip(unbounded, -1, 1), atol=0.05)


@every_preset
def test_gains_do_not_depend_on_level_or_type(preset):
    whole = pcm(noisy_speech())
    expected = denoise(whole / 32768, 16000, preset=preset)
    for audio, scale in [
        (whole, 32768),
        (whole.astype(np.int32) << 16, 2**31),
        (whole.astype(np.float32), 32768),
        (whole / np.float32(32768e3), 1e-3),
    ]:
        output = denoise(audio, 16000, preset=preset)
        assert output.dtype == audio.dtype
        assert decibels(output / scale - expected, expected) < -55
    assert (
        denoise(whole.tobytes(), 16000, preset=preset)
        == denoise(whole, 16000, preset=preset).tobytes()
    )


@every_preset
def test_channels_are_independent(preset):
    first, second = noisy_speech(), noisy_speech(seed=1)[::-1]
    audio = np.stack([first, first, np.zeros_like(first), second], axis=1)
    for together, alone in zip(denoise(audio, 16000, preset=preset).T, audio.T, strict=True):
        np.testing.assert_array_equal(together, denoise(alone, 16000, preset=preset))


@every_preset
def test_linked_channels_share_one_gain(preset):
    left, right = noisy_speech(), noisy_speech(seed=1) - 0.8 * speech()
    audio = np.stack([left, right, left + right], axis=1)
    linked = denoise(audio, 16000, preset=preset, link_channels=True)
    np.testing.assert_allclose(linked[:, 0] + linked[:, 1], linked[:, 2], atol=1e-5)
    assert pause_drop(audio, linked, 16000) > 10
    separate = denoise(audio, 16000, preset=preset)
    assert np.abs(separate[:, 0] + separate[:, 1] - separate[:, 2]).max() > 1e-3


@every_preset
def test_instances_on_threads_share_nothing(preset):
    def run(seed):
        denoiser = Denoiser(16000, preset=preset)
        return np.concatenate(
            [denoiser.process(block) for block in np.array_split(noisy_speech(seed=seed), 20)]
        )

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(
            list(pool.map(run, range(8))), [run(seed) for seed in range(8)]
        )


@every_preset
def test_a_pickle_carries_on_in_another_process(preset):
    audio, denoiser = noisy_speech(), Denoiser(16000, preset=preset, max_attenuation_db=15)
    denoiser.process(audio[:33333])
    program = (
        "import pickle, sys; d, x = pickle.load(sys.stdin.buffer);"
        " sys.stdout.buffer.write(d.process(x))"
    )
    resumed = subprocess.check_output(
        [sys.executable, "-c", program], input=pickle.dumps((denoiser, audio[33333:]))
    )
    assert resumed == denoiser.process(audio[33333:]).tobytes()


@every_preset
def test_an_hour_changes_nothing(preset):
    minute = np.resize(noisy_speech(8000), 60 * 8000)
    denoiser, output = Denoiser(8000, preset=preset), np.empty_like(minute)
    denoiser.process(minute)
    early = denoiser.process(minute)
    tracemalloc.start()
    for _ in range(58):
        denoiser.process(minute, out=output)
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert allocated < 2000
    assert decibels(output - early, early) < -25
    assert abs(decibels(output, early)) < 0.1


@every_preset
def test_reset_forgets_the_signal_and_keeps_the_settings(preset):
    audio, denoiser = noisy_speech(), Denoiser(16000, preset=preset)
    denoiser.max_attenuation_db = 9
    first = denoiser.process(audio)
    denoiser.reset()
    np.testing.assert_array_equal(denoiser.process(audio), first)


@every_preset
def test_changing_the_attenuation_does_not_click(preset):
    hum = (0.3 * np.sin(2 * np.pi * 50 * np.arange(48000) / 16000)).astype(np.float32)
    denoiser, outputs = Denoiser(16000, preset=preset), []
    for limit, block in zip(
        [18, 18, 18, 0, 18, 0], np.split(hum + noise(3, level=1e-4), 6), strict=True
    ):
        denoiser.max_attenuation_db = limit
        outputs.append(denoiser.process(block))
    output = np.concatenate(outputs)
    assert decibels(output[span(2.2, 2.5)], hum) < -10
    assert decibels(output[span(2.7, 3)], hum) == pytest.approx(0, abs=0.1)
    if preset != "paper":  # with no synthesis window, its frames' edges always show a little
        assert largest_step(output[span(1, None)]) < 1.3 * largest_step(hum)


@every_preset
def test_speech_probability_tells_speech_from_noise(preset):
    denoiser = Denoiser(16000, preset=preset)
    found = np.array(
        [
            (denoiser.process(block), denoiser.speech_probability)[1]
            for block in noisy_speech().reshape(-1, 160)
        ]
    )
    truth = is_speech(speech(), 16000)
    assert 0 <= found.min() <= found.max() <= 1
    assert area_under_roc(truth, found) > 0.9
    assert found[-100:].max() < 0.5 < np.median(found[truth])
