"""What the server has, and the commands that change it."""

import os
import time
from collections.abc import Callable
from ctypes import c_void_p
from dataclasses import dataclass, replace
from typing import Any

from ...errors import DeviceError
from ..device import Device
from . import libpulse
from .libpulse import NO_INDEX, Connection, ServerError, text

OUR_PREFIX = "rtmask"

# The server's words for a device and for a stream on it.
_DEVICE = {"input": "source", "output": "sink"}
_STREAM = {"input": "source_output", "output": "sink_input"}
_DEVICE_EVENTS, _STREAM_EVENTS = 0x83, {"input": 0x08, "output": 0x04}
_LOWEST_LATENCY = 0.02
_FIRST_PATIENCE_SECONDS = 3
_APPEARING_TRIES = 300


@dataclass(frozen=True)
class ServerStream:
    index: int
    device: str | None
    module: int | None  # the one that made it, if no program did


class Client:
    """Raises `ServerError` from the time that the server goes."""

    def __init__(self) -> None:
        self._connection = Connection(_FIRST_PATIENCE_SECONDS)
        self._watcher: Connection | None = None

    def watch(self, changed: Callable[[], None], streams: list[str]) -> None:
        """Call `changed` when a device, the server, or a stream of one of these kinds changes."""
        pa, watcher = libpulse.library(), Connection()
        self._watcher, self._notice = watcher, libpulse.Notice(changed)
        watcher.command("subscribe", _DEVICE_EVENTS + sum(_STREAM_EVENTS[kind] for kind in streams))
        pa.pa_context_set_subscribe_callback(watcher.context, self._notice, None)
        pa.pa_context_set_state_callback(watcher.context, self._notice, None)
        watcher.run_in_background()

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._connection.close()

    def _fact(self, name: str) -> str:
        facts = self._connection.collect(
            "get_server_info", libpulse.ServerInfo, lambda info: text(getattr(info, name))
        )
        return "".join(facts)

    def is_pipewire(self) -> bool:
        return "PipeWire" in self._fact("name")

    def default(self, kind: str) -> str:
        return self._fact(f"default_{_DEVICE[kind]}")

    def _devices(self, kind: str) -> dict[int, Device]:
        request = f"get_{_DEVICE[kind]}_info_list"
        return dict(
            self._connection.collect(
                request, libpulse.DeviceInfo, lambda info: (info.index, _describe(kind, info))
            )
        )

    def devices(self, kind: str) -> list[Device]:
        found = self._devices(kind).values()
        default = os.environ.get(f"PULSE_{_DEVICE[kind].upper()}") or self.default(kind)
        return [replace(each, is_default=each.behind_server == default) for each in found]

    def streams(self, kind: str) -> list[ServerStream]:
        names = {index: device.behind_server for index, device in self._devices(kind).items()}

        def convert(info: Any) -> ServerStream:
            module = info.module if info.client == NO_INDEX else None
            return ServerStream(info.index, names.get(info.device), module)

        request = f"get_{_STREAM[kind]}_info_list"
        return self._connection.collect(request, libpulse.StreamInfo, convert)

    def recorder_property(self, stream: int, name: str) -> str:
        def convert(info: Any) -> str:
            return _property(info, name) if info.index == stream else ""

        request = "get_source_output_info_list"
        return "".join(self._connection.collect(request, libpulse.RecorderInfo, convert))

    def make_default_microphone(self, name: str) -> None:
        self._connection.command("set_default_source", name)

    def move(self, kind: str, stream: int, device: str) -> None:
        """Move a stream, if it is still there and allows it."""
        self._connection.command(f"move_{_STREAM[kind]}_by_name", stream, device)

    def modules(self) -> dict[int, list[str]]:
        """Each module's arguments."""
        return dict(
            self._connection.collect(
                "get_module_info_list",
                libpulse.ModuleInfo,
                lambda info: (info.index, text(info.arguments).split()),
            )
        )

    def load(self, module: str, *arguments: str) -> int:
        index = self._connection.command("load_module", module, " ".join(arguments))
        if index == NO_INDEX:
            raise DeviceError(f"the sound server refused {module}: {self._connection.last_error}")
        return index

    def wait_for(self, kind: str, name: str) -> None:
        """PipeWire lists a module's devices a little after it has been loaded."""
        for _ in range(_APPEARING_TRIES):
            if any(device.behind_server == name for device in self._devices(kind).values()):
                return
            time.sleep(0.01)
        raise DeviceError(f"the sound server did not make the device {name!r}")

    def unload(self, module: int) -> None:
        self._connection.command("unload_module", module)


def connect() -> Client | None:
    """None if there is no server. One that has frozen is an error."""
    try:
        return Client()
    except libpulse.FrozenServerError:
        raise
    except ServerError:
        return None


def _property(info: Any, name: str) -> str:
    return text(libpulse.library().pa_proplist_gets(c_void_p(info.properties), name.encode()))


def _describe(kind: str, info: Any) -> Device:
    name, priority = text(info.name), _property(info, "priority.session")
    form = text(info.active_port[0]) if info.active_port else _property(info, "device.form_factor")
    return Device(
        kind,
        text(info.description) or name,
        "PulseAudio",
        info.spec.rate,
        info.spec.channels,
        _LOWEST_LATENCY,
        behind_server=name,
        is_monitor=kind == "input" and info.partner != NO_INDEX,
        is_ours=name.replace(".", "_").split("_")[0] == OUR_PREFIX,
        is_worn=any(word in form.lower() for word in ("headphone", "headset")),
        priority=int(priority) if priority.isdecimal() else 0,
    )
