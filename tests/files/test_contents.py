"""Tags, cover art, chapters, subtitles, other tracks and the picture are kept, or named."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtmask import denoise, denoise_file

from .media import AUDIO, PICTURE, RATE, assert_denoised, decode, ffmpeg, probe

TAGS = "-metadata title='Café talk' -metadata artist=Zoë"
COVER = "-f lavfi -i color=s=16x16:d=0.04"
CHAPTERS = ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=2000\ntitle=Début\n"


def tags(path):
    found = probe(path)
    merged = found["streams"][0].get("tags", {}) | found["format"].get("tags", {})
    return {name.lower(): text for name, text in merged.items()}


def packets(path, streams):
    """Each one's time and checksum."""
    listed = ffmpeg(f"-map 0:{streams} -c copy -f framecrc -", f"-copyts -i {path}").decode()
    return [line.split(",")[2:6:3] for line in listed.splitlines() if line[0] != "#"]


def film(name, subtitles):
    """A picture, a noisy track, a quieter one that is the default, subtitles and a chapter."""
    Path("a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    Path("a.txt").write_text(CHAPTERS, "utf-8")
    ffmpeg(
        f"{PICTURE} -i a.srt -i a.txt -map 1 -map 0 -map 0 -map 2 -map_chapters 3 -c:v libx264"
        f" -c:a aac -b:a 160k -c:s {subtitles} -filter:a:1 volume=0.25 -metadata:s:a:1 language=fra"
        f" -disposition:a:0 0 -disposition:a:1 default {TAGS} {name}"
    )


@pytest.mark.parametrize(
    ("source", "output"),
    [
        *[(f"a.{suffix}", None) for suffix in ["flac", "opus", "mp3", "m4a", "webm"]],
        ("a.opus", "b.mp3"),
        ("a.wav", "b.ogg"),
        ("a.flac", "b.aiff"),
    ],
)
def test_tags_are_kept(source, output):
    ffmpeg(f"-t 1 {TAGS} {source}")
    result = denoise_file(source, output)
    assert (tags(result.output)["title"], tags(result.output)["artist"]) == ("Café talk", "Zoë")
    assert result.not_carried_over == ()


def test_a_tag_in_latin_1_keeps_its_letters():
    ffmpeg("-metadata title=Caf# a.wav")
    Path("a.wav").write_bytes(Path("a.wav").read_bytes().replace(b"Caf#", b"Caf\xe9", 1))
    assert tags(denoise_file("a.wav", "a.flac").output)["title"] == "Café"


@pytest.mark.parametrize(("name", "subtitles"), [("a.mp4", "mov_text"), ("a.mkv", "srt")])
def test_a_film_keeps_everything_and_every_track_is_denoised(name, subtitles):
    film(name, subtitles)
    result = denoise_file(name)
    assert result.not_carried_over == ()
    for streams in "vs":
        assert packets(result.output, streams) == packets(name, streams) != []
    for track in ("-map 0:a:0", "-map 0:a:1"):
        assert_denoised(decode(result.output, track), decode(name, track))

    def described(path):
        found = probe(path)
        return [chapter["tags"] for chapter in found["chapters"]], [
            (stream["codec_name"], stream["disposition"], stream.get("tags", {}).get("language"))
            for stream in found["streams"]
        ]

    assert described(result.output) == described(name)


def test_a_format_with_one_track_gets_the_default_one_and_the_rest_is_named():
    film("a.mp4", "mov_text")
    result = denoise_file("a.mp4", "a.wav")
    assert {"chapters", "other audio tracks", "subtitles", "the picture"} <= {
        *result.not_carried_over
    }
    assert_denoised(decode("a.wav"), decode("a.mp4", "-map 0:a:1")[: len(AUDIO)])


def test_a_phone_s_video_stays_upright_and_playable():
    ffmpeg(f"{PICTURE} -t 1 -c:v libx265 -x265-params log-level=none -tag:v hvc1 b.mov")
    ffmpeg(
        "-c copy -metadata:s:v rotate=90 -metadata com.apple.quicktime.make=Apple"
        " -movflags use_metadata_tags -timecode 01:00:00:00 a.mov",
        "-i b.mov",
    )
    result = denoise_file("a.mov")
    old, new = (probe(path)["streams"][0] for path in ("a.mov", result.output))
    for name in ("codec_tag_string", "side_data_list"):
        assert new.get(name) == old.get(name)
    assert new["tags"]["timecode"] == old["tags"]["timecode"]
    assert tags(result.output)["com.apple.quicktime.make"] == "Apple"
    assert result.not_carried_over == ()


@pytest.mark.parametrize(("name", "lost"), [("a.mp4", ()), ("a.mkv", ("the picture's shape",))])
def test_a_shape_that_only_the_container_states_is_kept_or_named(name, lost):
    ffmpeg(f"{PICTURE} -t 1 -c:v libx264 -c:a aac b.mp4")
    ffmpeg(f"-c copy -aspect 16:9 {name}", "-i b.mp4")
    result = denoise_file(name)
    is_kept = probe(result.output)["streams"][0]["display_aspect_ratio"] == "16:9"
    assert result.not_carried_over == (() if is_kept else lost)
    assert is_kept or lost


def test_a_browser_s_webm_with_a_codec_that_webm_forbids_keeps_its_picture():
    ffmpeg(f"{PICTURE} -c:v libx264 -c:a libopus -f matroska a.webm")
    assert len(packets(denoise_file("a.webm").output, "v")) == 40


@pytest.mark.parametrize(
    ("source", "output"),
    [("a.mp3", None), ("a.flac", None), ("a.m4a", None), ("a.flac", "b.opus"), ("a.mp3", "b.mka")],
)
def test_cover_art_is_kept(source, output):
    ffmpeg(f"{COVER} -map 0 -map 1 -c:v png -disposition:v attached_pic {source}")
    result = denoise_file(source, output)
    again = denoise_file(result.output)
    assert result.not_carried_over == again.not_carried_over == ()
    assert probe(again.output)["streams"][1]["disposition"]["attached_pic"]
    assert packets(again.output, "v")[0][1] == packets(source, "v")[0][1]


def test_tags_and_covers_that_the_output_cannot_hold_are_named():
    ffmpeg(f"{COVER} -map 0 -map 1 -c:v png -disposition:v attached_pic -metadata mood=calm a.flac")
    assert denoise_file("a.flac", "a.wav").not_carried_over == ("cover art", "mood")


@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
def test_a_wav_keeps_every_byte_but_its_samples(endian):
    soundfile.write("a.wav", AUDIO, RATE, endian=endian)
    size = (28).to_bytes(4, endian.lower())
    data = (
        bytearray(Path("a.wav").read_bytes())
        + b"cue "
        + size
        + bytes(28)
        + b"iXML"
        + size
        + bytes(28)
    )
    data[4:8] = (len(data) - 8).to_bytes(4, endian.lower())
    Path("a.wav").write_bytes(data)
    data[44 : 44 + AUDIO.nbytes] = (
        denoise(AUDIO, RATE).astype(np.dtype("i2").newbyteorder(endian[0])).tobytes()
    )
    assert denoise_file("a.wav").output.read_bytes() == data
    assert denoise_file("a.wav", "a.flac").not_carried_over == ("iXML", "markers")
