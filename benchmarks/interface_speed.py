"""Speed of start-up and the adapters."""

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
            {
                f"first start ever, {preset}": functools.partial(first_start, preset)
                for preset in ("default", "neural-large")
            }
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
