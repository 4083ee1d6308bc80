"""What a block of audio may be, and what to say when it is something else."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .engine.entry import BYTE_ITEMS
from .engine.samples import FORMATS
from .settings import ENCODINGS, MOST_CHANNELS

Bytes = bytes | bytearray | memoryview
Array = NDArray[Any]

_PLAIN_TYPES = {dtype: dtype for dtype in FORMATS}


def as_array(audio: Any) -> Array:
    array = np.asarray(audio)
    # A list has no sample type of its own, and NumPy would make its whole numbers int64.
    untyped = array.dtype == np.int64 and isinstance(audio, list | tuple)
    return array.astype(np.float64) if untyped else array


def check_array(block: Array, out: Any, channels: int, block_size: int) -> np.dtype[Any]:
    """Gives the block's type in the one spelling that compiled code knows."""
    check_shape(block.shape, channels)
    dtype = _PLAIN_TYPES.get(block.dtype)
    if dtype is None:
        fix = "G.711 goes in as bytes" if block.dtype == np.uint8 else "use audio.astype"
        raise TypeError(f"audio must be float32, float64, int16 or int32, not {block.dtype}; {fix}")
    _check_length(len(block), block_size)
    if out is None:
        return dtype
    if not (isinstance(out, np.ndarray) and out.shape == block.shape and out.dtype == dtype):
        raise ValueError(f"out must be a {dtype} array of shape {block.shape}, like the block")
    if not out.flags.writeable:
        raise ValueError("out must be writable, and this array is read-only")
    return dtype


def check_shape(shape: tuple[int, ...], channels: int) -> None:
    if shape[1:] == (channels,) or len(shape) == channels == 1:
        return
    message = f"audio must have shape (samples, channels), or (samples,) if mono, not {shape}"
    if len(shape) == 2 and (shape[0] == channels or shape[0] <= MOST_CHANNELS < shape[1]):
        message += "; if that is (channels, samples), transpose it with audio.T"
    elif len(shape) == 2:
        message += f"; this stream has {channels}, and that needs channels={shape[1]}"
    elif len(shape) == 1:
        message += f"; if it is interleaved, use audio.reshape(-1, {channels})"
    raise ValueError(message)


def check_bytes(block: Bytes, out: Any, channels: int, encoding: str, block_size: int) -> None:
    size, step = _size(block, encoding), ENCODINGS[encoding] * channels
    if size % step:
        raise ValueError(
            f"{size} bytes is not a whole number of {encoding} samples: the length must be a"
            f" multiple of {step}; keep the odd bytes for the next block"
        )
    _check_length(size // step, block_size)
    if out is not None and not (
        isinstance(out, bytearray | memoryview)
        and _size(out, encoding) == size
        and memoryview(out).c_contiguous
        and not memoryview(out).readonly
    ):
        raise ValueError(f"out must be a bytearray of {size} bytes, like the block")


def _size(block: Bytes, encoding: str) -> int:
    view = memoryview(block)
    if view.format not in tuple(BYTE_ITEMS):
        raise TypeError(f"bytes must hold {encoding} samples, not {view.format!r}; pass an array")
    return view.nbytes


def _check_length(length: int, block_size: int) -> None:
    if length % block_size:
        raise ValueError(
            f"a block has {length} samples, not a multiple of block_size={block_size};"
            " use block_size=None for blocks of any length"
        )
