"""Speed and memory of files and the pipe, each as a whole process."""

import contextlib
import functools
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import soundfile

from . import peers
from .report import Row
from .timing import Workload

_RATE = 48000
_RTMASK = (sys.executable, "-m", "rtmask", "denoise", "--overwrite")
_FFMPEG = ("ffmpeg", "-v", "error", "-nostdin", "-y")
_PEAK_MEMORY = (
    "import resource, subprocess, sys;"
    " subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    " print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)
_ARRAY = (
    "import soundfile as sf, {0}; x, rate = sf.read('in.wav', dtype='{1}');"
    " sf.write('out.wav', {2}, rate)"
)
_ENCODERS = {"wav": "pcm_s16le", "mp3": "libmp3lame", "m4a": "aac", "mp4": "aac"}


def _peak_mb(command: Sequence[str]) -> float:
    return float(subprocess.check_output([sys.executable, "-S", "-c", _PEAK_MEMORY, *command]))


def _compare(load: Workload, commands: Mapping[str, Sequence[str]], base: str) -> list[Row]:
    peaks = {}

    def run(name: str) -> None:
        peaks[name] = _peak_mb(commands[name])

    times = replace(load, rounds=1).race({name: functools.partial(run, name) for name in commands})
    return [
        {"program": name, "seconds": taken, "ratio": taken / times[base], "peak MB": peaks[name]}
        for name, taken in times.items()
    ]


@contextlib.contextmanager
def _scratch_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


def _make(load: Workload, suffix: str, seconds: int) -> None:
    """`in.SUFFIX`: stereo, at 128 kb/s if compressed, and in MP4 with 2 Mb/s of video."""
    left = load.audio(_RATE, min(seconds, 10))
    soundfile.write("piece.wav", np.stack([left, np.roll(left, 30)], axis=1), _RATE)
    picture = f"-f lavfi -i testsrc2=s=640x360:r=30:d={len(left) / _RATE} -preset ultrafast -b:v 2M"
    first = f"-i piece.wav {picture * (suffix == 'mp4')} -b:a 128k piece-0.{suffix}"
    repeated = f"-stream_loop -1 -i piece-0.{suffix} -t {seconds} -c copy -rf64 auto in.{suffix}"
    for step in (first, repeated):
        subprocess.run([*_FFMPEG, *step.split()], check=True)


def _denoising(suffix: str) -> list[str]:
    return [*_RTMASK, f"in.{suffix}", "-o", f"out.{suffix}"]


def _transcoding(suffix: str) -> list[str]:
    options = f"-i in.{suffix} -c:v copy -c:a {_ENCODERS[suffix]} -b:a 128k -rf64 auto out.{suffix}"
    return [*_FFMPEG, *options.split()]


def files(load: Workload) -> list[Row]:
    """A 48 kHz mono WAV file, each as a whole process"""
    whole = _ARRAY.format("rtmask", "int16", "rtmask.denoise(x, rate)")
    reduced = _ARRAY.format("noisereduce", "float32", "noisereduce.reduce_noise(x, rate)")
    piped = f'cat in.raw | "$@" - --rate {_RATE} > out.raw'
    commands = {
        "rtmask denoise": _denoising("wav"),
        "rtmask denoise -": ("sh", "-c", piped, "sh", *_RTMASK),
        "soundfile and denoise": (sys.executable, "-c", whole),
        "ffmpeg -af afftdn": (*_FFMPEG, "-i", "in.wav", "-af", "afftdn", "out.wav"),
        "noisereduce": (sys.executable, "-c", reduced),
    }
    rows = []
    with _scratch_folder():
        for seconds in (load.long_seconds // 60, load.long_seconds):
            audio = peers.as_type(load.audio(_RATE, seconds), np.int16)
            soundfile.write("in.wav", audio, _RATE)
            audio.tofile("in.raw")
            compared = _compare(load, commands, "soundfile and denoise")
            rows += [{"audio s": seconds} | row for row in compared]
    return rows


def compressed(load: Workload) -> list[Row]:
    """48 kHz stereo at 128 kb/s, beside ffmpeg decoding and encoding it with no filter"""
    rows = []
    for suffix in ("mp3", "m4a", "mp4"):
        with _scratch_folder():
            _make(load, suffix, load.long_seconds)
            commands = {"rtmask denoise": _denoising(suffix), "ffmpeg": _transcoding(suffix)}
            known = {"format": suffix, "audio s": load.long_seconds}
            rows += [known | row for row in _compare(load, commands, "ffmpeg")]
    return rows


def memory(load: Workload) -> list[Row]:
    """Peak memory of `rtmask denoise` on a short file and on one 600 times as long, in MB"""
    rows, short = [], load.long_seconds // 60
    for suffix in _ENCODERS:
        peaks = []
        for seconds in (short, 600 * short):
            with _scratch_folder():
                _make(load, suffix, seconds)
                peaks.append(_peak_mb(_denoising(suffix)))
        row = {"format": suffix, f"{short} s": peaks[0], f"{600 * short} s": peaks[1]}
        rows.append(row | {"growth": peaks[1] - peaks[0]})
    return rows
