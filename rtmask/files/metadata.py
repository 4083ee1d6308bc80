"""Finds a file's tags, and what became of them."""

from pathlib import Path

from tinytag import TinyTag, TinyTagException

from . import chunks

_COMMON_NAMES = {"year": "date", "track": "tracknumber"}
# Facts about the encoding, which are not the user's and no longer hold.
_TECHNICAL = {
    "filename", "filesize", "duration", "channels", "bitrate", "bitdepth", "samplerate", "images",
    "encoder", "encoder_settings", "encoded_by", "software", "itunsmpb", "itunnorm", "mime_type",
    "is_lossless", "codec", "major_brand", "minor_version", "compatible_brands",
}  # fmt: skip


def read_tags(path: Path) -> dict[str, str]:
    """Every tag by its common name, and "cover art" and "markers" with no text."""
    with path.open("rb") as file:
        found = dict.fromkeys(chunks.extras(file), "")
        file.seek(0)
        try:
            tags = TinyTag.get(file_obj=file, duration=False, image=True)
        except TinyTagException:
            return found
    if tags.images.any:
        found["cover art"] = ""
    for name, value in tags.as_dict().items():
        if name not in _TECHNICAL:
            text = "; ".join(map(str, value)) if isinstance(value, list) else str(value)
            found[_COMMON_NAMES.get(name, name)] = text
    return found
