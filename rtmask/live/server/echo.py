"""The server's WebRTC echo canceller, between the real devices and rtmask."""

from ...errors import DeviceError
from .client import OUR_PREFIX, Client
from .libpulse import ServerError
from .virtual import remove

SOURCE, SINK = f"{OUR_PREFIX}_echo_microphone", f"{OUR_PREFIX}_echo_speakers"

# Its own noise suppression and gain control would only get in the way of rtmask's.
_SETTINGS = "noise_suppression=0 analog_gain_control=0 digital_gain_control=0 extended_filter=1"
_PIPEWIRE_SETTINGS = "webrtc.noise_suppression=false webrtc.gain_control=false"


class EchoCanceller:
    """It cancels only what is played through it, so programs on the speakers are moved to it."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._module: int | None = None
        self._microphone = self._speakers = ""
        self._diverted: set[int] = set()

    def place_between(self, microphone: str, speakers: str) -> None:
        """Call whenever the server has changed."""
        client, masters = self._client, {"input": microphone, "output": speakers}
        # PipeWire cannot move a stream between a microphone and a monitor.
        kind_has_changed = microphone.endswith(".monitor") != self._microphone.endswith(".monitor")
        if kind_has_changed or self._module not in client.modules():
            self.remove()
            self._load(microphone, speakers)
        self._microphone, self._speakers = microphone, speakers
        for kind, master in masters.items():
            for stream in client.streams(kind):
                if stream.module == self._module and stream.device not in (master, None):
                    client.move(kind, stream.index, master)
        for stream in client.streams("output"):
            if (
                stream.device == speakers
                and not stream.module
                and stream.index not in self._diverted
            ):
                self._diverted.add(stream.index)
                client.move("output", stream.index, SINK)

    @property
    def is_placed(self) -> bool:
        return self._module is not None

    def remove(self) -> None:
        for stream in self._client.streams("output") if self._speakers else ():
            if stream.device == SINK:
                self._client.move("output", stream.index, self._speakers)
        remove(self._client, "source", SOURCE)
        self._module, self._speakers, self._diverted = None, "", set()

    def _load(self, microphone: str, speakers: str) -> None:
        settings = _PIPEWIRE_SETTINGS if self._client.is_pipewire() else _SETTINGS
        try:
            self._module = self._client.load(
                "module-echo-cancel",
                "aec_method=webrtc",
                f'aec_args="{settings}"',
                f"source_master={_quoted(microphone)}",
                f"sink_master={_quoted(speakers)}",
                f"source_name={SOURCE}",
                f"sink_name={SINK}",
                f"source_properties=device.description={SOURCE}",
                f"sink_properties=device.description={SINK}",
                "rate=48000",
                "channels=2",
            )
        except ServerError:
            raise
        except DeviceError as error:
            raise DeviceError(
                f"{error}; --cancel-echo needs its WebRTC canceller"
                " (on Debian, part of pulseaudio or libspa-0.2-modules)"
            ) from error
        self._client.wait_for("input", SOURCE)
        self._client.wait_for("output", SINK)


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace("\\", "\\\\").replace('"', '\\"'))
