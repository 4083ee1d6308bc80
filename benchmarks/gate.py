"""How well `speech_probability` gates a turn detector.

A turn starts after 0.2 s above 0.5, and ends after 0.2 s below. Starts are counted on each
recording's noise alone. Clear speech is a 10 ms block within 30 dB of the loud ones that is also
louder than the noise, and it is missed if the gate is shut.
"""

import argparse
from pathlib import Path

import rtmask
from corpus.reading import audio_files, read
from corpus.turns import score_gate

from .report import Report, Row, add_json_option


def measure(corpus: Path, preset: str, rate: int = 16000) -> Row:
    """`corpus` has `clean/` and `noisy/`, with the same names in each."""
    paths = audio_files(corpus / "noisy")
    pairs = [(read(corpus / "clean" / path.name, rate), read(path, rate)) for path in paths]
    score = score_gate([(clean, noisy - clean, rate) for clean, noisy in pairs], preset)
    return {
        "preset": preset,
        "false starts": score.starts,
        "a minute": score.starts / score.minutes,
        "% open on noise": 100 * score.open_share,
        "% of clear speech missed": 100 * score.missed_share,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gate", description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR")
    parser.add_argument("--presets", nargs="+", choices=rtmask.PRESETS, default=[*rtmask.PRESETS])
    parser.add_argument("--rate", type=int, default=16000)
    add_json_option(parser)
    arguments = parser.parse_args()
    with Report(arguments.json) as report:
        rows = [measure(arguments.corpus, preset, arguments.rate) for preset in arguments.presets]
        report.table(f"The speech gate on {arguments.corpus.name}", rows)


if __name__ == "__main__":
    main()
