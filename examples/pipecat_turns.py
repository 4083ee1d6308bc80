"""A pipecat bot that waits for the end of each turn, and plays it back, denoised."""

import argparse
import asyncio

from pipecat.audio.turn.smart_turn.local_smart_turn_v3 import LocalSmartTurnAnalyzerV3
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.audio.vad_processor import VADProcessor
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.serializers.protobuf import ProtobufFrameSerializer
from pipecat.transports.websocket.server import (
    SingleClientWebsocketServerParams,
    SingleClientWebsocketServerTransport,
)
from pipecat.turns.user_stop import TurnAnalyzerUserTurnStopStrategy
from pipecat.turns.user_turn_processor import UserTurnProcessor
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

from rtmask.integrations.pipecat import RtmaskFilter

RATE = 16000


class Parrot(FrameProcessor):
    """Stands where an agent has its recogniser, its language model and its voice."""

    def __init__(self) -> None:
        super().__init__()
        self.heard, self.is_in_turn = bytearray(), False

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        await self.push_frame(frame, direction)
        if isinstance(frame, frames.InputAudioRawFrame):
            self.heard += frame.audio
            if not self.is_in_turn:
                del self.heard[: -2 * RATE]  # keep a second: a turn is noticed after it starts
        elif isinstance(frame, frames.UserStartedSpeakingFrame):
            self.is_in_turn = True
        elif isinstance(frame, frames.UserStoppedSpeakingFrame):
            await self.push_frame(frames.OutputAudioRawFrame(bytes(self.heard), RATE, 1))
            self.heard, self.is_in_turn = bytearray(), False


async def main(port: int) -> None:
    noise_filter = RtmaskFilter(preset="neural")
    await asyncio.to_thread(noise_filter.wait_until_ready)
    options = SingleClientWebsocketServerParams(
        audio_in_enabled=True,
        audio_in_filter=noise_filter,
        audio_out_enabled=True,
        serializer=ProtobufFrameSerializer(),
    )
    transport = SingleClientWebsocketServerTransport(options, "127.0.0.1", port)

    @transport.event_handler("on_websocket_ready")
    async def announce(_: object) -> None:
        print(f"Listening on ws://127.0.0.1:{port}", flush=True)

    end_of_turn = TurnAnalyzerUserTurnStopStrategy(
        turn_analyzer=LocalSmartTurnAnalyzerV3(), wait_for_transcript=False
    )
    steps = [
        transport.input(),
        VADProcessor(vad_analyzer=SileroVADAnalyzer()),
        UserTurnProcessor(user_turn_strategies=UserTurnStrategies(stop=[end_of_turn])),
        Parrot(),
        transport.output(),
    ]
    rates = PipelineParams(audio_in_sample_rate=RATE, audio_out_sample_rate=RATE)
    runner = WorkerRunner()
    await runner.add_workers(PipelineWorker(Pipeline(steps), params=rates, idle_timeout_secs=None))
    await runner.run()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8765)
    asyncio.run(main(parser.parse_args().port))
