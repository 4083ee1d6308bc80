"""Draw the pictures in docs/images, from the demo clips and the gain rules.

python -m tools.make_figures
"""

from pathlib import Path

from matplotlib.figure import Figure

import rtmask
from benchmarks.corpus import Signal
from benchmarks.papers.figures import gain_curves
from rtmask.cli.demo import load_clip
from rtmask.files import plot

_FOLDER = Path(__file__).parent.parent / "docs" / "images"


def _compare(signals: dict[str, Signal], rate: int) -> Figure:
    return plot.draw(
        {
            name: plot.summarise([audio[:, None]], len(audio), rate)
            for name, audio in signals.items()
        }
    )


def main() -> None:
    (fan, rate), (typing, _) = load_clip("fan"), load_clip("typing")
    presets = {
        f"fan, {name}": rtmask.denoise(fan, rate, preset=name) for name in ("paper", "default")
    }
    presets |= {
        f"typing, {name}": rtmask.denoise(typing, rate, preset=name)
        for name in ("default", "neural")
    }
    figures = {
        "before-after": _compare({"before": fan, "after": presets["fan, default"]}, rate),
        "presets": _compare(presets, rate),
        "gain-curves": gain_curves(),
    }
    _FOLDER.mkdir(exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(_FOLDER / f"{name}.png", dpi=80)


if __name__ == "__main__":
    main()
