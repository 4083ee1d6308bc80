"""Draws waveforms and spectrograms on one scale, in the same memory however long the audio is."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..errors import missing_extra
from .blocks import Block, as_floats
from .single import Denoised
from .writing import appearing_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COLUMNS = 1200
_RANGE_DB = 75


@dataclass
class Picture:
    """A signal summed up in columns of equal length."""

    seconds: float
    rate: int
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]
    decibels: NDArray[np.float64]  # (columns, bins)


def summarise(blocks: Iterable[Block], frames: int, rate: int) -> Picture:
    """The picture of the first channel of `frames` frames."""
    hop = rate // 100
    window, hops = np.hanning(3 * hop), max(1, frames // hop)
    columns = min(hops, _MOST_COLUMNS)
    power, counts = np.zeros((columns, len(window) // 2 + 1)), np.zeros(columns)
    lowest, highest = np.zeros(columns), np.zeros(columns)
    pending, done = np.zeros(2 * hop), 0
    for block in blocks:
        pending = np.concatenate([pending, as_floats(block[:, 0])])
        if len(pending) < len(window):
            continue
        pieces = np.lib.stride_tricks.sliding_window_view(pending, len(window))[::hop]
        column = np.minimum(np.arange(done, done + len(pieces)) * columns // hops, columns - 1)
        touched, starts, sizes = np.unique(column, return_index=True, return_counts=True)
        power[touched] += np.add.reduceat(np.abs(np.fft.rfft(pieces * window)) ** 2, starts)
        counts[touched] += sizes
        np.minimum.at(lowest, column, pieces[:, -hop:].min(axis=1))
        np.maximum.at(highest, column, pieces[:, -hop:].max(axis=1))
        pending, done = pending[len(pieces) * hop :], done + len(pieces)
    mean = power / np.maximum(counts, 1)[:, None] / (window.sum() / 2) ** 2
    return Picture(max(frames, 1) / rate, rate, lowest, highest, 10 * np.log10(mean + 1e-16))


def figure_type() -> "type[Figure]":
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise missing_extra("--plot", "plot") from error
    return Figure


def draw(pictures: Mapping[str, Picture]) -> "Figure":
    """A row for each signal: its waveform beside its spectrogram."""
    figure = figure_type()(figsize=(12, 0.6 + 2.2 * len(pictures)), layout="constrained")
    rows = figure.subplots(
        len(pictures), 2, sharex=True, sharey="col", squeeze=False, width_ratios=[2, 3]
    )
    top = max(picture.decibels.max() for picture in pictures.values())
    for (waveform, spectrogram), (title, picture) in zip(rows, pictures.items(), strict=True):
        times = np.linspace(0, picture.seconds, len(picture.lowest))
        waveform.fill_between(times, picture.lowest, picture.highest, linewidth=0.4, color="C0")
        waveform.set_title(title, loc="left", parse_math=False)
        waveform.set_ylabel("amplitude")
        image = spectrogram.imshow(
            picture.decibels.T, origin="lower", aspect="auto", cmap="magma",
            extent=(0, picture.seconds, 0, picture.rate / 2000), vmin=top - _RANGE_DB, vmax=top,
        )  # fmt: skip
        spectrogram.set_ylabel("kHz")
    for axes in rows[-1]:
        axes.set_xlabel("seconds")
    figure.colorbar(image, ax=rows[:, 1], label="dB full scale", aspect=30)
    return figure


def save(pictures: Mapping[str, Picture], path: Path, overwrite: bool, like: Path | None) -> None:
    with appearing_whole(path, overwrite, like) as unfinished:
        draw(pictures).savefig(unfinished, format="png", dpi=110)


def plot_file(result: Denoised, path: Path, overwrite: bool) -> None:
    from .track import Track

    pictures = {}
    for title, file in {"before": result.source, "after": result.output}.items():
        with contextlib.ExitStack() as stack:
            track = Track(file, stack)
            frames = result.frames * track.rate // result.sample_rate
            pictures[title] = summarise(track.blocks(), frames, track.rate)
    save(pictures, path, overwrite, result.source)
