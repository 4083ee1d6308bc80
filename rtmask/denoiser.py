"""`Denoiser` for streams and `denoise` for whole signals."""

from collections.abc import Sequence
from typing import Any, Unpack, overload

import numpy as np

from . import pipeline
from .blocks import Array, Bytes, as_array, check_array, check_bytes, check_shape
from .engine import layout
from .engine.samples import BYTE_FORMATS, FORMATS
from .jit.cache import SOURCE_HASH
from .jit.exclusive import LOCK
from .settings import (
    ENCODINGS,
    MOST_CHANNELS,
    Overrides,
    check_attenuation,
    check_choice,
    check_format,
    check_whole,
    resolve,
)

_SILENCE = {"int16": bytes(2), "mulaw": b"\xff", "alaw": b"\xd5"}
_DTYPES = {number: dtype for dtype, number in FORMATS.items()}


class Denoiser:
    """Removes noise from a stream, block by block. Use one for each stream.

    Args:
        sample_rate: In Hz, from 4000 to 384000.
        channels: From 1 to 64.
        preset: One of `PRESETS`, such as "default", "neural" or "nearest-talker".
        block_size: A promise that every block is a multiple of this many samples, which lowers
            `delay`. With None, blocks may have any length.
        encoding: What bytes hold: "int16", or G.711's "mulaw" or "alaw".
        **overrides: Single settings in place of the preset's: `estimator`, `noise_tracker`,
            `max_attenuation_db`, `threshold_db` and `link_channels`.

    Example:
        >>> denoiser = Denoiser(16000, block_size=160)
        >>> denoiser.process(np.zeros(160, np.float32)).shape, denoiser.delay
        ((160,), 160)
    """

    def __init__(
        self,
        sample_rate: int,
        channels: int = 1,
        preset: str = "default",
        block_size: int | None = None,
        *,
        encoding: str = "int16",
        **overrides: Unpack[Overrides],
    ) -> None:
        self._sample_rate, self._channels = check_format(sample_rate, channels)
        self._settings = resolve(preset, overrides)
        check_choice("encoding", encoding, ENCODINGS)
        self._encoding = encoding
        self._block_size = (
            1 if block_size is None else check_whole("block_size", block_size, 1, 2**31)
        )
        self._max_attenuation_db = self._settings.max_attenuation_db
        self._open()
        self._stream.last_dimensions = min(self._channels, 2) if encoding == "int16" else 0

    def _open(self) -> None:
        self._plan = pipeline.plan(self._settings, self._sample_rate, self._channels)
        self._stream = layout.new_stream(self._plan)
        self._run = layout.way_in(self._stream)
        self._probabilities = layout.speech_probabilities(self._plan, self._stream)
        self._apply_settings()

    def _apply_settings(self) -> None:
        stream = self._stream
        stream.lead = 2 * self._plan.frames.hop - self.delay
        stream.block_size, stream.byte_format = self._block_size, BYTE_FORMATS[self._encoding]
        layout.limit_attenuation(stream, self._max_attenuation_db)

    @property
    def sample_rate(self) -> int:
        return self._sample_rate

    @property
    def channels(self) -> int:
        return self._channels

    @property
    def address(self) -> int:
        """Where compiled code in this process finds the stream, as `engine.stream.Stream`."""
        return self._stream.address

    @property
    def delay(self) -> int:
        """The samples by which the output trails the input."""
        return self._settings.delay(self._sample_rate, self._block_size)

    @property
    def speech_probability(self) -> float:
        """From 0 to 1, for the newest frame. With several channels, the highest."""
        return self._probabilities[0] if self._channels == 1 else max(self._probabilities)

    @property
    def max_attenuation_db(self) -> float | None:
        """The most that any frequency is turned down. 0 gives the delayed input, None no limit.

        It may be set while running, and takes effect over 50 ms.
        """
        return self._max_attenuation_db

    @max_attenuation_db.setter
    def max_attenuation_db(self, decibels: float | None) -> None:
        self._max_attenuation_db = check_attenuation(decibels)
        layout.limit_attenuation(self._stream, self._max_attenuation_db)

    @overload
    def process(self, block: Bytes, out: None = None) -> bytes: ...
    @overload
    def process(self, block: Bytes, out: bytearray) -> bytearray: ...
    @overload
    def process(self, block: Array | Sequence[Any], out: Array | None = None) -> Array: ...

    def process(self, block: Any, out: Any = None) -> Any:
        """Take the next block, and give as many samples of output, of the same type and shape.

        `block` is `(samples,)` or `(samples, channels)` of float32, float64, int16 or int32, or
        bytes in the stream's `encoding`. With `out`, which may be `block`, nothing is allocated.
        """
        result = self._run(block, out)
        return self._convert_and_process(block, out) if result is None else result

    def _convert_and_process(self, block: Any, out: Any) -> Any:
        """For a block that the compiled code declines: a list, an odd `out`, or a mistake."""
        if isinstance(block, Bytes):
            check_bytes(block, out, self._channels, self._encoding, self._block_size)
            result = self._run(bytes(memoryview(block)), None)
            if out is not None:
                memoryview(out).cast("B")[:] = result
        else:
            block = as_array(block)
            plain = block.astype(check_array(block, out, self._channels, self._block_size), "C")
            result = self._run(plain, plain)
            if out is not None:
                out[...] = result
        return result if out is None else out

    def flush(self) -> Any:
        """End the stream: give its last `delay` samples, typed like the last block, and `reset`."""
        tail = self._drain()
        self.reset()
        return tail

    def _drain(self) -> Any:
        stream, length = self._stream, self.delay
        silence: Any = _SILENCE[self._encoding] * (length * self._channels)
        if dimensions := stream.last_dimensions:
            silence = np.zeros((length, self._channels)[:dimensions], _DTYPES[stream.last_format])
        stream.block_size = 1
        return self._run(silence, None)

    def reset(self) -> None:
        """Forget the signal, and keep the settings."""
        stream = self._stream
        last_kind = stream.last_format, stream.last_dimensions
        layout.restart_stream(stream, self._plan)
        stream.last_format, stream.last_dimensions = last_kind
        self._apply_settings()

    def allow_any_block(self) -> bytes:
        """Drop the promise of `block_size` in mid-stream. Gives int16 that would have come next."""
        channels, hop = self._stream.channels, self._stream.framing.hop
        # Output that is not finished yet is continued by reflection: it is only faded out.
        newest = [
            np.asarray(channels[index].finished)[: 2 * hop] for index in range(self._channels)
        ]
        start = hop + self._stream.filled + self._stream.lead
        following = np.stack([np.concatenate([row, row[::-1]])[start:] for row in newest], axis=1)
        self._block_size = self._stream.block_size = self._stream.lead = 1
        return bytes(np.clip(following * 32768, -32768, 32767).astype(np.int16))

    def __getstate__(self) -> tuple[str, dict[str, Any], bytes]:
        bound_to_process = ("_plan", "_stream", "_run", "_probabilities")
        kept = {name: value for name, value in vars(self).items() if name not in bound_to_process}
        return SOURCE_HASH, kept, layout.save_stream(self._stream)

    def __setstate__(self, state: tuple[str, dict[str, Any], bytes]) -> None:
        if state[0] != SOURCE_HASH:
            raise ValueError(
                "this Denoiser was pickled by another version of rtmask; make a new one"
            )
        vars(self).update(state[1])
        self._open()
        layout.restore_stream(self._stream, self._plan, state[2])


