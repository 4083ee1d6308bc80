"""Reads a weights file, and puts its numbers in the order in which the layers read them.

The file has each matrix as int8, with a scale and a bias for each output. Its shapes size the
network. All streams share what is loaded.
"""

import functools
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..jit.lanes import LANES
from ..jit.products import LINE, MOST_ROWS, ONE
from ..jit.structs import Arena

FOLDER = resources.files("rtmask") / "data"

Order = tuple[int, ...] | None
"""The stored outputs or inputs, in the order in which they are wanted."""


class Matrix(NamedTuple):
    outputs: int
    pairs: int  # of inputs
    weights: NDArray[Any]
    scale: NDArray[np.float32]
    bias: NDArray[np.float32]


def turned(shape: tuple[int, ...], axes: tuple[int, ...]) -> tuple[int, ...]:
    """The order that reads an array of this shape along these axes."""
    return tuple(np.arange(np.prod(shape)).reshape(shape).transpose(axes).ravel().tolist())


@functools.cache
def stored(network: str) -> dict[str, NDArray[Any]]:
    with (FOLDER / f"{network}.npz").open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


@functools.cache
def matrix(
    network: str,
    name: str,
    *,
    is_shared: bool,
    outputs: Order = None,
    inputs: Order = None,
    factor: float = 1,
) -> Matrix:
    """A layer whose results are `factor` times the file's, to run at many places or at one."""
    weights, scale, bias = (
        stored(network)[f"{name}.{part}"] for part in ("weight", "scale", "bias")
    )
    rows, columns = list(outputs or range(len(weights))), list(inputs or range(weights.shape[1]))
    group = MOST_ROWS if is_shared else LINE.vectors * LANES
    spare = 0, -len(rows) % group
    weights = np.pad(weights[rows][:, columns], (spare, (0, 0)))
    if is_shared:
        ordered = weights.astype(np.int16)
    else:
        ordered = weights.reshape(-1, group, len(columns) // 2, 2).transpose(0, 2, 1, 3)
    scale, bias = (np.pad(values[rows] * factor, spare) for values in (scale / ONE, bias))
    return Matrix(len(weights), len(columns) // 2, *map(_aligned, (ordered, scale, bias)))


def _aligned(values: NDArray[Any]) -> NDArray[Any]:
    return Arena(np.frombuffer(values.tobytes(), np.uint8)).memory.view(values.dtype)
