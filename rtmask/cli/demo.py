"""`rtmask demo`: a built-in clip through the streaming path, measured."""

import argparse
import contextlib
import io
import itertools
import time
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..clips import PAUSE_SECONDS, load_clip
from ..denoiser import Denoiser
from ..errors import DeviceError
from ..live import portaudio
from ..live.devices import find_device
from .console import say

FOLDER = Path("rtmask-demo")
Signal = NDArray[np.float32]


def run(arguments: argparse.Namespace) -> int:
    clip = arguments.clip or ("typing" if arguments.preset == "neural" else "fan")
    presets = [arguments.preset]
    if clip == "typing":
        presets = list(dict.fromkeys(["default", "neural", *presets]))
    noisy, rate = load_clip(clip)
    versions = {"before": noisy}
    for preset in presets:
        denoiser = Denoiser(rate, 1, preset, rate // 100, **arguments.overrides)
        name = "after" if len(presets) == 1 else f"after-{preset}"
        versions[name] = _stream_and_report(denoiser, noisy, preset)
    for name, audio in versions.items():
        say(f"wrote {_save(audio, rate, f'{clip}-{name}')}")
    if not arguments.no_play:
        with contextlib.suppress(KeyboardInterrupt):
            _play(versions, rate)
    say("Next: `rtmask run` with headphones on, or `rtmask denoise FILE`.")
    return 0


def _stream_and_report(denoiser: Denoiser, noisy: Signal, preset: str) -> Signal:
    rate = denoiser.sample_rate
    blocks = noisy.reshape(-1, rate // 100)
    started = time.perf_counter()
    outputs = [denoiser.process(block) for block in blocks]
    factor = (time.perf_counter() - started) / (len(noisy) / rate)
    output = np.concatenate([*outputs, denoiser.flush()])

    correlation = np.fft.irfft(
        np.fft.rfft(output) * np.fft.rfft(noisy, len(output)).conj(), len(output)
    )
    trail = int(correlation[: rate // 10].argmax())
    aligned: Signal = output[len(output) - len(noisy) :]
    pause = slice(-int(PAUSE_SECONDS * rate), None)
    removed = 20 * np.log10(noisy[pause].std() / aligned[pause].std())
    print(
        f"{preset}: noise removed {removed:.1f} dB; delay {1000 * trail / rate:.1f} ms"
        f" after each 10 ms block; real-time factor {factor:.5f}"
        f" ({1 / factor:.0f} times real time)",
        flush=True,
    )
    return aligned


def _save(audio: Signal, rate: int, stem: str) -> Path:
    """Write under the first name that is free or already holds this very sound."""
    wave = io.BytesIO()
    soundfile.write(wave, audio, rate, "PCM_16", format="WAV")
    FOLDER.mkdir(exist_ok=True)
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    paths = (FOLDER / f"{name}.wav" for name in names)
    path = next(path for path in paths if not path.exists() or path.read_bytes() == wave.getvalue())
    path.write_bytes(wave.getvalue())
    return path


def _play(versions: dict[str, Signal], rate: int) -> None:
    try:
        device = find_device("output", None)
        for name, audio in versions.items():
            say(f"playing: {name}")
            length = len(audio) * device.rate // rate
            portaudio.play(device, np.fft.irfft(np.fft.rfft(audio), length) * (device.rate / rate))
    except DeviceError as error:
        say(f"not played: {error}")
