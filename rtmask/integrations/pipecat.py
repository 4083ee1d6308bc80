"""`TransportParams(audio_in_filter=RtmaskFilter())`."""

from typing import Any

from pipecat.audio.filters.base_audio_filter import BaseAudioFilter
from pipecat.frames.frames import FilterControlFrame, FilterEnableFrame, FilterUpdateSettingsFrame

from ..settings import check_format, check_whole
from .adapter import Adapter


class RtmaskFilter(Adapter, BaseAudioFilter):
    """A pipecat audio filter. pipecat does not pass on the `channels`, so give them here."""

    _feeds_a_recogniser = True

    def __init__(self, *, channels: int = 1, **keywords: Any) -> None:
        self._stream_channels = check_whole("channels", channels, 1)
        self._stream_rate = 0
        self._spare = self._ahead = b""
        Adapter.__init__(self, **keywords)

    async def start(self, sample_rate: int) -> None:
        await self.stop()
        self._stream_rate, _ = check_format(sample_rate, self._stream_channels)

    async def stop(self) -> None:
        self._spare = self._ahead = b""
        self.restart()

    async def process_frame(self, frame: FilterControlFrame) -> None:
        if isinstance(frame, FilterEnableFrame):
            self.denoising = frame.enable
        elif isinstance(frame, FilterUpdateSettingsFrame):
            settings = frame.settings
            self.denoising = settings.get("enable", settings.get("enabled", self.denoising))
            self.max_attenuation_db = settings.get("max_attenuation_db", self.max_attenuation_db)

    async def filter(self, audio: bytes) -> bytes:
        if not audio or not self._stream_rate:
            return audio
        frame_bytes = 2 * self._stream_channels
        if not (self._spare or self._ahead or len(audio) % frame_bytes):
            return self._denoise(audio, self._stream_rate, self._stream_channels)

        # A split sample waits for its other half. One frame of lead keeps every result's length.
        if not self._spare and not self._ahead:
            self._ahead = bytes(frame_bytes)
        data = self._spare + audio
        whole = len(data) - len(data) % frame_bytes
        output = self._ahead + self._denoise(data[:whole], self._stream_rate, self._stream_channels)
        self._spare, self._ahead = data[whole:], output[len(audio) :]
        return output[: len(audio)]
