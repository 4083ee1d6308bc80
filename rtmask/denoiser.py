"""`Denoiser` for streams and `denoise` for whole signals."""

from collections.abc import Sequence
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import pipeline
from .dsp import engine
from .dsp.compiler import entry_point
from .dsp.samples import FLOAT32, FORMATS, INT16
from .dsp.stream import Stream, process_buffer
from .settings import (
    MOST_CHANNELS,
    Overrides,
    check_attenuation,
    check_format,
    check_whole,
    resolve,
)

Bytes = bytes | bytearray | memoryview
Array = NDArray[Any]

_PCM = np.dtype("<i2")
# On a shorter block, getting the GIL back from a busy thread takes far longer than the work.
_FRAMES_WORTH_RELEASING_THE_GIL = 4096


class Denoiser:
    """Removes noise from a stream, block by block. Use one for each stream.

    Args:
        sample_rate: In Hz, from 8000 to 192000.
        channels: From 1 to 64.
        preset: "default", "low-latency", "neural" or "paper".
        block_size: A promise that every block is a multiple of this many frames, which lowers
            `delay`. With None, blocks may have any length.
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
        **overrides: Unpack[Overrides],
    ) -> None:
        self._sample_rate, self._channels = check_format(sample_rate, channels)
        self._settings = resolve(preset, overrides)
        self._block_size = 1 if block_size is None else check_whole("block_size", block_size, 1)
        self._max_attenuation_db = self._settings.max_attenuation_db
        # What `flush` imitates: the last block's sample format, and its shape or None for bytes.
        self._last_format = FLOAT32
        self._last_shape: tuple[int, ...] | None = (0, self._channels)[: min(self._channels, 2)]
        self._open()

    def _open(self, saved: bytes | None = None) -> None:
        self._run = entry_point(process_buffer)
        self._run_without_gil = entry_point(process_buffer, release_gil=True)
        plan = pipeline.plan(self._settings, self._sample_rate, self._channels)
        self._stream: Stream = engine.new_stream(plan, saved)
        self._address = self._stream.address
        self._stream.lead = 2 * plan.frames.hop - self.delay
        engine.limit_attenuation(self._stream, self._max_attenuation_db)

    @property
    def sample_rate(self) -> int:
        return self._sample_rate

    @property
    def channels(self) -> int:
        return self._channels

    @property
    def delay(self) -> int:
        """The frames by which the output trails the input."""
        return self._settings.delay(self._sample_rate, self._block_size)

    @property
    def speech_probability(self) -> float:
        """From 0 to 1, for the newest frame. With several channels, the highest."""
        spectra = self._stream.spectra
        return max(spectra[index].speech_probability for index in range(self._channels))

    @property
    def max_attenuation_db(self) -> float | None:
        """The most that any frequency is turned down. 0 gives the delayed input, None no limit.

        It may be set while running, and takes effect over 50 ms.
        """
        return self._max_attenuation_db

    @max_attenuation_db.setter
    def max_attenuation_db(self, decibels: float | None) -> None:
        check_attenuation(decibels)
        self._max_attenuation_db = decibels
        engine.limit_attenuation(self._stream, decibels)

    @overload
    def process(self, block: Bytes, out: None = None) -> bytes: ...
    @overload
    def process(self, block: Bytes, out: bytearray) -> bytearray: ...
    @overload
    def process(self, block: Array | Sequence[Any], out: Array | None = None) -> Array: ...

    def process(self, block: Any, out: Any = None) -> Any:
        """Take the next block, and give as many frames of output, of the same type and shape.

        `block` is `(frames,)` or `(frames, channels)` of float32, float64, int16 or int32, or bytes
        of interleaved int16. With `out`, which may be `block` itself, nothing is allocated.
        """
        # This path is a quarter of a block's time, so it makes as few calls as it can.
        if type(block) is not np.ndarray:
            if isinstance(block, Bytes):
                return self._process_bytes(block, out)
            block = _as_array(block)
        shape = block.shape
        if self._channels != (1 if len(shape) == 1 else len(shape) == 2 and shape[1]):
            raise _shape_error(shape, self._channels)
        sample_format = FORMATS.get(block.dtype)
        if sample_format is None:
            raise _dtype_error(block.dtype)
        frames = shape[0]
        if frames % self._block_size:
            raise self._length_error(frames)

        if out is None:
            out = block.copy()
        elif not (isinstance(out, np.ndarray) and out.shape == shape and out.dtype == block.dtype):
            raise ValueError(f"out must be a {block.dtype} array of shape {shape}, like the block")
        elif out.flags.c_contiguous:
            out[...] = block
        else:
            out[...] = self.process(block)
            return out
        run = self._run if frames < _FRAMES_WORTH_RELEASING_THE_GIL else self._run_without_gil
        run(self._address, out, sample_format, frames)
        self._last_format, self._last_shape = sample_format, shape
        return out

    def _process_bytes(self, block: Bytes, out: Any) -> Any:
        size = len(block) if type(block) is bytes else _pcm_size(block)
        frames, spare = divmod(size, 2 * self._channels)
        if spare:
            raise _partial_frame_error(size, self._channels)
        if frames % self._block_size:
            raise self._length_error(frames)
        result: bytearray | memoryview
        if out is None:
            result = bytearray(block)
        elif isinstance(out, bytearray | memoryview) and _pcm_size(out) == size:
            result = out
            memoryview(out).cast("B")[:] = memoryview(block).cast("B")
        else:
            raise ValueError(f"out must be a bytearray of {size} bytes, like the block")
        run = self._run if frames < _FRAMES_WORTH_RELEASING_THE_GIL else self._run_without_gil
        run(self._address, result, INT16, frames)
        self._last_format, self._last_shape = INT16, None
        return bytes(result) if out is None else out

    def flush(self) -> Any:
        """End the stream: give its last `delay` frames, typed like the last block, and `reset`."""
        tail = np.zeros(self.delay * self._channels, list(FORMATS)[self._last_format])
        self._run(self._address, tail, self._last_format, self.delay)
        self.reset()
        return (
            tail.tobytes() if self._last_shape is None else tail.reshape(-1, *self._last_shape[1:])
        )

    def reset(self) -> None:
        """Forget the signal, and keep the settings."""
        self._open()

    def _allow_any_block(self) -> bytes:
        """Drop the promise of `block_size` in mid-stream. Gives int16 that would have come next."""
        channels, hop = self._stream.channels, self._stream.framing.hop
        # Output that is not finished yet is continued by reflection: it is only faded out.
        newest = [
            np.asarray(channels[index].finished)[: 2 * hop] for index in range(self._channels)
        ]
        start = hop + self._stream.filled + self._stream.lead
        following = np.stack([np.concatenate([row, row[::-1]])[start:] for row in newest], axis=1)
        self._block_size = self._stream.lead = 1
        return bytes(np.clip(following * 32768, -32768, 32767).astype(_PCM))

    def _length_error(self, frames: int) -> ValueError:
        return ValueError(
            f"a block has {frames} frames, not a multiple of block_size={self._block_size};"
            " use block_size=None for blocks of any length"
        )

    def __getstate__(self) -> tuple[dict[str, Any], bytes]:
        bound_to_process = ("_run", "_run_without_gil", "_stream", "_address")
        kept = {name: value for name, value in vars(self).items() if name not in bound_to_process}
        return kept, engine.save_stream(self._stream)

    def __setstate__(self, state: tuple[dict[str, Any], bytes]) -> None:
        vars(self).update(state[0])
        self._open(state[1])


@overload
def denoise(
    audio: Bytes,
    sample_rate: int,
    *,
    channels: int | None = ...,
    preset: str = ...,
    **overrides: Unpack[Overrides],
) -> bytes: ...
@overload
def denoise(
    audio: Array | Sequence[Any],
    sample_rate: int,
    *,
    channels: int | None = ...,
    preset: str = ...,
    **overrides: Unpack[Overrides],
) -> Array: ...


def denoise(
    audio: Any,
    sample_rate: int,
    *,
    channels: int | None = None,
    preset: str = "default",
    **overrides: Unpack[Overrides],
) -> Any:
    """Remove the noise from a whole signal. The result has its shape and type, and no delay.

    The arguments are those of `Denoiser`. Only bytes need `channels`, if they are not mono.

    Example:
        >>> denoise(np.zeros((48000, 2), np.int16), 48000, max_attenuation_db=12).shape
        (48000, 2)
    """
    if isinstance(audio, Bytes):
        channels = 1 if channels is None else check_whole("channels", channels, 1, MOST_CHANNELS)
        if _pcm_size(audio) % (2 * channels):
            raise _partial_frame_error(_pcm_size(audio), channels)
        frames = np.frombuffer(audio, _PCM).reshape(-1, channels)
        return denoise(frames, sample_rate, preset=preset, **overrides).tobytes()

    audio = _as_array(audio)
    if channels is None:
        channels = audio.shape[1] if audio.ndim == 2 else 1
    if audio.ndim not in (1, 2) or (audio.ndim == 2 and audio.shape[1] > MOST_CHANNELS):
        raise _shape_error(audio.shape, None)
    denoiser = Denoiser(sample_rate, channels, preset, **overrides)
    if audio.shape[1:] != (channels,) and (audio.ndim, channels) != (1, 1):
        raise _shape_error(audio.shape, channels)
    delay = denoiser.delay
    extended = np.concatenate(
        [audio, np.zeros((delay, *audio.shape[1:]), audio.dtype)], dtype=audio.dtype
    )
    extended = np.ascontiguousarray(extended)
    return denoiser.process(extended, out=extended)[delay:]


def warm_up(preset: str = "default", **overrides: Unpack[Overrides]) -> None:
    """Compile or load a preset's kernels now, from any thread, so its first use does not wait."""
    Denoiser(16000, preset=preset, **overrides)


