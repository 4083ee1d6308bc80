"""Telephone bytes go in and out as FFmpeg reads and writes them."""

import subprocess

import numpy as np
import pytest

from rtmask import Denoiser, denoise

from .conftest import need
from .signals import decibels, noise, noisy_speech, pcm, span

pytestmark = pytest.mark.parametrize("encoding", ["mulaw", "alaw"])


def ffmpeg(data, source, target):
    need("ffmpeg")
    command = f"ffmpeg -v error -f {source} -ar 8000 -i - -f {target} -"
    return subprocess.check_output(command.split(), input=bytes(data))


def samples(data, encoding):
    return np.frombuffer(ffmpeg(data, encoding, "s16le"), np.int16)


def test_every_code_is_decoded_as_by_ffmpeg(encoding):
    codes, denoiser = bytes(range(256)), Denoiser(8000, encoding=encoding, max_attenuation_db=0)
    found = []
    for start in (0, 128):  # what goes in as bytes is still inside when an array follows
        denoiser.process(codes[start : start + 128])
        found.append(denoiser.process(np.zeros(denoiser.delay, np.int16))[-128:])
    np.testing.assert_array_equal(np.concatenate(found), samples(codes, encoding))


def test_every_sample_is_encoded_as_by_ffmpeg(encoding):
    every = np.arange(-(2**15), 2**15, dtype=np.int16)
    denoiser, found = Denoiser(8000, encoding=encoding, max_attenuation_db=0), b""
    for block in every.reshape(-1, 128):
        denoiser.process(block)
        found += denoiser.process(bytes(denoiser.delay))[-128:]
    assert found == ffmpeg(every, "s16le", encoding)


def test_packets_equal_converting_before_and_after(encoding):
    data = ffmpeg(pcm(noisy_speech(8000)), "s16le", encoding)
    denoiser = Denoiser(8000, encoding=encoding, block_size=160)
    packets = [denoiser.process(data[start : start + 160]) for start in range(0, len(data), 160)]
    streamed = b"".join([*packets, denoiser.flush()])[denoiser.delay :]
    assert streamed == denoise(data, 8000, encoding=encoding)
    converted = ffmpeg(denoise(samples(data, encoding), 8000), "s16le", encoding)
    assert streamed[:-160] == converted[:-160]


def test_a_muted_line_teaches_nothing_about_the_noise(encoding):
    audio = np.insert(noise(4, 8000), 3 * 8000, np.zeros(5 * 8000))
    data = ffmpeg(pcm(audio), "s16le", encoding)
    output = samples(denoise(data, 8000, encoding=encoding), encoding) / 2**15
    assert decibels(output[span(8.2, 8.5, 8000)], audio[span(8.2, 8.5, 8000)]) < -18


def test_a_byte_is_a_sample(encoding):
    assert len(denoise(b"abc", 8000, encoding=encoding)) == 3
    with pytest.raises(ValueError, match=f"3 bytes.*{encoding}.*multiple of 2"):
        denoise(b"abc", 8000, channels=2, encoding=encoding)
    with pytest.raises(ValueError, match="encoding must be one of int16, mulaw, alaw"):
        Denoiser(8000, encoding=encoding.upper())
