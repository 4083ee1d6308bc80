"""Nothing is replaced unasked, left half written, or shown to more people than the input was."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtmask import denoise_file, denoise_files
from rtmask.errors import AudioFileError
from rtmask.files.writing import appearing_whole

from ..conftest import main_after
from ..signals import noisy_speech, pcm
from .media import AUDIO, names, posix_only

# The command line, in which the first block sends its process a signal.
SIGNALLING = (
    "import os, time, rtmask; process = rtmask.Denoiser.process; sent = [];"
    " rtmask.Denoiser.process = lambda *given: ("
    "sent or sent.append(os.kill(os.getpid(), {})), time.sleep(0.3), process(*given))[-1]"
)


def test_nothing_is_replaced_unasked_and_the_input_never():
    Path("out.wav").write_text("precious")
    os.link("in.wav", "link.wav")
    with pytest.raises(AudioFileError, match=r"out\.wav exists.*--overwrite"):
        denoise_file("in.wav", "out.wav")
    assert Path("out.wav").read_text() == "precious"
    for same in ("in.wav", "link.wav"):
        with pytest.raises(AudioFileError, match="is the input"):
            denoise_file("in.wav", same, overwrite=True)
    np.testing.assert_array_equal(soundfile.read("in.wav", dtype="int16")[0], AUDIO)
    denoise_file("in.wav", "out.wav", overwrite=True)
    assert soundfile.info("out.wav").frames == len(AUDIO)


@posix_only
@pytest.mark.parametrize("output", ["out.wav", "out.flac", "out.ogg", "out.mp3", "out.m4a"])
def test_a_full_disk_leaves_nothing_half_written(output):
    import resource

    size = denoise_file("in.wav", f"whole/{output}").output.stat().st_size
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (size // 2, size - 100):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(AudioFileError, match=f"cannot write {output}: .*(large|full)"):
                denoise_file("in.wav", output)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert names() == ["in.wav", "whole"]


@posix_only
@pytest.mark.parametrize(
    ("how", "arguments"),
    [("SIGINT", "in.wav -o out.mp3"), ("SIGTERM", "in.wav b.wav --jobs 1"), ("SIGKILL", "in.wav")],
)
def test_an_interruption_leaves_nothing_half_written(how, arguments):
    if how == "SIGKILL" and sys.platform != "linux":
        pytest.skip("only Linux has files without a name")
    soundfile.write("b.wav", AUDIO, 48000)
    result = main_after(SIGNALLING.format(int(signal.Signals[how])), "denoise", *arguments.split())
    assert (result.stderr, result.returncode) == ("", -9 if how == "SIGKILL" else 130)
    assert names() == ["b.wav", "in.wav"]


def test_where_an_unfinished_file_has_a_name_the_next_attempt_removes_it(monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    with appearing_whole(Path("out.wav"), overwrite=False) as unfinished:
        pass
    Path("out.wav").rename(unfinished)
    denoise_file("in.wav", "out.wav")
    assert names() == ["in.wav", "out.wav"]


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444], ids=oct)
def test_the_output_has_the_input_s_permissions(mode):
    Path("in.wav").chmod(mode)
    for output in ("a.wav", "a.mp3"):
        assert denoise_file("in.wav", output).output.stat().st_mode & 0o777 == mode


@posix_only
def test_a_private_file_that_is_replaced_and_a_private_folder_stay_private():
    Path("out.wav").touch(0o600)
    assert denoise_file("in.wav", "out.wav", overwrite=True).output.stat().st_mode & 0o777 == 0o600
    Path("talks").mkdir(0o700)
    Path("talks/monday").mkdir()
    Path("in.wav").rename("talks/monday/in.wav")
    assert denoise_files("talks").done
    assert Path("talks.denoised").stat().st_mode & 0o777 == 0o700


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")
def test_an_hour_takes_the_memory_of_a_minute_even_with_a_plot():
    for name, seconds in {"minute.wav": 60, "hour.wav": 3600}.items():
        soundfile.write(name, np.resize(pcm(noisy_speech(4000)), seconds * 4000), 4000)
    program = (
        "from rtmask.cli.main import main\n"
        "for name in ('minute', 'hour'):\n"
        "    assert not main(f'denoise {name}.wav -o {name}.flac --plot {name}.png'.split())\n"
        "    print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    minute, hour = map(int, subprocess.check_output([sys.executable, "-c", program]).split())
    assert hour - minute < 20 * 1024
    assert Path("hour.png").read_bytes().startswith(b"\x89PNG")
