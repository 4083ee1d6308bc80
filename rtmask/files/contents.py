"""Names what a file holds, so that what its output lacks can be told."""

import re
from collections import Counter
from typing import Any

import av

from .encoding import Encoding, depth_of, speakers_of
from .reading import demuxer_of, is_cover
from .track import Track

# Facts about the encoding, which are not the user's and no longer hold.
_TECHNICAL = re.compile(
    "encoder|major_brand|minor_version|compatible_brands|duration|itunsmpb|vendor_id|handler_name"
    "|(bps|number_of_|_statistics_|id3v2_priv).*|waveformatextensible_channel_mask",
    re.IGNORECASE,
)
_BAD_BYTES_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}


def users_own(tags: dict[str, str]) -> dict[str, str]:
    """The user's own tags. Text that is not UTF-8 was most likely written in Latin-1."""
    return {
        name: text.translate(_BAD_BYTES_AS_LATIN_1)
        for name, text in tags.items()
        if not _TECHNICAL.fullmatch(name)
    }


def tags_of(container: Any, main: Any) -> dict[str, str]:
    is_ogg = demuxer_of(container) == "ogg"  # which keeps tags with its tracks
    return users_own(container.metadata | (main.metadata if is_ogg else {}))


def parts_of(container: Any) -> Counter[str]:
    names = {"audio": "other audio tracks", "video": "the picture", "subtitle": "subtitles"}
    found = Counter(
        "cover art" if is_cover(stream) else names.get(stream.type, f"{stream.type} tracks")
        for stream in container.streams
        if not (container.chapters() and stream.type == "data")
    )
    stretched = [s for s in container.streams.video if s.sample_aspect_ratio not in (None, 0, 1)]
    found["the picture's shape"] = len(stretched)
    return found + Counter(chapters=len(container.chapters()))


def changes(track: Track, new: Encoding, names_codec: bool) -> set[str]:
    depth = depth_of(track.codec, track.decoder.format.name)
    new_depth = depth_of(new.codec, new.sample_format)
    has_speakers = track.channels > 2 and not track.layout.endswith("channels")
    moved = has_speakers and {*speakers_of(new.stated_layout)} != {*speakers_of(track.layout)}
    happened = {
        f"the codec ({track.codec} became {new.codec})": names_codec and new.codec != track.codec,
        f"the rate ({track.rate} Hz became {new.rate})": new.rate != track.rate,
        f"the depth ({depth} became {new_depth})": depth != new_depth
        and av.Codec(new.codec).lossless,
        f"the speaker layout ({track.layout} became {new.stated_layout})": moved
        or len(speakers_of(new.layout)) != track.channels,
    }
    return {change for change in happened if happened[change]}
