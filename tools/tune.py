"""Searches the constants of `default` and `low-latency` with CMA-ES, from their present values.

The same seed and corpora give the same result. A search's best can break a promise that no aim
measures, so run the tests before keeping it.
"""

import argparse
from pathlib import Path

import cma
import numpy as np

from corpus.scenes import scenes

from . import aims
from .constants import Constants

_SOUND_STAGES = ("guarded_mcra", "opening", "cautious_directed", "cepstral_smoothing", "shaping")
_SOUND_MODULES = ["pipeline", *(f"stages.{name}" for name in (*_SOUND_STAGES, "clean_speech"))]
# Each aim, the modules whose constants it searches, and its scenes' count and seconds.
_SEARCHES = {
    "sound": (aims.sound, _SOUND_MODULES, 60, 6),
    "opening": (aims.opening, ["stages.opening"], 300, 4),
    "gate": (aims.gate, ["stages.voice_gate"], 240, 10),
}
# For each squared natural log of a change, so that a constant moves only where that pays.
_COST_OF_CHANGE = 0.05


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.tune", description=__doc__)
    add = parser.add_argument
    add("--corpus", type=Path, nargs="+", required=True, metavar="DIR", help="has speech/, noise/")
    add("--aim", choices=_SEARCHES, default="sound")
    add("--only", default="", metavar="TEXT", help="search the constants whose names hold this")
    add("--trials", type=int, default=1000)
    add("--scenes", type=int, help="how many to score each trial on")
    add("--spread", type=float, default=0.2, help="of the first trials, in natural log")
    add("--seed", type=int, default=1)
    add("--write", action="store_true", help="put the best values in the source")
    return parser.parse_args()


def main() -> None:
    arguments = _parse()
    aim, modules, count, seconds = _SEARCHES[arguments.aim]
    constants = Constants(f"rtmask.{name}" for name in modules)
    material = list(scenes(arguments.corpus, arguments.scenes or count, seconds, arguments.seed))
    free = np.array([arguments.only in name for name in constants.names])
    # An average that moved more than the whole way would overshoot.
    is_share = np.array([name.endswith(("_STEP", "_SHARE")) for name in constants.names])
    highest = np.where(is_share, np.maximum(constants.shipped, 1), np.inf)

    def values_for(changes: np.ndarray) -> list[float]:
        values = constants.shipped.copy()
        values[free] *= np.exp(changes)
        return [float(f"{value:.3g}") for value in np.minimum(values, highest)]

    def loss(changes: np.ndarray, *, show: bool = False) -> float:
        constants.apply(values_for(changes))
        verdicts = {preset: aim(material, preset) for preset in aims.PRESETS}
        for preset, verdict in verdicts.items() if show else ():
            print(preset, *(f"{name}: {x:.3f}" for name, x in verdict.figures.items()), sep="; ")
        mean = np.mean([verdict.loss for verdict in verdicts.values()])
        return float(mean + _COST_OF_CHANGE * changes @ changes)

    unchanged = np.zeros(free.sum())
    shipped_loss = loss(unchanged, show=True)
    options = {"seed": arguments.seed, "maxfevals": arguments.trials, "verb_disp": 5, "verb_log": 0}
    found = cma.CMAEvolutionStrategy(unchanged, arguments.spread, options).optimize(loss).result
    best = found.xbest if found.fbest < shipped_loss else unchanged
    loss(best, show=True)
    for name, old, new in zip(constants.names, constants.shipped, values_for(best), strict=True):
        if new != old:
            print(f"{name}: {old:g} -> {new:g}")
    if arguments.write:
        constants.write()


if __name__ == "__main__":
    main()
