"""What a listener would notice, for the presets that are meant for listening."""

import io
import subprocess

import numpy as np
import pytest
import soundfile

from corpus import measures
from corpus.mixtures import from_first_word
from corpus.reading import resample
from corpus.turns import count_starts, is_open
from rtmask import PRESETS, denoise

from .conftest import need
from .signals import SOUND_PRESETS, band, decibels, noise, noisy_speech, span, speech, vowel

pytestmark = pytest.mark.parametrize("preset", SOUND_PRESETS)
RATE = 16000


def gain_db(audio, preset, part, rate=RATE, **settings):
    return decibels(denoise(audio, rate, preset=preset, **settings)[part], audio[part])


@pytest.mark.parametrize("start", [0.0, 0.2, 0.9, 2.1, 4.4])
def test_speech_from_the_first_sample_keeps_its_first_word(preset, start):
    clean = from_first_word(speech()[span(0.7 + start, None)], RATE)
    output = denoise(clean + noise(len(clean) / RATE, slope=1), RATE, preset=preset)
    assert decibels(output[span(0, 0.3)], clean[span(0, 0.3)]) > -3


@pytest.mark.parametrize("offset", [0, 77])
def test_suppression_is_back_at_once_after_a_mute(preset, offset):
    sound = noise(6)
    audio = np.concatenate(
        [sound[: 3 * RATE + offset], np.zeros(10 * RATE, np.float32), sound[3 * RATE :]]
    )
    assert gain_db(audio, preset, span(13.2, 13.5)) < gain_db(audio, preset, span(2, 3)) + 2


@pytest.mark.parametrize("slope", [0, 1])
def test_a_fan_that_starts_is_suppressed_within_two_seconds(preset, slope):
    audio = noise(12, slope=slope)
    audio[4 * RATE :] *= 10 ** (15 / 20)
    assert gain_db(audio, preset, span(6, 6.3)) < gain_db(audio, preset, span(10, 12)) + 3


def test_an_opening_s_is_not_cut_off(preset):
    clean = speech()  # its first word is "sorry"
    output = denoise(noisy_speech(level=0.005), RATE, preset=preset)
    hiss = [band(audio, RATE, 4000, 7500)[span(0.7, 0.85)] for audio in (output, clean)]
    assert decibels(*hiss) > -3


@pytest.mark.parametrize("rate", [16000, 48000])
def test_an_s_as_the_very_first_sound_is_kept(preset, rate):
    clean = speech(rate)[span(0.72, None, rate)]
    audio = clean + noise(len(clean) / rate, rate, 0.002, slope=1)
    assert gain_db(audio, preset, span(0, 0.08, rate), rate) > -3


def test_a_fading_sentence_keeps_its_end(preset):
    # Under `nearest-talker`, a voice that is 8 dB down is by definition someone else's.
    clean, fade_db = speech(), -7 if PRESETS[preset].nearest else -15
    clean *= np.float32(
        10 ** (np.interp(np.arange(len(clean)) / RATE, [5, 7.3], [0, fade_db]) / 20)
    )
    output = denoise(clean + noise(len(clean) / RATE, level=0.003), RATE, preset=preset)
    assert decibels(output[span(6.8, 7.6)], clean[span(6.8, 7.6)]) > -3


def test_clean_speech_is_left_alone(preset):
    clean = speech()
    output = denoise(clean, RATE, preset=preset)
    assert abs(decibels(output, clean)) < 0.5
    assert measures.pesq(clean, output, RATE) >= 4.2


