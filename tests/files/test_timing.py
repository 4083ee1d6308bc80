"""Every sound stays at its time."""

from pathlib import Path

import numpy as np
import pytest

from .media import AUDIO, PICTURE, RATE, decode, error_db, ffmpeg, lag, probe, unchanged

ORIGINAL = AUDIO / 32768
AS_PLAYED = "-af aresample=async=1:first_pts=0:min_hard_comp=0.01"
# ffmpeg starts its clock with the earliest stream that it uses.
WITH_PICTURE = f"-map 0:v -c copy -f null - {AS_PLAYED}"


def starts(path):
    return [float(stream["start_time"]) for stream in probe(path)["streams"]]


@pytest.mark.parametrize(
    ("name", "output", "end"), [("a.webm", None, 3), ("a.webm", "b.wav", 2.05), ("a.ts", None, 3)]
)
def test_a_gap_stays_open_and_is_told(name, output, end):
    ffmpeg(f"-af \"aselect='not(between(t,2,{end}))'\" {name}")
    result = unchanged(name, output)
    heard, parts = decode(result.output), (slice(2 * RATE), slice(int(3.2 * RATE), None))
    before, after = (lag(heard[part], ORIGINAL[part]) for part in parts)
    assert abs(after - before) <= RATE / 1000
    (notice,) = result.notices
    assert "missing" in notice


def test_jitter_in_the_times_is_not_taken_for_gaps():
    ffmpeg("-af \"asetnsamples=4608,asetpts='PTS+mod(N/4608,3)*0.012/TB'\" -c:a pcm_s16le a.mka")
    result = unchanged("a.mka")
    np.testing.assert_array_equal(decode(result.output), decode("a.mka"))
    assert result.notices == ()


@pytest.mark.parametrize(
    ("name", "output"),
    [("a.mkv", None), ("a.mkv", "b.mp4"), ("a.mp4", None), ("a.ts", "b.mkv")],
)
def test_audio_that_starts_after_the_picture_still_does(name, output):
    ffmpeg(f"-c:v libx264 -c:a aac {name}", f"{PICTURE} -itsoffset 0.5 -i in.wav")
    written = unchanged(name, output).output
    assert np.diff(starts(written)) == pytest.approx(np.diff(starts(name)), abs=0.025)
    assert abs(lag(decode(written, WITH_PICTURE), decode(name, WITH_PICTURE))) <= RATE / 1000


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", "-c:v libx264 -movflags empty_moov"), ("a.wmv", "")]
)
def test_an_uneven_start_shifts_nothing(name, options):
    ffmpeg(f"{PICTURE} {options} {name}")
    result = unchanged(name)
    played = f"-copyts {AS_PLAYED}"
    assert abs(lag(decode(result.output, played), decode(name, played))) <= RATE / 1000
    assert result.notices == ()


def test_a_format_without_times_gets_the_wait_as_silence():
    ffmpeg("-c:v mpeg4 -c:a flac a.mkv", f"{PICTURE} -itsoffset 0.5 -i in.wav")
    expected = np.pad(ORIGINAL, [(RATE // 2, 0), (0, 0)])
    np.testing.assert_array_equal(decode(unchanged("a.mkv", "a.wav").output), expected)


@pytest.mark.parametrize("output", ["a.aac", "a.ac3", "a.mp2", "a.wma", "a.ts"])
def test_an_encoder_s_delay_does_not_shift_the_sound(output):
    heard = decode(unchanged("in.wav", output).output)
    assert lag(heard, ORIGINAL) == 0
    assert error_db(heard[-RATE:], np.pad(ORIGINAL, [(0, 4096), (0, 0)])[: len(heard)][-RATE:]) < -8
    assert len(heard) >= len(ORIGINAL)


def test_opus_trimmed_without_encoding_is_denoised():
    ffmpeg("whole.opus")
    ffmpeg("-ss 1.3 -c copy a.opus", "-i whole.opus")
    before, after = decode("a.opus"), decode(unchanged("a.opus").output)
    assert (lag(after, before), len(after)) == (0, len(before))


def test_joined_videos_play_one_after_the_other():
    ffmpeg(f"{PICTURE} -c:v libx264 -c:a ac3 b.ts")
    Path("a.ts").write_bytes(2 * Path("b.ts").read_bytes())
    durations = [float(s["duration"]) for s in probe(unchanged("a.ts").output)["streams"]]
    assert durations == pytest.approx([8, 8], abs=0.15)


def test_an_avi_with_a_wrong_clock_gets_no_gaps():
    ffmpeg("-ar 32000 -b:a 320k a.avi")
    result = unchanged("a.avi", "a.wav")
    assert (result.frames, result.notices) == (len(decode("a.avi")), ())
