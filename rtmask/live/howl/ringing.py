"""Notices a loud sound whose tones stay, or keep coming back: a howl, or else a held note."""

from collections import deque

import numpy as np

from ..capture import Capture
from ..ring import latest

_WINDOW_SECONDS = 0.15
_OVERLAPPING_CHECKS, _REMEMBERED_CHECKS, _CHECKS_TO_JUDGE = 2, 11, 4
_QUIETEST_POWER = 2e-4
_LEAST_LIKENESS = 0.8
_CLIPPED, _BLOCK_SECONDS = 0.97, 0.05


class RingingDetector:
    """Ask it about every 50 ms."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._window = np.hanning(int(_WINDOW_SECONDS * capture.rate)).astype(np.float32)
        self._spectra: deque[np.ndarray] = deque(maxlen=_REMEMBERED_CHECKS)
        self._likenesses: deque[float] = deque(maxlen=_CHECKS_TO_JUDGE)

    def is_ringing(self) -> bool:
        sent = latest(self._capture.denoised, len(self._window))
        if sent.var() < _QUIETEST_POWER:
            self._spectra.clear()
            self._likenesses.clear()
            return False
        spectrum = np.abs(np.fft.rfft((sent - sent.mean()) * self._window))
        spectrum /= np.linalg.norm(spectrum)
        earlier = list(self._spectra)[:-_OVERLAPPING_CHECKS]
        self._likenesses.append(max((spectrum @ other for other in earlier), default=0.0))
        self._spectra.append(spectrum)
        return bool(np.median(self._likenesses) > _LEAST_LIKENESS)

    def clipped_share(self, seconds: float) -> float:
        """How much the microphone has clipped, in the calmest part of the latest `seconds`."""
        block = int(_BLOCK_SECONDS * self._capture.rate)
        heard = latest(self._capture.original, block * round(seconds / _BLOCK_SECONDS))
        return float((np.abs(heard) > _CLIPPED).reshape(-1, block).mean(axis=1).min())
