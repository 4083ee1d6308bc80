"""Train the `neural` preset's network. Run it again to resume.

python -m tools.train --corpus DIR --checkpoint run.pt --weights rtmask/data/network.npz
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rtmask.dsp.features import FEATURES

from .training.examples import CLIP_FRAMES, WIDTH, fill_examples
from .training.loss import losses
from .training.mixing import Sources, load_sources
from .training.model import Network, State, export

# A round makes new clips and goes through them once, a second at a time.
_BATCH, _BATCHES, _STEP_FRAMES = 32, 4, 100
_ROUNDS_BETWEEN_SAVES = 25


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="holds speech/, noise/ and rir/")
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--weights", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=1500, help="each is 21 minutes of audio")
    parser.add_argument("--width", type=int, default=192, help="a multiple of 32")
    parser.add_argument("--learning-rate", type=float, default=2e-3)
    parser.add_argument(
        "--loss-weights", type=float, nargs=4, default=[1, 0.5, 6, 0.05],
        metavar=("SPECTRAL", "LOUDNESS", "ENVELOPE", "DETECTION"),
    )  # fmt: skip
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    return parser.parse_args()


def new_examples(examples: Tensor, sources: Sources, *seed: int) -> Tensor:
    fill_examples(examples.numpy(), sources, np.random.default_rng(seed))
    return examples


def pass_through(network: Network, examples: Tensor, states: list[State]) -> Iterator[Tensor]:
    """The losses of each step. State is carried on, as in use, and batches take turns."""
    for start in range(0, CLIP_FRAMES, _STEP_FRAMES):
        for index, clips in enumerate(examples.split(_BATCH)):
            example = clips[:, start : start + _STEP_FRAMES].contiguous()
            with torch.autocast("cpu", torch.bfloat16):
                coefficients, odds, states[index] = network(example[..., :FEATURES], states[index])
            yield _compiled_losses(coefficients, odds, example)


_compiled_losses = torch.compile(losses, dynamic=False)


def make_optimisers(network: Network) -> list[torch.optim.Optimizer]:
    hidden = {n: p for n, p in network.named_parameters() if p.ndim == 2 and "exit" not in n}
    others = [p for name, p in network.named_parameters() if name not in hidden]
    return [
        torch.optim.Muon(hidden.values(), weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0.01, betas=(0.9, 0.98), fused=True),
    ]


def main() -> None:
    arguments = parse_arguments()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(arguments.seed)
    sources = load_sources(arguments.corpus, held_out=False, seed=arguments.seed)
    examples = torch.zeros(_BATCH * _BATCHES, CLIP_FRAMES, WIDTH)
    held_out = load_sources(arguments.corpus, held_out=True, seed=0)
    validation = new_examples(torch.zeros_like(examples), held_out, 0)

    network = Network(arguments.width)
    optimisers = make_optimisers(network)
    parts: list[Network | torch.optim.Optimizer] = [network, *optimisers]
    done, states = 0, [network.blank_state(_BATCH) for _ in range(_BATCHES)]
    if arguments.checkpoint.exists():
        done, states, saved = torch.load(arguments.checkpoint)
        for part, state in zip(parts, saved, strict=True):
            part.load_state_dict(state)

    weights, started = torch.tensor(arguments.loss_weights), time.monotonic()
    for number in range(done + 1, arguments.rounds + 1):
        remaining = 1 - (number - 1) / arguments.rounds
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = arguments.learning_rate * min(number / 3, remaining)
        # One batch never starts afresh, so that the state stays sound however long a stream runs.
        states[1:] = [network.blank_state(_BATCH) for _ in states[1:]]
        new_examples(examples, sources, arguments.seed, number)
        seen = []
        for loss in pass_through(network, examples, states):
            network.zero_grad()
            torch.autograd.backward(loss @ weights)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
            for optimiser in optimisers:
                optimiser.step()
            seen.append(loss.detach())

        if number % _ROUNDS_BETWEEN_SAVES == 0 or number == arguments.rounds:
            blank = [network.blank_state(_BATCH) for _ in range(_BATCHES)]
            checked = [loss.detach() for loss in pass_through(network, validation, blank)]
            means = [torch.stack(steps).mean(0).numpy().round(4) for steps in (seen, checked)]
            print(
                f"round {number}, {time.monotonic() - started:.0f} s:"
                f" {means[0]}, held out {means[1]}"
            )
            unfinished = arguments.checkpoint.with_suffix(".part")
            torch.save((number, states, [part.state_dict() for part in parts]), unfinished)
            unfinished.replace(arguments.checkpoint)
            export(network, arguments.weights)


if __name__ == "__main__":
    main()
