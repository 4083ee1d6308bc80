"""The speed of `Denoiser.process` and `denoise`, and where a hop's time goes."""

import functools
import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import rocket_fft
from scipy import ndimage

import rtmask
from rtmask import pipeline
from rtmask.engine import fft, layout
from rtmask.engine.g711 import CODES
from rtmask.engine.stream import stream_at
from rtmask.jit.compiler import entry_point

from . import peers
from .report import Row
from .timing import C_PEERS, Workload, fastest_peer, feeding, peer_jobs, streaming

RATES = (8000, 16000, 48000)
_ALL_RATES = {8000: 8000, 16000: 16000, 22050: 16000, 44100: 48000, 48000: 48000}  # and the nearest
_NEIGHBOURS = 3  # on each side


def blocks(load: Workload) -> list[Row]:
    """One 10 ms block from Python, in µs; a fifth of the audio is silence"""
    rows = []
    for rate in RATES:
        audio = np.concatenate([load.audio(rate, 8), np.zeros(2 * rate, np.float32)])
        names = [name for name in peers.SYSTEMS if peers.ONLY_RATES.get(name, rate) == rate]
        systems = {name: peers.SYSTEMS[name](rate) for name in names}
        times: dict[str, list[int]] = {name: [] for name in names}
        for _, (name, system) in itertools.product(range(load.rounds), systems.items()):
            process, clock, taken = system.process, time.perf_counter_ns, times[name]
            for block in list(peers.in_blocks(audio, rate, system.dtype)):
                started = clock()
                process(block)
                taken.append(clock() - started)
        medians = {name: float(np.median(taken)) for name, taken in times.items()}
        for name, taken in times.items():
            spread = np.percentile(taken, [50, 99, 99.9, 100]) / 1000
            rows.append(
                {"Hz": rate, "system": name}
                | dict(zip(("median", "99%", "99.9%", "worst"), spread, strict=True))
                | {
                    "real-time factor": np.mean(taken) / 1e7,
                    "times the fastest peer": fastest_peer(medians) / medians[name],
                    "delay ms": 10 + 1000 * peers.measure_trail(name, rate) / rate,
                }
            )
    return rows


def ways(load: Workload) -> list[Row]:
    """`default` through each way in, on 10 ms blocks, as times the speed of the fastest peer"""
    rows: dict[str, Row] = {}
    for rate in RATES:
        audio = load.audio(rate)
        times = load.race(_ways_in(audio, rate) | peer_jobs(audio, rate))
        for name in [name for name in times if name not in C_PEERS]:
            rows.setdefault(name, {"way in": name})[f"{rate} Hz"] = (
                fastest_peer(times) / times[name]
            )
    return list(rows.values())


