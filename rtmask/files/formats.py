"""What a file name's extension means."""

from pathlib import Path

from ..errors import AudioFileError

# libsndfile's container, and the encoding to use when the input's own will not go in it.
SOUNDFILE_FORMATS = {
    ".wav": ("WAV", "PCM_16"),
    ".wave": ("WAV", "PCM_16"),
    ".bwf": ("WAV", "PCM_16"),
    ".rf64": ("RF64", "PCM_16"),
    ".w64": ("W64", "PCM_16"),
    ".flac": ("FLAC", "PCM_16"),
    ".aif": ("AIFF", "PCM_16"),
    ".aiff": ("AIFF", "PCM_16"),
    ".aifc": ("AIFF", "PCM_16"),
    ".caf": ("CAF", "PCM_16"),
    ".au": ("AU", "PCM_16"),
    ".ogg": ("OGG", "VORBIS"),
    ".oga": ("OGG", "VORBIS"),
    ".opus": ("OGG", "OPUS"),
    ".mp3": ("MP3", "MPEG_LAYER_III"),
}
# FFmpeg's container and codec.
AV_FORMATS = {
    ".m4a": ("ipod", "aac"),
    ".mp4": ("mp4", "aac"),
    ".mov": ("mov", "aac"),
    ".aac": ("adts", "aac"),
    ".webm": ("webm", "libopus"),
    ".mka": ("matroska", "libopus"),
    ".mkv": ("matroska", "libopus"),
}
SUFFIXES = (*SOUNDFILE_FORMATS, *AV_FORMATS)
MARK = ".denoised"


def default_output(source: Path) -> Path:
    """Beside the input: `talk.denoised.wav` for `talk.wav`, `talks.denoised` for a folder."""
    if source.is_dir():
        return Path(f"{source.resolve() if source.name in ('', '..') else source}{MARK}")
    suffix = source.suffix if source.suffix.lower() in SUFFIXES else f"{source.suffix}.wav"
    return source.with_name(source.stem + MARK + suffix)


def check_output_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise AudioFileError(
            f"cannot tell a format from {path}; end the name in {' '.join(SUFFIXES)}"
        )
