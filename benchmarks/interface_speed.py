"""Speed and memory of start-up, the live callbacks, the adapters, files and the pipe."""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Coroutine
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import rtmask

from . import peers
from .report import Row
from .timing import Workload, feeding

_RTMASK = str(Path(sys.executable).with_name("rtmask"))
_FIRST_BLOCK = (
    "import numpy, rtmask; rtmask.Denoiser(16000, preset={!r}).process(numpy.ones(160, 'f4'))"
)


def _command(*words: str | Path, **options: Any) -> Callable[[], object]:
    return functools.partial(
        subprocess.run,
        words,
        check=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **options,
    )


def startup(load: Workload) -> list[Row]:
    """A new process, in seconds"""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "one_line.py")
        script.write_text(
            "import numba\n@numba.njit(cache=True)\ndef double(x): return 2 * x\ndouble(1)\n"
        )

        def first_start(preset: str) -> None:
            empty_cache = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
            _command(sys.executable, "-c", _FIRST_BLOCK.format(preset), env=empty_cache)()

        times = load.race(
            {
                "one cached numba function": _command(sys.executable, script),
                "first block, default": _command(
                    sys.executable, "-c", _FIRST_BLOCK.format("default")
                ),
                "first block, neural": _command(
                    sys.executable, "-c", _FIRST_BLOCK.format("neural")
                ),
                "import numba": _command(sys.executable, "-c", "import numba"),
                "rtmask --help": _command(_RTMASK, "--help"),
            }
        )
        cold = replace(load, rounds=1).race(
            {"first start ever, default": lambda: first_start("default")}
        )
    bases = {
        "first block, default": "one cached numba function",
        "first block, neural": "one cached numba function",
        "rtmask --help": "import numba",
    }
    rows: list[Row] = [
        {"what": name, "seconds": times[name], "ratio": times[name] / times[base], "to": base}
        for name, base in bases.items()
    ]
    return rows + [{"what": name, "seconds": taken} for name, taken in cold.items()]


def _finish(coroutine: Coroutine[Any, Any, Any]) -> None:
    """Run a coroutine that never waits, without an event loop's own cost."""
    for _ in coroutine.__await__():
        raise RuntimeError("the adapter waited")


def adapters(load: Workload) -> list[Row]:
    """What an adapter adds to `process` and the framework's own new frame, in µs a 20 ms frame"""
    import av
    from aiortc import MediaStreamTrack
    from livekit import rtc

    from rtmask.integrations.aiortc import DenoisedTrack
    from rtmask.integrations.livekit import RtmaskProcessor
    from rtmask.integrations.pipecat import RtmaskFilter

    rate, length = 48000, 960
    arrays = peers.as_type(load.audio(rate), np.int16).reshape(-1, length)
    pcm = [array.tobytes() for array in arrays]
    av_frames = [av.AudioFrame.from_ndarray(array[None], "s16", "mono") for array in arrays]
    for frame in av_frames:
        frame.sample_rate = rate

    class Source(MediaStreamTrack):
        kind, frame = "audio", av_frames[0]

        async def recv(self) -> av.AudioFrame:
            return self.frame

    source, process, layout = (
        Source(),
        rtmask.Denoiser(rate, block_size=length).process,
        av_frames[0].layout,
    )
    pipecat, livekit, aiortc = RtmaskFilter(), RtmaskProcessor(), DenoisedTrack(source)
    for adapter in (pipecat, livekit, aiortc):
        adapter.wait_until_ready()
    _finish(pipecat.start(rate))

    def receive(frame: av.AudioFrame) -> None:
        source.frame = frame
        _finish(aiortc.recv())

    times = load.race(
        {
            "pipecat": feeding(lambda data: _finish(pipecat.filter(data)), pcm),
            "bare pipecat": feeding(process, pcm),
            "LiveKit": feeding(
                livekit._process, [rtc.AudioFrame(data, rate, 1, length) for data in pcm]
            ),
            "bare LiveKit": feeding(
                lambda data: rtc.AudioFrame(process(data), rate, 1, length), pcm
            ),
            "aiortc": feeding(receive, av_frames),
            "bare aiortc": feeding(
                lambda data: av.AudioFrame("s16", layout, length).planes[0].update(process(data)),
                pcm,
            ),
        }
    )
    names = ("pipecat", "LiveKit", "aiortc")
    return [
        {"adapter": name, "added µs": (times[name] - times[f"bare {name}"]) / len(pcm) * 1e6}
        for name in names
    ]


_PEAK_MEMORY = (
    "import resource, subprocess, sys;"
    " subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    " print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)
_ARRAY = (
    "import soundfile as sf, sys, {0}; x, rate = sf.read(sys.argv[1], dtype='{1}');"
    " sf.write(sys.argv[2], {2}, rate)"
)


def files(load: Workload) -> list[Row]:
    """A 48 kHz mono WAV file, each as a whole process"""
    rows = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for seconds in (load.long_seconds // 60, load.long_seconds):
            audio = peers.as_type(load.audio(48000, seconds), np.int16)
            soundfile.write("in.wav", audio, 48000)
            audio.tofile("in.raw")
            python, names = (sys.executable, "-c"), ("in.wav", "out.wav")
            commands = {
                "rtmask denoise": (_RTMASK, "denoise", "in.wav", "-o", "out.wav", "--overwrite"),
                "rtmask denoise -": (
                    "sh",
                    "-c",
                    'cat in.raw | "$0" denoise - --rate 48000 > out.raw',
                    _RTMASK,
                ),
                "soundfile and denoise": (
                    *python,
                    _ARRAY.format("rtmask", "int16", "rtmask.denoise(x, rate)"),
                    *names,
                ),
                "ffmpeg -af afftdn": (
                    "ffmpeg",
                    "-nostdin",
                    "-y",
                    "-i",
                    "in.wav",
                    "-af",
                    "afftdn",
                    "out.wav",
                ),
                "noisereduce": (
                    *python,
                    _ARRAY.format("noisereduce", "float32", "noisereduce.reduce_noise(x, rate)"),
                    *names,
                ),
            }
            peaks: dict[str, float] = {}

            def measured(
                name: str, words: tuple[str, ...], peaks: dict[str, float] = peaks
            ) -> None:
                peaks[name] = float(
                    subprocess.check_output([sys.executable, "-S", "-c", _PEAK_MEMORY, *words])
                )

            times = replace(load, rounds=1).race(
                {name: functools.partial(measured, name, words) for name, words in commands.items()}
            )
            base = times["soundfile and denoise"]
            rows += [
                {
                    "audio s": seconds,
                    "program": name,
                    "seconds": taken,
                    "ratio": taken / base,
                    "peak MB": peaks[name],
                }
                for name, taken in times.items()
            ]
    return rows