@overload
def denoise(
    audio: Bytes,
    sample_rate: int,
    *,
    channels: int | None = ...,
    preset: str = ...,
    encoding: str = ...,
    **overrides: Unpack[Overrides],
) -> bytes: ...
@overload
def denoise(
    audio: Array | Sequence[Any],
    sample_rate: int,
    *,
    channels: int | None = ...,
    preset: str = ...,
    encoding: str = ...,
    **overrides: Unpack[Overrides],
) -> Array: ...


def denoise(
    audio: Any,
    sample_rate: int,
    *,
    channels: int | None = None,
    preset: str = "default",
    encoding: str = "int16",
    **overrides: Unpack[Overrides],
) -> Any:
    """Remove the noise from a whole signal. The result has its shape and type, and no delay.

    The arguments are those of `Denoiser`. Only bytes need `channels`, if they are not mono.

    Example:
        >>> denoise(np.zeros((48000, 2), np.int16), 48000, max_attenuation_db=12).shape
        (48000, 2)
    """
    if isinstance(audio, Bytes):
        channels = 1 if channels is None else channels
        denoiser = Denoiser(sample_rate, channels, preset, encoding=encoding, **overrides)
        body, tail = denoiser.process(audio), denoiser._drain()
        return b"".join([memoryview(body)[len(tail) :], tail[max(len(tail) - len(body), 0) :]])

    audio = as_array(audio)
    if channels is None:
        channels = audio.shape[1] if audio.ndim == 2 and audio.shape[1] <= MOST_CHANNELS else 1
    denoiser = Denoiser(sample_rate, channels, preset, encoding=encoding, **overrides)
    check_shape(audio.shape, denoiser.channels)
    length, delay = len(audio), denoiser.delay
    output = np.empty((length + delay, *audio.shape[1:]), audio.dtype)
    denoiser.process(audio, out=output[:length])
    output[length:] = denoiser._drain()
    return output[delay:]


def warm_up(preset: str = "default", **overrides: Unpack[Overrides]) -> None:
    """Compile or load a preset's kernels now, from any thread, so its first use does not wait."""
    with LOCK:  # a preset may also import modules
        Denoiser(16000, preset=preset, **overrides)
