"""What the adapters share: a `Denoiser` that follows its stream and never makes it wait."""

import math
import threading
from typing import TYPE_CHECKING, Unpack

import numpy as np

from ..jit.exclusive import LOCK
from ..settings import Overrides, check_attenuation, check_format, check_whole, resolve
from . import RECOGNITION_DB

if TYPE_CHECKING:
    from ..denoiser import Denoiser

# Enough earlier audio to fill a new denoiser's frame, and to repeat when the delay is raised.
_HISTORY_FRAMES = 2
_FADE_SECONDS = 0.002


class Adapter:
    """Denoises interleaved int16 frames of any format. It takes `Denoiser`'s keywords.

    The kernels load on a thread. Until they have, audio passes through with the same delay.
    While frames are whole hops the output trails by one hop; the first other frame raises that to
    `Denoiser`'s delay for any chunking, once.
    """

    _feeds_a_recogniser = False

    def __init__(
        self,
        *,
        preset: str = "default",
        block_size: int | None = None,
        **overrides: Unpack[Overrides],
    ) -> None:
        self._settings = resolve(preset, overrides)
        self._overrides = overrides
        self._block_size = None if block_size is None else check_whole("block_size", block_size, 1)
        self._max_attenuation_db = self._settings.max_attenuation_db
        if self._feeds_a_recogniser and "max_attenuation_db" not in overrides:
            self._max_attenuation_db = RECOGNITION_DB[preset]
        self._denoising = True
        self._warm_up_error: Exception | None = None
        self._ready = threading.Event()
        self.restart()
        # Not a daemon: a process must not end while the compiler is at work in it.
        threading.Thread(target=self._warm_up).start()

    def _warm_up(self) -> None:
        try:
            with LOCK:
                from ..denoiser import warm_up

            warm_up(self._settings.preset, **self._overrides)
        except Exception as error:
            self._warm_up_error = error
        self._ready.set()

    def wait_until_ready(self, seconds: float | None = None) -> bool:
        """Block until audio would be denoised rather than passed through."""
        return self._ready.wait(seconds)

    @property
    def denoising(self) -> bool:
        """Switches the denoising, without a click or a change of delay."""
        return self._denoising

    @denoising.setter
    def denoising(self, value: bool) -> None:
        self._denoising = bool(value)
        self._apply_attenuation()

    enabled = denoising

    @property
    def max_attenuation_db(self) -> float | None:
        return self._max_attenuation_db

    @max_attenuation_db.setter
    def max_attenuation_db(self, decibels: float | None) -> None:
        check_attenuation(decibels)
        self._max_attenuation_db = decibels
        self._apply_attenuation()

    @property
    def speech_probability(self) -> float:
        """1 for audio that has not been analysed, so that a gate lets it through."""
        return self._denoiser.speech_probability if self._denoiser else 1.0

    def _apply_attenuation(self) -> None:
        if self._denoiser:
            self._denoiser.max_attenuation_db = self._max_attenuation_db if self._denoising else 0

    def restart(self) -> None:
        """Forget the stream, so that none of its sound reaches the next."""
        self._denoiser: Denoiser | None = None
        self._rate = self._channels = 0
        self.delay = 0  # the samples by which the output now trails

    def _denoise(self, samples: bytes | memoryview, rate: int, channels: int) -> bytes:
        if rate != self._rate or channels != self._channels:
            self._begin(rate, channels)
        if self._denoiser is not None and not len(samples) % self._block_bytes:
            return self._denoiser.process(samples)
        return self._denoise_unusual(bytes(samples))

    def _begin(self, rate: int, channels: int) -> None:
        self.restart()
        self._rate, self._channels = check_format(rate, channels)
        self._promise(self._block_size or self._settings.hop(rate))
        self._history = bytes(_HISTORY_FRAMES * self._settings.frame(rate) * 2 * channels)
        self._has_passed_audio = False

    def _promise(self, block_size: int) -> None:
        self._block_frames = math.gcd(block_size, self._settings.hop(self._rate))
        self._block_bytes = 2 * self._channels * self._block_frames
        self.delay = self._settings.delay(self._rate, self._block_frames)

    def _denoise_unusual(self, samples: bytes) -> bytes:
        """A frame that comes before the kernels, or that is not of the promised size."""
        if self._denoiser is None and self._ready.is_set():
            self._take_over()
        splice = b""
        if len(samples) % self._block_bytes:
            if self._denoiser:
                splice = self._denoiser.allow_any_block()
            elif self._has_passed_audio:
                splice = self._history[-self.delay * 2 * self._channels :]
            self._promise(1)
        if self._denoiser:
            output = self._denoiser.process(samples)
        else:
            line = self._history + samples
            end = len(line) - self.delay * 2 * self._channels
            output, self._history = line[end - len(samples) : end], line[len(samples) :]
            self._has_passed_audio = True
        return self._crossfade(splice, output) if splice else output

    def _take_over(self) -> None:
        from ..denoiser import Denoiser

        if self._warm_up_error:
            raise self._warm_up_error
        preset = self._settings.preset
        self._denoiser = Denoiser(
            self._rate, self._channels, preset, self._block_frames, **self._overrides
        )
        if self._has_passed_audio:
            # It starts as the delay line that it replaces, and fades into its work.
            self._denoiser.max_attenuation_db = 0
            self._denoiser.process(self._history[len(self._history) % self._block_bytes :])
        self._apply_attenuation()

    def _crossfade(self, old: bytes, new: bytes) -> bytes:
        """Raising the delay repeats some sound. Hide the seam."""
        output = np.frombuffer(new, np.int16).reshape(-1, self._channels).copy()
        leaving = np.frombuffer(old, np.int16).reshape(-1, self._channels)
        count = min(len(output), len(leaving), int(_FADE_SECONDS * self._rate))
        share = np.linspace(0, 1, count, endpoint=False)[:, None]
        output[:count] = leaving[:count] * (1 - share) + output[:count] * share
        return output.tobytes()
