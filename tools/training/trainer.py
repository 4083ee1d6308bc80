"""Takes a model through rounds of new clips, a stretch at a time, carrying its state on."""

import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .optimiser import Optimiser

# Short clips teach how a stream starts, and long ones how it goes on.
_CLIP_SECONDS = 5, 5, 5, 20
_BATCHES = 4
_STEPS_BEFORE_CAPTURE = 3
_WARM_UP_ROUNDS, _DECAYING_SHARE = 4, 0.85
_SECONDS_BETWEEN_SAVES = 30


class Schedule(NamedTuple):
    rounds: int
    learning_rate: float
    minutes: float = math.inf


class Trainer:
    """On a GPU a step is captured once as a CUDA graph, and then replayed."""

    def __init__(self, lesson: Any, batch: int, steps_per_second: int, seed: int) -> None:
        self._lesson, self._batch, self._steps_per_second = lesson, batch, steps_per_second
        self._seed, self._optimiser = seed, Optimiser(lesson.model)
        # This batch never starts afresh, so that the state stays sound however long a stream runs.
        self._endless = lesson.model.blank(batch)
        self._state = lesson.model.blank(batch)
        self._shown: Any = None
        self._summed = torch.zeros_like(lesson.weights)
        self._graph: torch.cuda.CUDAGraph | None = None
        self._steps_taken = 0

    def train(self, schedule: Schedule, checkpoint: Path) -> None:
        done, spent = self._restore(checkpoint) if checkpoint.exists() else (0, 0.0)
        saved_at, seen = time.monotonic(), []
        started = saved_at - spent

        def share_left() -> float:
            return 1 - max(done / schedule.rounds, spent / 60 / schedule.minutes)

        while share_left() > 0:
            pace = min((done + 1) / _WARM_UP_ROUNDS, share_left() / _DECAYING_SHARE, 1)
            seen.append(self._run_round(done, schedule.learning_rate * pace).cpu())
            done, spent = done + 1, time.monotonic() - started
            if time.monotonic() > saved_at + _SECONDS_BETWEEN_SAVES or share_left() <= 0:
                means = torch.stack(seen).mean(0).numpy().round(4)
                print(f"{checkpoint.stem}: round {done}, {spent:.0f} s, losses {means}", flush=True)
                self._save(checkpoint, done, spent)
                saved_at, seen = time.monotonic(), []

    def _save(self, checkpoint: Path, done: int, spent: float) -> None:
        unfinished = checkpoint.with_suffix(".part")
        parts = self._lesson.model.state_dict(), self._optimiser.state_dict(), self._endless
        torch.save((done, spent, *parts), unfinished)
        unfinished.replace(checkpoint)

    def _restore(self, checkpoint: Path) -> tuple[int, float]:
        done, spent, model, optimiser, endless = torch.load(checkpoint, "cpu")
        self._lesson.model.load_state_dict(model)
        self._optimiser.load_state_dict(optimiser)
        if endless[0].shape == self._endless[0].shape:
            _copy(self._endless, endless)
        return done, spent

    def _run_round(self, number: int, rate: float) -> Tensor:
        """Gives the mean of each loss."""
        seconds = _CLIP_SECONDS[number % len(_CLIP_SECONDS)]
        seeds = (hash((self._seed, number, index)) % 2**32 for index in range(_BATCHES))
        with torch.no_grad():
            batches = [self._lesson.examples(self._batch, seconds, own) for own in seeds]
        states = [self._endless, *(self._lesson.model.blank(self._batch) for _ in batches[1:])]
        self._optimiser.rate.fill_(rate)
        self._summed.zero_()
        stretches = seconds * self._steps_per_second
        for stretch in range(stretches):
            for batch, state in zip(batches, states, strict=True):
                shown = [part.chunk(stretches, 1)[stretch] for part in batch]
                self._shown = self._shown or type(batch)(*(part.contiguous() for part in shown))
                _copy([*self._shown, *self._state], [*shown, *state])
                self._take_step()
                _copy(state, self._state)
        return self._summed / (stretches * _BATCHES)

    def _take_step(self) -> None:
        if self._summed.is_cuda and self._steps_taken == _STEPS_BEFORE_CAPTURE:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=torch.cuda.current_stream()):
                self._step()
        (self._graph.replay if self._graph else self._step)()
        self._steps_taken += 1

    def _step(self) -> None:
        losses = self._lesson.losses(self._shown, self._state)
        self._optimiser.learn(losses @ self._lesson.weights)
        self._summed += losses.detach().nan_to_num(0)
        for held in self._state:
            held.nan_to_num_(0).clamp_(-50, 50)


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)
