"""A stream on one of the server's devices, which ends rather than be moved to another."""

import ctypes
import functools
import time
from ctypes import byref, c_void_p

import numpy as np

from ...errors import DeviceError
from ...jit.compiler import address_of
from ...jit.structs import Address, Arena
from ..device import NOUNS, Callback, Device
from . import callbacks, libpulse

_FLOAT32, _SERVERS_CHOICE = 5, 0xFFFFFFFF
_CREATING, _READY = 1, 2
_START_CORKED, _KNOW_LATENCY, _DONT_MOVE, _ADJUST_LATENCY = 0x1, 0xA, 0x200, 0x2000
_SHORTEST_BLOCK_SECONDS, _LONGEST_BLOCK_SECONDS = 0.001, 0.02
_SERVERS_SHARE_SECONDS = 0.02  # of an output's buffer, for its own mixing
_MOST_BACKLOG_SECONDS = 2


@functools.cache
def relay_functions() -> list[c_void_p]:
    """Kept, so that a stream can be reopened while the compiler is busy with a new preset."""
    functions = callbacks.on_readable, callbacks.on_writable, callbacks.on_underflow
    return [c_void_p(address_of(function)) for function in functions]


class PinnedStream:
    """It has a connection and a thread of its own, so that Python never holds up its sound."""

    def __init__(self, device: Device, callback: Callback, latency: float) -> None:
        self._pa, self._callback = libpulse.library(), callback
        seconds = min(max(latency / 2, _SHORTEST_BLOCK_SECONDS), _LONGEST_BLOCK_SECONDS)
        block = int(seconds * device.rate)
        # The server keeps no reserve of recorded sound, so the ring must.
        self.margin = latency - 1.5 * seconds
        self._relay = self._new_relay(callback, device.channels, block)
        self._connection = libpulse.Connection()
        self._stream = self._new_stream(device)
        try:
            self._connect(device, block, latency)
        except DeviceError:
            self.close()
            raise
        thread = self._connection.run_in_background()
        self._clock, self._began = time.pthread_getcpuclockid(thread.ident or 0), time.monotonic()

    @property
    def is_alive(self) -> bool:
        return bool(self._pa.pa_stream_get_state(self._stream) == _READY)

    @property
    def latency(self) -> float:
        is_negative = self._answers[callbacks.IS_NEGATIVE]
        return 0.0 if is_negative else float(self._answers[callbacks.LATENCY]) / 1e6

    @property
    def load(self) -> float:
        return time.clock_gettime(self._clock) / (time.monotonic() - self._began)

    def close(self, *, failed: bool = False) -> None:
        self._connection.close(self._stream)

    def _new_relay(self, callback: Callback, channels: int, block: int) -> callbacks.Relay:
        self._buffer, self._answers = np.zeros((block, channels), np.float32), np.zeros(4, np.int64)
        relay = Arena().new(callbacks.Relay)
        relay.function, relay.data = Address(callback.function), Address(callback.data)
        relay.channels, relay.block = channels, block
        relay.buffer = Address(self._buffer.ctypes.data)
        relay.answers = Address(self._answers.ctypes.data)
        for name in ("peek", "drop", "write", "get_latency"):
            function = getattr(self._pa, f"pa_stream_{name}")
            setattr(relay, name, ctypes.cast(function, c_void_p).value)
        return relay

    def _new_stream(self, device: Device) -> c_void_p:
        pa = self._pa
        properties = c_void_p(pa.pa_proplist_new())
        for name, value in {
            # The server remembers a volume for each of these, and not one for all of rtmask.
            "application.id": f"rtmask.{device.behind_server}",
            # PipeWire would name it after the program, and take it for the device "rtmask".
            "node.name": f"rtmask.{device.kind}",
            # WirePlumber 0.5 would link it elsewhere if the device went just before.
            "node.dont-fallback": "true",
        }.items():
            pa.pa_proplist_sets(properties, name.encode(), value.encode())
        spec, context = (
            libpulse.SampleSpec(_FLOAT32, device.rate, device.channels),
            self._connection.context,
        )
        stream = pa.pa_stream_new_with_proplist(context, b"rtmask", byref(spec), None, properties)
        pa.pa_proplist_free(properties)
        return c_void_p(stream)

    def _connect(self, device: Device, block: int, latency: float) -> None:
        pa, stream, name = self._pa, self._stream, str(device.behind_server).encode()
        relay = c_void_p(self._relay.address)
        on_readable, on_writable, on_underflow = relay_functions()
        step = 4 * device.channels
        sizes = libpulse.BufferSizes(
            most=step * device.rate * _MOST_BACKLOG_SECONDS,
            target=step * int((latency + _SERVERS_SHARE_SECONDS) * device.rate),
            prebuffer=_SERVERS_CHOICE,
            request=step * block,
            fragment=step * block,
        )
        flags = _START_CORKED | _KNOW_LATENCY | _DONT_MOVE | _ADJUST_LATENCY
        if device.kind == "input":
            pa.pa_stream_set_read_callback(stream, on_readable, relay)
            pa.pa_stream_connect_record(stream, name, byref(sizes), flags)
        else:
            pa.pa_stream_set_write_callback(stream, on_writable, relay)
            pa.pa_stream_set_underflow_callback(stream, on_underflow, relay)
            pa.pa_stream_connect_playback(stream, name, byref(sizes), flags, None, None)
        self._connection.wait_until(
            lambda: pa.pa_stream_get_state(stream) != _CREATING, 3 * libpulse.PATIENCE_SECONDS
        )
        # PipeWire may give another device than the one that was asked for.
        if not self.is_alive or pa.pa_stream_get_device_name(stream) != name:
            reason = "it has gone" if self.is_alive else self._connection.last_error
            raise DeviceError(f"cannot open the {NOUNS[device.kind]} {device.name!r}: {reason}")
        pa.pa_operation_unref(c_void_p(pa.pa_stream_cork(stream, 0, None, None)))
