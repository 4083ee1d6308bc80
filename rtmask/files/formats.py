"""What a file name's extension means, by FFmpeg's names for containers and codecs."""

from pathlib import Path
from typing import NamedTuple


class Format(NamedTuple):
    muxer: str
    demuxer: str
    codec: str  # for audio that cannot keep its own; "pcm" is completed by depth and byte order
    tracks: bool = False  # holds several, with any codec that suits it
    picture: bool = False


_BY_EXTENSIONS = {
    ".wav .wave .bwf .rf64": Format("wav", "wav", "pcm"),
    ".w64": Format("w64", "w64", "pcm"),
    ".aiff .aif .aifc": Format("aiff", "aiff", "pcm"),
    ".caf": Format("caf", "caf", "pcm"),
    ".au": Format("au", "au", "pcm"),
    ".flac": Format("flac", "flac", "flac"),
    ".wv": Format("wv", "wv", "wavpack"),
    ".tta": Format("tta", "tta", "tta"),
    ".mp3": Format("mp3", "mp3", "mp3"),
    ".mp2": Format("mp2", "mp3", "mp2"),
    ".aac": Format("adts", "aac", "aac"),
    ".ac3": Format("ac3", "ac3", "ac3"),
    ".eac3": Format("eac3", "eac3", "eac3"),
    ".ogv": Format("ogg", "ogg", "vorbis", tracks=True, picture=True),
    ".ogg .oga": Format("ogg", "ogg", "vorbis", tracks=True),
    ".opus": Format("ogg", "ogg", "opus"),
    ".mp4 .m4v": Format("mp4", "mov", "aac", tracks=True, picture=True),
    ".m4a .m4b": Format("ipod", "mov", "aac", tracks=True),
    ".mov": Format("mov", "mov", "aac", tracks=True, picture=True),
    ".3gp .3gpp": Format("3gp", "mov", "aac", tracks=True, picture=True),
    ".3g2": Format("3g2", "mov", "aac", tracks=True, picture=True),
    ".mkv": Format("matroska", "matroska", "flac", tracks=True, picture=True),
    ".mka": Format("matroska", "matroska", "flac", tracks=True),
    ".webm .weba": Format("webm", "matroska", "opus", tracks=True, picture=True),
    ".avi": Format("avi", "avi", "pcm", tracks=True, picture=True),
    ".wmv .asf": Format("asf", "asf", "wmav2", tracks=True, picture=True),
    ".wma": Format("asf", "asf", "wmav2"),
    ".ts .mts .m2ts": Format("mpegts", "mpegts", "aac", tracks=True, picture=True),
    ".mpg .mpeg .vob": Format("vob", "mpeg", "mp2", tracks=True, picture=True),
    ".flv": Format("flv", "flv", "aac", picture=True),
}
FORMATS = {suffix: format_ for names, format_ in _BY_EXTENSIONS.items() for suffix in names.split()}
# Added to the name of an output that cannot have its input's format: for one track, and for more.
SUBSTITUTES = (".flac", ".mkv")
MARK = ".denoised"


def default_output(source: Path) -> Path:
    """Beside the input: `talk.denoised.wav` for `talk.wav`, `talks.denoised` for a folder."""
    if source.is_dir():
        return Path(f"{source.resolve() if source.name in ('', '..') else source}{MARK}")
    return source.with_name(source.stem + MARK + source.suffix)
