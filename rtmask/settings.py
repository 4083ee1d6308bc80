"""Presets, and the checks on what users choose. It imports nothing heavy, so `--help` is quick."""

import functools
import math
import numbers
from collections.abc import Collection
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, TypedDict

from .jit.exclusive import LOCK

LOWEST_RATE, HIGHEST_RATE = 4_000, 384_000
MOST_CHANNELS = 64
_WIDEST_THRESHOLD_DB = 60
ENCODINGS = {"int16": 2, "mulaw": 1, "alaw": 1}
"""What bytes may hold, and how many make a sample."""


@dataclass(frozen=True)
class Settings:
    """A preset with the caller's overrides. `threshold_db=None` is the preset's own choice."""

    preset: str
    estimator: str = "smpo"
    noise_tracker: str = "mcra"
    max_attenuation_db: float | None = 21.0
    threshold_db: float | None = None
    link_channels: bool = False
    hops_per_frame: int = 2
    network: str | None = None  # the name of its weights file
    nearest: bool = False  # whether the network takes other voices for noise

    def frame(self, sample_rate: int) -> int:
        """The samples in a 20 ms frame."""
        return sample_rate // 100 * 2

    def hop(self, sample_rate: int) -> int:
        return self.frame(sample_rate) // self.hops_per_frame

    def delay(self, sample_rate: int, block_size: int | None) -> int:
        hop = self.hop(sample_rate)
        return 2 * hop - math.gcd(block_size or 1, hop)


_learned = functools.partial(Settings, estimator="smpr", noise_tracker="spp")
PRESETS = MappingProxyType(
    {
        settings.preset: settings
        for settings in (
            Settings("default"),
            Settings("low-latency", hops_per_frame=8),
            _learned("neural", network="small", max_attenuation_db=26.0),
            _learned("neural-large", network="large", max_attenuation_db=36.0),
            _learned(
                "neural-low-latency",
                network="low-latency",
                max_attenuation_db=30.0,
                hops_per_frame=8,
            ),
            _learned("nearest-talker", network="large", max_attenuation_db=40.0, nearest=True),
            Settings("paper", max_attenuation_db=None),
        )
    }
)


class Overrides(TypedDict, total=False):
    """The keywords that change single settings of a preset."""

    estimator: str
    noise_tracker: str
    max_attenuation_db: float | None
    threshold_db: float | None
    link_channels: bool


def resolve(preset: str, overrides: Overrides) -> Settings:
    """The checked settings for a preset and the keywords that override it."""
    check_choice("preset", preset, PRESETS)
    if not overrides:
        return PRESETS[preset]
    for name in overrides:
        if name not in Overrides.__annotations__:
            known = ", ".join(Overrides.__annotations__)
            raise TypeError(f"{name}= is not a setting; the settings are {known}")
    settings = replace(PRESETS[preset], **overrides)
    for name in overrides.keys() & {"estimator", "noise_tracker"}:
        check_choice(name, getattr(settings, name), stage_names(name))
    check_choice("link_channels", settings.link_channels, (False, True))
    return replace(
        settings,
        max_attenuation_db=check_attenuation(settings.max_attenuation_db),
        threshold_db=_check_threshold(settings.threshold_db),
        link_channels=bool(settings.link_channels),
    )


@functools.cache
def stage_names(setting: str) -> tuple[str, ...]:
    """The choices for "estimator" or "noise_tracker". This is what first imports the stages."""
    with LOCK:
        from .stages.catalogue import ESTIMATORS, NOISE_TRACKERS
    return tuple(ESTIMATORS if setting == "estimator" else NOISE_TRACKERS)


def check_attenuation(decibels: float | None) -> float | None:
    return None if decibels is None else check_number("max_attenuation_db", decibels, 0, math.inf)


def _check_threshold(decibels: float | None) -> float | None:
    widest = _WIDEST_THRESHOLD_DB
    return None if decibels is None else check_number("threshold_db", decibels, -widest, widest)


def check_format(sample_rate: int, channels: int) -> tuple[int, int]:
    return (
        check_whole("sample_rate", sample_rate, LOWEST_RATE, HIGHEST_RATE),
        check_whole("channels", channels, 1, MOST_CHANNELS),
    )


def check_number(name: str, value: Any, low: float, high: float) -> float:
    """Gives it as a float, since arithmetic on NumPy's small types wraps or overflows."""
    if isinstance(value, bool) or not isinstance(value, int | float | numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not low <= float(value) <= high:
        rule = f"{low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {rule}, not {value}")
    return float(value)


def check_whole(name: str, value: Any, low: int, high: float = math.inf) -> int:
    check_number(name, value, low, high)
    if value % 1 != 0:
        raise ValueError(f"{name} must be a whole number, not {value}")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
