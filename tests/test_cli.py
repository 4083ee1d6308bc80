"""What the commands say and import on a machine without sound devices."""

import sys

import pytest
import soundfile

from .conftest import assert_one_line_failure, cli, main_after
from .signals import noisy_speech

WITHOUT_PORTAUDIO = (
    "import ctypes.util as u; f = u.find_library;"
    " u.find_library = lambda n: None if 'portaudio' in n else f(n)"
)

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere devices cannot be hidden")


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
        pytest.param("run", ["no input device"], marks=on_linux),
        ("run --latency 20", ["seconds"]),
        ("run --duration -1", ["--duration"]),
        ("run --record take.txt", [".wav"]),
        ("run --virtual-mic", ["PulseAudio", "BlackHole", "--output-device"]),
        pytest.param("devices", ["no sound devices"], marks=on_linux),
    ],
)
def test_a_failure_is_one_line_with_the_cause(arguments, words):
    assert_one_line_failure(cli(*arguments.split()), *words)


@on_linux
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
        ("denoise in.wav", "av"),
        ("denoise in.wav", "sounddevice"),
        ("denoise in.wav", "rtmask.neural.learned_snr"),
    ],
)
def test_commands_import_only_what_they_need(arguments, unwanted):
    report = f"import atexit; atexit.register(lambda: print({unwanted!r} in sys.modules))"
    assert main_after(report, *arguments.split()).stdout.endswith("False\n")
