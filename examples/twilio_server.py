"""A server for Twilio's Media Streams that plays each caller's voice back, denoised."""

import argparse
import asyncio
import base64
import contextlib
import json

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

import rtmask
from rtmask.integrations import RECOGNITION_DB

PRESET = "neural"


async def answer(call: ServerConnection) -> None:
    denoiser = rtmask.Denoiser(
        8000, preset=PRESET, encoding="mulaw", max_attenuation_db=RECOGNITION_DB[PRESET]
    )
    with contextlib.suppress(ConnectionClosed):  # the caller may hang up at any moment
        async for text in call:
            message = json.loads(text)
            if message["event"] == "media":
                audio = denoiser.process(base64.b64decode(message["media"]["payload"]))
                # An agent would give `audio` to its recogniser here, and send its own speech.
                media = {"payload": base64.b64encode(audio).decode()}
                reply = {"event": "media", "streamSid": message["streamSid"], "media": media}
                await call.send(json.dumps(reply))


async def main(port: int) -> None:
    rtmask.warm_up(PRESET)  # so that no call waits for the compiler
    async with serve(answer, "127.0.0.1", port) as server:
        print(f"Listening on ws://127.0.0.1:{port}", flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8765)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main(parser.parse_args().port))
