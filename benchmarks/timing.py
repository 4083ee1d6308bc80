"""Times contenders side by side. They take turns, so that a noisy machine slows them all alike."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from corpus.reading import Signal, read, resample
from rtmask.clips import load_clip

from . import peers

C_PEERS = ("WebRTC", "Speex")


@dataclass(frozen=True)
class Workload:
    recording: Path | None  # None is the demo clip
    rounds: int
    long_seconds: int

    def audio(self, rate: int, seconds: float = 10) -> Signal:
        clip = read(self.recording, rate) if self.recording else resample(*load_clip("fan"), rate)
        # Resampled audio is empty at the top, which a microphone's is not.
        hiss = np.random.default_rng(0).normal(0, 1e-3, len(clip)).astype(np.float32)
        return np.resize(clip + hiss, int(seconds * rate))

    def race(
        self, jobs: Mapping[str, Callable[[], object]], summary: Callable[..., Any] = np.median
    ) -> dict[str, float]:
        """Each job's median time in seconds, after one run to warm up."""
        times: dict[str, list[float]] = {name: [] for name in jobs}
        for _ in range(self.rounds + 1):
            for name, job in jobs.items():
                started = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - started)
        return {name: float(summary(taken[1:])) for name, taken in times.items()}


def feeding(
    process: Callable[[Any], object], blocks: Sequence[Any] | np.ndarray
) -> Callable[[], None]:
    """A job that passes each block to `process`."""
    separate = list(blocks)

    def job() -> None:
        for block in separate:
            process(block)

    return job


def streaming(system: peers.System, audio: Signal, rate: int) -> Callable[[], None]:
    return feeding(system.process, peers.in_blocks(audio, rate, system.dtype))


def peer_jobs(audio: Signal, rate: int) -> dict[str, Callable[[], None]]:
    return {name: streaming(peers.SYSTEMS[name](rate), audio, rate) for name in C_PEERS}


def fastest_peer(times: Mapping[str, float]) -> float:
    return min(times[name] for name in C_PEERS)
