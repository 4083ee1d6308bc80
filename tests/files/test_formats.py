"""Whatever FFmpeg decodes is denoised, and keeps its codec, bit rate, depth, rate and speakers."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtmask import denoise, denoise_file
from rtmask.errors import AudioFileError

from ..conftest import need
from ..signals import noisy_speech, pcm
from .media import (
    AUDIO,
    RATE,
    assert_denoised,
    audio_stream,
    decode,
    error_db,
    ffmpeg,
    lag,
    unchanged,
)

FACTS = ("codec_name", "sample_rate", "channels", "bits_per_sample", "bits_per_raw_sample")


def facts(path):
    stream = audio_stream(path)
    return [stream.get(name) for name in FACTS]


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.flac", "Entretien à Zürich [1] 50%d.WAV"])
def test_a_file_gives_the_samples_that_denoise_gives(name):
    soundfile.write(name, AUDIO, RATE)
    output = soundfile.read(denoise_file(name).output, dtype="int16")[0]
    np.testing.assert_array_equal(output, denoise(AUDIO, RATE))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", "-c:a pcm_u8 -af volume=4"),
        ("a.wav", "-c:a pcm_f32le -rf64 always"),
        ("a.wav", "-c:a pcm_mulaw"),
        ("a.wav", "-c:a g722 -ar 16000 -ac 1"),
        ("a.m4a", "-c:a alac"),
        ("a.mov", "-c:a pcm_s24le"),
        ("a.mka", "-c:a flac -ar 44100"),
        ("a.oga", ""),
        ("a.avi", ""),
        ("phone.m4a", ""),
        ("browser.webm", "-live 1"),
        ("aac.mp3", "-f adts"),
        ("aac.dat", "-f ipod"),
    ],
)
def test_the_format_is_kept_and_the_noise_is_not(name, options):
    ffmpeg(f"{options} {name}")
    result, old = denoise_file(name), facts(name)
    assert (result.output.suffix, facts(result.output)) == (Path(name).suffix, old)
    assert (result.not_carried_over, result.notices) == ((), ())
    before, after = (decode(path, channels=old[2]) for path in (name, result.output))
    assert len(after) == pytest.approx(len(before), abs=1152)
    assert_denoised(after, before, int(old[1]))


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("flac", "flac"), ("mp3", "mp3"), ("opus", "opus"), ("ogg", "vorbis"), ("m4a", "aac")],
)
def test_the_extension_chooses_the_format(suffix, codec):
    output = denoise_file("in.wav", f"new/out.{suffix}").output
    assert facts(output)[0] == codec
    assert_denoised(decode(output), AUDIO / 32768)
    back = soundfile.info(denoise_file(output, "back.wav").output)
    assert (back.subtype, back.frames) == ("PCM_16", len(AUDIO))


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp3", "-b:a 320k"), ("a.mp3", "-q:a 2"), ("a.aac", "-b:a 256k"), ("a.ogg", "-q:a 8")],
)
def test_the_bit_rate_is_no_lower(name, options):
    ffmpeg(f"{options} {name}")
    assert 0.95 < unchanged(name).output.stat().st_size / Path(name).stat().st_size < 1.3


@pytest.mark.parametrize("rate", [6000, 384000])
def test_extreme_rates_are_kept(rate):
    audio = pcm(noisy_speech(rate)[: 2 * rate])
    soundfile.write("a.flac", audio, rate)
    output, output_rate = soundfile.read(denoise_file("a.flac", "out.wav").output, dtype="int16")
    assert output_rate == rate
    np.testing.assert_array_equal(output, denoise(audio, rate))


def test_a_rate_or_a_depth_that_the_output_cannot_hold_is_named():
    ffmpeg("-ar 96000 -c:a pcm_f32le a.wav")
    assert denoise_file("a.wav", "a.mp3").not_carried_over == ("the rate (96000 Hz became 48000)",)
    assert denoise_file("a.wav", "a.flac").not_carried_over == ("the depth (f32 became s24)",)
    assert_denoised(decode("a.mp3"), AUDIO / 32768)


@pytest.mark.parametrize(
    ("name", "picture", "output"),
    [
        ("a.mka", "", "a.denoised.mka.flac"),
        ("a.mkv", "-f lavfi -i testsrc=d=1", "a.denoised.mkv.mkv"),
    ],
)
def test_a_codec_that_cannot_be_written_becomes_flac_with_a_notice(name, picture, output):
    ffmpeg(f"{picture} -c:a dca -strict -2 -c:v mpeg4 {name}")
    result = denoise_file(name)
    assert (result.output.name, facts(output)[0]) == (output, "flac")
    assert any("dts" in line for line in result.not_carried_over)
    assert_denoised(decode(output), decode(name))


def test_amr_is_denoised():
    need("sox")
    subprocess.run(["sox", "in.wav", "-r", "8000", "-c", "1", "-C", "7", "a.amr-nb"], check=True)
    result = denoise_file(Path("a.amr-nb").rename("a.amr"))
    assert result.output.name == "a.denoised.amr.flac"
    subprocess.run(["sox", "-t", "amr-nb", "a.amr", "heard.wav"], check=True)
    heard = denoise(decode("heard.wav", channels=1), 8000)
    assert error_db(decode(result.output, channels=1), heard) < -10


def surround(name, layout, speakers):
    """Each speaker has a tone of its own, low enough for the subwoofer."""
    tones = "|".join(f"sin(2*PI*{40 + 10 * number}*t)/4" for number in range(speakers))
    ffmpeg(name, f"-f lavfi -i aevalsrc='{tones}':c='{layout}':d=1:s=48000".replace("'", ""))


def tone_at_each_speaker(path):
    audio = decode(path, "-channel_layout hexadecagonal+LFE", 17)[:48000]
    spectra = np.abs(np.fft.rfft(audio, 48000, axis=0))
    return list(np.where(spectra.max(axis=0) > 1000, spectra.argmax(axis=0), 0))


@pytest.mark.parametrize(
    ("layout", "speakers", "source", "output"),
    [
        ("5.1", 6, "a.wav", "b.ogg"),
        ("5.1", 6, "a.wav", "b.opus"),
        ("5.1", 6, "a.ogg", "b.wav"),
        ("7.1", 8, "a.wav", "b.wav"),
        ("7.1", 8, "a.wav", "b.ogg"),
        ("4.0", 4, "a.wav", "b.flac"),
        ("4.0", 4, "a.wav", "b.opus"),
        ("5.0", 5, "a.wav", "b.opus"),
        ("quad", 4, "a.webm", "b.webm"),
        ("quad", 4, "a.mkv", "b.mkv"),
    ],
)
def test_each_channel_keeps_its_speaker(layout, speakers, source, output):
    surround(source, layout, speakers)
    result = unchanged(source, output)
    assert len({*tone_at_each_speaker(source)}) == speakers + 1
    assert tone_at_each_speaker(output) == tone_at_each_speaker(source)
    is_same = audio_stream(output)["channel_layout"] == layout
    assert bool(result.not_carried_over) != is_same


def test_a_rare_layout_is_not_mixed_down_where_its_channels_fit():
    surround("a.wav", "6.1", 7)
    assert audio_stream(unchanged("a.wav", "a.m4a").output)["channels"] == 7


def test_too_many_channels_for_the_output_are_mixed_down_with_a_notice_or_refused():
    surround("a.wav", "5.1", 6)
    assert unchanged("a.wav", "a.mp3").not_carried_over == (
        "the speaker layout (5.1 became stereo)",
    )
    assert lag(decode("a.mp3"), decode("a.wav", "-ac 2")) == 0
    soundfile.write("array.wav", np.zeros((800, 20)), 8000)
    with pytest.raises(AudioFileError, match=r"20 channels.*use \.wav"):
        denoise_file("array.wav", "a.flac")
