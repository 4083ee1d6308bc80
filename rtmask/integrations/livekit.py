"""`rtc.AudioStream(track, noise_cancellation=RtmaskProcessor())`."""

from livekit import rtc

from .adapter import Adapter


class RtmaskProcessor(Adapter, rtc.FrameProcessor[rtc.AudioFrame]):
    """A LiveKit frame processor. It may serve one stream after another."""

    _feeds_a_recogniser = True
    _enabled = True

    @property
    def enabled(self) -> bool:
        """While false, LiveKit goes round the processor. `denoising` switches without a click."""
        return self._enabled

    @enabled.setter
    def enabled(self, value: bool) -> None:
        self._enabled = bool(value)
        if not value:
            self.restart()

    def _process(self, frame: rtc.AudioFrame) -> rtc.AudioFrame:
        rate, channels, length = frame.sample_rate, frame.num_channels, frame.samples_per_channel
        output = self._denoise(frame.data.cast("B")[: 2 * channels * length], rate, channels)
        return rtc.AudioFrame(bytearray(output), rate, channels, length, userdata=frame.userdata)

    def _on_stream_info_cleared(self) -> None:
        self.restart()

    def _close(self) -> None:
        self.restart()
