"""Scores every preset beside the unprocessed audio and the peers.

A corpus with `clean/` and `noisy/` gets every measure. Any other folder of recordings has no
reference, so it gets DNSMOS alone.
"""

import argparse
import functools
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
from rich.console import Console
from rich.progress import track

from corpus import measures
from corpus.reading import audio_files, read

from . import peers
from .report import Report, Row, add_json_option

MEASURES = {"PESQ": measures.pesq, "STOI": measures.stoi, "SI-SDR": measures.si_sdr}
NAMES = ["unprocessed", *peers.SYSTEMS]


def recordings(corpus: Path, every: int) -> Iterator[tuple[Path, Path | None]]:
    """Each noisy file and its clean one, whose name it has, or has before `_` as in NOIZEUS."""
    if not (corpus / "clean").is_dir():
        yield from ((path, None) for path in audio_files(corpus)[::every])
        return
    clean_files = {path.stem: path for path in audio_files(corpus / "clean")}
    chosen = set(list(clean_files)[::every])
    for path in audio_files(corpus / "noisy"):
        stem = path.stem if path.stem in clean_files else path.stem.split("_")[0]
        if stem not in clean_files:
            raise SystemExit(f"{path} has no clean file of the same name")
        if stem in chosen:
            yield path, clean_files[stem]


def _score(names: list[str], files: tuple[Path, Path | None]) -> list[dict[str, float]]:
    rate = soundfile.info(files[0]).samplerate
    noisy = read(files[0], rate)
    if files[1] is None:
        return [{"DNSMOS": measures.dnsmos(peers.enhance(n, noisy, rate), rate)} for n in names]
    clean = read(files[1], rate)[: len(noisy)]
    outputs = (peers.enhance(name, noisy[: len(clean)], rate) for name in names)
    return [{m: measure(clean, out, rate) for m, measure in MEASURES.items()} for out in outputs]


def score(files: list[tuple[Path, Path | None]], names: list[str]) -> list[Row]:
    with ProcessPoolExecutor() as pool:
        results = pool.map(functools.partial(_score, names), files)
        console = Console(stderr=True)
        scores = list(track(results, "Scoring", len(files), console=console, transient=True))
    return [
        {"system": name} | {m: f"{np.mean([each[m] for each in own]):.3f}" for m in own[0]}
        for name, own in zip(names, zip(*scores, strict=True), strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth sentence")
    parser.add_argument("--systems", nargs="+", choices=NAMES, default=NAMES)
    add_json_option(parser)
    arguments = parser.parse_args()
    files = list(recordings(arguments.corpus, arguments.every))
    with Report(arguments.json) as report:
        title = f"{arguments.corpus.name}, {len(files)} recordings"
        report.table(title, score(files, arguments.systems))


if __name__ == "__main__":
    main()
