"""What is particular to the neural presets. The stream and sound tests cover them too."""

import numpy as np
import pytest

from corpus.mixtures import in_room
from corpus.reading import resample
from rtmask import Denoiser, denoise
from rtmask.clips import load_clip
from rtmask.neural.weights import FOLDER

from .signals import NEURAL_PRESETS, band, decibels, noise, noisy_speech, span, speech, vowel

RATE = 16000
every_network = pytest.mark.parametrize("preset", NEURAL_PRESETS)


def words():
    return speech()[span(0.7, 7.5)]


def raised(audio, factor):
    return resample(audio, RATE, RATE / factor)


def in_a_quiet_room(*parts):
    audio = np.concatenate(parts, dtype=np.float32)
    return audio + noise(len(audio) / RATE, level=2e-4)


@pytest.mark.parametrize(("name", "most"), [("small", 1e6), ("large", 1.5e6), ("low-latency", 1e6)])
def test_the_weights_are_small(name, most):
    assert len((FOLDER / f"{name}.npz").read_bytes()) < most


@every_network
@pytest.mark.parametrize("room_level", [0, 3e-5, 1e-3])
def test_typing_goes_and_the_voice_stays_however_quiet_the_room(preset, room_level):
    clip, rate = load_clip("typing")
    clean = speech()
    keys = clip - clean
    keys *= np.convolve(np.abs(keys) > 0.02, np.ones(300), "same") > 0
    noisy = clean + keys + noise(len(clean) / rate, level=room_level)
    output = denoise(noisy, rate, preset=preset)
    assert decibels(denoise(noisy - clean, rate, preset=preset), noisy - clean) < -18
    # Straight after a sentence it is readier to take a click for a consonant.
    assert decibels(output[-rate:], noisy[-rate:]) < -12
    assert abs(decibels(output, clean)) < 1.5


@every_network
@pytest.mark.parametrize(
    "sound",
    [
        lambda: vowel(2, RATE, 520, 0.02, level=0.07),
        lambda: vowel(1.5, RATE, 900, 0.03, level=0.15),
        lambda: raised(words(), 2.6),
    ],
    ids=["a soprano", "a scream", "speech at 560 Hz"],
)
def test_a_raised_voice_is_kept_and_so_is_the_speech_after_it(preset, sound):
    lead, outburst = words()[span(0, 2)], sound()
    audio = in_a_quiet_room(lead, outburst, words())
    output, end = denoise(audio, RATE, preset=preset), len(lead) + len(outburst)
    assert decibels(output[len(lead) : end], outburst) > -3
    assert decibels(output[end:], words()) > -3


@every_network
@pytest.mark.parametrize("slope", [0, 1])
def test_quiet_speech_is_kept_just_after_a_loud_noise_stops(preset, slope):
    quiet = words() / 10
    output = denoise(in_a_quiet_room(noise(10, level=0.1, slope=slope), quiet), RATE, preset=preset)
    assert decibels(output[span(10, 11)], quiet[:RATE]) > -4


@pytest.mark.parametrize("preset", ["neural", "neural-large", "nearest-talker"])
@pytest.mark.parametrize("hertz", [(350, 440), (1000,), (2400,)], ids=["dial", "beep", "whistle"])
def test_tones_count_as_noise(preset, hertz):
    tone = 0.03 * np.sin(2 * np.pi * np.outer(hertz, np.arange(3 * RATE) / RATE)).sum(0)
    output = denoise(in_a_quiet_room(words(), np.zeros(RATE), tone), RATE, preset=preset)
    assert decibels(output[-2 * RATE :], tone) < -10


def second_voice(seconds):
    """Deeper than the user's, and 12 dB quieter."""
    return np.resize(raised(words(), 0.62), seconds * RATE) / 4


@pytest.mark.parametrize("preset", ["default", "low-latency", *NEURAL_PRESETS[:3]])
def test_a_quiet_second_speaker_is_kept_as_in_an_interview(preset):
    output = denoise(in_a_quiet_room(words(), second_voice(4)), RATE, preset=preset)
    assert decibels(output[-4 * RATE :], second_voice(4)) > -1


@pytest.mark.parametrize("direct_db", [60, -3], ids=["dry", "far"])
def test_nearest_talker_removes_another_voice_and_answers_for_its_user(direct_db):
    other = in_room(second_voice(4), RATE, 0.5, direct_db, seed=0)
    other *= second_voice(4).std() / other.std()
    audio = in_a_quiet_room(words(), np.zeros(RATE // 2), other, words())
    denoiser, blocks, heard = Denoiser(RATE, preset="nearest-talker", block_size=160), [], []
    for block in audio.reshape(-1, 160):
        blocks.append(denoiser.process(block))
        heard.append(denoiser.speech_probability > 0.5)
    output = np.concatenate(blocks)
    assert decibels(output[span(7.3, 11.3)], other) < -15
    assert decibels(output[span(11.3, None)], words()) > -1
    assert np.mean(heard[730:1130]) < 0.1 < 0.7 < np.mean(heard[1130:])


def test_after_a_minutes_silence_the_other_talker_is_the_nearest_until_the_user_is_back():
    audio = in_a_quiet_room(words(), second_voice(70), words(), second_voice(3))
    output = denoise(audio, RATE, preset="nearest-talker")
    late, back, after = span(67, 76), span(76.8, 83.6), span(84, None)
    assert decibels(output[late], audio[late]) > -3
    assert decibels(output[back], audio[back]) > -1
    assert decibels(output[after], audio[after]) < -10


@pytest.mark.parametrize("second", [1, 0, -1], ids=["equal", "dead", "inverted"])
def test_linked_channels_sound_like_one_whatever_the_other_holds(second):
    clean, noisy = speech(), noisy_speech()
    pair = np.stack([noisy * second, noisy], axis=1)
    linked = denoise(pair, RATE, preset="neural", link_channels=True)[:, 1]
    alone = denoise(noisy, RATE, preset="neural")
    # Channels that cancel leave the network without phase, and it does a little worse.
    assert decibels(linked - clean, alone - clean) < (1 if second < 0 else 0.01)


@every_network
def test_hiss_above_a_wideband_voice_does_not_rise_with_its_words(preset):
    hiss = noise(len(speech()) / RATE, 48000, level=0.015)
    output = denoise(speech(48000) + hiss, 48000, preset=preset)
    assert decibels(*(band(audio, 48000, 12000, 20000) for audio in (output, hiss))) < -21


@every_network
def test_clicks_during_words_are_removed_above_8_khz(preset):
    voice = speech(48000)[span(0, 7.5, 48000)]
    since_click = np.arange(len(voice)) / 48000 % 0.17
    clicks = noise(7.5, 48000, level=0.15) * np.exp(-since_click / 0.004).astype(np.float32)
    output = denoise(voice + clicks + noise(7.5, 48000, 2e-4, seed=1), 48000, preset=preset)
    assert decibels(*(band(audio, 48000, 8500, 20000) for audio in (output, clicks))) < -12


@every_network
def test_speech_keeps_its_level_in_a_room(preset):
    voice = in_room(speech(), RATE, 0.4, 5, seed=1)
    assert decibels(denoise(in_a_quiet_room(voice), RATE, preset=preset), voice) > -1.5
