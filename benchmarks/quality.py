"""Scores every preset beside the unprocessed audio and the peers.

python -m benchmarks.quality --corpus DIR       # DIR/clean and DIR/noisy
python -m benchmarks.quality --mixtures DIR     # DIR/speech and DIR/noise
"""

import argparse
import itertools
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
from rich.console import Console
from rich.progress import track

from corpus import measures
from corpus.mixtures import mixtures
from corpus.reading import Signal, audio_files, read, split

from . import peers
from .report import Report, Row, add_json_option

MEASURES = {
    "PESQ": measures.pesq,
    "STOI": measures.stoi,
    "SI-SDR": measures.si_sdr,
    "DNSMOS": measures.dnsmos,
}
NAMES = ["unprocessed", *peers.SYSTEMS]
Pair = tuple[Signal, Signal, int]


def corpus_pairs(corpus: Path, every: int) -> Iterator[Pair]:
    """A noisy file has its clean one's name, or that name and then `_`, as in NOIZEUS."""
    clean_files = {path.stem: path for path in audio_files(corpus / "clean")}
    chosen = set(list(clean_files)[::every])
    for path in audio_files(corpus / "noisy"):
        stem = path.stem if path.stem in clean_files else path.stem.split("_")[0]
        if stem not in clean_files:
            raise SystemExit(f"{path} has no clean file of the same name")
        if stem in chosen:
            rate = soundfile.info(path).samplerate
            clean, noisy = read(clean_files[stem], rate), read(path, rate)
            yield clean[: len(noisy)], noisy[: len(clean)], rate


def _score(pair: Pair, names: list[str], chosen: list[str]) -> dict[tuple[str, str], float]:
    clean, noisy, rate = pair
    outputs = {name: peers.enhance(name, noisy, rate) for name in names}
    return {
        (name, measure): MEASURES[measure](clean, outputs[name], rate)
        for name in names
        for measure in chosen
    }


def score(pairs: list[Pair], names: list[str], chosen: list[str], dnsmos_every: int) -> list[Row]:
    quick = [measure for measure in chosen if measure != "DNSMOS"]
    wanted = [quick if index % dnsmos_every else chosen for index in range(len(pairs))]
    with ProcessPoolExecutor() as pool:
        results = pool.map(_score, pairs, itertools.repeat(names), wanted)
        scores = list(
            track(results, "Scoring", len(pairs), console=Console(stderr=True), transient=True)
        )

    def mean(name: str, measure: str) -> str:
        return f"{np.mean([pair[name, measure] for pair in scores if (name, measure) in pair]):.3f}"

    return [
        {"system": name} | {measure: mean(name, measure) for measure in chosen} for name in names
    ]


def speech_detection(pairs: list[Pair], name: str) -> str | None:
    """The area under the ROC curve of a system's speech probability, over all 10 ms blocks."""
    truth, scores = [], []
    for clean, noisy, rate in pairs:
        if (
            name in ("unprocessed", "RNNoise")
            or (system := peers.SYSTEMS[name](rate)).speech_probability is None
        ):
            return None
        truth.append(measures.is_speech(clean, rate))
        for block in peers.in_blocks(noisy, rate, system.dtype)[: len(truth[-1])]:
            system.process(block)
            scores.append(system.speech_probability())
    return f"{measures.area_under_roc(np.concatenate(truth), np.array(scores)):.3f}"


def noise_alone(corpus: Path, names: list[str], rate: int = 16000) -> list[Row]:
    """How far noise with no speech falls after two seconds, and how musical the rest is."""
    white = np.random.default_rng(0).normal(0, 0.03, 12 * rate).astype(np.float32)
    spectrum = np.fft.rfft(white)
    pink = np.fft.irfft(spectrum * 50 / np.sqrt(np.arange(len(spectrum)) + 240)).astype(np.float32)
    keyboards = [
        read(path, rate) for path in split(corpus, "noise", held_out=True) if "typing" in path.stem
    ]
    rows = []
    for name in names:
        row: Row = {"system": name}
        for kind, noises in {"white": [white], "pink": [pink], "typing": keyboards}.items():
            settled = [
                (noise[2 * rate :], peers.enhance(name, noise, rate)[2 * rate :])
                for noise in noises
            ]
            if settled:
                row[f"{kind} dB"] = np.mean(
                    [20 * np.log10(a.std() / (b.std() + 1e-9)) for a, b in settled]
                )
            if kind != "typing":
                row[f"{kind} kurtosis ratio"] = measures.kurtosis_ratio(*settled[0], rate)
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--corpus", type=Path, metavar="DIR")
    source.add_argument("--mixtures", type=Path, metavar="DIR")
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="use every Nth clean file"
    )
    parser.add_argument("--count", type=int, default=60, help="mixtures at each rate")
    parser.add_argument(
        "--rates", type=int, nargs="+", default=[16000, 48000], help="of the mixtures"
    )
    parser.add_argument("--systems", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument(
        "--dnsmos-every",
        type=int,
        default=11,
        metavar="N",
        help="it is slow, so it scores every Nth pair",
    )
    add_json_option(parser)
    arguments = parser.parse_args()

    def rows_for(pairs: list[Pair]) -> list[Row]:
        rows = score(pairs, arguments.systems, arguments.measures, arguments.dnsmos_every)
        return [row | {"speech AUC": speech_detection(pairs, row["system"])} for row in rows]

    with Report(arguments.json) as report:
        if arguments.corpus:
            pairs = list(corpus_pairs(arguments.corpus, arguments.every))
            report.table(f"{arguments.corpus.name}, {len(pairs)} pairs", rows_for(pairs))
            return
        for rate in arguments.rates:
            pairs = [(*pair, rate) for pair in mixtures(arguments.mixtures, rate, arguments.count)]
            report.table(f"{len(pairs)} mixtures at {rate} Hz", rows_for(pairs))
        processed = [name for name in arguments.systems if name != "unprocessed"]
        report.table("Noise alone", noise_alone(arguments.mixtures, processed))


if __name__ == "__main__":
    main()
