"""Each example runs as it is, against a mock of the other side, and is what the manual shows."""

import base64
import contextlib
import json
import re
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from pipecat.frames.protobufs.frames_pb2 import AudioRawFrame, Frame
from scipy.signal import correlate
from websockets.sync.client import connect

from rtmask.integrations import RECOGNITION_DB

from .conftest import ROOT
from .signals import decibels, noise, noisy_speech, pause_drop, pcm, span, speech
from .test_g711 import ffmpeg, samples

EXAMPLES = ROOT / "examples"
PATIENCE = 60
STRENGTH = pytest.approx(RECOGNITION_DB["neural"], abs=2)


@contextlib.contextmanager
def serving(name, log):
    """Gives the example's address once it listens. Ctrl+C must end it with no traceback."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [sys.executable, EXAMPLES / name, "--port", str(port)]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
    ):
        try:
            assert f"ws://127.0.0.1:{port}" in server.stdout.readline(), log.read_text()
            yield f"ws://127.0.0.1:{port}"
            if sys.platform != "win32":
                server.send_signal(signal.SIGINT)
                assert server.wait(PATIENCE) == 0
        finally:
            server.kill()
    assert "Traceback" not in log.read_text()


def first_sentence(rate):
    """With two seconds of silence before it."""
    return np.pad(speech(rate)[span(0.7, 2.6, rate)], (2 * rate, 0))


def likeness(audio, clean):
    """The correlation of the two, at the delay where it is highest."""
    audio, clean = (np.asarray(each, np.float64) for each in (audio, clean))
    return correlate(audio, clean).max() / np.linalg.norm(audio) / np.linalg.norm(clean)


def twilio(call, event, stream, **details):
    call.send(json.dumps({"event": event, "streamSid": stream, event: details}))


def test_the_twilio_server_denoises_calls_side_by_side(tmp_path):
    noisy = ffmpeg(pcm(noisy_speech(8000)), "s16le", "mulaw")
    lines, replies = {"MZ1": noisy, "MZ2": b"\xff" * len(noisy)}, {"MZ1": b"", "MZ2": b""}
    with serving("twilio_server.py", tmp_path / "log") as url, contextlib.ExitStack() as stack:
        calls = {stream: stack.enter_context(connect(url)) for stream in lines}
        for stream, call in calls.items():
            call.send(json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"}))
            twilio(call, "start", stream, mediaFormat={"encoding": "audio/x-mulaw"})
            twilio(call, "dtmf", stream, digit="1")
        for start in range(0, len(noisy), 160):
            for stream, call in calls.items():
                payload = base64.b64encode(lines[stream][start : start + 160]).decode()
                twilio(call, "media", stream, track="inbound", payload=payload)
                reply = json.loads(call.recv(PATIENCE))
                assert (reply["event"], reply["streamSid"]) == ("media", stream)
                replies[stream] += base64.b64decode(reply["media"]["payload"])
        twilio(calls["MZ1"], "stop", "MZ1")
        calls["MZ2"].socket.shutdown(socket.SHUT_RDWR)  # a line that drops

    heard = samples(replies["MZ1"], "mulaw")
    assert len(heard) == len(noisy)
    assert likeness(heard, speech(8000)) > 0.95
    assert pause_drop(samples(noisy, "mulaw"), heard, 8000) == STRENGTH
    assert replies["MZ2"] == lines["MZ2"]


def test_the_pipecat_bot_answers_a_turn_with_its_sound_denoised(tmp_path):
    clean = np.pad(first_sentence(16000), (0, 5 * 16000))
    noisy, answer = pcm(clean + noise(len(clean) / 16000)), b""
    with serving("pipecat_turns.py", tmp_path / "log") as url, connect(url) as client:
        for block in noisy.reshape(-1, 320):
            audio = AudioRawFrame(audio=block.tobytes(), sample_rate=16000, num_channels=1)
            client.send(Frame(audio=audio).SerializeToString())
        while len(answer) < 2 * 16000 * 2.5:
            answer += Frame.FromString(client.recv(PATIENCE)).audio.audio

    heard = np.frombuffer(answer, np.int16)
    assert likeness(heard, clean) > 0.9
    assert -decibels(heard[span(0, 0.4)], noisy[span(1, 2)]) == STRENGTH


def test_the_aiortc_call_is_heard_denoised_and_overwrites_nothing(here):
    clean = first_sentence(48000)
    noisy = clean + noise(len(clean) / 48000, 48000, slope=1)
    soundfile.write("said.wav", noisy, 48000)
    # aiortc leaves the loopback address out, and a test should use no other.
    on_loopback = (
        "import aioice.ice, runpy; aioice.ice.get_host_addresses = lambda **_: ['127.0.0.1'];"
        f" runpy.run_path({str(EXAMPLES / 'aiortc_call.py')!r}, run_name='__main__')"
    )
    command = [sys.executable, "-c", on_loopback, "said.wav", "heard.wav"]
    assert subprocess.run(command, timeout=PATIENCE).returncode == 0
    assert subprocess.run(command, timeout=PATIENCE).returncode == 2

    heard = soundfile.read("heard.wav")[0][:, 0]
    assert likeness(heard, clean) > 0.8
    assert decibels(heard[span(1, 1.8, 48000)], noisy[span(1, 1.8, 48000)]) < -18


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_the_manual_shows_the_whole_example(example):
    assert example.read_text("utf-8") in (ROOT / "docs/embedding.md").read_text("utf-8")


def test_the_manual_gives_each_presets_strength():
    page = (ROOT / "docs/embedding.md").read_text("utf-8")
    for preset, decibels_down in RECOGNITION_DB.items():
        assert re.search(rf"`{preset}`.* \| {decibels_down:g} dB \|", page)
