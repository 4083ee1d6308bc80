"""The parts of libpulse that rtmask uses, and a connection that never waits for ever.

PortAudio cannot forbid the server to move a stream to another device, `pactl` speaks the user's
language, and pulsectl has neither streams nor time limits. So the library is called directly.
"""

import ctypes
import functools
import threading
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Any

from ...errors import DeviceError

NO_INDEX = 0xFFFFFFFF
PATIENCE_SECONDS = 1.2

Notice = ctypes.CFUNCTYPE(None)
"""A callback that ignores its arguments, as C allows."""

_Answer = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)
_CONTEXT_READY, _OPERATION_RUNNING, _NO_AUTOSPAWN = 4, 0, 1
_SLICE_SECONDS = 0.1
_RESULTS = {
    c_void_p: "mainloop_new mainloop_get_api context_new stream_new_with_proplist proplist_new"
    " stream_cork context_subscribe context_get_server_info context_get_sink_info_list"
    " context_get_source_info_list context_get_sink_input_info_list"
    " context_get_source_output_info_list context_get_module_info_list context_load_module"
    " context_set_default_source"
    " context_unload_module context_move_sink_input_by_name context_move_source_output_by_name",
    c_char_p: "strerror proplist_gets stream_get_device_name",
}


class ServerError(DeviceError):
    """There is no server, or the connection to it has broken."""


class FrozenServerError(ServerError):
    pass


def _structure(**fields: Any) -> Any:
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


# These end after the last field that is read; libpulse only ever adds fields at the end.
SampleSpec = _structure(format=c_int, rate=c_uint32, channels=c_uint8)
BufferSizes = _structure(
    most=c_uint32, target=c_uint32, prebuffer=c_uint32, request=c_uint32, fragment=c_uint32
)
_PerChannel = _structure(channels=c_uint8, values=c_uint32 * 32)
ServerInfo = _structure(
    user=c_char_p,
    host=c_char_p,
    version=c_char_p,
    name=c_char_p,
    spec=SampleSpec,
    default_sink=c_char_p,
    default_source=c_char_p,
)
DeviceInfo = _structure(
    name=c_char_p,
    index=c_uint32,
    description=c_char_p,
    spec=SampleSpec,
    channel_map=_PerChannel,
    module=c_uint32,
    volume=_PerChannel,
    mute=c_int,
    partner=c_uint32,  # a sink's monitor, or the sink that a source is the monitor of
    partner_name=c_char_p,
    latency=c_uint64,
    driver=c_char_p,
    flags=c_int,
    properties=c_void_p,
    configured_latency=c_uint64,
    base_volume=c_uint32,
    state=c_int,
    volume_steps=c_uint32,
    card=c_uint32,
    port_count=c_uint32,
    ports=c_void_p,
    active_port=POINTER(c_char_p),  # a port's first field is its name
)
StreamInfo = _structure(
    index=c_uint32, name=c_char_p, module=c_uint32, client=c_uint32, device=c_uint32
)
RecorderInfo = _structure(
    **dict(StreamInfo._fields_),
    spec=SampleSpec,
    channel_map=_PerChannel,
    latencies=c_uint64 * 2,
    resampler=c_char_p,
    driver=c_char_p,
    properties=c_void_p,
)
ModuleInfo = _structure(index=c_uint32, name=c_char_p, arguments=c_char_p)


@functools.cache
def library() -> Any:
    try:
        loaded = ctypes.CDLL("libpulse.so.0")
    except OSError as error:
        raise ServerError("libpulse is not installed") from error
    for result, names in _RESULTS.items():
        for name in names.split():
            getattr(loaded, f"pa_{name}").restype = result
    return loaded


def text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


class Connection:
    """One thread at a time may use it."""

    def __init__(self, patience: float = PATIENCE_SECONDS) -> None:
        pa = self._pa = library()
        self._thread: threading.Thread | None = None
        self._loop = c_void_p(pa.pa_mainloop_new())
        api = c_void_p(pa.pa_mainloop_get_api(self._loop))
        self.context = c_void_p(pa.pa_context_new(api, b"rtmask"))
        pa.pa_context_connect(self.context, None, _NO_AUTOSPAWN, None)
        try:
            self.wait_until(lambda: self._state == _CONTEXT_READY, patience)
        except ServerError:
            self.close()
            raise

    @property
    def _state(self) -> int:
        return int(self._pa.pa_context_get_state(self.context))

    @property
    def last_error(self) -> str:
        return text(self._pa.pa_strerror(self._pa.pa_context_errno(self.context)))

    def wait_until(self, condition: Callable[[], object], seconds: float) -> None:
        # Counted in slices, not by the clock: a process that was suspended has not been waiting.
        slices = round(seconds / _SLICE_SECONDS)
        while 0 < self._state <= _CONTEXT_READY:
            if condition():
                return
            if not slices:
                raise FrozenServerError("the sound server does not answer")
            self._pa.pa_mainloop_prepare(self._loop, int(_SLICE_SECONDS * 1e6))
            slices -= self._pa.pa_mainloop_poll(self._loop) <= 0
            self._pa.pa_mainloop_dispatch(self._loop)
        raise ServerError("the sound server has gone")

    def _ask(
        self, request: str, arguments: tuple[Any, ...], take: Callable[[Any], None], seconds: float
    ) -> None:
        callback = _Answer(lambda _context, value: take(value))
        function = getattr(self._pa, f"pa_context_{request}")
        if not (operation := c_void_p(function(self.context, *arguments, callback, None))):
            raise ServerError("the sound server has gone")
        try:
            self.wait_until(
                lambda: self._pa.pa_operation_get_state(operation) != _OPERATION_RUNNING, seconds
            )
        finally:
            self._pa.pa_operation_cancel(operation)
            self._pa.pa_operation_unref(operation)

    def collect(self, request: str, structure: Any, convert: Callable[[Any], Any]) -> list[Any]:
        """What a request lists. Each structure lasts only while it is converted."""
        found = []

        def take(address: int | None) -> None:
            if address:
                found.append(convert(structure.from_address(address)))

        self._ask(request, (), take, PATIENCE_SECONDS)
        return found

    def command(self, request: str, *arguments: int | str) -> int:
        """The server's answer: an index, or whether it obeyed."""
        answers = [NO_INDEX]
        passed = tuple(each.encode() if isinstance(each, str) else each for each in arguments)
        self._ask(request, passed, answers.append, 5 * PATIENCE_SECONDS)
        return (answers[-1] or 0) & NO_INDEX

    def run_in_background(self) -> threading.Thread:
        """Deliver callbacks until `close`, on a thread that holds the GIL only in Python's."""
        self._thread = threading.Thread(
            target=self._pa.pa_mainloop_run, args=(self._loop, None), daemon=True
        )
        self._thread.start()
        return self._thread

    def close(self, *streams: c_void_p) -> None:
        if self._thread:
            self._pa.pa_mainloop_quit(self._loop, 0)
            self._thread.join()
        self._pa.pa_context_disconnect(self.context)
        for stream in streams:
            self._pa.pa_stream_unref(stream)
        self._pa.pa_context_unref(self.context)
        self._pa.pa_mainloop_free(self._loop)
