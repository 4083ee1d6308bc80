"""The network in PyTorch. `rtmask/neural/` holds the same one, for use.

Values are (frames, clips, places, channels).
"""

import torch
from torch import Tensor, nn, relu
from torch.nn import functional

from rtmask.neural.bands import (
    BANDS,
    CONTEXT_BANDS,
    FEATURES,
    GROUPS,
    HEADS,
    PLACES,
    TERMS,
    TREBLE_BANDS,
)

State = list[Tensor]
"""Each LSTM's output and cells, as (2, 1, rows, width). Running the network moves it on."""

_GROUP_WIDTH, _OVERALL_WIDTH = 32, 192


class Across(nn.Linear):
    """A layer over each place and its two neighbours."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(3 * inputs, outputs)

    def forward(self, values: Tensor) -> Tensor:
        kernel = self.weight.view(self.out_features, 1, 3, -1)
        if spare := -values.shape[-1] % 8:  # a GPU's fast convolutions take whole eights
            values, kernel = (functional.pad(part, (0, spare)) for part in (values, kernel))
        values, kernel = values.movedim(-1, 1), kernel.movedim(-1, 1)
        return torch.conv2d(values, kernel, self.bias, padding=(0, 1)).movedim(1, -1)


class Memory(nn.LSTM):
    """An LSTM over time, shared by all places."""

    def remember(self, values: Tensor, state: Tensor) -> Tensor:
        rows = values.flatten(1, -2)
        if values.is_cuda and self.input_size == self.hidden_size in (32, 64):
            from .fused_lstm import FusedLstm

            bias = self.bias_ih_l0 + self.bias_hh_l0
            output = FusedLstm.apply(rows, self.weight_ih_l0, self.weight_hh_l0, bias, state)
        else:
            output, held = self(rows, tuple(state.clone()))
            state.copy_(torch.stack(held).detach())
        return output.view(*values.shape[:-1], -1)

    def blank(self, rows: int) -> Tensor:
        dtype = torch.float16 if self.weight_hh_l0.is_cuda else torch.float32
        return self.weight_hh_l0.new_zeros(2, 1, rows, self.hidden_size, dtype=dtype)


class Block(nn.Module):
    """Each place remembers its own past, and then attends to the others in the same frame."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.memory = Memory(channels, channels)
        self.ask, self.tell = nn.Linear(channels, 3 * channels), nn.Linear(channels, channels)
        with torch.no_grad():
            self.tell.weight *= 0.3

    def forward(self, values: Tensor, state: Tensor) -> Tensor:
        return self._attend(values, self.memory.remember(values, state))

    @torch.compile(dynamic=False)
    def _attend(self, values: Tensor, remembered: Tensor) -> Tensor:
        values = values + remembered
        normal = functional.rms_norm(values.float(), values.shape[-1:], eps=1e-3)
        asked = self.ask(normal).flatten(0, 1).unflatten(-1, (3, HEADS, -1))
        q, k, v = (part.transpose(1, 2) for part in asked.unbind(2))
        if values.is_cuda:
            heard = functional.scaled_dot_product_attention(q, k, v)
        else:  # where that call's gradient is ten times as slow in bfloat16
            heard = torch.softmax((q * q.shape[-1] ** -0.5) @ k.mT, -1) @ v
        return values + self.tell(heard.transpose(1, 2).reshape(values.shape))


def _in_parts(values: Tensor, count: int) -> Tensor:
    return values.reshape(*values.shape[:2], count, -1)


class Network(nn.Module):
    """Blocks that are shared along frequency, before and after an LSTM that hears all of it."""

    def __init__(self, channels: int, blocks: int) -> None:
        super().__init__()
        group = PLACES // GROUPS * channels
        self.entry = Across(BANDS // PLACES * (FEATURES + 1), channels)
        self.position = nn.Parameter(0.1 * torch.randn(PLACES * channels))
        self.blend, self.join, self.refine = (Across(channels, channels) for _ in range(3))
        self.blocks = nn.ModuleList(Block(channels) for _ in range(blocks))
        self.gather, self.scatter = nn.Linear(group, _GROUP_WIDTH), nn.Linear(_GROUP_WIDTH, group)
        self.overall = Memory(GROUPS * _GROUP_WIDTH, _OVERALL_WIDTH)
        self.answer = nn.Linear(_OVERALL_WIDTH, GROUPS * _GROUP_WIDTH)
        self.shortcut = nn.Linear(channels, channels)
        self.exit = nn.Linear(channels, BANDS // PLACES * TERMS)
        self.detect = nn.Linear(_OVERALL_WIDTH, 1)
        with torch.no_grad():
            self.exit.weight *= 0.3
            self.exit.bias.view(-1, TERMS)[:, 1:] = 0.4

    def blank(self, clips: int) -> State:
        shared = [block.memory.blank(clips * PLACES) for block in self.blocks]
        return [self.overall.blank(clips), *shared]

    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, Tensor]:
        """From each band's features and `nearest` to its terms, and the log odds of speech."""
        early = self._enter(inputs)
        main = self.blocks[0](early, state[1])
        overall = self.overall.remember(self.gather(_in_parts(main, GROUPS)).flatten(2), state[0])
        main = self._join(main, overall)
        for block, held in zip(self.blocks[1:], state[2:], strict=True):
            main = block(main, held)
        return self._leave(main, early), self.detect(overall)[..., 0]

    @torch.compile(dynamic=False)
    def _enter(self, inputs: Tensor) -> Tensor:
        early = self.entry(_in_parts(inputs, PLACES))
        early = relu(early + self.position.view(PLACES, -1).to(early.dtype))
        return (early + relu(self.blend(early))).contiguous()

    @torch.compile(dynamic=False)
    def _join(self, main: Tensor, overall: Tensor) -> Tensor:
        advice = self.scatter(_in_parts(self.answer(overall), GROUPS))
        return relu(self.join(main) + _in_parts(advice, PLACES)).contiguous()

    @torch.compile(dynamic=False)
    def _leave(self, main: Tensor, early: Tensor) -> Tensor:
        return _in_parts(self.exit(relu(self.refine(main) + self.shortcut(early))), BANDS)


class Treble(nn.Module):
    """The small network for the bands above 8 kHz. Each band is a place."""

    def __init__(self, channels: int = 24) -> None:
        super().__init__()
        self.entry = Across(FEATURES + 2 * CONTEXT_BANDS, channels)
        self.position = nn.Parameter(0.1 * torch.randn(TREBLE_BANDS * channels))
        self.memory = Memory(channels, channels)
        self.refine, self.exit = Across(channels, channels), nn.Linear(channels, TERMS)

    def blank(self, clips: int) -> State:
        return [self.memory.blank(clips * TREBLE_BANDS)]

    def forward(self, inputs: Tensor, state: State) -> Tensor:
        main = relu(self.entry(inputs) + self.position.view(TREBLE_BANDS, -1))
        main = main + self.memory.remember(main, state[0])
        return self.exit(main + relu(self.refine(main)))
