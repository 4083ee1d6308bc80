"""`rtmask demo` prints what its files show."""

import re
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtmask import PRESETS, denoise
from rtmask.clips import noisy_stretch
from rtmask.errors import AudioFileError

from ..conftest import ROOT, cli
from ..signals import noise, noisy_speech, pause_drop, speech
from .media import PICTURE, error_db, ffmpeg


def demo(*arguments):
    return cli("demo", "--no-play", *arguments).stdout


def written(name):
    return soundfile.read(f"rtmask-demo/{name}.wav")[0]


def test_the_figures_are_those_of_the_files_and_no_file_is_replaced():
    said = demo("--max-attenuation-db", "15")
    before, after = written("fan-before"), written("fan-after")
    pattern = r"removed (\S+) dB; delay (\S+) ms.*factor (\S+)"
    removed, delay, factor = map(float, re.search(pattern, said).groups())
    assert removed == pytest.approx(pause_drop(before, after, 16000), abs=0.5)
    assert (round(removed), delay) == (15, 10)
    assert factor > 0

    demo()
    assert (written("fan-after") == after).all()
    assert Path("rtmask-demo/fan-after-2.wav").exists()
    assert sum(path.stat().st_size for path in (ROOT / "rtmask" / "data").glob("*.flac")) < 300_000


def test_the_typing_clip_sets_neural_beside_default():
    removed = dict(re.findall(r"(\w+): noise removed (\S+) dB", demo("--clip", "typing")))
    assert float(removed["neural"]) > 18 > float(removed["default"])


def test_a_recording_is_written_and_drawn_through_each_preset_that_suits_it():
    ffmpeg(f"{PICTURE} -c:v mpeg4 talk.mp4")
    presets = re.findall(r"(\S+): noise removed", demo("talk.mp4", "--plot", "a.png"))
    assert presets == [name for name in PRESETS if name != "paper" and "low-latency" not in name]
    before = written("talk-before")
    assert len(before) == 4 * 48000
    for preset in presets:
        wanted = denoise(before, 48000, preset=preset)
        assert error_db(written(f"talk-after-{preset}")[:, None], wanted[:, None]) < -30
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_the_stretch_has_both_noise_and_speech():
    parts = [speech(), np.zeros(160_000), noise(12, level=0.05), noisy_speech(level=0.001)]
    start = sum(map(len, parts)) / 16000
    soundfile.write("a.wav", np.concatenate([*parts, *[noisy_speech()] * 2, speech()]), 16000)
    stretch = noisy_stretch(Path("a.wav"))
    assert start - 1.5 < stretch.start_seconds < start + 12.5
    assert len(stretch.audio) - stretch.lead == 8 * 16000


def test_a_recording_too_short_to_hear_is_refused():
    soundfile.write("a.wav", np.zeros(100), 16000)
    with pytest.raises(AudioFileError, match="too short"):
        noisy_stretch(Path("a.wav"))
