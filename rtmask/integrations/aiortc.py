"""`connection.addTrack(DenoisedTrack(track))`."""

from typing import Any

import av
from aiortc.mediastreams import MediaStreamError, MediaStreamTrack

from .adapter import Adapter


class DenoisedTrack(Adapter, MediaStreamTrack):
    """Another audio track's sound, denoised, with its timestamps. It ends when that one does."""

    kind = "audio"

    def __init__(self, track: MediaStreamTrack, **keywords: Any) -> None:
        if track.kind != "audio":
            raise ValueError(f"track must be an audio track, not {track.kind!r}")
        MediaStreamTrack.__init__(self)
        Adapter.__init__(self, **keywords)
        self._source = track

    async def recv(self) -> av.AudioFrame:
        try:
            while self.readyState == "live":
                frame: Any = await self._source.recv()
                if frame.samples:
                    return self._denoised(frame)
        except MediaStreamError:
            self.stop()
        raise MediaStreamError

    def _denoised(self, frame: av.AudioFrame) -> av.AudioFrame:
        # A relay gives the same frame to others, so it is never changed.
        layout, length, rate = frame.layout, frame.samples, frame.sample_rate
        packed = (
            frame if frame.format.name == "s16" else av.AudioResampler("s16").resample(frame)[0]
        )
        channels = layout.nb_channels
        samples = memoryview(packed.planes[0])[: 2 * channels * length]
        result = av.AudioFrame("s16", layout, length)
        result.planes[0].update(self._denoise(samples, rate, channels))
        result.sample_rate, result.pts = rate, frame.pts
        if frame.time_base is not None:
            result.time_base = frame.time_base
        return result
