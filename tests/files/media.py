"""Recordings as the `ffmpeg` program makes them, and hears them."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from rtmask import denoise, denoise_file
from rtmask.clips import loudness

from ..conftest import need
from ..signals import decibels, noisy_speech, pcm

RATE = 48000
AUDIO = pcm(np.stack([noisy_speech(RATE, seed=seed)[: 4 * RATE] for seed in (0, 1)], axis=1))
PICTURE = "-f lavfi -i testsrc=s=176x144:r=10:d=4"
# How many seeded cases the sweeps try, beyond their usual few.
SWEEP = int(os.environ.get("RTMASK_SWEEP", "0"))

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


def run(program, arguments, check=True):
    need(program)
    result = subprocess.run([program, "-v", "error", *shlex.split(arguments)], capture_output=True)
    if check and result.returncode:
        raise RuntimeError(result.stderr.decode())
    return result.stdout


def ffmpeg(arguments, source="-i in.wav"):
    return run("ffmpeg", f"-nostdin -y {source} {arguments}")


def quoted(path):
    return shlex.quote(f"file:{path}")


def probe(path):
    shown = "-show_streams -show_format -show_chapters"
    return json.loads(run("ffprobe", f"-of json {shown} {quoted(path)}"))


def audio_stream(path):
    return next(stream for stream in probe(path)["streams"] if stream["codec_type"] == "audio")


def decode(path, options="", channels=2):
    """All that decodes, even from a damaged file."""
    raw = run("ffmpeg", f"-nostdin -i {quoted(path)} {options} -f f64le -", check=False)
    return np.frombuffer(raw).reshape(-1, channels)


def unchanged(source, output=None):
    return denoise_file(source, output, max_attenuation_db=0)


def lag(audio, reference):
    match = signal.correlate(audio[:, 0], reference[:, 0])
    return int(match.argmax()) - len(reference) + 1


def error_db(audio, reference):
    """How much of `reference` is wrong or missing in `audio`."""
    audio = np.pad(audio, [(0, max(0, len(reference) - len(audio))), (0, 0)])
    return decibels(audio[: len(reference)] - reference, reference)


def assert_denoised(after, before, rate=RATE):
    wanted = denoise(before, rate)
    assert error_db(after, wanted) < -14
    floors = [np.percentile(loudness(audio[:, 0], rate)[2:], 10) for audio in (before, after)]
    assert floors[0] - floors[1] > 2


def names():
    return sorted(path.name for path in Path().iterdir())
