"""Notices the output coming back through the microphone at a gain that will make it howl.

A held note is as loud and as tonal as a howl, so neither says anything. What only a loop does is
repeat the output, at every frequency, after one particular delay.
"""

import numpy as np
from numpy.typing import NDArray

from ..dsp.resampler import copy_out
from .capture import Capture

_ANALYSIS_RATE = 16000
_WINDOW_SECONDS = 0.2
_LONGEST_LOOP_SECONDS = 0.55
_BAND_HZ = (150, 4000)
_QUIETEST_POWER = 1e-5
# The whitened correlation's peak: its least height, and how far it must top those at other delays.
_LEAST_COHERENCE, _LEAST_PROMINENCE = 0.2, 1.5
_PEAK_SECONDS = 0.002
_UNSTABLE_GAIN = 0.95
# A loop that has already run away may be one tone, with no delay to find. But it clips throughout.
_CLIPPED, _CLIPPED_SHARE = 0.97, 0.1
_CLIPPING_SECONDS, _CLIPPING_PARTS = 0.3, 6

Signal = NDArray[np.float32]


class HowlDetector:
    """Ask it about every 50 ms."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._factor = max(1, round(capture.rate / _ANALYSIS_RATE))
        self._rate = capture.rate / self._factor
        self._suspected_delay: float | None = None

    def is_howling(self) -> bool:
        capture, earlier = self._capture, self._suspected_delay
        self._suspected_delay = None
        if capture.output_power < _QUIETEST_POWER:
            return False
        end = capture.denoised.written
        part = int(_CLIPPING_SECONDS * capture.rate / _CLIPPING_PARTS)
        heard = copy_out(capture.original, end - part * _CLIPPING_PARTS, end)
        if ((np.abs(heard) > _CLIPPED).reshape(-1, part).mean(axis=1) > _CLIPPED_SHARE).all():
            return True

        span = int((_WINDOW_SECONDS + _LONGEST_LOOP_SECONDS) * capture.rate)
        sent = self._decimate(copy_out(capture.denoised, end - span, end))
        heard = self._decimate(heard[-int(_WINDOW_SECONDS * capture.rate) :])
        delay = self._suspected_delay = self._unstable_delay(heard, sent)
        return delay is not None and earlier is not None and abs(delay - earlier) < _PEAK_SECONDS

    def _decimate(self, samples: Signal) -> Signal:
        whole = samples[len(samples) % self._factor :].reshape(-1, self._factor)
        return whole @ np.full(self._factor, 1 / self._factor, np.float32)

    def _unstable_delay(self, heard: Signal, sent: Signal) -> float | None:
        """The seconds after which `sent` is found in `heard` undiminished, if it is."""
        size, lags = 1 << len(sent).bit_length(), len(sent) - len(heard)
        taper = np.hanning(len(heard)).astype(np.float32)
        cross = np.fft.rfft(sent, size) * np.fft.rfft(heard * taper, size).conj()
        hertz = np.fft.rfftfreq(size, 1 / self._rate)
        in_band = (hertz > _BAND_HZ[0]) & (hertz < _BAND_HZ[1])
        whitened = np.fft.irfft(cross / (np.abs(cross) + 1e-12) * in_band)
        coherence = np.abs(whitened[:lags]) / in_band.mean()

        best, width = int(coherence.argmax()), int(_PEAK_SECONDS * self._rate)
        near = slice(max(0, best - width), best + width)
        peak = coherence[best]
        coherence[near] = 0
        if peak < max(_LEAST_COHERENCE, _LEAST_PROMINENCE * coherence.max()):
            return None
        returned = np.abs(np.fft.irfft(cross)[near]).max()
        energy = np.dot(sent[best : best + len(heard)] ** 2, taper)
        return (lags - best) / self._rate if returned > _UNSTABLE_GAIN * energy else None
