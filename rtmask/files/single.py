"""Denoises one file, a block at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ..denoiser import Denoiser
from ..errors import AudioFileError
from ..settings import Overrides, resolve
from .formats import check_output_name, default_output
from .metadata import read_tags
from .reading import Block, open_recording
from .writing import appearing_whole, open_for_writing

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Denoised:
    source: Path
    output: Path
    frames: int
    sample_rate: int
    not_carried_over: tuple[str, ...]  # the names of metadata that the output lacks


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


def denoise_file(
    source: PathLike,
    output: PathLike | None = None,
    *,
    overwrite: bool = False,
    on_progress: Callable[[float], None] | None = None,
    preset: str = "default",
    **overrides: Unpack[Overrides],
) -> Denoised:
    """Denoise a recording in constant memory, keeping its rate, channels, length, format and tags.

    Args:
        output: Its extension chooses the format. With None, `talk.wav` gives `talk.denoised.wav`.
        overwrite: Replace `output` if it exists. The source is never replaced.
        on_progress: Called with the share done, from 0 to 1. An exception from it ends the work.
        preset, **overrides: As for `Denoiser`.

    Raises:
        AudioFileError: A file cannot be read or written. Nothing is left behind.
    """
    resolve(preset, overrides)
    source = Path(source)
    with open_recording(source) as recording:
        output = default_output(source) if output is None else Path(output)
        check_output_name(output)
        if output.exists() and output.samefile(source):
            raise AudioFileError(
                f"{output} is the input, which is never replaced; choose another name"
            )
        found, frames = read_tags(source), 0
        # libsndfile does not decode every tag's text, nor find them all.
        tags = {name: text for name, text in (recording.tags | found).items() if text}
        with appearing_whole(output, overwrite) as unfinished:
            denoiser = Denoiser(recording.rate, recording.channels, preset, **overrides)
            with open_for_writing(unfinished, output, recording, tags) as write:
                for block in aligned(recording.blocks, denoiser):
                    write(block)
                    frames += len(block)
                    if on_progress:
                        on_progress(frames / max(recording.expected_frames or 2 * frames, frames))
            lost = found.keys() - read_tags(unfinished).keys() | set(recording.uncopied)
    return Denoised(source, output, frames, recording.rate, tuple(sorted(lost)))
