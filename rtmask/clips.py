"""Short noisy clips: those that come with rtmask, and one cut from a recording."""

import contextlib
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from .errors import AudioFileError

PAUSE_SECONDS = 1.5
"""Each clip ends with this much noise alone."""

_STRETCH_SECONDS = 8
_MOST_SECONDS_SEARCHED = 3600
# A stretch whose peaks stand less than this above its pauses may have nobody speaking.
_SPEECH_DB = 12


def load_clip(name: str) -> tuple[NDArray[np.float32], int]:
    with (resources.files("rtmask") / "data" / f"{name}.flac").open("rb") as file:
        audio, rate = soundfile.read(file, dtype="float32")
    return audio, rate


class Stretch(NamedTuple):
    audio: NDArray[np.float32]  # mono
    lead: int  # the samples before the stretch itself, for a denoiser to learn the noise from
    start_seconds: float
    rate: int


def noisy_stretch(path: Path) -> Stretch:
    """The seconds of a recording with the loudest noise between words."""
    from .files.blocks import as_floats
    from .files.track import Track

    with contextlib.ExitStack() as stack:
        track = Track(path, stack)
        length, rate = _STRETCH_SECONDS * track.rate, track.rate
        best, best_score = Stretch(np.zeros(0, np.float32), 0, 0, rate), -np.inf
        earlier, blocks = best.audio, track.blocks()
        while track.frames < _MOST_SECONDS_SEARCHED * rate:
            goal, pieces = track.frames + length // 2, [earlier[-length:]]
            for block in blocks:
                pieces.append(as_floats(block).mean(axis=1))
                if track.frames >= goal:
                    break
            earlier = np.concatenate(pieces)
            stretch, has_ended = earlier[-length:], track.frames < goal
            if len(stretch) == length or (has_ended and len(stretch) >= rate // 10):
                floor, peak = np.percentile(loudness(stretch, rate), [15, 90])
                if (score := floor + 10 * min(peak - floor, _SPEECH_DB)) > best_score:
                    start = (track.frames - len(stretch)) / rate
                    best, best_score = (
                        Stretch(earlier, len(earlier) - len(stretch), start, rate),
                        score,
                    )
            if has_ended:
                break
    if not len(best.audio):
        raise AudioFileError(f"{path} is too short to judge by")
    return best


def loudness(audio: NDArray[np.float32], rate: int) -> NDArray[np.float32]:
    """In dB, for each twentieth of a second."""
    pieces = audio[: len(audio) - len(audio) % (rate // 20)].reshape(-1, rate // 20)
    levels: NDArray[np.float32] = 10 * np.log10(np.square(pieces).mean(axis=1) + 1e-12)
    return levels
