"""The noisy clips that come with rtmask."""

from importlib import resources

import numpy as np
import soundfile
from numpy.typing import NDArray

PAUSE_SECONDS = 1.5
"""Each clip ends with this much noise alone."""


def load_clip(name: str) -> tuple[NDArray[np.float32], int]:
    with (resources.files("rtmask") / "data" / f"{name}.flac").open("rb") as file:
        audio, rate = soundfile.read(file, dtype="float32")
    return audio, rate
