"""The one place that imports sounddevice, and that uses its Expert Mode."""

import atexit
import threading
from typing import TYPE_CHECKING, Any

from ..errors import DeviceError

if TYPE_CHECKING:
    from .device import Callback
    from .devices import Device

_CLOSING_SECONDS = 0.4


def sounddevice() -> Any:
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


def open_stream(device: "Device", callback: "Callback", latency: float) -> Any:
    """Start a stream whose callback is compiled code, and so never waits for the GIL."""
    library = sounddevice()
    try:
        with device.routed():
            stream = library._StreamBase(
                device.kind,
                samplerate=device.rate,
                device=device.index,
                channels=device.channels,
                dtype="float32",
                latency=latency,
                callback=callback.function,
                userdata=library._ffi.cast("void *", callback.data),
                wrap_callback=None,
            )
            stream.start()
    except library.PortAudioError as error:
        raise DeviceError(
            f"cannot open the {device.kind} {device.name!r}: {error.args[0]};"
            " close what else uses it, or choose another from `rtmask devices`"
        ) from error
    return stream


def play(device: "Device", audio: Any) -> None:
    """Play mono audio at the device's rate, to its end."""
    library = sounddevice()
    frames = audio.astype("float32")[:, None].repeat(device.channels, axis=1)
    try:
        with device.routed():
            library.play(frames, device.rate, device=device.index, blocking=True)
    except library.PortAudioError as error:
        raise DeviceError(f"cannot play on {device.name!r}: {error.args[0]}") from error


_abandoned: list[Any] = []


def close_stream(stream: Any, memory: Any) -> None:
    """Close a stream, without hanging on a server that has died or frozen.

    `memory` is what its callback uses. It is kept for good if that may still be called.
    """

    def close() -> None:
        stream.abort()
        stream.close()

    closer = threading.Thread(target=close, daemon=True)
    closer.start()
    closer.join(_CLOSING_SECONDS)
    if closer.is_alive():
        _abandoned.append((stream, memory))
        forgo_shutdown()  # it would hang in the same way


def forgo_shutdown() -> None:
    """Do not shut PortAudio down when the process ends."""
    atexit.unregister(sounddevice()._exit_handler)
