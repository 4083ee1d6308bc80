"""Draw the pictures in docs/images, from the demo clips and the gain rules.

python -m tools.make_figures
"""

from pathlib import Path

import rtmask
from benchmarks.papers.figures import gain_curves, side_by_side
from rtmask.clips import load_clip

_FOLDER = Path(__file__).parent.parent / "docs" / "images"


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
        "before-after": side_by_side({"before": fan, "after": presets["fan, default"]}, rate),
        "presets": side_by_side(presets, rate),
        "gain-curves": gain_curves(),
    }
    _FOLDER.mkdir(exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(_FOLDER / f"{name}.png", dpi=80)


if __name__ == "__main__":
    main()
