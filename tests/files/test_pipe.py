"""`rtmask denoise -` writes as many bytes as it reads, as they arrive."""

import io
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rtmask import Denoiser, denoise
from rtmask.errors import AudioFileError
from rtmask.files.pipe import denoise_pipe
from rtmask.settings import ENCODINGS

from ..conftest import RTMASK, cli
from ..signals import noisy_speech, pcm
from .media import assert_denoised, ffmpeg, posix_only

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


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 4000), st.integers(1, 999), st.integers(1, 3), st.sampled_from([*ENCODINGS]))
def test_reads_may_split_a_sample(length, size, channels, encoding):
    data, sink, width = DATA[30000 : 30000 + length], io.BytesIO(), ENCODINGS[encoding]
    denoiser = Denoiser(16000, channels, encoding=encoding)
    denoise_pipe(io.BufferedReader(Trickle(data, size)), sink, denoiser, width)
    spare = length % (width * channels)
    whole = denoise(data[: length - spare], 16000, channels=channels, encoding=encoding)
    assert (
        sink.getvalue() == whole + {"mulaw": b"\xff", "alaw": b"\xd5"}.get(encoding, b"\0") * spare
    )


def test_audio_comes_out_as_it_goes_in():
    with subprocess.Popen(COMMAND, **PIPES) as process:
        process.stdin.write(DATA[:2001])
        process.stdin.flush()
        early = process.stdout.read(2000 - 2 * 319)
        rest, _ = process.communicate(DATA[2001:20000])
        assert early + rest == denoise(DATA[:20000], 16000)


@pytest.mark.parametrize("encoding", ["mulaw", "alaw"])
def test_telephone_audio_from_ffmpeg(encoding):
    def heard(data):
        Path("a.raw").write_bytes(data)
        return np.frombuffer(ffmpeg("-f f64le -", f"-f {encoding} -ar 8000 -i a.raw"))[:, None]

    noisy = ffmpeg(f"-ar 8000 -ac 1 -f {encoding} -")
    result = cli("denoise", "-", "--rate", 8000, "--encoding", encoding, input=noisy, text=False)
    assert len(result.stdout) == len(noisy)
    assert_denoised(heard(result.stdout), heard(noisy), 8000)


@posix_only
def test_nothing_is_lost_when_it_is_stopped_behind_a_slow_reader():
    Path("a.raw").write_bytes(DATA)
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    with (
        Path("a.raw").open("rb") as source,
        subprocess.Popen(COMMAND, stdin=source, stdout=subprocess.PIPE, env=unbuffered) as process,
    ):
        # By now it is in a write that is larger than the pipe.
        first = process.stdout.read(20_000)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.send_signal(signal.SIGCONT)
        assert first + process.stdout.read() == denoise(DATA, 16000)


def test_a_closed_pipe_ends_it_quietly():
    with subprocess.Popen(COMMAND, **PIPES) as process:
        process.stdout.close()
        process.stdout = None
        assert process.communicate(np.zeros(200_000, np.int16).tobytes())[1] == b""
    assert process.returncode == 0


def test_the_null_device_is_not_taken_for_a_terminal():
    assert subprocess.run(COMMAND, input=DATA, stdout=subprocess.DEVNULL).returncode == 0


def test_a_wav_header_is_not_taken_for_sound():
    with Path("in.wav").open("rb") as file, pytest.raises(AudioFileError, match="header"):
        denoise_pipe(file, io.BytesIO(), Denoiser(16000), 2)
