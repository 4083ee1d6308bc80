"""Tells whether denoised sound still holds sudden noises, such as typing or dishes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .ring import block_powers

SECONDS = 8
"""How much sound is judged."""

_BLOCK_SECONDS, _NEIGHBOURS = 0.005, 30
_QUIETEST_POWER = 1e-5
_PROMINENCE = 20
_LEAST_CLICKS = 8


def has_clatter(denoised: np.ndarray, rate: int) -> bool:
    """A click stands far above most of the 150 ms on either side of it. A syllable is longer."""
    powers = block_powers(denoised, _BLOCK_SECONDS * rate)
    spans = sliding_window_view(powers, 2 * _NEIGHBOURS + 1)
    peaks = spans[:, _NEIGHBOURS]
    spans = spans[
        (peaks > _QUIETEST_POWER)
        & (peaks == spans[:, _NEIGHBOURS // 2 : -_NEIGHBOURS // 2].max(axis=1))
    ]
    is_click = spans[:, _NEIGHBOURS] > _PROMINENCE * np.quantile(spans, 0.75, axis=1)
    return int(is_click.sum()) >= _LEAST_CLICKS
