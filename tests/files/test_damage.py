"""Unfinished, cut, joined and damaged files give all their audio, or one true line."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtmask import denoise, denoise_file
from rtmask.errors import AudioFileError

from .media import AUDIO, PICTURE, RATE, SWEEP, assert_denoised, decode, ffmpeg, lag, unchanged
from .test_round_trip import make

APE_ITEM = (5).to_bytes(4, "little") + bytes(4) + b"Title\0Hello"
APE_FOOTER = b"APETAGEX" + b"".join(
    number.to_bytes(4, "little") for number in (2000, len(APE_ITEM) + 32, 1, 0, 0, 0)
)


def assert_all_is_denoised(name):
    output = soundfile.read(denoise_file(name).output, dtype="int16")[0]
    np.testing.assert_array_equal(output, denoise(AUDIO, RATE))


@pytest.mark.parametrize("size", [0, 1000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF], ids=hex)
def test_a_wav_whose_header_has_no_true_length(size):
    data = bytearray(Path("in.wav").read_bytes())
    data[4:8] = min(size + 36, 0xFFFFFFFF).to_bytes(4, "little")
    data[40:44] = size.to_bytes(4, "little")
    Path("a.wav").write_bytes(data)
    assert_all_is_denoised("a.wav")


@pytest.mark.parametrize("frames", [0, RATE])
@pytest.mark.parametrize("suffix", ["aiff", "rf64", "w64", "caf", "au"])
def test_a_file_copied_while_its_recorder_is_still_writing(suffix, frames):
    soundfile.write(f"early.{suffix}", AUDIO[:frames], RATE)
    soundfile.write(f"late.{suffix}", AUDIO, RATE)
    late = Path(f"late.{suffix}").read_bytes()
    header = len(late) - AUDIO.nbytes
    Path(f"a.{suffix}").write_bytes(Path(f"early.{suffix}").read_bytes()[:header] + late[header:])
    assert_all_is_denoised(f"a.{suffix}")


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize("tag", [b"", b"TAG" + bytes(125)], ids=["APE", "APE and ID3v1"])
def test_a_tag_at_the_end_of_a_wav_does_not_become_audio(tag, is_piped):
    data = ffmpeg("-f wav -") if is_piped else Path("in.wav").read_bytes()
    Path("a.wav").write_bytes(data + APE_ITEM + APE_FOOTER + tag)
    assert_all_is_denoised("a.wav")


@pytest.mark.parametrize("options", ["wav -rf64 always", "flac", "mp3 -q:a 5", "aiff", "webm"])
def test_a_file_that_was_piped(options):
    name = f"a.{options.split()[0]}"
    Path(name).write_bytes(ffmpeg(f"-f {options} -"))
    result = denoise_file(name, "out.wav")
    assert (result.frames, result.notices) == (pytest.approx(len(AUDIO) + 1200, abs=1200), ())


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "ogg", "webm", "m4a"])
def test_a_recording_cut_short_gives_all_that_is_there(suffix):
    ffmpeg(f"{'-movflags faststart' * (suffix == 'm4a')} {(path := Path(f'a.{suffix}'))}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 + 1])
    result = denoise_file(path, "out.wav")
    assert result.frames == pytest.approx(len(decode(path)), abs=1200)
    assert_denoised(decode("out.wav"), decode(path))
    if suffix in ("flac", "webm", "m4a"):  # which state how long they were
        assert "missing" in result.notices[0]


@pytest.mark.parametrize("part", [slice(None), slice(None, -1), slice(-30_001, None)], ids=str)
def test_an_mp3_that_does_not_state_its_length(part):
    noise = "-f lavfi -i nullsrc=s=200x200:d=0.04,geq=random(1)*255:128:128"
    ffmpeg(f"{noise} -map 0 -map 1 -c:v png -write_xing 0 b.mp3")
    Path("a.mp3").write_bytes(Path("b.mp3").read_bytes()[part])
    before, after = decode("a.mp3"), decode(unchanged("a.mp3").output)
    assert (lag(after, before), len(after)) == (0, pytest.approx(len(before), abs=1152))


@pytest.mark.parametrize(
    ("suffix", "options", "second"),
    [
        ("mp3", "-write_xing 0", "-ac 1"),
        ("mp3", "", ""),
        ("ogg", "", "-ar 44100"),
        ("opus", "", ""),
    ],
)
def test_joined_files_give_both(suffix, options, second):
    ffmpeg(f"{options} first.{suffix}")
    ffmpeg(f"{options} {second} second.{suffix}")
    parts = [Path(f"{name}.{suffix}").read_bytes() for name in ("first", "second")]
    Path(f"a.{suffix}").write_bytes(b"".join(parts))
    result = unchanged(f"a.{suffix}")
    after = decode(result.output)
    assert abs(lag(after[len(AUDIO) :], AUDIO / 32768)) < 0.06 * RATE
    assert len(after) == pytest.approx(2 * len(AUDIO), abs=0.1 * RATE)
    assert ["it turns" in line for line in result.notices] == [True] * bool(second)


@pytest.mark.parametrize("suffix", ["opus", "flac", "mp3", "aac", "m4a"])
def test_what_follows_damage_stays_at_its_time_and_the_loss_is_told(suffix, caplog):
    ffmpeg(str(path := Path(f"a.{suffix}")))
    whole, data = decode(path), bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 2000] = bytes(2000)
    path.write_bytes(data)
    (notice,) = unchanged(path, "out.wav").notices
    assert "s of audio is missing or damaged" in notice
    assert caplog.messages == [notice]
    late = lag(decode("out.wav")[3 * RATE :], whole[3 * RATE :])
    assert abs(late) <= (1024 if suffix == "aac" else 0)  # whose packets differ in size


@pytest.mark.parametrize(
    ("make_file", "message"),
    [
        (lambda: None, "No such file"),
        (lambda: Path("a.wav").touch(), "empty"),
        (lambda: Path("a.wav").write_text("words " * 50), "not audio"),
        (lambda: Path("a.wav").write_text("ffconcat version 1.0\nfile in.wav\n"), "not audio"),
        (lambda: ffmpeg("-f avi a.wav", PICTURE), "holds no audio"),
        (lambda: soundfile.write("a.wav", np.zeros(9), 768000), "to 384000, not 768000"),
        (lambda: soundfile.write("a.wav", np.zeros((9, 200)), 8000), "from 1 to 64, not 200"),
    ],
)
def test_unusable_files_are_named_with_the_cause(make_file, message):
    make_file()
    with pytest.raises(AudioFileError, match=rf"a\.wav.*{message}"):
        denoise_file("a.wav")


def spoil(data, chance):
    where, size = (
        chance.randrange(min(len(data), chance.choice([100, 1000, 10**9]))),
        4 ** chance.randrange(7),
    )
    return chance.choice(
        [
            data[:where],
            data[where:],
            data[:where] + data[where + size :],
            data[:where] + bytes(size) + data[where + size :],
            data[:where] + chance.randbytes(size) + data[where + size :],
        ]
    )


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("first", range(0, SWEEP or 1, 10))
def test_spoilt_files_give_audio_or_one_line_within_limits(first):
    Path("spoilt").mkdir()
    video = "v." + ["mp4", "mkv", "ts", "avi"][first // 10 % 4]
    ffmpeg(f"{PICTURE} -t 1 -c:v mpeg4 {video}")
    for seed in range(first, first + 10):
        source, chance = make(seed)[0] if seed % 10 else Path(video), random.Random(seed)
        for copy in range(8):
            Path(f"spoilt/{seed}-{copy}{source.suffix}").write_bytes(
                spoil(source.read_bytes(), chance)
            )
    command = 'ulimit -d 2000000 -t 100; exec "$0" -m rtmask denoise spoilt -o out --jobs 1'
    result = subprocess.run(["bash", "-c", command, sys.executable], capture_output=True, text=True)
    *lines, summary = result.stderr.splitlines()
    assert summary.endswith(" failed")
    causes = (
        "is missing or damaged",
        "it turns",
        "not carried over",
        "cannot read",
        "cannot denoise",
    )
    assert [line for line in lines if not any(cause in line for cause in causes)] == []
    assert sum(int(word) for word in summary.split() if word.isdigit()) == 80
    assert max(path.stat().st_size for path in Path("out").iterdir()) < 10**8
