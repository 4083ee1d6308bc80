"""Word errors of two recognisers behind each suppressor.

The reference is each recogniser's own transcript of the clean turn. A cell gives the words wrong
in 100, and then the change from no processing with its paired 95% interval. The presets run at
the strength that the pipecat and LiveKit adapters give them, unless --strengths is given.
"""

import argparse
import functools
import itertools
from collections.abc import Callable
from pathlib import Path

import jiwer
import numpy as np
from scipy import stats

import rtmask
from corpus.reading import Signal, resample
from rtmask.integrations import RECOGNITION_DB

from . import peers
from .recognisers import RATE, RECOGNISERS, transcribe
from .recognition_sets import LEAD_SECONDS, Set, clean_turns, make_sets, noises
from .report import Report, Row, add_json_option

Enhance = Callable[[Signal, int], Signal]
_SETS = ["noise", "noise-g711", "talker", "talker-g711"]


def word_errors(references: list[str], transcripts: list[str]) -> np.ndarray:
    """For each turn, the words changed, lost or added."""
    found = map(jiwer.process_words, references, transcripts)
    return np.array([each.substitutions + each.deletions + each.insertions for each in found])


def paired_change(before: np.ndarray, after: np.ndarray, words: np.ndarray) -> tuple[float, float]:
    """The change in errors for 100 words, and half of its 95% interval.

    The errors of one turn go together, so the spread is that of whole turns about the ratio.
    """
    change = (after - before).sum() / words.sum()
    spread = stats.sem(after - before - change * words) / words.mean()
    return 100 * change, 100 * stats.t.ppf(0.975, len(words) - 1) * spread


def _systems(names: list[str], strengths: list[float] | None) -> dict[str, Enhance]:
    systems: dict[str, Enhance] = {"unprocessed": lambda audio, _: audio}
    for name in names:
        if name in peers.PEERS:
            systems[name] = functools.partial(peers.enhance, name)
            continue
        for decibels in strengths or [RECOGNITION_DB[name]]:
            systems[f"{name}, {decibels:g} dB"] = functools.partial(
                rtmask.denoise, preset=name, max_attenuation_db=decibels
            )
    return systems


def measure(
    references: dict[str, list[str]], mixed: Set, systems: dict[str, Enhance], cache: Path
) -> list[Row]:
    """The first system is the one that the others are compared with."""
    rows, baselines = [], {}
    for name, enhance in systems.items():
        outputs = (enhance(turn, mixed.rate)[LEAD_SECONDS * mixed.rate :] for turn in mixed.turns)
        heard = [resample(output, mixed.rate, RATE) for output in outputs]
        row = {"system": name}
        for recogniser, reference in references.items():
            words = np.array([len(text.split()) for text in reference])
            errors = word_errors(reference, transcribe(recogniser, heard, cache))
            before = baselines.setdefault(recogniser, errors)
            cell = f"{100 * errors.sum() / words.sum():.1f}"
            if before is not errors:
                cell += " ({:+.1f} ± {:.1f})".format(*paired_change(before, errors, words))
            row[f"{recogniser}, {words.sum()} words"] = cell
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recognition", description=__doc__)
    add, folder = parser.add_argument, {"type": Path, "metavar": "DIR"}
    add("--speech", type=Path, nargs="+", required=True, metavar="PATH", help="clean English")
    add("--noise", required=True, help="recordings of noise, or clean/ and noisy/", **folder)
    add("--turns", type=int, default=40, metavar="N", help="in each set, of 8 to 12 s each")
    add("--sets", nargs="+", choices=_SETS, default=_SETS)
    add(
        "--systems",
        nargs="+",
        choices=peers.SYSTEMS,
        default=["WebRTC", "RNNoise", *rtmask.PRESETS],
    )
    add("--strengths", type=float, nargs="+", metavar="DB", help="values of max_attenuation_db")
    add("--cache", default=Path(".transcript_cache"), help="of what has been heard", **folder)
    add_json_option(parser)
    arguments = parser.parse_args()

    turns = list(itertools.islice(clean_turns(arguments.speech), max(arguments.turns, 0)))
    if len(turns) < 2:
        parser.error("it takes at least two turns, which is about 20 s of speech")
    sets = make_sets(turns, noises(arguments.noise))
    systems = _systems(arguments.systems, arguments.strengths)
    references = {name: transcribe(name, turns, arguments.cache) for name in RECOGNISERS}
    with Report(arguments.json) as report:
        for name in arguments.sets:
            rows = measure(references, sets[name], systems, arguments.cache)
            report.table(f"{name}, {len(turns)} turns", rows)


if __name__ == "__main__":
    main()
