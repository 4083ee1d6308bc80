"""Which stages each preset runs, and with what."""

import functools
import math
from collections.abc import Callable

from .dsp import clean_speech, gains, mcra, noise, presence, refined_snr, shaping, snr
from .dsp.engine import Plan, Step, step
from .dsp.framing import Frames
from .settings import ESTIMATORS, Settings


@functools.lru_cache(maxsize=64)
def plan(settings: Settings, sample_rate: int, channels: int) -> Plan:
    frames = Frames(settings.frame(sample_rate), settings.hop(sample_rate), settings.preset == "paper")
    steps = _STEPS[settings.preset](settings)
    return Plan(sample_rate, frames, channels, settings.link_channels, steps)


def gain_step(settings: Settings, threshold_db: float, floor_db: float) -> Step:
    if settings.threshold_db is not None:
        threshold_db = settings.threshold_db
    rule = gains.stage_for(settings.estimator)
    return step(rule, threshold=10 ** (threshold_db / 10), floor=10 ** (floor_db / 10))


def _paper(settings: Settings) -> tuple[Step, ...]:
    published = ESTIMATORS[settings.estimator]
    return (
        step({"mcra": noise.plain_mcra, "spp": noise.spp}[settings.noise_tracker]),
        step(getattr(snr, published.snr), smoothing=published.smoothing),
        gain_step(settings, published.threshold_db, published.floor_db),
        step(presence.detect_speech),
    )


_THRESHOLD = 0.0728  # tune 0.03 3


def _refined(settings: Settings) -> tuple[Step, ...]:
    return (
        step({"mcra": mcra.guarded_mcra, "spp": noise.spp}[settings.noise_tracker]),
        step(refined_snr.refined_snr),
        gain_step(settings, 10 * math.log10(_THRESHOLD), -40),
        step(shaping.shape_gain),
        step(presence.detect_speech),
        step(clean_speech.spare_clean_speech),
    )


def _neural(settings: Settings) -> tuple[Step, ...]:
    from .dsp import network, room_tone

    return (step(noise.spp), step(network.learned_snr), gain_step(settings, 0, -40), step(room_tone.keep_room_tone, floor=0.01, steady_snr=4), step(clean_speech.spare_clean_speech))


_STEPS: dict[str, Callable[[Settings], tuple[Step, ...]]] = {
    "default": _refined,
    "low-latency": _refined,
    "paper": _paper,
    "neural": _neural,
}
