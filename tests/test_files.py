"""Recordings as ffmpeg and sox write them."""

import json
import resource
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from benchmarks.servers import wait_for
from rtmask import denoise, denoise_file
from rtmask.errors import AudioFileError

from .conftest import RTMASK, assert_one_line_failure, cli, main_after, need
from .signals import decibels, noisy_speech, pause_drop, pcm

RATE = 48000
AUDIO = pcm(np.stack([noisy_speech(RATE), noisy_speech(RATE, seed=1)], axis=1))
TAGS = "-metadata title='Café talk' -metadata artist=Zoë"


@pytest.fixture(autouse=True)
def _source(here):
    need("ffmpeg", "sox")
    soundfile.write("in.wav", AUDIO, RATE)


def shell(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True).stdout


def ffmpeg(arguments):
    return shell(f"ffmpeg -v error -nostdin -i in.wav {arguments}")


def decode(path):
    raw = shell(f"ffmpeg -v quiet -nostdin -i {shlex.quote(str(path))} -f f32le - || true")
    return np.frombuffer(raw, np.float32).reshape(-1, 2)


def probe(path):
    found = json.loads(
        shell(f"ffprobe -v error -of json -show_streams -show_format {shlex.quote(str(path))}")
    )
    stream = found["streams"][0]
    tags = {
        name.lower(): text
        for name, text in (found["format"].get("tags", {}) | stream.get("tags", {})).items()
    }
    facts = [
        stream.get(name)
        for name in ("codec_name", "sample_rate", "channels", "bits_per_raw_sample")
    ]
    return facts, tags.get("title"), tags.get("artist", tags.get("author"))


def names():
    return sorted(path.name for path in Path().iterdir())


def test_a_file_gives_the_samples_that_denoise_gives():
    result = cli("denoise", "in.wav")
    assert (result.returncode, result.stdout) == (0, "")
    np.testing.assert_array_equal(
        soundfile.read("in.denoised.wav", dtype="int16")[0], denoise(AUDIO, RATE)
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[
            ("a.wav", f"-c:a pcm_{kind}")
            for kind in ("u8", "s16le", "s24le", "s32le", "f32le", "f64le", "mulaw")
        ],
        ("big.wav", "-rf64 always"),
        ("Mon entretien à Zürich [1].WAV", "-f wav"),
        ("a.flac", ""),
        ("a.flac", "-sample_fmt s32"),
        ("a.ogg", "-c:a libvorbis"),
        ("a.opus", ""),
        ("a.mp3", ""),
        ("a.aiff", "-write_id3v2 1"),
        ("phone.m4a", ""),
        ("browser.webm", ""),
    ],
)
def test_rate_channels_length_format_and_tags_are_kept(name, options):
    ffmpeg(f"{TAGS} {options} {shlex.quote(name)}")
    result = denoise_file(name)
    assert probe(result.output) == probe(name)
    assert probe(name)[1] == "Café talk"
    assert (result.frames, result.not_carried_over) == (len(AUDIO), ())
    before, after = decode(name), decode(result.output)
    assert len(after) == len(before)
    assert pause_drop(before, after, RATE) > (5 if "u8" in options else 10)
    assert decibels(after - denoise(before, RATE), before) < -15


@pytest.mark.parametrize(
    "options", ["-b 24", "-e a-law", "-r 8000 -c 1 -e gsm-full-rate", "-B", "-c 6"]
)
def test_files_from_sox(options):
    shell(f"sox in.wav {options} a.wav")
    before, after = soundfile.info("a.wav"), soundfile.info(denoise_file("a.wav").output)
    facts = ("samplerate", "channels", "frames", "format", "subtype")
    assert [getattr(after, name) for name in facts] == [getattr(before, name) for name in facts]


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("flac", "flac"), ("mp3", "mp3"), ("opus", "opus"), ("ogg", "vorbis"), ("m4a", "aac")],
)
def test_the_extension_chooses_the_format(suffix, codec):
    output = denoise_file("in.wav", f"new/out.{suffix}").output
    assert probe(output)[0][0] == codec
    assert probe(denoise_file(output, "back.wav").output)[0][0] == "pcm_s16le"
    assert soundfile.info("back.wav").frames == len(AUDIO)


@pytest.mark.parametrize("size", [0, 1000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF], ids=hex)
def test_a_wav_whose_header_has_no_true_length(size):
    data = bytearray(Path("in.wav").read_bytes())
    data[4:8], data[40:44] = (
        min(size + 36, 0xFFFFFFFF).to_bytes(4, "little"),
        size.to_bytes(4, "little"),
    )
    Path("a.wav").write_bytes(data)
    output = denoise_file("a.wav").output
    np.testing.assert_array_equal(soundfile.read(output, dtype="int16")[0], denoise(AUDIO, RATE))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", "-f wav"),
        ("a.wav", "-f wav -rf64 always"),
        ("a.flac", "-f flac"),
        ("a.mp3", "-f mp3 -q:a 5"),
        ("a.aiff", "-f aiff"),
        ("a.webm", "-f webm"),
    ],
)
def test_a_file_that_was_piped(name, options):
    Path(name).write_bytes(ffmpeg(f"{options} -"))
    assert len(AUDIO) <= denoise_file(name, "out.wav").frames < len(AUDIO) + 3000


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg", "a.opus", "a.webm"])
def test_a_recording_cut_short_gives_all_that_is_there(name):
    ffmpeg(name)
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: len(data) * 2 // 3 + 1])
    assert denoise_file(name, "out.wav").frames == pytest.approx(len(decode(name)), abs=2400)


