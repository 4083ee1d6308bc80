"""`rtmask denoise -`."""

import io
import subprocess

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rtmask import Denoiser, denoise
from rtmask.files.pipe import denoise_pipe

from .conftest import RTMASK, cli
from .signals import noisy_speech, pcm

DATA = pcm(noisy_speech()).tobytes()
COMMAND = [*RTMASK, "denoise", "-", "--rate", "16000"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


class Trickle(io.RawIOBase):
    def __init__(self, data, size):
        self.data, self.size = io.BytesIO(data), size

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[: self.size])


@given(length=st.integers(0, 4000), size=st.integers(1, 999), channels=st.integers(1, 3))
def test_reads_may_split_a_sample(length, size, channels):
    data, sink = DATA[30000 : 30000 + length], io.BytesIO()
    denoise_pipe(io.BufferedReader(Trickle(data, size)), sink, Denoiser(16000, channels))
    whole = length - length % (2 * channels)
    assert sink.getvalue() == denoise(data[:whole], 16000, channels=channels) + bytes(
        length - whole
    )


def test_audio_comes_out_as_it_goes_in():
    with subprocess.Popen(COMMAND, **PIPES) as process:
        process.stdin.write(DATA[:2001])
        process.stdin.flush()
        early = process.stdout.read(2000 - 2 * 319)
        process.stdin.write(DATA[2001:20000])
        process.stdin.close()
        assert early + process.stdout.read() == denoise(DATA[:20000], 16000)


def test_a_closed_pipe_ends_it_quietly():
    with subprocess.Popen(COMMAND, **PIPES) as process:
        process.stdout.close()
        assert process.communicate(np.zeros(200_000, np.int16).tobytes())[1] == b""
    assert process.returncode == 0


def test_a_wav_header_is_not_taken_for_sound():
    result = cli(*COMMAND[3:], input="RIFF....WAVEfmt ")
    assert (result.returncode, result.stdout) == (1, "")
    assert "header" in result.stderr
