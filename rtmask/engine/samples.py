"""Between the caller's sample types and the engine's float32."""

from typing import Any

import numpy as np

from ..jit.compiler import kernel
from ..jit.structs import Row, pointer_to
from .g711 import CODES, SAMPLES

FLOAT32, FLOAT64, INT16, INT32, MULAW, ALAW = range(6)
FORMATS: dict[np.dtype[Any], int] = {
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.int16): INT16,
    np.dtype(np.int32): INT32,
}
BYTE_FORMATS = {"int16": INT16, "mulaw": MULAW, "alaw": ALAW}
SAMPLE_BYTES = (*(dtype.itemsize for dtype in FORMATS), 1, 1)

# Floats may use the scale of any integer type. Beyond that a sample is a fault, not a sound.
_LOUDEST = np.float32(2.0**32)
# The square of anything fainter would be subnormal.
_FAINTEST = np.float32(1e-12)
_INT16_SCALE, _INT32_SCALE = np.float32(2.0**15), np.float32(2.0**31)
_INT16_TOP, _INT32_TOP = np.float32(2**15 - 1), np.nextafter(_INT32_SCALE, np.float32(0))
_ONE, _ZERO = np.float32(1), np.float32(0)

float32_at, _float64_at = pointer_to(np.float32), pointer_to(np.float64)
_int16_at, _int32_at = pointer_to(np.int16), pointer_to(np.int32)
_byte_at = pointer_to(np.uint8)


def decode(address: int, sample_format: int, count: int, target: Row) -> None:
    """Read samples, with integers scaled to ±1 and NaN, infinity and the absurd set to zero."""
    values = target.values
    if sample_format == INT16:
        for n in range(count):
            values[n] = np.float32(_int16_at(address)[n]) * (_ONE / _INT16_SCALE)
    elif sample_format == FLOAT32:
        for n in range(count):
            values[n] = _sane(float32_at(address)[n])
    elif sample_format == FLOAT64:
        for n in range(count):
            values[n] = _sane(np.float32(_float64_at(address)[n]))
    elif sample_format == INT32:
        for n in range(count):
            values[n] = np.float32(_int32_at(address)[n]) * (_ONE / _INT32_SCALE)
    else:
        for n in range(count):
            values[n] = SAMPLES[sample_format - MULAW, _byte_at(address)[n]]


def encode(address: int, sample_format: int, count: int, source: Row) -> None:
    """Write samples. Integers are rounded and saturate."""
    values = source.values
    if sample_format == INT16:
        for n in range(count):
            _int16_at(address)[n] = _whole(values[n], _INT16_SCALE, _INT16_TOP)
    elif sample_format == FLOAT32:
        for n in range(count):
            float32_at(address)[n] = values[n]
    elif sample_format == FLOAT64:
        for n in range(count):
            _float64_at(address)[n] = values[n]
    elif sample_format == INT32:
        for n in range(count):
            _int32_at(address)[n] = _whole(values[n], _INT32_SCALE, _INT32_TOP)
    else:
        for n in range(count):
            coarse = np.uint32(_whole(values[n], _INT16_SCALE, _INT16_TOP) + 2**15) >> 2
            _byte_at(address)[n] = CODES[sample_format - MULAW, coarse]


@kernel
def _sane(sample: Any) -> Any:
    size = abs(sample)
    return sample if (size >= _FAINTEST) & (size <= _LOUDEST) else _ZERO


@kernel
def _whole(sample: Any, scale: Any, top: Any) -> Any:
    scaled = sample * scale
    scaled = scaled if scaled < top else top
    return np.int32(np.rint(scaled if scaled > -scale else -scale))
