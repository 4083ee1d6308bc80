"""Notices the output coming back through the microphone at a gain that will make it howl.

A held note is as loud and as tonal as a howl, so neither says anything. What only a loop does is
repeat the output, at every frequency, after one particular delay.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from ..capture import Capture
from ..ring import latest

_ANALYSIS_RATE = 16000
_WINDOW_SECONDS = 0.2
_LONGEST_LOOP_SECONDS = 0.55
_BAND_HZ = (150, 4000)
_DEEPEST = 1e-6
_QUIETEST_POWER = 1e-5
# The whitened correlation's peak: its least height, and how far it must top those at other delays.
_LEAST_COHERENCE, _LEAST_PROMINENCE = 0.3, 2.0
_PEAK_SECONDS = 0.002
_UNSTABLE_GAIN = 0.95
_LEAST_GROWTH = 1.3

Signal = NDArray[np.float32]


class RunawayDetector:
    """Ask it about every 50 ms."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._factor = max(1, round(capture.rate / _ANALYSIS_RATE))
        self._rate = capture.rate / self._factor
        self._suspected_delays: deque[float | None] = deque(maxlen=3)

    def is_running_away(self) -> bool:
        capture = self._capture
        self._suspected_delays.append(None)
        if capture.output_power < _QUIETEST_POWER:
            return False
        length = (_WINDOW_SECONDS + _LONGEST_LOOP_SECONDS) * capture.rate
        heard, sent = (
            self._decimate(latest(ring, length)) for ring in (capture.original, capture.denoised)
        )
        window = int(_WINDOW_SECONDS * self._rate)
        delay = self._unstable_delay(heard[-window:], sent)
        if delay is None:
            return False
        # A synthesiser can repeat itself exactly too, but it does not grow each time.
        earlier = heard[: -int(max(delay, _WINDOW_SECONDS) * self._rate)][-window:]
        is_growing = np.var(heard[-window:]) > _LEAST_GROWTH * np.var(earlier)
        is_repeated = any(
            other and abs(delay - other) < _PEAK_SECONDS for other in self._suspected_delays
        )
        self._suspected_delays[-1] = delay if is_growing else None
        return bool(is_growing and is_repeated)

    def _decimate(self, samples: Signal) -> Signal:
        whole = samples[len(samples) % self._factor :].reshape(-1, self._factor)
        return whole @ np.full(self._factor, 1 / self._factor, np.float32)

    def _unstable_delay(self, heard: Signal, sent: Signal) -> float | None:
        """The seconds after which `sent` is found in `heard` undiminished, if it is."""
        taper, width = np.hanning(len(heard)).astype(np.float32), int(_PEAK_SECONDS * self._rate)
        heard, lags = heard * taper, len(sent) - len(heard)
        # The abrupt ends of `sent` would show as peaks of their own.
        start = width + int(self._correlate(sent, heard)[0][width : lags - width].argmax())

        # Only the matching stretch is compared in earnest: the rest dilutes the coherence.
        echo = sent[start : start + len(heard)] * taper
        coherence, returned = (np.roll(values, width) for values in self._correlate(echo, heard))
        peak, rival = coherence[: 2 * width].max(), coherence[2 * width :].max()
        is_loop = peak > max(_LEAST_COHERENCE, _LEAST_PROMINENCE * rival)
        is_unstable = returned[: 2 * width].max() > _UNSTABLE_GAIN * np.dot(echo, echo)
        return (lags - start) / self._rate if is_loop and is_unstable else None

    def _correlate(self, sent: Signal, heard: Signal) -> tuple[Signal, Signal]:
        """The correlation's size at each lag: with all frequencies weighted alike, and plain."""
        size = 1 << len(sent).bit_length()
        cross = np.fft.rfft(sent, size) * np.fft.rfft(heard, size).conj()
        hertz = np.fft.rfftfreq(size, 1 / self._rate)
        in_band = (hertz > _BAND_HZ[0]) & (hertz < _BAND_HZ[1])
        # Far under the loudest frequency there is only its leakage, which would count as agreement.
        whitened = (
            cross
            / (np.abs(cross) + _DEEPEST * np.abs(cross).max() + 1e-20)
            * in_band
            / in_band.mean()
        )
        return np.abs(np.fft.irfft(whitened)), np.abs(np.fft.irfft(cross))
