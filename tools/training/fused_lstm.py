"""An LSTM over thousands of narrow rows, with each direction's whole loop in one GPU kernel.

cuDNN launches kernels for every step, which takes several times as long at this shape.
Tensors are (steps, rows, width), and the gates are in PyTorch's order.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_ROWS_PER_PROGRAM = 32


@triton.jit
def _squash(x):
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def _load_four(pointers, apart):
    first, second = tl.load(pointers), tl.load(pointers + apart)
    return first, second, tl.load(pointers + 2 * apart), tl.load(pointers + 3 * apart)


@triton.jit
def _gate(index: tl.constexpr, x, output, from_input, from_output, biases):
    return tl.dot(output, from_output[index], tl.dot(x, from_input[index])) + biases[index]


@triton.jit
def _through_weights(slopes, weights):
    summed = tl.dot(slopes[1], weights[1], tl.dot(slopes[0], weights[0]))
    return tl.dot(slopes[3], weights[3], tl.dot(slopes[2], weights[2], summed))


@triton.jit
def _run_forward(
    inputs,
    input_weights,
    output_weights,
    bias,
    outputs,
    cells,
    gates,
    steps: tl.constexpr,
    rows: tl.constexpr,
    width: tl.constexpr,
    tile_rows: tl.constexpr,
):
    """`outputs` and `cells` have one step more: the first holds the state to start from."""
    unit = tl.arange(0, width)[None, :]
    row = (tl.program_id(0) * tile_rows + tl.arange(0, tile_rows)[:, None]).to(tl.int64)
    transposed = unit * width + tl.arange(0, width)[:, None]
    from_input = _load_four(input_weights + transposed, width * width)
    from_output = _load_four(output_weights + transposed, width * width)
    biases = _load_four(bias + unit, width)
    output = tl.load(outputs + row * width + unit)
    cell = tl.load(cells + row * width + unit).to(tl.float32)
    for step in range(steps):
        here = (row + step * rows) * width
        x = tl.load(inputs + here + unit)
        admit = tl.sigmoid(_gate(0, x, output, from_input, from_output, biases))
        keep = tl.sigmoid(_gate(1, x, output, from_input, from_output, biases))
        fresh = _squash(_gate(2, x, output, from_input, from_output, biases))
        show = tl.sigmoid(_gate(3, x, output, from_input, from_output, biases))
        cell = keep * cell + admit * fresh
        output = (show * _squash(cell)).to(tl.float16)
        opened = admit, keep, fresh, show
        for index in tl.static_range(4):
            tl.store(gates + 4 * here + index * width + unit, opened[index].to(tl.float16))
        tl.store(outputs + here + rows * width + unit, output)
        tl.store(cells + here + rows * width + unit, cell.to(tl.float16))


@triton.jit
def _run_backward(
    output_slopes,
    input_weights,
    output_weights,
    cells,
    gates,
    gate_slopes,
    input_slopes,
    steps: tl.constexpr,
    rows: tl.constexpr,
    width: tl.constexpr,
    tile_rows: tl.constexpr,
):
    unit = tl.arange(0, width)[None, :]
    row = (tl.program_id(0) * tile_rows + tl.arange(0, tile_rows)[:, None]).to(tl.int64)
    straight = tl.arange(0, width)[:, None] * width + unit
    to_input = _load_four(input_weights + straight, width * width)
    to_output = _load_four(output_weights + straight, width * width)
    output_slope = tl.zeros((tile_rows, width), tl.float32)
    cell_slope = tl.zeros((tile_rows, width), tl.float32)
    cell = tl.load(cells + (row + steps * rows) * width + unit).to(tl.float32)
    for done in range(steps):
        here = (row + (steps - 1 - done) * rows) * width
        opened = _load_four(gates + 4 * here + unit, width)
        admit, keep = opened[0].to(tl.float32), opened[1].to(tl.float32)
        fresh, show = opened[2].to(tl.float32), opened[3].to(tl.float32)
        shown = _squash(cell)
        cell = tl.load(cells + here + unit).to(tl.float32)
        output_slope += tl.load(output_slopes + here + unit).to(tl.float32)
        cell_slope += output_slope * show * (1 - shown * shown)
        slopes = (
            (cell_slope * fresh * admit * (1 - admit)).to(tl.float16),
            (cell_slope * cell * keep * (1 - keep)).to(tl.float16),
            (cell_slope * admit * (1 - fresh * fresh)).to(tl.float16),
            (output_slope * shown * show * (1 - show)).to(tl.float16),
        )
        for index in tl.static_range(4):
            tl.store(gate_slopes + 4 * here + index * width + unit, slopes[index])
        tl.store(input_slopes + here + unit, _through_weights(slopes, to_input).to(tl.float16))
        output_slope = _through_weights(slopes, to_output)
        cell_slope *= keep


def _launch(kernel: Any, *tensors: Tensor) -> None:
    steps, rows, width = tensors[0].shape
    if rows % _ROWS_PER_PROGRAM:
        raise ValueError(f"the rows must be a multiple of {_ROWS_PER_PROGRAM}, not {rows}")
    programs = (rows // _ROWS_PER_PROGRAM,)
    kernel[programs](*tensors, steps, rows, width, _ROWS_PER_PROGRAM, num_warps=width // 8)


class FusedLstm(torch.autograd.Function):
    """`apply(inputs, input_weights, output_weights, bias, state)` also moves `state` on."""

    @staticmethod
    def forward(context: Any, *arguments: Tensor) -> Tensor:
        inputs, input_weights, output_weights, bias, state = arguments
        inputs, weights = inputs.half().contiguous(), (input_weights.half(), output_weights.half())
        steps, rows, width = inputs.shape
        outputs, cells = history = inputs.new_empty(2, steps + 1, rows, width)
        gates = inputs.new_empty(steps, rows, 4 * width)
        history[:, :1] = state
        _launch(_run_forward, inputs, *weights, bias, outputs, cells, gates)
        state.copy_(history[:, -1:])
        context.saved = inputs, weights, outputs, cells, gates
        return outputs[1:]

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights, outputs, cells, gates = context.saved
        del context.saved
        gate_slopes, input_slopes = torch.empty_like(gates), torch.empty_like(inputs)
        output_slopes = slopes[0].half().contiguous()
        _launch(_run_backward, output_slopes, *weights, cells, gates, gate_slopes, input_slopes)
        # Summed a step at a time, which keeps each sum inside float16's range.
        weight_slopes = (
            (gate_slopes.mT @ x).sum(0, dtype=torch.float32) for x in (inputs, outputs[:-1])
        )
        return input_slopes, *weight_slopes, gate_slopes.sum((0, 1), dtype=torch.float32), None
