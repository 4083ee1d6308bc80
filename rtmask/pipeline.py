"""Which stages each preset runs, and with what."""

import functools
from dataclasses import replace

from .engine.framing import Frames
from .engine.layout import Plan, Step, step
from .settings import Settings
from .stages.catalogue import ESTIMATORS, NOISE_TRACKERS
from .stages.cautious_directed import cautious_directed
from .stages.cepstral_smoothing import smooth_in_cepstrum
from .stages.clean_speech import spare_clean_speech
from .stages.gain_rule import stage_for
from .stages.low_cut import cut_lows
from .stages.mcra import mcra
from .stages.opening import judge_opening
from .stages.shaping import shape_gain
from .stages.speech_presence import detect_speech
from .stages.voice_gate import gate_voice

_DEFAULT_THRESHOLD_DB = -11.5


@functools.lru_cache(maxsize=64)
def plan(settings: Settings, sample_rate: int, channels: int) -> Plan:
    plain = settings.preset == "paper"
    frames = Frames(settings.frame(sample_rate), settings.hop(sample_rate), plain)
    steps = _paper if plain else _neural if settings.network else _default
    # At high rates the FFT is most of their work, and unlike a network they let the bins move.
    if steps is _default and sample_rate > 32000:
        frames = replace(frames, most_padding=0.15)
    return Plan(sample_rate, frames, channels, settings.link_channels, steps(settings))


def _gain_rule(settings: Settings, threshold_db: float, floor_db: float) -> Step:
    if settings.threshold_db is not None:
        threshold_db = settings.threshold_db
    rule = stage_for(ESTIMATORS[settings.estimator].rule)
    return step(rule, threshold=10 ** (threshold_db / 10), floor=10 ** (floor_db / 10))


def _paper(settings: Settings) -> tuple[Step, ...]:
    published = ESTIMATORS[settings.estimator]
    return (
        step(mcra if settings.noise_tracker == "mcra" else NOISE_TRACKERS[settings.noise_tracker]),
        step(published.snr, smoothing=published.smoothing),
        _gain_rule(settings, published.threshold_db, published.floor_db),
        step(detect_speech),
    )


def _default(settings: Settings) -> tuple[Step, ...]:
    return (
        step(NOISE_TRACKERS[settings.noise_tracker]),
        step(judge_opening),
        step(cautious_directed),
        step(smooth_in_cepstrum),
        _gain_rule(settings, threshold_db=_DEFAULT_THRESHOLD_DB, floor_db=-40),
        step(shape_gain),
        step(gate_voice),
        step(spare_clean_speech),
    )


def _neural(settings: Settings) -> tuple[Step, ...]:
    from .neural.confirmation import confirm_speech
    from .neural.learned_snr import learned_snr

    return (
        step(NOISE_TRACKERS[settings.noise_tracker]),
        step(learned_snr, network=settings.network, nearest=settings.nearest),
        _gain_rule(settings, threshold_db=0, floor_db=-60),
        step(cut_lows),
        step(confirm_speech),
        step(spare_clean_speech),
    )