@pytest.mark.parametrize(
    "options",
    ["-write_xing 0", "-write_xing 0 -id3v2_version 0", "-write_xing 0 -q:a 2 -write_id3v1 1"],
)
def test_an_mp3_that_does_not_state_its_length(options):
    ffmpeg(f"{TAGS} {options} a.mp3")
    assert denoise_file("a.mp3", "out.wav").frames == pytest.approx(len(decode("a.mp3")), abs=1200)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_joined_files_are_not_silently_cut_to_the_first(name):
    ffmpeg(name)
    shell(f"ffmpeg -i in.wav second-{name} && cat second-{name} >> {name}")
    with pytest.raises(AudioFileError, match="several files joined"):
        denoise_file(name)


def test_damage_in_the_middle_is_not_taken_for_the_end():
    ffmpeg("a.flac")
    data = bytearray(Path("a.flac").read_bytes())
    data[200_000:210_000] = bytes(10_000)
    Path("a.flac").write_bytes(data)
    with pytest.raises(AudioFileError, match="damaged at"):
        denoise_file("a.flac")
    assert names() == ["a.flac", "in.wav"]


def test_what_cannot_be_carried_over_is_named():
    ffmpeg(
        "-f lavfi -i color=s=16x16:d=0.04 -map 0 -map 1 -c:v png"
        " -disposition:v attached_pic -metadata mood=calm a.flac"
    )
    assert "not carried over: cover art, mood" in cli("denoise", "a.flac").stderr
    data = bytearray(Path("in.wav").read_bytes()) + b"cue \x1c\0\0\0\x01" + bytes(27)
    data[4:8] = (len(data) - 8).to_bytes(4, "little")
    Path("marked.wav").write_bytes(data)
    result = denoise_file("marked.wav")
    assert (result.not_carried_over, result.frames) == (("markers",), len(AUDIO))


@pytest.mark.parametrize(
    ("module", "arguments"), [("av", ["a.m4a"]), ("matplotlib", ["in.wav", "--plot", "a.png"])]
)
def test_a_missing_extra_gives_the_command_that_installs_it(module, arguments):
    ffmpeg("a.m4a")
    result = main_after(f"sys.modules[{module!r}] = None", "denoise", *arguments)
    assert_one_line_failure(result, f"pip install '{module}>=")
    assert names() == ["a.m4a", "in.wav"]


def test_nothing_is_replaced_unasked_and_the_input_never():
    Path("out.wav").write_text("precious")
    Path("link.wav").symlink_to("in.wav")
    assert_one_line_failure(
        cli("denoise", "in.wav", "-o", "out.wav"), "out.wav exists", "--overwrite"
    )
    assert Path("out.wav").read_text() == "precious"
    for same in ("in.wav", "link.wav", "."):
        assert_one_line_failure(cli("denoise", "in.wav", "-o", same, "--overwrite"), "is the input")
    np.testing.assert_array_equal(soundfile.read("in.wav", dtype="int16")[0], AUDIO)
    assert (
        denoise_file("in.wav", "out.wav", overwrite=True).frames == soundfile.info("out.wav").frames
    )


@pytest.mark.parametrize("output", ["out.wav", "out.flac", "out.ogg", "out.mp3", "out.m4a"])
def test_a_full_disk_leaves_nothing_half_written(output):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    assert_one_line_failure(
        cli("denoise", "in.wav", "-o", output, preexec_fn=fill_disk), "cannot write", output
    )
    assert names() == ["in.wav"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("inputs", [["long.wav"], ["long.wav", "in.wav"]], ids=["one", "many"])
def test_an_interruption_leaves_nothing_half_written(how, inputs):
    shell("sox in.wav long.wav repeat 60")
    with subprocess.Popen(
        [*RTMASK, "denoise", *inputs, "--preset", "neural", "--jobs", "1"], stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: any(path.stat().st_size for path in Path().glob(".*.part")))
        process.send_signal(how)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert names() == ["in.wav", "long.wav"]


def test_an_hour_takes_the_memory_of_a_minute_even_with_a_plot():
    def peak_mb(seconds):
        soundfile.write("a.wav", np.resize(pcm(noisy_speech(8000)), seconds * 8000), 8000)
        program = (
            "from rtmask.cli.main import main; main(); print(open('/proc/self/status').read())"
        )
        arguments = ["denoise", "a.wav", "--overwrite", "--plot", "a.png"]
        status = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
        assert Path("a.png").read_bytes().startswith(b"\x89PNG")
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    assert peak_mb(3600) - peak_mb(60) < 20


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: None, "No such file"),
        (lambda: Path("a.wav").touch(), "empty"),
        (lambda: Path("a.wav").write_text("words " * 50), "not audio"),
        (lambda: soundfile.write("a.wav", np.zeros(9), 768000), "from 4000 to 384000, not 768000"),
        (lambda: soundfile.write("a.wav", np.zeros((9, 200)), 8000), "from 1 to 64, not 200"),
    ],
)
def test_unusable_files_are_named_with_the_cause(make, message):
    make()
    assert_one_line_failure(cli("denoise", "a.wav"), "a.wav", message)


def test_a_file_with_no_frames_gives_another():
    soundfile.write("a.wav", np.zeros(0), 8000)
    assert cli("denoise", "a.wav", "--plot", "a.png").returncode == 0
    assert soundfile.info("a.denoised.wav").frames == 0


def test_names_stay_text():
    name = "-a $(b) [red]\x1b[2J\n.wav"
    Path("in.wav").rename(name)
    (line,) = cli("denoise", "--link-channels", "--", name).stderr.splitlines()
    assert r"-a $(b) [red]\x1b[2J\n.denoised.wav" in line
    output = soundfile.read(name.replace(".wav", ".denoised.wav"), dtype="int16")[0]
    np.testing.assert_array_equal(output, denoise(AUDIO, RATE, link_channels=True))
