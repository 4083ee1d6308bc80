"""Audio as a run of blocks, each `(frames, channels)`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..denoiser import Denoiser
from ..errors import AudioFileError
from ..settings import check_format

BLOCK_SAMPLES = 1 << 16

Block = NDArray[Any]
Cleaner = Callable[[Iterable[Block], int, int, float], Iterator[Block]]
"""Denoises a track, given its blocks, rate and channels, and how many frames the job expects."""


def check_limits(path: Path, rate: int, channels: int) -> tuple[int, int]:
    try:
        return check_format(rate, channels)
    except ValueError as error:
        raise AudioFileError(f"cannot denoise {path}: its {error}") from error


def as_floats(block: Block) -> NDArray[np.float32]:
    """Within ±1, and finite."""
    scale = -np.iinfo(block.dtype).min if block.dtype.kind == "i" else 1
    return np.nan_to_num(block.astype(np.float32) / np.float32(scale), posinf=0, neginf=0)


def aligned(blocks: Iterable[Block], denoiser: Denoiser) -> Iterator[Block]:
    """The denoised blocks, without the delay: as many frames come out as went in."""
    late = denoiser.delay
    for block in blocks:
        output = denoiser.process(block)[late:]
        late = max(0, late - len(block))
        if len(output):
            yield output
    if late < denoiser.delay:
        yield denoiser.flush()[late:]
