"""Each adapter inside its real framework."""

import asyncio
import fractions
import itertools
import threading

import aioice.ice
import av
import numpy as np
import pytest
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection
from aiortc.mediastreams import MediaStreamError
from hypothesis import given
from hypothesis import strategies as st
from livekit import rtc
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.transports.base_input import BaseInputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.workers.runner import WorkerRunner

import rtmask.denoiser
from rtmask.integrations import RECOGNITION_DB
from rtmask.integrations.adapter import Adapter
from rtmask.integrations.aiortc import DenoisedTrack
from rtmask.integrations.livekit import RtmaskProcessor
from rtmask.integrations.pipecat import RtmaskFilter

from .signals import decibels, largest_step, noise, noisy_speech, pause_drop, pcm

HUM = pcm(0.3 * np.sin(2 * np.pi * 50 * np.arange(48000) / 16000 + 1) + noise(3, level=1e-4))


def ready(adapter):
    assert adapter.wait_until_ready(60)
    return adapter


def feed(adapter, audio, size, rate=16000):
    blocks = np.split(audio, range(size, len(audio), size))
    return np.frombuffer(
        b"".join(adapter._denoise(block.tobytes(), rate, 1) for block in blocks), np.int16
    )


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, 60))


@pytest.fixture
def slow_warm_up(monkeypatch):
    finished = threading.Event()
    monkeypatch.setattr(rtmask.denoiser, "warm_up", lambda *_, **__: finished.wait())
    yield finished
    finished.set()


def test_audio_passes_equally_delayed_until_the_kernels_are_ready(slow_warm_up):
    adapter = Adapter()
    early = feed(adapter, HUM[:16000], 320)
    np.testing.assert_array_equal(early[160:], HUM[:15840])
    slow_warm_up.set()
    late = feed(ready(adapter), HUM[16000:], 320)
    assert largest_step(np.concatenate([early[200:], late])) < 1.3 * largest_step(HUM)
    assert pause_drop(HUM, late, 16000) > 10


def test_a_gate_is_open_until_the_kernels_are_ready(slow_warm_up):
    adapter, hiss = Adapter(), pcm(noise(2))
    feed(adapter, hiss, 320)
    assert adapter.speech_probability == 1
    slow_warm_up.set()
    assert ready(adapter).speech_probability == 1  # the newest frame still went by unheard
    feed(adapter, hiss, 320)
    assert adapter.speech_probability < 0.5


@pytest.mark.parametrize("warm", [False, True])
def test_another_frame_size_raises_the_delay_once_without_a_click(slow_warm_up, warm):
    adapter = Adapter(max_attenuation_db=0)
    if warm:
        slow_warm_up.set()
        ready(adapter)
    parts = [
        feed(adapter, HUM[:16000], 320),
        feed(adapter, HUM[16000:32000], 100),
        feed(adapter, HUM[32000:], 320),
    ]
    output = np.concatenate(parts)
    np.testing.assert_array_equal(output[160:16000], HUM[:15840])
    np.testing.assert_array_equal(output[16100:], HUM[16100 - 319 : -319])
    assert largest_step(output[200:]) < 5 * largest_step(HUM)


@pytest.mark.parametrize("switch", ["denoising", "enabled"])
def test_switching_off_and_on_keeps_the_delay_and_does_not_click(switch):
    adapter, parts = ready(Adapter()), []
    for is_on, part in zip([True, False, True], np.split(HUM, 3), strict=True):
        setattr(adapter, switch, is_on)
        parts.append(feed(adapter, part, 320))
    np.testing.assert_array_equal(parts[1][2000:], HUM[18000 - 160 : 32000 - 160])
    assert decibels(parts[2][2000:], HUM) < -10
    assert largest_step(np.concatenate(parts)[8000:]) < 1.3 * largest_step(HUM)


@pytest.mark.parametrize("preset", rtmask.PRESETS)
@pytest.mark.parametrize("kind", [RtmaskFilter, RtmaskProcessor])
def test_a_recogniser_gets_its_own_strength_unless_another_is_given(kind, preset):
    audio = pcm(noisy_speech())[:32000]
    for given_db in ({}, {"max_attenuation_db": 17}, {"max_attenuation_db": None}):
        settings = {"preset": preset, "max_attenuation_db": RECOGNITION_DB[preset]} | given_db
        expected = rtmask.Denoiser(16000, block_size=320, **settings).process(audio)
        adapter = ready(kind(preset=preset, **given_db))
        np.testing.assert_array_equal(feed(adapter, audio, 320), expected)


