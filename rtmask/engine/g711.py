"""The tables of G.711, the telephone network's two ways of putting a sample in a byte."""

import numpy as np
from numpy.typing import NDArray

_STEP, _SEGMENT = np.arange(128) % 16, np.arange(128) // 16


def _tables(
    sizes: NDArray[np.int64], flipped: int
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Each code's sample within ±1, and the nearest code to each 14-bit sample from the lowest.

    `sizes` are the 128 magnitudes as int16. A positive one's code is its index, with some bits
    `flipped`, and a negative one's differs in the top bit.
    """
    samples = np.concatenate([sizes, -sizes])[np.arange(256) ^ flipped] / 2**15
    coarse = np.arange(-(2**13), 2**13)
    index = np.searchsorted((sizes[:-1] + sizes[1:] + 4) // 8, np.abs(coarse), side="right")
    return samples.astype(np.float32), ((index + 128 * (coarse < 0)) ^ flipped).astype(np.uint8)


_MULAW = _tables(((8 * _STEP + 132) << _SEGMENT) - 132, 0xFF)
_ALAW = _tables(np.where(_SEGMENT, (8 * _STEP + 132) << _SEGMENT, 16 * _STEP + 8), 0xD5)
SAMPLES = np.stack([_MULAW[0], _ALAW[0]])
CODES = np.stack([_MULAW[1], _ALAW[1]])

ALAW_SILENCE = 8 / 2**15
"""A-law has no zero. A muted line carries its smallest sample."""
