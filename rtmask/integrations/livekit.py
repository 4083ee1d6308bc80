"""`rtc.AudioStream(track, noise_cancellation=RtmaskProcessor())`."""

import sys

from livekit import rtc

from .adapter import Adapter


class RtmaskProcessor(Adapter, rtc.FrameProcessor[rtc.AudioFrame]):
    """A LiveKit frame processor. It may serve one stream after another."""

    @property
    def enabled(self) -> bool:
        """Switches the denoising, without a click or a change of delay."""
        # LiveKit's stream goes round a processor that says it is off, which would click and drop
        # 10 ms. So the stream alone is told "on", and gets its audio back untouched but delayed.
        return (
            self._enabled
            or sys._getframe(1).f_globals.get("__name__") == rtc.AudioStream.__module__
        )

    @enabled.setter
    def enabled(self, value: bool) -> None:
        self._enabled = bool(value)
        self._apply_attenuation()

    def _process(self, frame: rtc.AudioFrame) -> rtc.AudioFrame:
        rate, channels, length = frame.sample_rate, frame.num_channels, frame.samples_per_channel
        output = self._denoise(frame.data.cast("B")[: 2 * channels * length], rate, channels)
        return rtc.AudioFrame(bytearray(output), rate, channels, length, userdata=frame.userdata)

    def _on_stream_info_cleared(self) -> None:
        self.restart()

    def _close(self) -> None:
        self.restart()