def test_a_bad_keyword_fails_at_construction():
    with pytest.raises(ValueError, match="preset"):
        RtmaskFilter(preset="best")


@given(cuts=st.lists(st.integers(0, 6000), max_size=20))
def test_pipecat_bytes_of_any_length_come_back_as_long_and_in_step(cuts):
    async def scenario():
        audio_filter, data = ready(RtmaskFilter(max_attenuation_db=0)), HUM[:8000].tobytes()
        await audio_filter.stop()
        await audio_filter.start(16000)
        edges, output = [0, *sorted(cuts), 7001, len(data)], b""
        for start, stop in itertools.pairwise(edges):
            output += await audio_filter.filter(data[start:stop])
            assert len(output) == stop
        np.testing.assert_array_equal(
            np.frombuffer(output, np.int16)[-3000:], HUM[5000 - 320 : 8000 - 320]
        )

    run(scenario())


@pytest.mark.parametrize(
    "off", [frames.FilterEnableFrame(False), frames.FilterUpdateSettingsFrame({"enable": False})]
)
def test_in_a_pipecat_pipeline(off):
    audio, received = pcm(noisy_speech()), asyncio.Queue()
    blocks = audio[: len(audio) // 320 * 320].reshape(-1, 320)

    class Microphone(BaseInputTransport):
        async def start(self, frame):
            await super().start(frame)
            await self.set_transport_ready(frame)

    class Listener(FrameProcessor):
        async def process_frame(self, frame, direction):
            await super().process_frame(frame, direction)
            if isinstance(frame, frames.InputAudioRawFrame | frames.StartFrame):
                received.put_nowait(frame)
            await self.push_frame(frame, direction)

    async def scenario():
        audio_filter = ready(RtmaskFilter(max_attenuation_db=20))
        microphone = Microphone(
            TransportParams(audio_in_enabled=True, audio_in_filter=audio_filter)
        )
        worker = PipelineWorker(
            Pipeline([microphone, Listener()]), params=PipelineParams(audio_in_sample_rate=16000)
        )
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(worker)
        running = asyncio.create_task(runner.run())
        await received.get()

        async def pass_clip():
            for index, block in enumerate(blocks):
                frame = frames.InputAudioRawFrame(block.tobytes(), 16000, 1)
                frame.pts = index
                await microphone.push_audio_frame(frame)
            heard = [await received.get() for _ in blocks]
            assert [(frame.pts, len(frame.audio)) for frame in heard] == [
                (i, 640) for i in range(len(blocks))
            ]
            return np.frombuffer(b"".join(frame.audio for frame in heard), np.int16)

        assert pause_drop(audio, await pass_clip(), 16000) > 10
        await worker.queue_frame(off)
        while audio_filter.enabled:
            await asyncio.sleep(0.01)
        np.testing.assert_array_equal((await pass_clip())[2160:], blocks.ravel()[2000:-160])
        await worker.queue_frame(frames.EndFrame())
        await running

    run(scenario())


def test_in_a_livekit_stream_and_then_another():
    processor = ready(RtmaskProcessor(max_attenuation_db=20))
    processor._close()

    async def scenario(rate, channels, audio):
        source = rtc.AudioSource(rate, channels, queue_size_ms=0)
        track = rtc.LocalAudioTrack.create_audio_track("microphone", source)
        stream = rtc.AudioStream(
            track, sample_rate=rate, num_channels=channels, noise_cancellation=processor
        )
        await asyncio.sleep(0.2)
        heard = []
        for block in audio.repeat(channels).reshape(-1, rate // 100 * channels):
            await source.capture_frame(rtc.AudioFrame(block.tobytes(), rate, channels, rate // 100))
            frame = (await anext(stream)).frame
            assert (frame.sample_rate, frame.num_channels, frame.samples_per_channel) == (
                rate,
                channels,
                rate // 100,
            )
            heard.append(np.array(frame.data)[::channels])
        await stream.aclose()
        await source.aclose()
        return np.concatenate(heard)

    audio = pcm(noisy_speech(48000))
    assert pause_drop(audio, run(scenario(48000, 2, audio)), 48000) > 10
    processor.denoising = False
    np.testing.assert_array_equal(run(scenario(16000, 1, HUM))[160:], HUM[:-160])
    processor.denoising, processor.enabled = True, False
    np.testing.assert_array_equal(run(scenario(16000, 1, HUM)), HUM)


def test_a_livekit_processor_that_was_gone_round_keeps_no_old_sound_or_verdict():
    processor = ready(RtmaskProcessor())
    feed(processor, HUM, 160)
    processor.enabled = False
    assert processor.speech_probability == 1
    processor.enabled = True
    assert not feed(processor, np.zeros(320, np.int16), 160).any()


def test_livekit_frames_keep_their_userdata_and_lose_their_slack():
    frame = rtc.AudioFrame(HUM[:500].tobytes(), 16000, 1, 160, userdata={"turn": 3})
    result = ready(RtmaskProcessor())._process(frame)
    assert (len(result.data), result.userdata) == (160, {"turn": 3})


class Recording(MediaStreamTrack):
    kind = "audio"

    def __init__(self, audio, sample_format="s16", pause=0.0):
        super().__init__()
        self.pause, self.frames = pause, []
        for index, block in enumerate(audio[: len(audio) // 960 * 960].reshape(-1, 1, 960)):
            frame = av.AudioFrame.from_ndarray(block, sample_format, "mono")
            frame.sample_rate, frame.pts, frame.time_base = (
                48000,
                960 * index,
                fractions.Fraction(1, 48000),
            )
            self.frames.append(frame)
        self.remaining = iter(self.frames)

    async def recv(self):
        await asyncio.sleep(self.pause)
        if frame := next(self.remaining, None):
            return frame
        raise MediaStreamError


@pytest.mark.parametrize("sample_format", ["s16", "fltp"])
def test_an_aiortc_track_gives_new_frames_with_the_same_times_and_then_ends(sample_format):
    audio = noisy_speech(48000)
    source = Recording(pcm(audio) if sample_format == "s16" else audio, sample_format)
    before = [frame.to_ndarray().copy() for frame in source.frames]

    async def scenario():
        track = ready(DenoisedTrack(source))
        assert track.max_attenuation_db == rtmask.PRESETS["default"].max_attenuation_db
        heard = [await track.recv() for _ in source.frames]
        with pytest.raises(MediaStreamError):
            await track.recv()
        assert track.readyState == "ended"
        return heard

    heard = run(scenario())
    times = [
        [(f.pts, f.time_base, f.sample_rate, f.samples) for f in side]
        for side in (heard, source.frames)
    ]
    assert times[0] == times[1]
    np.testing.assert_array_equal([frame.to_ndarray() for frame in source.frames], before)
    assert pause_drop(pcm(audio), np.hstack([frame.to_ndarray() for frame in heard])[0], 48000) > 10


@pytest.mark.parametrize("side", ["sender", "receiver"])
def test_in_an_aiortc_call_on_loopback(side, monkeypatch):
    monkeypatch.setattr(aioice.ice, "get_host_addresses", lambda **_: ["127.0.0.1"])
    audio = pcm(noise(4, 48000, 0.03, slope=1))

    async def scenario():
        caller, callee = (RTCPeerConnection(RTCConfiguration(iceServers=[])) for _ in range(2))
        source = Recording(audio, pause=0.004)
        caller.addTrack(ready(DenoisedTrack(source)) if side == "sender" else source)
        await caller.setLocalDescription(await caller.createOffer())
        await callee.setRemoteDescription(caller.localDescription)
        await callee.setLocalDescription(await callee.createAnswer())
        await caller.setRemoteDescription(callee.localDescription)
        track = callee.getReceivers()[0].track
        track = ready(DenoisedTrack(track)) if side == "receiver" else track
        heard = [await track.recv() for _ in range(150)]
        await asyncio.gather(caller.close(), callee.close())
        return heard

    heard = run(scenario())
    assert (
        {frame.samples for frame in heard} == set(np.diff([frame.pts for frame in heard])) == {960}
    )
    assert -45 < decibels(np.hstack([frame.to_ndarray() for frame in heard[75:]]), audio) < -10
