"""The command line's messages, its imports, and the demo."""

import re
from pathlib import Path

import pytest
import soundfile

from .conftest import ROOT, assert_one_line_failure, cli, main_after
from .signals import noisy_speech, pause_drop

WITHOUT_PORTAUDIO = (
    "import ctypes.util as u; f = u.find_library;"
    " u.find_library = lambda n: None if 'portaudio' in n else f(n)"
)


@pytest.fixture(autouse=True)
def _no_sound_devices(here, monkeypatch):
    (here / "alsa.conf").write_text("pcm.none { type nothing }")
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(here / "alsa.conf"))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{here}/none")
    monkeypatch.setenv("JACK_DEFAULT_SERVER", "rtmask-none")
    soundfile.write("in.wav", noisy_speech(), 16000)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("denoise in.wav --preset best", ["--preset", "'best'", "neural"]),
        ("denoise in.wav --max-attenuation-db -3", ["max_attenuation_db", "0 or more"]),
        ("denoise in.wav -o out.xyz", ["out.xyz", ".flac"]),
        ("denoise in.wav -o in.wav/out.wav", ["cannot write"]),
        ("denoise in.wav --rate 8000", ["--rate", "standard input"]),
        ("denoise in.wav in.wav -o out.wav", ["must name a folder"]),
        ("denoise in.wav --plot in.wav --overwrite", [".png"]),
        ("denoise -", ["--rate"]),
        ("denoise - --rate 48", ["4000"]),
        ("denoise", ["INPUT"]),
        ("run", ["no input device"]),
        ("run --latency 20", ["seconds"]),
        ("run --duration -1", ["--duration"]),
        ("run --record take.txt", [".wav"]),
        ("run --virtual-mic", ["PulseAudio", "BlackHole", "--output-device"]),
        ("devices", ["no sound devices"]),
    ],
)
def test_a_failure_is_one_line_with_the_cause(arguments, words):
    assert_one_line_failure(cli(*arguments.split()), *words)


def test_without_portaudio_files_and_the_demo_work_and_live_gives_the_install_command():
    for command in ("run", "devices"):
        assert_one_line_failure(main_after(WITHOUT_PORTAUDIO, command), "apt install libportaudio2")
    assert main_after(WITHOUT_PORTAUDIO, "denoise", "in.wav").returncode == 0
    assert main_after(WITHOUT_PORTAUDIO, "demo").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numba"),
        ("--help", "numpy"),
        ("devices", "numba"),
        ("denoise in.wav", "sounddevice"),
        ("denoise in.wav", "rtmask.neural.network"),
    ],
)
def test_commands_import_only_what_they_need(arguments, unwanted):
    report = f"import atexit; atexit.register(lambda: print({unwanted!r} in sys.modules))"
    assert main_after(report, *arguments.split()).stdout.endswith("False\n")


def test_the_demo_prints_what_its_files_show():
    result = cli("demo", "--max-attenuation-db", "15")
    before, after = (
        soundfile.read(f"rtmask-demo/fan-{name}.wav")[0] for name in ("before", "after")
    )
    removed, delay, factor = map(
        float, re.search(r"removed (\S+) dB; delay (\S+) ms.*factor (\S+)", result.stdout).groups()
    )
    assert removed == pytest.approx(pause_drop(before, after, 16000), abs=0.5)
    assert (round(removed), delay) == (15, 10)
    assert factor > 0

    cli("demo")
    assert (soundfile.read("rtmask-demo/fan-after.wav")[0] == after).all()
    assert Path("rtmask-demo/fan-after-2.wav").exists()
    assert sum(path.stat().st_size for path in (ROOT / "rtmask" / "data").glob("*.flac")) < 300_000


def test_the_typing_demo_sets_neural_beside_default():
    removed = dict(
        re.findall(r"(\w+): noise removed (\S+) dB", cli("demo", "--clip", "typing").stdout)
    )
    assert float(removed["neural"]) > 18 > float(removed["default"])
