"""Make a weights file, from nothing or from another. Run the same command again to resume.

python -m tools.train large --corpus DIR [DIR ...] --folder run
"""

import argparse
import math
from pathlib import Path
from typing import NamedTuple

import torch

from .training import weights
from .training.model import Network, Treble
from .training.recordings import load_library
from .training.trainer import Schedule, Trainer
from .training.treble_lesson import TrebleLesson
from .training.wideband_lesson import WidebandLesson


class Recipe(NamedTuple):
    channels: int
    blocks: int
    hops_per_frame: int = 2
    steps_per_second: int = 1  # of audio
    nearest_share: float = 0.0  # of the clips


RECIPES = {
    "small": Recipe(32, 2),
    "large": Recipe(64, 3, nearest_share=0.6),
    "low-latency": Recipe(32, 2, hops_per_frame=8, steps_per_second=2),
}
_TREBLE_LEARNING_RATE, _TREBLE_TIME_SHARE = 5e-3, 0.15


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("network", choices=RECIPES)
    add("--corpus", type=Path, nargs="+", required=True, help="with speech*/, noise/ and rir/")
    add("--folder", type=Path, required=True, help="for the prepared audio and the results")
    add("--start", type=Path, help="a weights file to continue from")
    add(
        "--teacher", type=Path, help="a weights file of the same hop, to copy where it does no harm"
    )
    add("--rounds", type=int, default=1000, help="of the main network; each is about 35 steps")
    add("--treble-rounds", type=int, default=60, help="of the network above 8 kHz")
    add("--minutes", type=float, default=math.inf, help="for the main rounds; treble adds 15%%")
    add("--batch", type=int, default=96, help="clips in a step; on a GPU, an even number")
    add("--learning-rate", type=float, default=2e-3)
    add("--seed", type=int, default=1)
    add("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    return parser.parse_args()


def prepare_torch(device: torch.device) -> None:
    if device.type == "cuda":
        torch.set_float32_matmul_precision("high")
        torch.backends.cudnn.benchmark = True
        torch.cuda.set_stream(torch.cuda.Stream())  # a graph cannot be captured on the default one
    else:
        torch.set_flush_denormal(True)
        torch.compiler.set_stance("force_eager")


def main() -> None:
    arguments = parse_arguments()
    name, folder, recipe = arguments.network, arguments.folder, RECIPES[arguments.network]
    library = load_library(arguments.corpus, folder / "library")
    prepare_torch(arguments.device)
    torch.manual_seed(arguments.seed)
    if arguments.start:
        network, treble = weights.load(arguments.start)
    else:
        network, treble = Network(recipe.channels, recipe.blocks), Treble()
    teacher = arguments.teacher and weights.load(arguments.teacher)[0].to(arguments.device)
    network.to(arguments.device), treble.to(arguments.device)

    def teach(lesson: WidebandLesson | TrebleLesson, part: str, schedule: Schedule) -> None:
        trainer = Trainer(lesson, arguments.batch, recipe.steps_per_second, arguments.seed)
        trainer.train(schedule, folder / f"{name}-{part}.pt")

    if arguments.rounds:
        lesson = WidebandLesson(
            network, library, recipe.hops_per_frame, recipe.nearest_share, teacher
        )
        teach(
            lesson, "main", Schedule(arguments.rounds, arguments.learning_rate, arguments.minutes)
        )
    if arguments.treble_rounds:
        above = TrebleLesson(treble, network, library, recipe.hops_per_frame, recipe.nearest_share)
        minutes = arguments.minutes * _TREBLE_TIME_SHARE
        teach(above, "treble", Schedule(arguments.treble_rounds, _TREBLE_LEARNING_RATE, minutes))
    weights.export(network, treble, folder / f"{name}.npz")
    print(f"wrote {folder / name}.npz")


if __name__ == "__main__":
    main()
