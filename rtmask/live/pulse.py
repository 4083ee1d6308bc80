"""PulseAudio, or PipeWire's stand-in, through `pactl`. PortAudio sees either as one device."""

import json
import os
import shutil
import subprocess
import threading
from typing import Any

from ..errors import DeviceError

MICROPHONE = "rtmask"
FEED = "rtmask_feed"

# pactl's words for a device and for a stream on it.
DEVICE_NOUN = {"input": "source", "output": "sink"}
_STREAM_NOUN = {"input": "source-output", "output": "sink-input"}
_PATIENCE_SECONDS = 0.8


def pactl(*arguments: str) -> str:
    try:
        return subprocess.run(
            ["pactl", *arguments],
            env=os.environ | {"LC_NUMERIC": "C", "LC_ALL": ""},  # or JSON gets decimal commas
            capture_output=True,
            check=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE_SECONDS,
            start_new_session=True,  # Ctrl+C is for rtmask, which must still tidy up
        ).stdout.strip()
    except subprocess.CalledProcessError as error:
        raise DeviceError(f"the sound server refused: {' '.join(error.stderr.split())}") from error
    except subprocess.TimeoutExpired as error:
        raise DeviceError("the sound server does not answer; restart it, then rtmask") from error


def is_running() -> bool:
    try:
        return bool(shutil.which("pactl") and pactl("info"))
    except DeviceError:
        return False


def require_server() -> None:
    if not is_running():
        raise DeviceError(
            "a virtual microphone needs PulseAudio or PipeWire, and pactl (on Debian:"
            " pulseaudio-utils and libasound2-plugins); on macOS or Windows install a loopback"
            " driver such as BlackHole or VB-Cable, and give it as --output-device"
        )


def _listing(noun: str) -> list[dict[str, Any]]:
    return list(json.loads(pactl("--format=json", "list", f"{noun}s")))


def devices(kind: str) -> dict[str, dict[str, Any]]:
    return {device["name"]: device for device in _listing(DEVICE_NOUN[kind])}


def variable(kind: str) -> str:
    """The environment variable that chooses a new stream's device."""
    return f"PULSE_{DEVICE_NOUN[kind].upper()}"


def default_device(kind: str) -> str:
    return os.environ.get(variable(kind)) or pactl(f"get-default-{DEVICE_NOUN[kind]}")


def own_streams(kind: str) -> dict[int, int]:
    """This process's streams, each with the device that it is on now."""
    return {
        stream["index"]: stream[DEVICE_NOUN[kind]]
        for stream in _listing(_STREAM_NOUN[kind])
        if stream["properties"].get("application.process.id") == str(os.getpid())
    }


def keep_on_device(kind: str, streams: set[int], name: str) -> bool:
    """Move streams back if the server has moved them. False if their device is gone."""
    device = devices(kind).get(name)
    if device is None:
        return False
    for stream, place in own_streams(kind).items():
        if stream in streams and place != device["index"]:
            try:
                pactl(f"move-{_STREAM_NOUN[kind]}", str(stream), name)
            except DeviceError:  # the device may have gone since it was listed
                return name in devices(kind)
    return True


class Changes:
    """Sets an event when a device or a stream comes, goes or moves."""

    def __init__(self, changed: threading.Event) -> None:
        self._process = subprocess.Popen(
            ["pactl", "subscribe"],
            env=os.environ | {"LC_ALL": "C"},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        threading.Thread(target=self._read, args=(changed,), daemon=True).start()

    def _read(self, changed: threading.Event) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                if b" on source" in line or b" on sink" in line:
                    changed.set()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


def remove_stale_microphone() -> None:
    """Remove the virtual microphone that a crash left, unless its owner is still running."""
    feed = devices("output").get(FEED)
    running = {client["properties"].get("application.process.id") for client in _listing("client")}
    if feed and (owner := feed["properties"].get("rtmask.owner", "")) in running:
        raise DeviceError(
            f"another rtmask (process {owner}) provides the virtual microphone; stop it first"
        )
    remove_microphone()


def create_microphone(rate: int) -> None:
    """A sink to play into, and a microphone that carries what is played."""
    mono = "channels=1", "channel_map=mono"
    properties = f"'device.description={FEED} rtmask.owner={os.getpid()}'"
    pactl(
        "load-module",
        "module-null-sink",
        f"sink_name={FEED}",
        f"sink_properties={properties}",
        f"rate={rate}",
        "norewinds=1",  # or it starts up to two seconds late
        *mono,
    )
    pactl(
        "load-module",
        "module-remap-source",
        f"master={FEED}.monitor",
        f"source_name={MICROPHONE}",
        f"source_properties=device.description={MICROPHONE}",
        *mono,  # PipeWire's would be stereo, and 3 dB louder when mixed down again
    )


def remove_microphone() -> None:
    modules = [line.split() for line in pactl("list", "short", "modules").splitlines()]
    for argument in (f"source_name={MICROPHONE}", f"sink_name={FEED}"):
        for words in modules:
            if argument in words:
                pactl("unload-module", words[0])
