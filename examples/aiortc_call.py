"""A WebRTC call between two peers. One plays a recording, denoised; the other records the call."""

import argparse
import asyncio
from pathlib import Path

from aiortc import RTCConfiguration, RTCPeerConnection
from aiortc.contrib.media import MediaPlayer, MediaRecorder

from rtmask.integrations.aiortc import DenoisedTrack


async def main(said: Path, heard: Path) -> None:
    # Peers on one machine need no STUN server, and aiortc would ask a public one.
    caller, callee = (RTCPeerConnection(RTCConfiguration(iceServers=[])) for _ in range(2))
    voice = DenoisedTrack(MediaPlayer(str(said)).audio, preset="neural")
    await asyncio.to_thread(voice.wait_until_ready)
    caller.addTrack(voice)

    recorder, finished = MediaRecorder(str(heard)), asyncio.Event()
    callee.on("track", recorder.addTrack)
    voice.on("ended", finished.set)

    # Between two machines, the offer and the answer go through a server of yours.
    await caller.setLocalDescription(await caller.createOffer())
    await callee.setRemoteDescription(caller.localDescription)
    await callee.setLocalDescription(await callee.createAnswer())
    await caller.setRemoteDescription(callee.localDescription)

    await recorder.start()
    try:
        await finished.wait()
    finally:
        await recorder.stop()
        await asyncio.gather(caller.close(), callee.close())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("said", type=Path, help="a recording for the caller to play")
    parser.add_argument("heard", type=Path, help="a new file for what the other peer hears")
    arguments = parser.parse_args()
    if not arguments.said.is_file() or arguments.heard.exists():
        parser.error("the first file must exist, and the second must not")
    asyncio.run(main(arguments.said, arguments.heard))
