"""Devices and streams through PortAudio. Only this imports sounddevice, or uses its Expert Mode."""

import atexit
import contextlib
import functools
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..errors import DeviceError
from . import operating_system
from .device import DOORS, NOUNS, Callback, Device

# Core Audio sleeps in steps of 0.1 s until a device has stopped, which takes Bluetooth a while.
_CLOSING_SECONDS, _FAILED_CLOSING_SECONDS = 2.0, 0.3

rescans = 0

_lock = threading.RLock()
_open_streams: set["PortAudioStream"] = set()
_abandoned: list[tuple[threading.Thread, Callback]] = []


@functools.cache
def sounddevice() -> Any:
    operating_system.prepare_for_portaudio()
    try:
        import sounddevice
    except OSError as error:
        raise DeviceError(
            "live audio needs the PortAudio library; install it with:"
            " sudo apt install libportaudio2 (Fedora: sudo dnf install portaudio)"
        ) from error
    except Exception as error:  # its own error type is lost with the failed import
        raise DeviceError(
            f"PortAudio could not start; is the sound server running? ({error})"
        ) from error
    return sounddevice


def devices(kind: str) -> list[Device]:
    """As they were when PortAudio started, or at the last `rescan`."""
    with _lock:
        library = sounddevice()
        systems, listed = library.query_hostapis(), library.query_devices()
    preferred = [system for system in systems if system["name"] == operating_system.HOST_API]
    default = preferred[0][f"default_{kind}_device"] if preferred else library.default.device[kind]
    return [
        Device(
            kind,
            found["name"],
            systems[found["hostapi"]]["name"],
            round(found["default_samplerate"]) or 48000,  # Core Audio gives 0 if it cannot tell
            found[f"max_{kind}_channels"],
            found[f"default_low_{kind}_latency"],
            is_default=index == default,
            index=index,
            is_monitor=found["name"].endswith("[Loopback]"),
        )
        for index, found in enumerate(listed)
        if found[f"max_{kind}_channels"]
    ]


def rescan() -> None:
    """Restart PortAudio, which is the only way to make it look again. That ends every stream."""
    global rescans
    with _lock:
        rescans += 1
        for stream in list(_open_streams):
            stream.close()
        if not any(closer.is_alive() for closer, _ in _abandoned):  # it would hang on those
            sounddevice()._terminate()
            sounddevice()._initialize()


def channel_choices(device: Device) -> list[int]:
    """Mono in and both ears out, and then all of them, for a device that allows nothing else."""
    # Asked for one channel, Core Audio gives the first, where the others give a mix.
    is_stereo = device.kind == "output" or device.system == "Core Audio"
    return sorted({min(device.channels, 2 if is_stereo else 1), device.channels})


class PortAudioStream:
    """Its callback is compiled code, and so never waits for the GIL."""

    margin = 0.0

    def __init__(self, device: Device, callback: Callback, latency: float) -> None:
        library, self._callback = sounddevice(), callback
        self._stream: Any = None
        with _lock, _opening(device):
            stream = library._StreamBase(
                device.kind,
                samplerate=device.rate,
                device=device.index,
                channels=device.channels,
                dtype="float32",
                latency=latency,
                extra_settings=_extra_settings(device),
                callback=callback.function,
                userdata=library._ffi.cast("void *", callback.data),
                wrap_callback=None,
            )
            try:
                stream.start()
            except library.PortAudioError:
                stream.close()
                raise
            self._stream, self.latency = stream, float(stream.latency)
            _open_streams.add(self)

    @property
    def is_alive(self) -> bool:
        # Core Audio stops a stream for good when its device goes, or changes its rate.
        with _lock:
            return bool(self._stream and self._stream.active)

    @property
    def load(self) -> float:
        with _lock:
            return float(self._stream.cpu_load) if self._stream else 0.0

    def close(self, *, failed: bool = False) -> None:
        """It does not hang on a server that has died or frozen."""
        with _lock:
            stream, self._stream = self._stream, None
            if stream is None:
                return
            _open_streams.remove(self)
            closer = threading.Thread(target=lambda: (stream.abort(), stream.close()), daemon=True)
            closer.start()
            closer.join(_FAILED_CLOSING_SECONDS if failed else _CLOSING_SECONDS)
            if closer.is_alive():
                _abandoned.append((closer, self._callback))
            if closer.is_alive() or failed:
                # Shutting down would hang in the same way, or abort if a JACK server has died.
                atexit.unregister(sounddevice()._exit_handler)


def play(device: Device, audio: Any) -> None:
    """Play mono audio at the device's rate, to its end. A server's device must be its default."""
    library = sounddevice()
    if device.behind_server:
        doors = (each for name in DOORS for each in devices("output") if each.name == name)
        device = replace(device, index=next((door.index for door in doors), None))
    frames = audio.astype("float32")[:, None].repeat(channel_choices(device)[0], axis=1)
    with _opening(device):
        library.play(
            frames, device.rate, device=device.index, extra_settings=_extra_settings(device)
        )
    try:
        # Not sounddevice's own wait, which Ctrl+C cannot interrupt on Windows.
        while library.get_stream().active:
            time.sleep(0.05)
    finally:
        library.stop()


def _extra_settings(device: Device) -> Any:
    """Shared mode takes only the mixer's own channels and rate, unless it is told to convert."""
    return sounddevice().WasapiSettings(auto_convert=True) if "WASAPI" in device.system else None


@contextlib.contextmanager
def _opening(device: Device) -> Iterator[None]:
    try:
        with operating_system.alsa_hushed():
            yield
    except sounddevice().PortAudioError as error:
        raise DeviceError(
            f"cannot open the {NOUNS[device.kind]} {device.name!r}: {error.args[0]};"
            " close what else uses it, or choose another from `rtmask devices`"
        ) from error
