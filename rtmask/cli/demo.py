"""`rtmask demo`: a built-in clip or the user's recording, before and after."""

import argparse
import contextlib
import io
import itertools
import threading
import time
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..clips import PAUSE_SECONDS, load_clip, loudness, noisy_stretch
from ..denoiser import Denoiser, denoise
from ..errors import DeviceError
from ..files import plot
from ..files.writing import appearing_whole
from ..live import portaudio
from ..live.devices import find_device
from ..settings import PRESETS, resolve
from .console import say
from .denoise import check_plot

FOLDER = Path("rtmask-demo")
Signal = NDArray[np.float32]


def run(arguments: argparse.Namespace) -> int:
    if arguments.file and arguments.clip:
        raise ValueError("give a FILE or --clip, not both")
    resolve(arguments.preset, arguments.overrides)
    if arguments.plot:
        check_plot(arguments.plot, arguments.overwrite)
    source = Path(arguments.file) if arguments.file else None
    name, versions, rate = _of_recording(source, arguments) if source else _of_clip(arguments)
    for version, audio in versions.items():
        say(f"wrote {_save(audio, rate, f'{name}-{version}', source)}")
    if arguments.plot:
        pictures = {
            version: plot.summarise([audio[:, None]], len(audio), rate)
            for version, audio in versions.items()
        }
        plot.save(pictures, Path(arguments.plot), arguments.overwrite, source)
        say(f"wrote {arguments.plot}")
    if not arguments.no_play:
        # On Windows, Ctrl+C is not noticed during a wait.
        player = threading.Thread(target=_play, args=(versions, rate), daemon=True)
        with contextlib.suppress(KeyboardInterrupt):
            player.start()
            while player.is_alive():
                time.sleep(0.1)
    if source:
        say("Next: `rtmask denoise FILE --preset NAME`, with the one that you liked best.")
    else:
        say("Next: `rtmask run` with headphones on, `rtmask demo FILE`, or `rtmask denoise FILE`.")
    return 0


def _of_clip(arguments: argparse.Namespace) -> tuple[str, dict[str, Signal], int]:
    clip = arguments.clip or ("typing" if PRESETS[arguments.preset].network else "fan")
    presets = [arguments.preset]
    if clip == "typing":
        presets = list(dict.fromkeys(["default", "neural", *presets]))
    noisy, rate = load_clip(clip)
    versions = {"before": noisy}
    for preset in presets:
        denoiser = Denoiser(rate, 1, preset, rate // 100, **arguments.overrides)
        name = "after" if len(presets) == 1 else f"after-{preset}"
        versions[name] = _stream_and_report(denoiser, noisy, preset)
    return clip, versions, rate


def _of_recording(path: Path, arguments: argparse.Namespace) -> tuple[str, dict[str, Signal], int]:
    # A recording gains nothing from a short delay, and `paper` is for research.
    suitable = [
        name for name, its in PRESETS.items() if its.hops_per_frame <= 2 and name != "paper"
    ]
    audio, lead, start, rate = noisy_stretch(path)
    before = audio[lead:]
    say(f"{path}: from {start:.0f} s to {start + len(before) / rate:.0f} s")
    levels = loudness(before, rate)
    pauses = levels <= np.percentile(levels, 25)
    versions = {"before": before}
    for preset in dict.fromkeys([*suitable, arguments.preset]):
        after = denoise(audio, rate, preset=preset, **arguments.overrides)[lead:]
        versions[f"after-{preset}"] = after
        removed = np.mean(levels[pauses] - loudness(after, rate)[pauses])
        print(f"{preset}: noise removed {removed:.1f} dB in the pauses", flush=True)
    return path.stem[:50], versions, rate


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


def _save(audio: Signal, rate: int, stem: str, source: Path | None) -> Path:
    """Write under the first name that is free or already holds this very sound."""
    wave = io.BytesIO()
    soundfile.write(wave, audio, rate, "PCM_16", format="WAV")
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    paths = (FOLDER / f"{name}.wav" for name in names)
    path = next(path for path in paths if not path.exists() or path.read_bytes() == wave.getvalue())
    with appearing_whole(path, overwrite=True, like=source) as unfinished:
        unfinished.write_bytes(wave.getvalue())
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