def _ways_in(audio: np.ndarray, rate: int) -> dict[str, Callable[[], None]]:
    floats, whole = (peers.in_blocks(audio, rate, kind) for kind in (np.float32, np.int16))
    stereo = floats.repeat(2).reshape(len(floats), -1, 2)
    in_place, gate, out = rtmask.Denoiser(rate), rtmask.Denoiser(rate), floats[0].copy()
    kinds = {
        "float32": floats,
        "float64": floats.astype(np.float64),
        "int16": whole,
        "bytes": [block.tobytes() for block in whole],
        "memoryview": [block.data for block in whole],
        "one column of a stereo array": stereo[..., 0],
    }
    return {name: feeding(rtmask.Denoiser(rate).process, kinds[name]) for name in kinds} | {
        "stereo, for each channel": feeding(
            rtmask.Denoiser(rate, 2).process, stereo[: len(stereo) // 2]
        ),
        "with out=": feeding(lambda block: in_place.process(block, out=out), floats),
        "with speech_probability": feeding(
            lambda block: (gate.process(block), gate.speech_probability), floats
        ),
    }


def telephone(load: Workload) -> list[Row]:
    """A 20 ms packet at 8 kHz, in µs and over the time of an int16 one"""
    whole = peers.as_type(load.audio(8000), np.int16).reshape(-1, 160)
    coded = CODES[:, (whole.astype(int) + 2**15) // 4]
    times = load.race(
        {
            name: feeding(rtmask.Denoiser(8000, encoding=name).process, [*map(bytes, packets)])
            for name, packets in zip(("int16", "mulaw", "alaw"), (whole, *coded), strict=True)
        }
    )
    return [
        {"encoding": name, "µs": taken / len(whole) * 1e6, "ratio": taken / times["int16"]}
        for name, taken in times.items()
    ]


def rates(load: Workload) -> list[Row]:
    """Of all frame lengths from 8 to 192 kHz, the dearest beside its cheapest neighbour"""
    # Rates less than 100 Hz apart share a frame length. A quick run takes one in forty.
    tried = np.arange(8000, 192001, 100 if load.rounds > 1 else 4100)
    audio, rows = load.audio(48000, 2), []
    for preset in ("default", "low-latency", "paper"):
        costs = np.array([_cost_per_sample(load, preset, rate, audio) for rate in tried.tolist()])
        ratios = costs / ndimage.minimum_filter1d(costs, 2 * _NEIGHBOURS + 1)
        rows.append({"preset": preset, "Hz": tried[ratios.argmax()], "ratio": ratios.max()})
    return rows


def _cost_per_sample(load: Workload, preset: str, rate: int, audio: np.ndarray) -> float:
    """The rates are too many to take turns, so each is timed against one that stays the same."""
    hop = rate // 100
    blocks = audio[: 50 * hop].reshape(50, hop)
    jobs = {
        name: feeding(rtmask.Denoiser(own_rate, preset=preset).process, own_blocks)
        for name, own_rate, own_blocks in (
            ("own", rate, blocks),
            ("base", 48000, audio[:24000].reshape(50, 480)),
        )
    }
    times = load.race(jobs, min)  # the worst of so many medians would be an interruption
    return times["own"] / times["base"] / hop


def estimators(load: Workload) -> list[Row]:
    """Each estimator's time for 10 ms blocks, over SMPO's"""
    rows: dict[str, Row] = {name: {"estimator": name} for name in rtmask.ESTIMATORS}
    for preset, rate in itertools.product(("paper", "default"), (16000, 48000)):
        audio = load.audio(rate)
        times = load.race(
            {
                name: streaming(peers.ours(preset, estimator=name)(rate), audio, rate)
                for name in rows
            }
        )
        for name, row in rows.items():
            row[f"{preset}, {rate} Hz"] = times[name] / times["smpo"]
    return list(rows.values())


def whole(load: Workload) -> list[Row]:
    """`denoise` on an array, as times the speed of the fastest peer"""
    rows = []
    for rate, seconds in itertools.product(RATES, (1, load.long_seconds // 10)):
        audio = load.audio(rate, seconds)
        jobs = {
            name: functools.partial(rtmask.denoise, audio, rate, preset=name)
            for name in rtmask.PRESETS
        }
        times = load.race(jobs | peer_jobs(audio, rate))
        rows.append(
            {"Hz": rate, "seconds": seconds}
            | {name: fastest_peer(times) / times[name] for name in jobs}
        )
    return rows


def formats(load: Workload) -> list[Row]:
    """The cost per sample, less that of an empty call, over that of 10 ms of float32 mono"""
    rows = []
    for preset, (rate, nearest) in itertools.product(rtmask.PRESETS, _ALL_RATES.items()):
        base = load.audio(nearest, 2)
        jobs = {"base": streaming(peers.SYSTEMS[preset](nearest), base, nearest)}
        samples = {}
        sizes = (64, 128, rate // 100, rate // 50, 4096)
        for size, channels, kind in itertools.product(sizes, (1, 2), ("float32", "int16", "bytes")):
            audio = peers.as_type(
                load.audio(rate, 2), np.float32 if kind == "float32" else np.int16
            )
            cut = audio[: len(audio) // size * size].repeat(channels).reshape(-1, size, channels)
            pieces = [block.tobytes() if kind == "bytes" else block for block in cut]
            name, process = (
                f"{size} x {channels} {kind}",
                rtmask.Denoiser(rate, channels, preset).process,
            )
            jobs[name] = feeding(process, pieces)
            jobs[f"empty {name}"] = feeding(process, [piece[:0] for piece in pieces])
            samples[name] = cut.size
        times = load.race(jobs)
        base_cost = times["base"] / len(base)
        costs = {
            name: (times[name] - times[f"empty {name}"]) / count / base_cost
            for name, count in samples.items()
        }
        worst = max(costs, key=costs.__getitem__)
        rows.append(
            {
                "preset": preset,
                "Hz": rate,
                "median": np.median([*costs.values()]),
                "worst": costs[worst],
                "which is": worst,
            }
        )
    return rows


def _transform_repeatedly(address: int, count: int) -> None:
    stream = stream_at(address)
    framing, spectrum = stream.framing, stream.spectra
    for _ in range(count):
        fft.forward(framing.fft, stream.channels.frame, spectrum.real, spectrum.imag)
        fft.inverse(framing.fft, spectrum.real, spectrum.imag, framing.windowed)


def stages(load: Workload) -> list[Row]:
    """Where `default` spends a 10 ms block, in µs; a stage's time is what adding it costs"""
    rows: dict[str, Row] = {}
    transform = entry_point(_transform_repeatedly)
    for rate in RATES:
        audio, plan = load.audio(rate), pipeline.plan(rtmask.PRESETS["default"], rate, 1)
        hops = len(audio) // plan.frames.hop
        streams = [
            layout.new_stream(plan._replace(steps=plan.steps[:count]))
            for count in range(len(plan.steps) + 1)
        ]
        names = [
            "windows, gains and overlap-add",
            *(step.function.__name__ for step in plan.steps),
        ]
        jobs = {"the two FFTs": functools.partial(transform, streams[0].address, hops)}
        for name, stream in zip(names, streams, strict=True):
            jobs[name] = functools.partial(layout.way_in(stream), audio, None)
        jobs["the call from Python"] = streaming(peers.SYSTEMS["default"](rate), audio, rate)
        times = load.race(jobs)
        total = times["the call from Python"]
        for name, own in zip(times, np.diff([0, *times.values()]), strict=True):
            rows.setdefault(name, {"stage": name})[f"{rate} Hz"] = (
                f"{own / hops * 1e6:.2f} ({own / total:.0%})"
            )
        library = load.race(
            {"": functools.partial(_library_transforms, audio[: rate // 50].copy(), hops)}
        )
        name = "(the two FFTs by rocket-fft)"
        rows.setdefault(name, {"stage": name})[f"{rate} Hz"] = f"{library[''] / hops * 1e6:.2f}"
    return list(rows.values())


@numba.njit
def _library_transforms(frame: np.ndarray, count: int) -> None:
    spectrum, axes = np.empty(len(frame) // 2 + 1, np.complex64), np.zeros(1, np.int64)
    for _ in range(count):
        rocket_fft.r2c(frame, spectrum, axes, True, 1.0, 1)
        rocket_fft.c2r(spectrum, frame, axes, False, 1 / len(frame), 1)


def streams(load: Workload) -> list[Row]:
    """Simultaneous streams of 20 ms frames that one core holds, with 200 taking turns"""
    rows = []
    for rate in (16000, 48000):
        frames = load.audio(rate, 1).reshape(-1, rate // 50)
        jobs = {}
        for name in ("default", "neural", "WebRTC"):
            calls = [peers.SYSTEMS[name](rate).process for _ in range(200)]
            jobs[name] = feeding(lambda frame, calls=calls: [call(frame) for call in calls], frames)
        rows.append(
            {"Hz": rate} | {name: round(200 / taken) for name, taken in load.race(jobs).items()}
        )
    return rows


def threads(load: Workload) -> list[Row]:
    """Two streams of ten-second blocks on two threads, as times the speed of one thread"""
    audio = load.audio(48000, 300).reshape(-1, 480000)
    both = [feeding(rtmask.Denoiser(48000).process, audio) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        times = load.race(
            {
                "one": lambda: [job() for job in both],
                "two": lambda: list(pool.map(lambda job: job(), both)),
            }
        )
    return [{"preset": "default", "speed-up": times["one"] / times["two"]}]