@pytest.mark.parametrize(
    ("voice", "drive"),
    [("en+whisper", 1), ("de+f2", 1), ("en+m3", 8)],
    ids=["whispered", "german", "shouted"],
)
def test_other_ways_of_speaking_are_kept(preset, voice, drive):
    need("espeak-ng")
    text = (
        "Guten Morgen, wie geht es Ihnen heute?"
        if voice.startswith("de")
        else "Please keep this, she said, and shut the door."
    )
    wave = subprocess.check_output(["espeak-ng", "--stdout", "-v", voice, text])
    spoken = resample(*soundfile.read(io.BytesIO(wave), dtype="float32"), RATE)
    clean = np.pad(np.tanh(spoken * drive), (RATE // 2, 0))
    assert (
        gain_db(clean + noise(len(clean) / RATE, level=clean.std() / 300), preset, slice(None)) > -1
    )


@pytest.mark.parametrize(("pitch", "vibrato"), [(105, 0), (130, 0.01), (196, 0), (260, 0.02)])
def test_a_held_vowel_stays(preset, pitch, vibrato):
    held = vowel(3, RATE, pitch, vibrato)
    output = denoise(noise(5, slope=1) + np.pad(held, (2 * RATE, 0)), RATE, preset=preset)[
        2 * RATE :
    ]
    for part in (span(0.1, 1), span(1, 2), span(2.5, 2.98)):
        assert decibels(output[part], held[part]) > -3
        assert decibels(*(band(audio, RATE, 1000, 3000)[part] for audio in (output, held))) > -3


@pytest.mark.parametrize("rate", [4000, 6000, 384000])
def test_the_outermost_rates_keep_a_voice_and_remove_noise(preset, rate):
    held = vowel(3, RATE, 105, 0.01)
    audio = resample(noise(5, slope=1) + np.pad(held, (2 * RATE, 0)), RATE, rate)
    assert gain_db(audio, preset, span(1.5, 1.9, rate), rate) < -18
    assert gain_db(audio, preset, span(4.5, 4.98, rate), rate) > -3
    clean = speech(rate)
    assert decibels(denoise(clean, rate, preset=preset), clean) > -1


@pytest.mark.parametrize("slope", [0, 1, 1.7], ids=["white", "pink", "fan"])
def test_steady_noise_falls_evenly_and_no_further_than_asked(preset, slope):
    audio, settled = noise(8, slope=slope), span(2, 7.9)
    output = denoise(audio, RATE, preset=preset)
    assert (
        -PRESETS[preset].max_attenuation_db - 0.1 < decibels(output[settled], audio[settled]) < -18
    )
    lows = (band(sound, RATE, 75, 200)[settled] for sound in (output, audio))
    assert decibels(*lows) < -18
    assert measures.kurtosis_ratio(audio[settled], output[settled], RATE) < 1.5
    assert gain_db(audio, preset, settled, max_attenuation_db=12) == pytest.approx(-12, abs=0.3)


@pytest.mark.parametrize("kind", ["50 Hz", "60 Hz", "offset", "rumble"])
def test_hum_offset_and_rumble_are_removed(preset, kind):
    time = np.arange(6 * RATE) / RATE
    if kind.endswith("Hz"):
        sound = sum(
            0.05 / n * np.sin(2 * np.pi * int(kind[:2]) * n * time + n**2) for n in range(1, 12)
        )
    else:
        sound = 0.2 if kind == "offset" else band(noise(6, level=1), RATE, 15, 90)
    assert gain_db(sound + noise(6, level=0.001), preset, span(2, 5.9)) < -18


def test_clatter_starts_no_turn_and_a_turn_ends_with_the_speech(preset):
    knocks = noise(10, level=0.2, seed=1) * np.exp(-(np.arange(10 * RATE) % 2400) / 150)
    assert count_starts(is_open(noise(10, level=0.002) + knocks, RATE, preset)) == 0
    gate, spoken = is_open(noisy_speech(), RATE, preset), measures.is_speech(speech(), RATE)
    assert gate[spoken].mean() > 0.9
    assert not gate[np.flatnonzero(spoken)[-1] + 50 :].any()


def test_an_offset_does_not_buzz_under_speech(preset):
    audio = noisy_speech()
    change = denoise(audio + 0.3, RATE, preset=preset) - denoise(audio, RATE, preset=preset)
    assert decibels((change - change[span(3, 7)].mean())[span(3, 7)], audio) < -30


def test_quality_is_alike_at_every_wideband_rate_and_well_above_the_input(preset):
    # Resampling dulls the top of the band, so every rate is given audio that has been through it.
    clean, noisy = speech(), resample(resample(noisy_speech(), RATE, 48000), 48000, RATE)
    scores = [
        measures.pesq(
            clean,
            resample(denoise(resample(noisy, RATE, rate), rate, preset=preset), rate, RATE),
            RATE,
        )
        for rate in (16000, 44100, 48000)
    ]
    assert np.ptp(scores) <= 0.05
    assert min(scores) > measures.pesq(clean, noisy, RATE) + 0.4
