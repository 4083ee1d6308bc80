"""Mutes an output that feeds back into the microphone, for as long as the loop is there.

A loop that is still growing shows in the sound itself. One that has saturated rings like a held
note, so then a probe is added to the output and listened for. A faint probe also plays through a
mute, to tell when the loop has gone.
"""

import logging
import math

import numpy as np

from ..capture import Capture
from ..playback import Playback
from ..ring import latest
from .probe import Echo, background, find_echo
from .ringing import RingingDetector
from .runaway import RunawayDetector

_log = logging.getLogger("rtmask")

# Speech seldom rings for the first of these, and hardly ever for the second.
_RINGING_TO_TEST_SECONDS, _RINGING_TO_MUTE_SECONDS = 0.15, 0.5
_CLIPPING_SECONDS, _CLIPPING_SHARE = 0.15, 0.1
_JAMMED_SECONDS, _JAMMED_SHARE = 0.25, 0.45
_SHORTEST_TEST_SECONDS, _LONGEST_TEST_SECONDS = 0.12, 0.7
_TEST_OVER_BACKGROUND, _TEST_SHARES = 3, (0.03, 0.7)  # the latter of the output's level
_ARRIVAL_SECONDS, _LISTENING_SECONDS = 0.3, 0.25
_FAINTEST_PROBE, _LOUDEST_PROBE = 2e-4, 0.1
_SAFE_GAIN = 0.33  # in a room, some frequency has three times the average gain
_RELAPSE_SECONDS, _DISTRUST_SECONDS = 10, 300


class HowlGuard:
    """Call `check` about every 50 ms. Its clock is the microphone's."""

    def __init__(self, capture: Capture, playback: Playback) -> None:
        self._capture, self._playback = capture, playback
        self._runaway, self._ringing = RunawayDetector(capture), RingingDetector(capture)
        self._probe_began = self._calm_until = self._next_test = 0.0
        self._safe_gain, self._harmless_gain = _SAFE_GAIN, 0.0
        self._lifted = self._false_alarm = -math.inf
        self._howl_power, self._found_loop = 0.0, False

    def check(self) -> None:
        if self._playback.muted:
            self._listen_through_mute()
        elif (found_loop := self._is_saturated()) or self._is_running_away():
            self._mute(found_loop)

    def lift(self) -> None:
        self._playback.muted, self._calm_until = 0, self._now
        self._play_probe(0.0)

    @property
    def _now(self) -> float:
        return self._capture.original.written / self._capture.rate

    def _heard(self, seconds: float) -> np.ndarray:
        return latest(self._capture.original, seconds * self._capture.rate)

    def _play_probe(self, level: float) -> None:
        self._playback.probe_level, self._probe_began = level, self._now

    def _play_faint_probe(self, level: float) -> None:
        self._play_probe(min(max(level, _FAINTEST_PROBE), _LOUDEST_PROBE))

    def _echo(self, seconds: float) -> Echo:
        heard = self._heard(min(seconds, 1.0))
        return find_echo(heard, self._capture.rate, self._playback.probe_level)

    def _is_running_away(self) -> bool:
        # Sequenced music can look like this too. Once it has, only the probe is believed.
        if self._now - self._false_alarm < _DISTRUST_SECONDS:
            return False
        is_jammed = self._ringing.clipped_share(_JAMMED_SECONDS) > _JAMMED_SHARE
        return is_jammed or self._runaway.is_running_away()

    def _is_saturated(self) -> bool:
        # Clipping tangles a howl's tones, so that it does not ring.
        is_clipping = self._ringing.clipped_share(_CLIPPING_SECONDS) > _CLIPPING_SHARE
        if not (self._ringing.is_ringing() or is_clipping):
            self._calm_until = self._next_test = self._now
            self._play_probe(0.0)
            return False
        rung = math.inf if is_clipping else self._now - self._calm_until
        tested = self._now - self._probe_began
        if not self._playback.probe_level:
            if rung > _RINGING_TO_TEST_SECONDS and self._now >= self._next_test:
                self._begin_test()
        elif tested > _LONGEST_TEST_SECONDS:
            # The longer a sound has lasted with no echo, the more seldom it is tested.
            self._next_test = 2 * self._now - self._calm_until - _LONGEST_TEST_SECONDS
            self._play_probe(0.0)
        elif tested > _SHORTEST_TEST_SECONDS and (echo := self._echo(tested)).is_heard:
            # Saturation makes a loop's gain look small, so a faint echo counts too, in the end.
            is_known = self._harmless_gain / 2 < echo.strongest < self._harmless_gain + echo.doubt
            is_strong = echo.strongest - echo.doubt / 2 > _SAFE_GAIN
            return is_strong or (rung > _RINGING_TO_MUTE_SECONDS and not is_known)
        return False

    def _begin_test(self) -> None:
        level = math.sqrt(self._capture.output_power)
        audible = background(self._heard(_LISTENING_SECONDS), self._capture.rate)
        self._play_probe(level * np.clip(_TEST_OVER_BACKGROUND * audible / level, *_TEST_SHARES))

    def _mute(self, found_loop: bool) -> None:
        self._playback.muted, self._found_loop = 1, found_loop
        self._howl_power = self._heard(_LISTENING_SECONDS).var()
        _log.warning(
            "muted the output: it feeds back into the microphone and would howl; use headphones"
        )
        # A faint echo that was thought safe, and howled after all, is a narrow resonance.
        relapsed = self._harmless_gain and self._now - self._lifted < _RELAPSE_SECONDS
        self._safe_gain = self._safe_gain / 2 if relapsed else _SAFE_GAIN
        before_the_howl = self._heard(2)[: self._capture.rate]
        self._play_faint_probe(2 * background(before_the_howl, self._capture.rate))

    def _listen_through_mute(self) -> None:
        listened = self._now - self._probe_began - _ARRIVAL_SECONDS
        if listened < _LISTENING_SECONDS:
            return
        echo = self._echo(listened)
        self._found_loop |= echo.is_heard
        # A howl dies with the mute. What goes on as loud as ever was something else.
        goes_on = not self._found_loop and self._heard(listened).var() > self._howl_power / 2
        if goes_on or (echo.doubt < self._safe_gain / 2 and echo.total < self._safe_gain):
            self._harmless_gain, self._lifted = echo.strongest * echo.is_heard, self._now
            if not self._found_loop:
                self._false_alarm = self._now
            self.lift()
            _log.warning("unmuted the output: there is no feedback now")
        elif not self._found_loop or listened > _LONGEST_TEST_SECONDS:
            self._adjust_probe(echo)

    def _adjust_probe(self, echo: Echo) -> None:
        """Make it just loud enough to decide. Over a known loop, a word must not raise it far."""
        if echo.is_heard:
            most = 1 if echo.total > self._safe_gain else 3
            change = min(echo.doubt / max(echo.strongest / 2, self._safe_gain / 3), most)
        else:
            change = min(echo.doubt / (self._safe_gain / 3), 4 if self._found_loop else math.inf)
        self._play_faint_probe(self._playback.probe_level * change)
