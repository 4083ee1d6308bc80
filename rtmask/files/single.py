"""Denoises one file, a block at a time."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ..denoiser import Denoiser
from ..errors import AudioFileError
from ..settings import Overrides, resolve
from . import plain
from .blocks import Block, aligned, check_limits
from .chunks import read_chunks
from .formats import FORMATS, default_output
from .writing import appearing_whole

PathLike = str | os.PathLike[str]
Progress = Callable[[float], None]


@dataclass(frozen=True)
class Denoised:
    source: Path
    output: Path
    frames: int  # of the main track
    sample_rate: int
    not_carried_over: tuple[str, ...] = ()  # what the output's format cannot hold
    notices: tuple[str, ...] = ()  # of gaps and damage in the source


def denoise_file(
    source: PathLike,
    output: PathLike | None = None,
    *,
    overwrite: bool = False,
    on_progress: Progress | None = None,
    preset: str = "default",
    **overrides: Unpack[Overrides],
) -> Denoised:
    """Denoise a recording or a video, and keep all of it but the noise.

    Args:
        output: Its extension chooses the format. With None, `talk.wav` gives `talk.denoised.wav`.
        overwrite: Replace `output` if it exists. The source is never replaced.
        on_progress: Called with the share done, from 0 to 1. An exception from it ends the work.
        preset, **overrides: As for `Denoiser`.

    Raises:
        AudioFileError: A file cannot be read or written. Nothing is left behind.
    """
    resolve(preset, overrides)
    source, is_unnamed = Path(source), output is None
    output = default_output(source) if output is None else Path(output)
    return denoise_to(source, output, is_unnamed, overwrite, on_progress, preset, overrides)


def denoise_to(
    source: Path,
    output: Path,
    as_it_came: bool,
    overwrite: bool,
    on_progress: Progress | None,
    preset: str,
    overrides: Overrides,
) -> Denoised:
    """With `as_it_came`, the format is the source's, whatever the extension says."""
    named, done = FORMATS.get(output.suffix.lower()), 0
    if not (named or as_it_came):
        raise AudioFileError(
            f"cannot tell a format from {output}; end the name in {' '.join(FORMATS)}"
        )

    def clean(blocks: Iterable[Block], rate: int, channels: int, total: float) -> Iterator[Block]:
        nonlocal done
        denoiser = Denoiser(*check_limits(source, rate, channels), preset, **overrides)
        # The engine's float32 would round 24 bits and more, even with nothing to remove.
        for block in blocks if denoiser.max_attenuation_db == 0 else aligned(blocks, denoiser):
            yield block
            done += len(block)
            if on_progress:
                on_progress(done / max(total or 2 * done, done, 1))

    with contextlib.ExitStack() as stack:
        chunks = read_chunks(source)
        with contextlib.suppress(OSError):
            if output.samefile(source):
                raise AudioFileError(
                    f"{output} is the input, which is never replaced; choose another name"
                )
        is_same = as_it_came or output.suffix.lower() in chunks.extensions
        if is_same and (sound := plain.open_plain(source, chunks)):
            with sound, appearing_whole(output, overwrite, like=source) as unfinished:
                plain.rewrite(sound, source, chunks, unfinished, clean)
                return Denoised(source, output, done, sound.samplerate)

        from .container import Remux  # uncompressed files need not wait for FFmpeg to load

        remux = Remux(source, output, as_it_came, stack)
        with appearing_whole(remux.output, overwrite, like=source) as unfinished:
            remux.write(unfinished, clean)
    main, lost = remux.tracks[0], tuple(sorted(remux.lost))
    notices = tuple(dict.fromkeys(line for track in remux.tracks for line in track.notices()))
    for line in notices:
        logging.getLogger("rtmask").warning("%s", line)
    return Denoised(source, remux.output, main.frames, main.rate, lost, notices)
