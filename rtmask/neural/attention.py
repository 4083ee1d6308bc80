"""Attention along frequency: each place looks at all the others in the same frame.

    x += W (V softmax(Kᵀ Q / √d))        (Q, K, V) = A x / rms(x),  in each head of d channels

The keys and the values take the place of a layer's weights.
"""

import functools

import numpy as np

from ..jit.compiler import call, kernel
from ..jit.elementary import exp
from ..jit.lanes import LANES, evens, maximum, odds, spread, sqrt
from ..jit.products import ONE, pair
from ..jit.structs import Arena, Row, Struct
from .bands import HEADS, PLACES
from .layers import LINE_STEP, Layer, apply, bounded_pair, new_layer
from .weights import Matrix, matrix

# Queries and keys reach about 50 and shares are at most 1, so each is scaled to suit a pair.
_ASKED_SCALE, _SHARE_SCALE = 0.25, 4.0
_LEAST_POWER = 1e-3


class Attention(Struct):
    channels: int
    ask: Layer
    match: Layer
    mix: Layer
    tell: Layer


def new_attention(arena: Arena, network: str, name: str) -> Attention:
    ask = matrix(network, f"{name}.ask", is_shared=True, factor=_ASKED_SCALE)
    attention = arena.new(Attention)
    attention.channels = 2 * ask.pairs
    attention.ask = new_layer(arena, ask, PLACES)
    attention.tell = new_layer(arena, matrix(network, f"{name}.tell", is_shared=True), PLACES)
    depth = attention.channels // HEADS
    keys = _given_later(PLACES, depth, depth**-0.5 / _ASKED_SCALE**2)
    attention.match = new_layer(arena, keys, PLACES)
    attention.match.output_step, attention.match.pair_step = 1, LINE_STEP
    attention.mix = new_layer(arena, _given_later(depth, PLACES, 1 / _ASKED_SCALE), PLACES)
    return attention


@functools.cache
def _given_later(outputs: int, inputs: int, scale: float) -> Matrix:
    zeros = np.zeros(outputs, np.float32)
    return Matrix(outputs, inputs // 2, zeros, zeros + np.float32(scale / ONE**2), zeros)


def attend(attention: Attention, main: Row, sums: Row, packed: Row, spare: Row) -> None:
    """Update `main`. The other rows are working space."""
    channels, depth = attention.channels, attention.channels // HEADS
    _pack_normalised(main, channels, packed)
    apply(attention.ask, packed, sums)

    size, lines = channels * PLACES, channels // 2 * LINE_STEP
    asked, values, shares = spare, spare + 2 * lines, spare + (2 * lines + size // 2)
    for line in range(channels):
        for n in range(0, PLACES, LANES):
            own = sums + (2 * line * PLACES + n)
            asked[line * LINE_STEP + n] = bounded_pair(own[0], own[PLACES])
    for n in range(0, size // 2, LANES):
        first, second = sums[2 * (size + n)], sums[2 * (size + n) + LANES]
        values[n] = bounded_pair(evens(first, second), odds(first, second))

    inverse_totals = sums + PLACES * PLACES
    for head in range(HEADS):
        start = head * lines // HEADS
        match, mix = attention.match, attention.mix
        call(match.multiply, match, asked + (lines + start), asked + start, sums)
        _soften(sums, shares, inverse_totals)
        call(mix.multiply, mix, values + head * depth * PLACES // 2, shares, sums)
        for line in range(depth // 2):
            for n in range(0, PLACES, LANES):
                own, scale = sums + (2 * line * PLACES + n), inverse_totals[n]
                packed[start + line * LINE_STEP + n] = bounded_pair(
                    own[0] * scale, own[PLACES] * scale
                )

    apply(attention.tell, packed, sums)
    for n in range(0, size, LANES):
        main[n] += sums[n]


@kernel
def _pack_normalised(main: Row, channels: int, packed: Row) -> None:
    for n in range(0, PLACES, LANES):
        even = odd = spread(0.0)
        for line in range(channels // 2):
            own = main + (2 * line * PLACES + n)
            even, odd = even + own[0] * own[0], odd + own[PLACES] * own[PLACES]
        scale = 1.0 / sqrt((even + odd) / channels + _LEAST_POWER)
        for line in range(channels // 2):
            own = main + (2 * line * PLACES + n)
            packed[line * LINE_STEP + n] = pair(own[0] * scale, own[PLACES] * scale)


@kernel
def _soften(scores: Row, shares: Row, inverse_totals: Row) -> None:
    """The softmax over all keys, packed, and what is left to multiply it by."""
    for n in range(0, PLACES, LANES):
        even = odd = scores[n]
        for line in range(PLACES // 2):
            own = scores + (2 * line * PLACES + n)
            even, odd = maximum(own[0], even), maximum(own[PLACES], odd)
        best, summed = maximum(even, odd) - np.log(_SHARE_SCALE), spread(0.0)
        for line in range(PLACES // 2):
            own = scores + (2 * line * PLACES + n)
            even, odd = exp(own[0] - best), exp(own[PLACES] - best)
            shares[line * LINE_STEP + n] = pair(even, odd)
            summed += even + odd
        inverse_totals[n] = 1.0 / summed
