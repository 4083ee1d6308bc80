"""Which stages each preset runs, and with what."""

import functools
from collections.abc import Callable

from .engine.framing import Frames
from .engine.layout import Plan, Step, step
from .settings import ESTIMATORS, Settings
from .stages import clean_speech, gains, guarded_mcra, noise, presence, refined_snr, shaping, snr

_TRACKERS = {"mcra": step(guarded_mcra.guarded_mcra), "spp": step(noise.spp)}
_PUBLISHED_TRACKERS = _TRACKERS | {"mcra": step(noise.plain_mcra)}


@functools.lru_cache(maxsize=64)
def plan(settings: Settings, sample_rate: int, channels: int) -> Plan:
    plain = settings.preset == "paper"
    frames = Frames(settings.frame(sample_rate), settings.hop(sample_rate), plain)
    steps = _STEPS[settings.preset](settings)
    return Plan(sample_rate, frames, channels, settings.link_channels, steps)


def _gain_rule(settings: Settings, threshold_db: float, floor_db: float) -> Step:
    if settings.threshold_db is not None:
        threshold_db = settings.threshold_db
    rule = gains.stage_for(settings.estimator)
    return step(rule, threshold=10 ** (threshold_db / 10), floor=10 ** (floor_db / 10))


def _paper(settings: Settings) -> tuple[Step, ...]:
    published = ESTIMATORS[settings.estimator]
    return (
        _PUBLISHED_TRACKERS[settings.noise_tracker],
        step(getattr(snr, published.snr), smoothing=published.smoothing),
        _gain_rule(settings, published.threshold_db, published.floor_db),
        step(presence.detect_speech),
    )


def _refined(settings: Settings) -> tuple[Step, ...]:
    return (
        _TRACKERS[settings.noise_tracker],
        step(refined_snr.refined_snr),
        _gain_rule(settings, threshold_db=-11.5, floor_db=-40),
        step(shaping.shape_gain),
        step(presence.detect_speech),
        step(clean_speech.spare_clean_speech),
    )


def _neural(settings: Settings) -> tuple[Step, ...]:
    from .neural import network

    return (
        _TRACKERS[settings.noise_tracker],
        step(network.learned_snr),
        _gain_rule(settings, threshold_db=0, floor_db=-60),
        step(shaping.cut_lows),
        step(clean_speech.spare_clean_speech),
    )


_STEPS: dict[str, Callable[[Settings], tuple[Step, ...]]] = {
    "default": _refined,
    "low-latency": _refined,
    "neural": _neural,
    "paper": _paper,
}
