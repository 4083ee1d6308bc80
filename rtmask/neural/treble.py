"""The small network for the bins above 8 kHz, which tells a fricative there from a click.

It never informs the main one, so the sound below 8 kHz is the same at every rate.
"""

from ..jit.compiler import address_of, call, kernel
from ..jit.lanes import LANES, maximum, total
from ..jit.structs import Address, Arena, Row, Struct
from .bands import BINS_PER_TREBLE_BAND, CONTEXT_BANDS, FEATURES, TERMS, TREBLE_BANDS, WIDE_BINS
from .features import OVER_LEVEL
from .layers import LINE_STEP, Layer, apply, new_layer, pack
from .memory import Memory, new_memory, remember
from .weights import matrix, stored

_INPUTS = FEATURES + 2 * CONTEXT_BANDS


class Treble(Struct):
    pack: Address
    channels: int
    entry: Layer
    memory: Memory
    refine: Layer
    exit: Layer
    position: Row
    main: Row
    sums: Row
    packed: Row


def new_treble(arena: Arena, network: str) -> Treble:
    channels = len(stored(network)["treble.entry.bias"])
    state = arena.new(Treble, row_length=4 * channels * TREBLE_BANDS)
    state.pack, state.channels = Address(address_of(pack)), channels
    for name, taps in {"entry": 3, "refine": 3, "exit": 1}.items():
        weights = matrix(network, f"treble.{name}", is_shared=True)
        setattr(state, name, new_layer(arena, weights, TREBLE_BANDS, taps))
    gates = matrix(network, "treble.memory", is_shared=True)
    state.memory = new_memory(arena, gates, TREBLE_BANDS)
    state.fill(position=stored(network)["treble.position"].reshape(TREBLE_BANDS, -1).T)
    return state


def run_treble(state: Treble, features: Row, log_snr: Row, terms: Row, bins: int) -> None:
    """Fill `terms` from 8 kHz up. It and `features` hold rows of `bins`."""
    main, sums, packed, memory = state.main, state.sums, state.packed, state.memory
    for index in range(FEATURES):
        for band in range(TREBLE_BANDS):
            mean = _band_mean(features + index * bins, band)
            sums.values[index * TREBLE_BANDS + band] = mean
    for band in range(CONTEXT_BANDS):
        told = sums + (FEATURES + band) * TREBLE_BANDS
        told[0] = _band_mean(features + OVER_LEVEL * bins, band - CONTEXT_BANDS)
        told[CONTEXT_BANDS * TREBLE_BANDS] = _band_mean(log_snr, band - CONTEXT_BANDS) * 0.25
    call(state.pack, sums, _INPUTS, TREBLE_BANDS, packed)

    channels, size = state.channels, state.channels * TREBLE_BANDS
    apply(state.entry, packed, sums)
    for n in range(0, size, LANES):
        main[n] = maximum(sums[n] + state.position[n], 0.0)
    call(state.pack, main, channels, TREBLE_BANDS, memory.packed)
    remember(memory, sums)
    call(
        state.pack, memory.output, channels, TREBLE_BANDS, memory.packed + channels // 2 * LINE_STEP
    )
    for n in range(0, size, LANES):
        main[n] += memory.output[n]
    call(state.pack, main, channels, TREBLE_BANDS, packed)
    apply(state.refine, packed, sums)
    for n in range(0, size, LANES):
        main[n] += maximum(sums[n], 0.0)
    call(state.pack, main, channels, TREBLE_BANDS, packed)
    apply(state.exit, packed, sums)

    for term in range(TERMS):
        for k in range(WIDE_BINS, bins, LANES):
            band = min((k - WIDE_BINS) // BINS_PER_TREBLE_BAND, TREBLE_BANDS - 1)
            terms[term * bins + k] = sums.values[term * TREBLE_BANDS + band]


@kernel
def _band_mean(row: Row, band: int) -> float:
    return total(row[WIDE_BINS + band * BINS_PER_TREBLE_BAND]) * (1 / BINS_PER_TREBLE_BAND)
