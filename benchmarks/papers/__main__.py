"""Reproduce both papers' tables and figures. Each cell is ours, then the printed one.

python -m benchmarks.papers --corpus NOIZEUS [--output reproduction]
"""

import argparse
import itertools
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from corpus.reading import audio_files

from ..report import Row, markdown
from .experiments import SNRS_DB, Method, Printed, printed_rows, score_sentence
from .figures import draw_all

Scores = dict[tuple[str, Method, int, str], float]  # by noise, method, SNR and measure

_TITLES = {
    "pesq": "PESQ",
    "segsnr": "segmental SNR in dB",
    "mse": "spectral MSE over that of the unprocessed speech",
}
_UNPROCESSED = Method("unprocessed")


def score_all(sentences: list[Path], rows: list[Printed]) -> Scores:
    methods = {
        noise: list({row.method: 0 for row in rows if row.noise == noise})
        for noise in {row.noise for row in rows}
    }
    collected = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        jobs = {
            pool.submit(score_sentence, sentence, noise, snr, methods[noise]): (noise, snr)
            for sentence, noise, snr in itertools.product(sentences, methods, SNRS_DB)
        }
        for job in track(as_completed(jobs), "Scoring", len(jobs), console=Console(stderr=True)):
            noise, snr = jobs[job]
            for method, scores in zip(methods[noise], job.result(), strict=True):
                for measure, value in scores.items():
                    collected[noise, method, snr, measure].append(value)
    return {key: float(np.mean(values)) for key, values in collected.items()}


def compare(row: Printed, rows: list[Printed], scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Our values and the printed ones. The printed MSE's scale is unknown, so it is a ratio."""

    def ours(method: Method) -> np.ndarray:
        return np.array([scores[row.noise, method, snr, row.measure] for snr in SNRS_DB])

    if row.measure != "mse":
        return ours(row.method), np.array(row.values)
    base = next(
        other
        for other in rows
        if (other.measure, other.noise, other.method) == ("mse", row.noise, _UNPROCESSED)
    )
    return ours(row.method) / ours(_UNPROCESSED), np.divide(row.values, base.values)


def write_up(rows: list[Printed], scores: Scores) -> str:
    tables, gaps = defaultdict(list), defaultdict(list)
    for row in rows:
        ours, printed = compare(row, rows, scores)
        method, place = row.method, f"Paper {row.paper}, Table {row.table}"
        cells = {
            f"{snr} dB": f"{a:.3f} ({b:.3f})"
            for snr, a, b in zip(SNRS_DB, ours, printed, strict=True)
        }
        labels: Row = {
            "noise": row.noise,
            "method": method.name,
            "noise estimate": method.noise_estimate,
            "θ dB": method.threshold_db,
        }
        tables[f"{place}: {_TITLES[row.measure]}"].append(labels | cells)
        if row.noise != "white":
            gaps[method.name, f"{row.paper}: {row.table}"] += list(ours - printed)
    summary: dict[str, Row] = defaultdict(dict)
    for (name, table), differences in gaps.items():
        summary[name] |= {"method": name, table: f"{max(differences, key=abs):+.3f}"}
    tables["The largest difference from each table, on the recorded noises"] = list(
        summary.values()
    )
    return "\n".join(f"### {title}\n\n{markdown(table)}\n" for title, table in tables.items())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--corpus", type=Path, required=True, help="holds clean/ and noisy/")
    parser.add_argument("--output", type=Path, default=Path("reproduction"))
    arguments = parser.parse_args()
    sentences, rows = audio_files(arguments.corpus / "clean"), printed_rows()
    scores = score_all(sentences, rows)
    arguments.output.mkdir(parents=True, exist_ok=True)
    text = write_up(rows, scores)
    (arguments.output / "tables.md").write_text(text, encoding="utf-8")
    print(text)
    methods = {row.method.name: row.method for row in rows if (row.paper, row.table) == (2, "III")}
    draw_all(
        sentences[0],
        lambda name, snr: scores["street", methods[name], snr, "pesq"],
        arguments.output,
    )
    print(f"The tables and figures are in {arguments.output}")


if __name__ == "__main__":
    main()
