"""The main network, for the bins below 8 kHz. `tools/training/model.py` is its twin in PyTorch."""

import numpy as np

from ..jit.compiler import address_of, call, kernel
from ..jit.lanes import LANES, interleave_high, interleave_low, maximum
from ..jit.structs import Address, Arena, Row, Struct
from .attention import Attention, attend, new_attention
from .bands import BANDS, BINS_PER_BAND, FEATURES, PLACES, SINGLE_BINS, TERMS
from .layers import LINE_STEP, Layer, apply, new_layer, pack, pack_in_order
from .memory import Memory, new_memory, remember
from .overall import Overall, advise, new_overall
from .weights import matrix, stored, turned


class Block(Struct):
    memory: Memory
    attention: Attention


class Wideband(Struct):
    pack: Address
    pack_in_order: Address
    attend: Address
    advise: Address
    channels: int
    block_count: int
    entry: Layer
    blend: Layer
    blocks: Block
    overall: Overall
    join: Layer
    refine: Layer
    shortcut: Layer
    exit: Layer
    position: Row
    inputs: Row  # each feature's bands, and then `nearest` in every band
    main: Row
    sums: Row
    packed: Row
    spare: Row


def new_wideband(arena: Arena, network: str, nearest: bool) -> Wideband:
    arrays, state = stored(network), arena.new(Wideband)
    for function in (pack, pack_in_order, attend, advise):
        setattr(state, function.__name__, Address(address_of(function)))
    channels = state.channels = len(arrays["entry.bias"])
    count = state.block_count = sum(name.endswith(".ask.bias") for name in arrays)

    # A place's two bands make a pair.
    entry = matrix(network, "entry", is_shared=True, inputs=turned((3, 2, FEATURES + 1), (0, 2, 1)))
    state.entry = new_layer(arena, entry, PLACES, taps=3)
    for name, taps in {"blend": 3, "join": 3, "refine": 3, "shortcut": 1, "exit": 1}.items():
        setattr(state, name, new_layer(arena, matrix(network, name, is_shared=True), PLACES, taps))
    state.blocks = arena.new(Block, count)
    for index in range(count):
        block, name = state.blocks[index], f"blocks.{index}"
        block.memory = new_memory(arena, matrix(network, f"{name}.memory", is_shared=True), PLACES)
        block.attention = new_attention(arena, network, name)
    state.overall = new_overall(arena, network)
    state.fill(
        position=arrays["position"].reshape(PLACES, channels).T,
        inputs=np.repeat([0] * FEATURES + [nearest], BANDS),
        main=np.zeros(channels * PLACES),
        sums=np.zeros(4 * channels * PLACES),
        packed=np.zeros(channels // 2 * LINE_STEP),
        spare=np.zeros((2 * channels + PLACES // 2) * LINE_STEP),
    )
    return state


def run_wideband(state: Wideband, features: Row, terms: Row, row_step: int) -> None:
    """From each bin's features to its terms. Both are rows of bins, `row_step` apart."""
    size, main, sums, packed = state.channels * PLACES, state.main, state.sums, state.packed
    _pack_bands(state, features, row_step)
    apply(state.entry, packed, sums)
    for n in range(0, size, LANES):
        main[n] = maximum(sums[n] + state.position[n], 0.0)
    apply(state.blend, _packed(state, main, packed), sums)
    for n in range(0, size, LANES):
        main[n] += maximum(sums[n], 0.0)

    for index in range(state.block_count):
        if index == 1:
            call(state.advise, state.overall, _packed(state, main, packed), sums, state.spare, main)
            apply(state.join, packed, sums)
            for n in range(0, size, LANES):
                main[n] = maximum(main[n] + sums[n], 0.0)
        memory = state.blocks[index].memory
        _packed(state, main, memory.packed)
        remember(memory, sums)
        _packed(state, memory.output, memory.packed + state.channels // 2 * LINE_STEP)
        for n in range(0, size, LANES):
            main[n] += memory.output[n]
        call(state.attend, state.blocks[index].attention, main, sums, packed, state.spare)

    apply(state.refine, _packed(state, main, packed), main)
    apply(state.shortcut, state.blocks.memory.packed, sums)  # what the first block was given
    for n in range(0, size, LANES):
        main[n] = maximum(main[n] + sums[n], 0.0)
    apply(state.exit, _packed(state, main, packed), sums)
    _spread_over_bins(sums, main, terms, row_step)


@kernel
def _packed(state: Wideband, values: Row, packed: Row) -> Row:
    call(state.pack, values, state.channels, PLACES, packed)
    return packed


@kernel
def _pack_bands(state: Wideband, features: Row, row_step: int) -> None:
    for index in range(FEATURES):
        bins, bands = features + index * row_step, state.inputs + index * BANDS
        for k in range(0, SINGLE_BINS, LANES):
            bands[k] = bins[k]
        for band in range(BANDS - SINGLE_BINS):
            own = (bins + (SINGLE_BINS + BINS_PER_BAND * band)).values
            bands.values[SINGLE_BINS + band] = (own[0] + own[1] + own[2]) * np.float32(1 / 3)
    for index in range(FEATURES + 1):
        bands = state.inputs + index * BANDS
        call(state.pack_in_order, bands, BANDS, state.packed + index * LINE_STEP)


@kernel
def _spread_over_bins(by_place: Row, bands: Row, terms: Row, row_step: int) -> None:
    for term in range(TERMS):
        for n in range(0, PLACES, LANES):
            lower, upper = by_place[term * PLACES + n], by_place[(TERMS + term) * PLACES + n]
            bands[2 * n] = interleave_low(lower, upper)
            bands[2 * n + LANES] = interleave_high(lower, upper)
        bins = terms + term * row_step
        for k in range(0, SINGLE_BINS, LANES):
            bins[k] = bands[k]
        for band in range(BANDS - SINGLE_BINS):
            own = (bins + (SINGLE_BINS + BINS_PER_BAND * band)).values
            own[0] = own[1] = own[2] = bands.values[SINGLE_BINS + band]
