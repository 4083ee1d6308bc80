"""What live audio needs from Windows, macOS and Linux that PortAudio does not give."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Hardware(NamedTuple):
    """Values that mean nothing, but change when what they are named for does."""

    default_microphone: object
    devices: object


if sys.platform == "win32":
    HOST_API: str | None = "Windows WASAPI"
    SILENCE_ADVICE = "unmute it, and allow its use in Settings > Privacy > Microphone"

    def prepare_for_portaudio() -> None:
        # WASAPI needs COM on every thread that opens or closes a stream. This gives it to all.
        ctypes.windll.ole32.CoIncrementMTAUsage(ctypes.byref(ctypes.c_void_p()))

    def hardware() -> Hardware:
        # The old wave API numbers the default microphone 0.
        winmm, description = ctypes.windll.winmm, ctypes.create_string_buffer(80)
        winmm.waveInGetDevCapsW(ctypes.c_size_t(0), description, len(description))
        return Hardware(description.raw, (winmm.waveInGetNumDevs(), winmm.waveOutGetNumDevs()))

elif sys.platform == "darwin":
    HOST_API = None
    SILENCE_ADVICE = "allow your terminal in System Settings > Privacy & Security > Microphone"
    _CORE_AUDIO = "/System/Library/Frameworks/CoreAudio.framework/CoreAudio"

    def prepare_for_portaudio() -> None:
        pass

    def hardware() -> Hardware:
        return Hardware(_system_property(b"dIn "), _system_property(b"dev#"))

    def _system_property(selector: bytes) -> bytes:
        address = (ctypes.c_uint32 * 3)(int.from_bytes(selector), int.from_bytes(b"glob"), 0)
        value, size = ctypes.create_string_buffer(1024), ctypes.c_uint32(1024)
        read = ctypes.CDLL(_CORE_AUDIO).AudioObjectGetPropertyData
        read(1, address, 0, None, ctypes.byref(size), value)  # 1 is kAudioObjectSystemObject
        return value.raw

else:
    HOST_API = None
    SILENCE_ADVICE = "is it muted?"

    def prepare_for_portaudio() -> None:
        pass

    def hardware() -> Hardware:
        return Hardware(None, sorted(Path("/dev/snd").glob("pcm*")))


@contextlib.contextmanager
def alsa_hushed() -> Iterator[None]:
    """ALSA prints lines of its source for a failure that PortAudio also reports."""
    if sys.platform != "linux":
        yield
        return
    kept = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def private_folder() -> Path:
    """A folder for what a running rtmask leaves, which no other user can enter."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or Path.home() / ".cache", "rtmask-running")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder
