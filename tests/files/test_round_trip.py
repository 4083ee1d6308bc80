"""With nothing to remove, a file comes back as it went in. RTMASK_SWEEP=1000 tries more."""

import random
from pathlib import Path

import av
import numpy as np
import pytest

from rtmask.files.formats import FORMATS

from ..signals import band, noisy_speech
from .media import SWEEP, audio_stream, decode, error_db, ffmpeg, lag, run, unchanged

PCM_LE = "pcm_s16le pcm_s24le pcm_s32le pcm_f32le pcm_f64le"
PCM_BE = "pcm_s16be pcm_s24be pcm_s32be pcm_f32be"
CODECS = {
    "wav": f"{PCM_LE} pcm_u8 pcm_mulaw pcm_alaw adpcm_ima_wav adpcm_ms",
    "w64": PCM_LE,
    "aiff": f"{PCM_BE} pcm_s8 pcm_s16le",
    "caf": f"{PCM_BE} pcm_s24le alac",
    "au": f"{PCM_BE} pcm_mulaw",
    "flac": "flac",
    "wv": "wavpack",
    "oga": "flac libvorbis",
    "ogg": "libvorbis libopus",
    "opus": "libopus",
    "mp3": "libmp3lame",
    "mp2": "mp2",
    "aac": "aac",
    "ac3": "ac3",
    "m4a": "aac alac",
    "mp4": "aac libopus libmp3lame ac3 eac3",
    "mov": "aac alac pcm_s16be pcm_s24le pcm_f32le",
    "3gp": "aac",
    "mka": f"{PCM_LE} flac alac aac libopus libvorbis libmp3lame ac3",
    "webm": "libopus libvorbis",
    "avi": "pcm_s16le libmp3lame ac3",
    "ts": "aac ac3 mp2",
    "wma": "wmav2",
    "flv": "aac libmp3lame",
}
PAIRS = [(suffix, codec) for suffix, codecs in CODECS.items() for codec in codecs.split()]
RATES = [6000, 8000, 11025, 16000, 22050, 32000, 44100, 44100, 48000, 48000, 96000, 384000]
SURROUND = ["2.1", "3.0", "quad", "4.0", "5.0", "5.1", "5.1(side)", "6.1", "7.1"]
LAYOUTS = ["mono", "stereo"] * 4 + SURROUND


def is_ambiguous(suffix, codec, rate, layout):
    """Versions of FFmpeg disagree on what these files hold, or whether they may be written."""
    return (
        (suffix in ("mov", "caf", "aiff") and layout in ("6.1", "7.1"))
        or (codec, layout) == ("aac", "6.1")
        or ((codec, layout) == ("aac", "7.1") and suffix in ("aac", "ts"))
        or ((suffix, codec) == ("mp4", "libopus") and rate != 48000)
    )


def make(seed):
    """A short file of a random kind that ffmpeg can write, with other sound in each channel."""
    chance = random.Random(seed)
    while True:
        (suffix, codec), rate, layout = (chance.choice(kind) for kind in (PAIRS, RATES, LAYOUTS))
        channels = {"mono": 1, "stereo": 2, "quad": 4}.get(layout) or int(layout[0]) + int(
            layout[2]
        )
        if is_ambiguous(suffix, codec, rate, layout) or (suffix == "flv" and channels > 2):
            continue
        speech = noisy_speech(rate)
        starts = (int((0.4 + 0.7 * channel) * rate) for channel in range(channels))
        length = int(chance.uniform(1, 2) * max(rate, 24000))  # enough packets to judge by
        audio = np.stack([np.roll(speech, -start)[:length] for start in starts], axis=1)
        (audio.astype("<f8") / 1.1).tofile("in.raw")
        options = f"-c:a {codec}"
        if codec in ("flac", "alac", "wavpack"):
            options += f" -sample_fmt {chance.choice(['s16', 's32'])}{'p' * (codec != 'flac')}"
        elif codec == "libmp3lame":
            options += f" -b:a {chance.choice([32, 64, *[128, 320] * (rate >= 32000)])}k"
        elif "pcm" not in codec:
            options += f" -b:a {chance.choice([32, 48, 64, 96, 160]) * channels}k"
        try:
            source = f"-f f64le -ar {rate} -channel_layout {layout} -i in.raw"
            ffmpeg(f"{options} a.{suffix}", source)
            if len(decode(f"a.{suffix}", channels=1)):
                return Path(f"a.{suffix}"), codec
        except RuntimeError:
            continue


def facts(stream):
    names = ("codec_name", "sample_rate", "channels", "bits_per_sample", "bits_per_raw_sample")
    return [stream.get(name) for name in names]


@pytest.mark.parametrize("seed", range(SWEEP or 12))
def test_samples_time_and_speakers_are_kept(seed):
    source, codec = make(seed)
    result = unchanged(source)
    old, new = audio_stream(source), audio_stream(result.output)
    print(source, facts(old), old.get("channel_layout"), old.get("bit_rate"), result)
    assert (result.output.suffix, result.not_carried_over, result.notices) == (
        source.suffix,
        (),
        (),
    )
    assert facts(new) == facts(old)
    if old["channels"] > 2 and "channel_layout" in old:
        assert new.get("channel_layout") == old["channel_layout"]
    before, after = (decode(path, channels=old["channels"]) for path in (source, result.output))
    if codec.startswith("pcm") or codec in ("flac", "alac", "wavpack"):
        np.testing.assert_array_equal(after, before)
        return

    sizes = run("ffprobe", f"-of csv=p=0 -show_entries packet=size {source}").replace(b",", b" ")
    measured = 8 * sum(map(int, sizes.split())) * int(old["sample_rate"]) // len(before)
    bit_rate = measured if codec in ("aac", "libopus") else old.get("bit_rate", measured)
    before.tofile("in.raw")
    layout = old.get("channel_layout", f"{old['channels']}c")
    raw = f"-f f64le -ar {old['sample_rate']} -channel_layout {layout} -i in.raw"
    ffmpeg(f"-c:a {codec} -b:a {bit_rate} own{source.suffix}", raw)
    own = decode(f"own{source.suffix}", channels=old["channels"])
    late = lag(own, before)
    own = np.pad(own, [(max(-late, 0), 0), (0, 0)])[max(late, 0) :]
    assert lag(after, before) == 0
    assert abs(len(after) - len(before)) <= 2048
    inner = slice(2048, len(before) - 2048)
    # Encoding twice gains or loses a dB or two by chance.
    # ADPCM encodes its own output with no error at all, but only within one version of FFmpeg.
    error, own_error = (max(error_db(audio[inner], before[inner]), -40) for audio in (after, own))
    print(f"error beyond FFmpeg's own: {error - own_error:.2f} dB")
    assert error < own_error + 2.5


@pytest.mark.parametrize("seed", range(10_000, 10_000 + (SWEEP or 5)))
def test_any_format_becomes_any_other_with_each_sound_at_its_time_and_speaker(seed):
    source, _ = make(seed)
    result = unchanged(source, f"out{random.Random(-seed).choice([*FORMATS])}")
    old, new = audio_stream(source), audio_stream(result.output)
    print(source, facts(old), old.get("channel_layout"), facts(new), result)
    changes = " ".join(result.not_carried_over)
    if new["channels"] != old["channels"]:
        assert "speaker layout" in changes
    if new["sample_rate"] != old["sample_rate"] and new["codec_name"] != "opus":
        assert "the rate" in changes
    # Where either file names no speakers, the channels keep their order.
    is_named = all("channel_layout" in stream for stream in (old, new))
    options = f"-ar 48000 -channel_layout {new['channel_layout']}" if is_named else "-ar 48000"
    if not is_named and old["channels"] != new["channels"]:
        options += f" -ac {new['channels']}"
    before, after = (
        band(decode(path, options, new["channels"]).T, 48000, 50, 2000).T
        for path in (source, result.output)
    )
    assert abs(lag(after, before)) <= max(1, 48000 / int(old["sample_rate"]))
    inner = slice(len(before) // 4, 3 * len(before) // 4)
    for channel, name in enumerate(speakers(new)):
        heard, wanted = after[inner, channel], before[inner, channel]
        if wanted.any() and name != "LFE":
            assert np.corrcoef(heard, wanted)[0, 1] > 0.7, name


def speakers(stream):
    layout = av.AudioLayout(stream.get("channel_layout", f"{stream['channels']}c"))
    return [channel.name for channel in layout.channels]