def _as_array(audio: Any) -> Array:
    array = np.asarray(audio)
    # A list has no sample type of its own, and NumPy would make its whole numbers int64.
    untyped = isinstance(audio, list | tuple) and array.dtype == np.int64
    return array.astype(np.float64) if untyped else array


def _pcm_size(block: Bytes) -> int:
    view = memoryview(block)
    if view.format not in ("B", "b", "c", "h"):
        raise TypeError(f"bytes must hold int16 samples, not {view.format!r}; pass a NumPy array")
    return view.nbytes


def _shape_error(shape: tuple[int, ...], channels: int | None) -> ValueError:
    wanted = {None: "(frames,) or (frames, channels)", 1: "(frames,) or (frames, 1)"}
    message = f"audio must have shape {wanted.get(channels, f'(frames, {channels})')}, not {shape}"
    if len(shape) == 2 and (shape[0] == channels or shape[0] <= MOST_CHANNELS < shape[1]):
        return ValueError(f"{message}; if that is (channels, frames), transpose it with audio.T")
    if len(shape) == 2:
        return ValueError(
            f"{message}; that needs channels={shape[1]}, and {MOST_CHANNELS} is the most"
        )
    if len(shape) == 1:
        return ValueError(f"{message}; if it is interleaved, use audio.reshape(-1, {channels})")
    return ValueError(message)


def _dtype_error(dtype: np.dtype[Any]) -> TypeError:
    return TypeError(
        f"audio must be float32, float64, int16 or int32, not {dtype}; use audio.astype"
    )


def _partial_frame_error(size: int, channels: int) -> ValueError:
    return ValueError(
        f"{size} bytes is not a whole number of int16 frames: the length must be a multiple of"
        f" {2 * channels}; keep the odd bytes for the next block"
    )
