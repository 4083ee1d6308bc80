"""What `rtmask denoise` takes and says."""

import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtmask import denoise
from rtmask.cli import denoise as command
from rtmask.cli.main import build_parser
from rtmask.errors import RtmaskError

from ..conftest import assert_one_line_failure, cli
from .media import AUDIO, PICTURE, RATE, ffmpeg, names, posix_only


def run(*words):
    """In this process, which is ten times as quick."""
    arguments = build_parser().parse_args(["denoise", *words])
    arguments.overrides = {}
    return command.run(arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.wav -o out.xyz", r"out\.xyz.*\.flac"),
        ("in.wav -o in.wav/out.wav", "cannot write"),
        ("in.wav -o . --overwrite", "is the input"),
        ("in.wav --rate 8000", "--rate.*standard input"),
        ("in.wav --encoding alaw", "--encoding.*standard input"),
        ("in.wav in.wav -o out.wav", "must name a folder"),
        ("in.wav --plot in.wav --overwrite", r"\.png"),
        ("*.mp3", r"cannot read \*\.mp3"),
        ("-", "--rate"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises((RtmaskError, ValueError), match=message):
        run(*arguments.split())
    assert names() == ["in.wav"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("in.wav --preset best", ["--preset", "best", "neural"]),
        ("in.wav --max-attenuation-db -3", ["max_attenuation_db", "0 or more"]),
        ("- --rate 48", ["4000"]),
    ],
)
def test_a_failure_is_one_line(arguments, words):
    assert_one_line_failure(cli("denoise", *arguments.split()), *words)


def test_what_was_lost_is_said_and_is_no_failure():
    ffmpeg(f"{PICTURE} -af \"aselect='not(between(t,2,3))'\" -c:v mpeg4 -c:a flac a.mkv")
    result = cli("denoise", "a.mkv", "-o", "a.wav")
    assert (result.returncode, result.stdout) == (0, "")
    gap, wrote, losses = result.stderr.splitlines()
    assert gap.startswith("rtmask: a.mkv: 1.0")
    assert (wrote, losses) == ("wrote a.wav (4.0 s)", "a.wav: not carried over: the picture")


def test_wildcards_work_where_the_shell_leaves_them():
    Path("in [1]").mkdir()
    for name in ("a.wav", "b.wav", "c.flac"):
        soundfile.write(f"in [1]/{name}", AUDIO, RATE)
    assert run(str(Path("in [1]", "*.wav")), "-o", "out") == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.wav", "b.wav"]


@pytest.mark.skipif(sys.platform != "win32", reason="needs drives")
def test_inputs_may_be_on_two_drives():
    other = rf"\\?\{Path('b.wav').absolute()}"
    soundfile.write("b.wav", AUDIO, RATE)
    assert run("in.wav", other) == 0
    assert names() == ["b.denoised.wav", "b.wav", "in.denoised.wav", "in.wav"]


def test_without_matplotlib_a_plot_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(RtmaskError, match="pip install 'matplotlib>="):
        run("in.wav", "--plot", "a.png")
    assert names() == ["in.wav"]


def test_a_file_with_no_frames_gives_another():
    soundfile.write("a.wav", np.zeros(0), 8000)
    assert run("a.wav", "--plot", "a.png") == 0
    assert soundfile.info("a.denoised.wav").frames == 0


@posix_only
def test_names_stay_text():
    name = "-http:a $(b) [red]\x1b[2J\n\udce9.flac"
    soundfile.write("a.flac", AUDIO, RATE)
    Path("a.flac").rename(name)
    (line,) = cli("denoise", "--link-channels", "--", name).stderr.splitlines()
    assert r"-http:a $(b) [red]\x1b[2J\n\udce9.denoised.flac" in line
    with Path(name.replace(".flac", ".denoised.flac")).open("rb") as file:
        output = soundfile.read(file, dtype="int16")[0]
    np.testing.assert_array_equal(output, denoise(AUDIO, RATE, link_channels=True))
