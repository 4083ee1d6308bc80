"""Make the clips that `rtmask demo` plays: a synthetic voice over generated noise.

    pip install piper-tts huggingface_hub && python -m tools.make_demo_clips

The voice is Piper's en_US-ljspeech-medium, trained on the public-domain LJ Speech recordings.
"""

from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from corpus.reading import Signal, resample, rms
from rtmask.clips import PAUSE_SECONDS

from .training.synthetic import filtered

RATE = 16000
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_TEXT = (
    "Sorry, is this any better? It's a noisy place to take a call."
    " The voice should stay, and the rest should go."
)
_ROOT = Path(__file__).parent.parent


def speak() -> Signal:
    model, _ = (hf_hub_download("rhasspy/piper-voices", _VOICE + end) for end in ("", ".json"))
    steady = SynthesisConfig(noise_scale=0.3, noise_w_scale=0)
    pieces = [np.zeros(RATE * 7 // 10, np.float32)]
    for sentence in PiperVoice.load(model).synthesize(_TEXT, steady):
        pieces += [
            resample(sentence.audio_float_array, sentence.sample_rate, RATE),
            pieces[0][: RATE // 5],
        ]
    speech = np.concatenate([*pieces, np.zeros(int(PAUSE_SECONDS * RATE), np.float32)])
    return speech[: len(speech) // 160 * 160] * (0.06 / rms(speech))


def fan(length: int, random: np.random.Generator) -> Signal:
    air = filtered(random.standard_normal(length, np.float32), np.linspace(0.02, 1, 801) ** -0.6)
    time = np.arange(length) / RATE
    hum = sum(np.sin(2 * np.pi * 50 * harmonic * time) / harmonic for harmonic in range(1, 6))
    return air / rms(air) + 0.3 * hum


def typing(length: int, random: np.random.Generator) -> Signal:
    keys, time = np.zeros(length + RATE), np.arange(RATE // 20) / RATE
    for start in np.cumsum(random.uniform(0.08, 0.25, length // RATE * 12) * RATE).astype(int):
        for delay, strength in ((0, 1.0), (RATE // 16, 0.5)):  # the press and the release
            click = random.standard_normal(len(time)) * np.exp(-time / 0.004)
            thud = np.sin(2 * np.pi * random.uniform(300, 700) * time) * np.exp(-time / 0.008)
            if start < length:
                keys[start + delay :][: len(time)] += (
                    (click + thud) * strength * random.uniform(0.5, 1)
                )
    hertz = np.linspace(1, RATE / 2, 801)
    passband = ((1 + (150 / hertz) ** 2) * (1 + (hertz / 6500) ** 8)) ** -0.5
    clicks = filtered(keys[:length].astype(np.float32), passband)
    return clicks / rms(clicks) + 0.1 * fan(length, random)


def main() -> None:
    speech, random = speak(), np.random.default_rng(0)
    soundfile.write(_ROOT / "tests" / "data" / "speech.flac", speech, RATE)
    for noise in (fan, typing):
        noisy = speech + 0.02 * noise(len(speech), random)
        # Twelve bits are plenty under this much noise, and keep the package small.
        coarse = np.round(np.clip(noisy, -1, 0.999) * 2048) / 2048
        soundfile.write(_ROOT / "rtmask" / "data" / f"{noise.__name__}.flac", coarse, RATE)


if __name__ == "__main__":
    main()
