"""Adapters for VoIP frameworks. Each needs the extra of its name."""

from types import MappingProxyType

RECOGNITION_DB = MappingProxyType(
    {
        "default": 6.0,
        "low-latency": 6.0,
        "neural": 12.0,
        "neural-large": 12.0,
        "neural-low-latency": 12.0,
        "nearest-talker": 30.0,
        "paper": 6.0,
    }
)
"""Each preset's `max_attenuation_db` for a recogniser, which minds noise less than lost speech."""
