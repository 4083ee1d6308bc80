"""Train the `neural` preset's network. Run it again to resume.

python -m tools.train --corpus DIR --checkpoint run.pt --weights rtmask/data/network.npz
"""

import argparse
import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from rtmask.files.writing import appearing_whole

from .training.examples import CLIP_FRAMES, WIDTH, fill_examples, parts_of
from .training.loss import Losses
from .training.mixing import Sources, load_sources
from .training.model import Network, State, export

# A round makes new clips and goes through them, a second at a time.
_BATCHES, _STEP_FRAMES = 4, 100
_PIECE = 16  # the clips that a worker makes at once
_WARM_UP_ROUNDS, _ROUNDS_BETWEEN_SAVES = 3, 25
# Keeps gradients inside float16's range. Neither optimiser depends on their scale.
_LOSS_SCALE = 256.0
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_WORKERS = max((os.cpu_count() or 1) - 2, 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="holds speech/, noise/ and rir/")
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--weights", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=475)
    parser.add_argument("--batch", type=int, default=128, help="a multiple of 4")
    parser.add_argument("--passes", type=int, default=2, help="how often each clip is used")
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument(
        "--loss-weights", type=float, nargs=4, default=[0.8, 3.5, 18, 0.1],
        metavar=("SPECTRAL", "LOUDNESS", "ENVELOPE", "DETECTION"),
    )  # fmt: skip
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", type=torch.device, default=_DEVICE, help="cuda or cpu")
    parser.add_argument("--workers", type=int, default=_WORKERS, help="processes that mix examples")
    parser.add_argument("--threads", type=int, default=1, help="for the network, on a CPU")
    return parser.parse_args()


class Pieces(Dataset[Tensor]):
    """Endless examples. A piece depends only on the seed and its number."""

    def __init__(self, sources: Sources, seed: int) -> None:
        self.sources, self.seed = sources, seed
        self.examples = np.zeros((_PIECE, CLIP_FRAMES, WIDTH), np.float32)

    def __getitem__(self, number: int) -> Tensor:
        fill_examples(self.examples, self.sources, np.random.default_rng([self.seed, number]))
        return torch.from_numpy(self.examples).half()


def rounds_of(pieces: Pieces, rounds: range, arguments: argparse.Namespace) -> Iterator[Tensor]:
    count = _BATCHES * arguments.batch // _PIECE
    numbers = range(rounds.start * count, rounds.stop * count)
    pinned = arguments.device.type == "cuda"
    loader = iter(
        DataLoader(pieces, None, sampler=numbers, num_workers=arguments.workers, pin_memory=pinned)
    )
    for _ in rounds:
        yield torch.cat([p.to(arguments.device, non_blocking=True) for p in islice(loader, count)])


def pass_through(
    network: Network, losses: Losses, examples: Tensor, states: list[State]
) -> Iterator[Tensor]:
    """The losses of each step. State is carried on, as in use, and batches take turns."""
    for start in range(0, CLIP_FRAMES, _STEP_FRAMES):
        for clips, state in zip(examples.chunk(_BATCHES), states, strict=True):
            step = clips[:, start : start + _STEP_FRAMES].transpose(0, 1)
            frames = parts_of(step.to(torch.float32, memory_format=torch.contiguous_format))
            with torch.autocast(examples.device.type):
                terms, speech_odds = network(frames.features.contiguous(), state)
            yield losses(terms, speech_odds, frames)


def make_optimisers(network: Network) -> list[torch.optim.Optimizer]:
    named = dict(network.named_parameters())
    outputs = "exit.weight", "detect.weight"
    hidden = {name: p for name, p in named.items() if p.ndim == 2 and name not in outputs}
    others = [p for name, p in named.items() if name not in hidden]
    return [
        torch.optim.Muon(hidden.values(), weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0.01, betas=(0.9, 0.98), fused=True),
    ]


def learn(network: Network, optimisers: list[torch.optim.Optimizer], loss: Tensor) -> None:
    network.zero_grad()
    torch.autograd.backward(loss * _LOSS_SCALE)
    torch.nn.utils.clip_grad_norm_(network.parameters(), _LOSS_SCALE)
    for parameter in network.parameters():
        parameter.grad.nan_to_num_(0)  # a step that overflowed teaches nothing
    for optimiser in optimisers:
        optimiser.step()


def main() -> None:
    arguments = parse_arguments()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(arguments.seed)
    voices = arguments.checkpoint.with_suffix(".voices")
    training = Pieces(load_sources(arguments.corpus, voices, held_out=False), arguments.seed)
    held_out = Pieces(load_sources(arguments.corpus, voices, held_out=True), 0)
    held_out[0]  # compiled once here, not in every worker
    (validation,) = rounds_of(held_out, range(1), arguments)

    network, losses = Network().to(arguments.device), Losses().to(arguments.device)
    optimisers = make_optimisers(network)
    parts: list[Network | torch.optim.Optimizer] = [network, *optimisers]
    done = 0
    if arguments.checkpoint.exists():
        done, saved = torch.load(arguments.checkpoint, arguments.device)
        for part, state in zip(parts, saved, strict=True):
            part.load_state_dict(state)

    weights = torch.tensor(arguments.loss_weights, device=arguments.device)
    # One batch never starts afresh, so that the state stays sound however long a stream runs.
    endless: State = {}
    rounds, started = range(done + 1, arguments.rounds + 1), time.monotonic()
    for number, examples in zip(rounds, rounds_of(training, rounds, arguments), strict=True):
        pace = min(number / _WARM_UP_ROUNDS, 1 - (number - 1) / arguments.rounds)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = arguments.learning_rate * pace
        seen = []
        for turn in range(arguments.passes):
            states = [endless, *({} for _ in range(_BATCHES - 1))]
            regrouped = examples.roll(turn * arguments.batch * 3 // 2, 0)
            for loss in pass_through(network, losses, regrouped, states):
                learn(network, optimisers, loss @ weights)
                seen.append(loss.detach())

        if number % _ROUNDS_BETWEEN_SAVES == 0 or number == arguments.rounds:
            blank: list[State] = [{} for _ in range(_BATCHES)]
            checked = [loss.detach() for loss in pass_through(network, losses, validation, blank)]
            means = [torch.stack(steps).mean(0).cpu().numpy().round(4) for steps in (seen, checked)]
            elapsed = time.monotonic() - started
            print(f"round {number}, {elapsed:.0f} s: {means[0]}, held out {means[1]}", flush=True)
            with appearing_whole(arguments.checkpoint, overwrite=True) as unfinished:
                torch.save((number, [part.state_dict() for part in parts]), unfinished)
            export(network, arguments.weights)


if __name__ == "__main__":
    main()
