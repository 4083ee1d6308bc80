"""For research: the papers' oracles, and a view of every frame inside the engine.

The oracles need the clean signal. All of this runs on the engine that `Denoiser` runs.
"""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import pipeline
from .engine import layout
from .settings import Overrides, Settings, check_format, resolve
from .stages import oracles

_ROWS = ("power", "noise", "prior_snr", "posterior_snr", "gain")


@dataclass(frozen=True)
class Trace:
    """The aligned output, and `(frames, bins)` arrays. Frame i ends at hop i + 1."""

    audio: NDArray[np.float32]
    power: NDArray[np.float32]
    noise: NDArray[np.float32]
    prior_snr: NDArray[np.float32]
    posterior_snr: NDArray[np.float32]
    gain: NDArray[np.float32]  # on power, before `max_attenuation_db`


def trace(
    noisy: ArrayLike, sample_rate: int, *, preset: str = "paper", **overrides: Unpack[Overrides]
) -> Trace:
    """Denoise a mono signal, keeping what every stage found."""
    settings = resolve(preset, overrides)
    return _run(pipeline.plan(settings, *check_format(sample_rate, 1)), settings, [_mono(noisy)])


def oracle_noise(
    noisy: ArrayLike, clean: ArrayLike, sample_rate: int, **overrides: Unpack[Overrides]
) -> Trace:
    """The `paper` preset, with the real noise (equation 44) in place of a tracker."""
    settings = resolve("paper", overrides)
    after_tracker = pipeline.plan(settings, *check_format(sample_rate, 1)).steps[1:]
    return _run_oracle(noisy, clean, sample_rate, settings, *after_tracker)


def ideal_binary_mask(
    noisy: ArrayLike, clean: ArrayLike, sample_rate: int, *, threshold_db: float = 0
) -> Trace:
    """Keep the bins where the real local SNR reaches the threshold (equation 24)."""
    settings = resolve("paper", {"threshold_db": threshold_db})
    mask = layout.step(oracles.binary_mask, threshold=10 ** (float(threshold_db) / 10))
    return _run_oracle(noisy, clean, sample_rate, settings, mask)


def ideal_ratio_mask(noisy: ArrayLike, clean: ArrayLike, sample_rate: int) -> Trace:
    """Scale each bin by the speech's real share of the power (equation 41)."""
    return _run_oracle(
        noisy, clean, sample_rate, resolve("paper", {}), layout.step(oracles.ratio_mask)
    )


def _mono(audio: ArrayLike) -> NDArray[np.float32]:
    signal = np.asarray(audio, np.float32)
    if signal.ndim != 1:
        raise ValueError(f"audio must have shape (samples,), not {signal.shape}")
    return signal


def _run_oracle(
    noisy: ArrayLike, clean: ArrayLike, sample_rate: int, settings: Settings, *steps: layout.Step
) -> Trace:
    mixture, speech = _mono(noisy), _mono(clean)
    if len(mixture) != len(speech):
        raise ValueError(
            f"clean must be as long as noisy ({len(mixture)} samples), not {len(speech)}"
        )
    truth = layout.step(oracles.true_noise), layout.step(oracles.noisy_power_alone)
    plan = pipeline.plan(settings, *check_format(sample_rate, 3))
    plan = plan._replace(linked=True, steps=(*truth, *steps))
    return _run(plan, settings, [mixture, speech, mixture - speech])


def _run(plan: layout.Plan, settings: Settings, channels: list[NDArray[np.float32]]) -> Trace:
    hop, length = plan.frames.hop, len(channels[0])
    stream = layout.new_stream(plan)
    stream.lead = hop
    layout.limit_attenuation(stream, settings.max_attenuation_db)
    audio = np.pad(np.stack(channels, axis=1), ((0, hop + -length % hop), (0, 0)))
    hops = audio.reshape(-1, hop, len(channels))
    views = [np.asarray(getattr(stream.spectra, name))[: plan.frames.bins] for name in _ROWS]
    rows = np.empty((len(_ROWS), len(hops), plan.frames.bins), np.float32)
    run = layout.way_in(stream)
    for index, block in enumerate(hops):
        run(block, block)
        rows[:, index] = views
    return Trace(audio[hop : hop + length, 0].copy(), *rows)
