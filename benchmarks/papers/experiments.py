"""Runs the papers' methods on NOIZEUS, and scores them."""

import csv
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from corpus import measures
from corpus.reading import Signal, read, rms
from rtmask import evaluation
from rtmask.settings import Overrides
from rtmask.stages.catalogue import ESTIMATORS

RATE = 8000
SNRS_DB = (15, 10, 5, 0)


class Method(NamedTuple):
    name: str
    noise_estimate: str = ""  # "oracle" or "mcra", for the estimators
    threshold_db: float | None = None


class Printed(NamedTuple):
    """A row of a paper's table."""

    paper: int
    table: str
    measure: str
    noise: str
    method: Method
    values: tuple[float, ...]  # at each of SNRS_DB


def printed_rows() -> list[Printed]:
    rows = []
    with Path(__file__).with_name("printed.csv").open() as file:
        for row in csv.DictReader(file):
            name = row["method"]
            own_threshold = ESTIMATORS[name].threshold_db if name in ESTIMATORS else None
            threshold = float(row["threshold_db"]) if row["threshold_db"] else own_threshold
            values = tuple(float(row[str(snr)]) for snr in SNRS_DB)
            method = Method(name, row["noise_estimate"], threshold)
            rows.append(
                Printed(
                    int(row["paper"]), row["table"], row["measure"], row["noise"], method, values
                )
            )
    return rows


def load_pair(clean_file: Path, noise: str, snr_db: int) -> tuple[Signal, Signal]:
    """NOIZEUS has no white noise, so that is generated."""
    clean = read(clean_file, RATE)
    if noise != "white":
        name = f"{clean_file.stem}_{noise}_sn{snr_db}"
        found = next((clean_file.parent.parent / "noisy").rglob(f"{name}.*"), None)
        if found is None:
            raise SystemExit(f"the corpus has no noisy/{name}.wav or .flac")
        return clean, read(found, RATE)
    white = np.random.default_rng(zlib.crc32(clean_file.stem.encode())).standard_normal(
        len(clean), np.float32
    )
    return clean, clean + white * np.float32(_active_level(clean) * 10 ** (-snr_db / 20))


def _active_level(speech: Signal) -> float:
    """The RMS while speech is active, by which NOIZEUS sets its SNRs (after ITU-T P.56)."""
    envelope = np.convolve(np.abs(speech), np.ones(480) / 480, "same")
    active = np.convolve(envelope > rms(speech) / 6, np.ones(1600))[: len(speech)] > 0
    return rms(speech) / float(np.sqrt(active.mean()))


def run(method: Method, clean: Signal, noisy: Signal) -> evaluation.Trace:
    if method.name == "ideal-binary-mask":
        return evaluation.ideal_binary_mask(noisy, clean, RATE)
    if method.name == "ideal-ratio-mask":
        return evaluation.ideal_ratio_mask(noisy, clean, RATE)
    if method.name == "unprocessed":
        untouched = evaluation.trace(noisy, RATE, max_attenuation_db=0)
        untouched.gain[:] = 1
        return untouched
    settings: Overrides = {"estimator": method.name, "threshold_db": method.threshold_db}
    if method.noise_estimate == "oracle":
        return evaluation.oracle_noise(noisy, clean, RATE, **settings)
    return evaluation.trace(noisy, RATE, **settings)


def score_sentence(
    clean_file: Path, noise: str, snr_db: int, methods: list[Method]
) -> list[dict[str, float]]:
    clean, noisy = load_pair(clean_file, noise, snr_db)
    clean_power = evaluation.trace(clean, RATE).power.astype(np.float64)
    return [
        {
            "pesq": measures.pesq(clean, result.audio, RATE),
            "segsnr": measures.segmental_snr(clean, result.audio, RATE),
            "mse": float(np.mean((clean_power - result.gain * result.power) ** 2)),
        }
        for result in (run(method, clean, noisy) for method in methods)
    ]
