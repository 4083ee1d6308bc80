"""`Denoiser` for streams and `denoise` for whole signals."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack, overload

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from . import pipeline
from .engine import layout
from .engine.samples import BYTE_FORMATS, FORMATS
from .engine.stream import Stream, process_buffer
from .jit.compiler import entry_point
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

Bytes = bytes | bytearray | memoryview
Array = NDArray[Any]

_PCM = np.dtype("<i2")
_SILENCE = {"int16": bytes(2), "mulaw": b"\xff", "alaw": b"\xd5"}
# On a shorter block, getting the GIL back from a busy thread takes far longer than the work.
_FRAMES_WORTH_RELEASING_THE_GIL = 4096


class Denoiser:
    """Removes noise from a stream, block by block. Use one for each stream.

    Args:
        sample_rate: In Hz, from 4000 to 384000.
        channels: From 1 to 64.
        preset: "default", "low-latency", "neural" or "paper".
        block_size: A promise that every block is a multiple of this many frames, which lowers
            `delay`. With None, blocks may have any length.
        encoding: What bytes hold: "int16", or G.711's "mulaw" or "alaw".
        **overrides: Single settings in place of the preset's: `estimator`, `noise_tracker`,
            `max_attenuation_db`, `threshold_db` and `link_channels`.

    Example:
        >>> denoiser = Denoiser(16000, block_size=160)
        >>> denoiser.process(np.zeros(160, np.float32)).shape, denoiser.delay
        ((160,), 160)
    """

    # The kind of the last block: an array's shape or a number of bytes, and what runs it.
    _shape: tuple[int, ...] | None
    _byte_count: int | None
    _dtype: np.dtype[Any]
    _format: int
    _is_long: bool
    _run: Callable[[int, Any, int], None]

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
        self._block_size = 1 if block_size is None else check_whole("block_size", block_size, 1)
        self._max_attenuation_db = self._settings.max_attenuation_db
        self._open()
        self._expect(np.zeros((0, self._channels)[: min(self._channels, 2)], np.float32))
        if encoding != "int16":
            self.process(b"")

    def _open(self, saved: bytes | None = None) -> None:
        self._runs = entry_point(process_buffer), entry_point(process_buffer, release_gil=True)
        self._plan = pipeline.plan(self._settings, self._sample_rate, self._channels)
        self._stream: Stream = layout.new_stream(self._plan, saved)
        self._address = self._stream.address
        self._apply_settings()

    def _apply_settings(self) -> None:
        self._stream.lead = 2 * self._plan.frames.hop - self.delay
        layout.limit_attenuation(self._stream, self._max_attenuation_db)

    @property
    def sample_rate(self) -> int:
        return self._sample_rate

    @property
    def channels(self) -> int:
        return self._channels

    @property
    def address(self) -> int:
        """Where compiled code in this process finds the stream, as `engine.stream.Stream`."""
        return self._address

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
        layout.limit_attenuation(self._stream, decibels)

    @overload
    def process(self, block: Bytes, out: None = None) -> bytes: ...
    @overload
    def process(self, block: Bytes, out: bytearray) -> bytearray: ...
    @overload
    def process(self, block: Array | Sequence[Any], out: Array | None = None) -> Array: ...

    def process(self, block: Any, out: Any = None) -> Any:
        """Take the next block, and give as many frames of output, of the same type and shape.

        `block` is `(frames,)` or `(frames, channels)` of float32, float64, int16 or int32, or bytes
        in the stream's `encoding`. With `out`, which may be `block` itself, nothing is allocated.
        """
        # This path is a third of a block's time, so a block like the last is not checked again.
        if type(block) is not ndarray:
            if isinstance(block, Bytes):
                return self._process_bytes(block, out)
            block = _as_array(block)
        if block.shape != self._shape or block.dtype is not self._dtype:
            self._expect(block)

        if out is None:
            out = block.copy()
        elif not (
            isinstance(out, ndarray) and out.shape == self._shape and out.dtype == self._dtype
        ):
            raise ValueError(
                f"out must be a {self._dtype} array of shape {self._shape}, like the block"
            )
        elif out.flags.c_contiguous:
            out[...] = block
        else:
            out[...] = self.process(block)
            return out
        self._run(self._address, out, self._format)
        return out

    def _process_bytes(self, block: Bytes, out: Any) -> Any:
        size = len(block) if type(block) is bytes else _pcm_size(block)
        if size != self._byte_count:
            self._expect_length(_count_frames(size, self._channels, self._encoding))
            self._byte_count, self._shape, self._format = size, None, BYTE_FORMATS[self._encoding]

        result = bytearray(block) if out is None else out
        if out is not None:
            if not isinstance(out, bytearray | memoryview) or _pcm_size(out) != size:
                raise ValueError(f"out must be a bytearray of {size} bytes, like the block")
            memoryview(out).cast("B")[:] = memoryview(block).cast("B")
        self._run(self._address, result, self._format)
        return bytes(result) if out is None else out

    def _expect(self, block: Array) -> None:
        """Check a new kind of block, and remember it."""
        _check_shape(block.shape, self._channels)
        if block.dtype not in FORMATS:
            raise TypeError(
                f"audio must be float32, float64, int16 or int32, not {block.dtype};"
                " use audio.astype"
            )
        self._expect_length(len(block))
        self._shape, self._byte_count = block.shape, None
        self._dtype, self._format = block.dtype, FORMATS[block.dtype]

    def _expect_length(self, frames: int) -> None:
        if frames % self._block_size:
            raise ValueError(
                f"a block has {frames} frames, not a multiple of block_size={self._block_size};"
                " use block_size=None for blocks of any length"
            )
        self._is_long = frames >= _FRAMES_WORTH_RELEASING_THE_GIL
        self._run = self._runs[self._is_long]

    def flush(self) -> Any:
        """End the stream: give its last `delay` frames, typed like the last block, and `reset`."""
        tail: Any = bytearray(_SILENCE[self._encoding] * self.delay * self._channels)
        if self._shape is not None:
            tail = np.zeros((self.delay, *self._shape[1:]), self._dtype)
        self._run(self._address, tail, self._format)
        self.reset()
        return bytes(tail) if self._shape is None else tail

    def reset(self) -> None:
        """Forget the signal, and keep the settings."""
        layout.restart_stream(self._stream, self._plan)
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
        self._block_size = self._stream.lead = 1
        return bytes(np.clip(following * 32768, -32768, 32767).astype(_PCM))

    def __getstate__(self) -> tuple[dict[str, Any], bytes]:
        bound_to_process = ("_run", "_runs", "_plan", "_stream", "_address")
        kept = {name: value for name, value in vars(self).items() if name not in bound_to_process}
        return kept, layout.save_stream(self._stream)

    def __setstate__(self, state: tuple[dict[str, Any], bytes]) -> None:
        vars(self).update(state[0])
        self._open(state[1])
        self._run = self._runs[self._is_long]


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
        body, tail = denoiser.process(audio), denoiser.flush()
        return (body + tail)[len(tail) :]

    audio = _as_array(audio)
    if channels is None:
        channels = audio.shape[1] if audio.ndim == 2 and audio.shape[1] <= MOST_CHANNELS else 1
    denoiser = Denoiser(sample_rate, channels, preset, encoding=encoding, **overrides)
    _check_shape(audio.shape, channels)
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


def _count_frames(size: int, channels: int, encoding: str) -> int:
    frame_bytes = ENCODINGS[encoding] * channels
    if size % frame_bytes:
        raise ValueError(
            f"{size} bytes is not a whole number of {encoding} frames: the length must be a"
            f" multiple of {frame_bytes}; keep the odd bytes for the next block"
        )
    return size // frame_bytes


def _check_shape(shape: tuple[int, ...], channels: int) -> None:
    if shape[1:] == (channels,) or len(shape) == channels == 1:
        return
    message = f"audio must have shape (frames, channels), or (frames,) if mono, not {shape}"
    if len(shape) == 2 and (shape[0] == channels or shape[0] <= MOST_CHANNELS < shape[1]):
        message += "; if that is (channels, frames), transpose it with audio.T"
    elif len(shape) == 2:
        message += f"; this stream has {channels}, and that needs channels={shape[1]}"
    elif len(shape) == 1:
        message += f"; if it is interleaved, use audio.reshape(-1, {channels})"
    raise ValueError(message)
