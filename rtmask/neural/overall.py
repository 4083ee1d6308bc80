"""The LSTM that hears the whole spectrum. It advises each place, and says if there is speech."""

from ..jit.compiler import address_of, call
from ..jit.elementary import sigmoid
from ..jit.lanes import LANES, evens, interleave_high, interleave_low, largest, odds, spread
from ..jit.structs import Address, Arena, Row, Struct
from .bands import GROUPS, PLACES
from .layers import LINE_STEP, Layer, apply, new_layer, pack, pack_in_order
from .memory import Memory, new_memory, remember
from .weights import matrix, stored, turned

_MEMBERS = PLACES // GROUPS


class Overall(Struct):
    pack: Address
    pack_in_order: Address
    speech_probability: float
    gather: Layer
    memory: Memory
    answer: Layer
    scatter: Layer
    detect: Layer


def new_overall(arena: Arena, network: str) -> Overall:
    """The file has a group's values side by side. Here a channel's are, so the weights turn."""
    overall = arena.new(Overall)
    overall.pack = Address(address_of(pack))
    overall.pack_in_order = Address(address_of(pack_in_order))
    width, group = stored(network)["gather.weight"].shape
    members = turned((_MEMBERS, group // _MEMBERS // 2, 2), (1, 0, 2))
    gather = matrix(network, "gather", is_shared=True, inputs=members)
    overall.gather = new_layer(arena, gather, GROUPS)

    groups = turned((GROUPS, width), (1, 0))
    inputs = *groups, *range(len(groups), stored(network)["overall.weight"].shape[1])
    overall.memory = new_memory(arena, matrix(network, "overall", is_shared=False, inputs=inputs))
    overall.answer = new_layer(arena, matrix(network, "answer", is_shared=False, outputs=groups))

    members = turned((_MEMBERS, group // _MEMBERS), (1, 0))
    scatter = matrix(network, "scatter", is_shared=True, outputs=members)
    overall.scatter = new_layer(arena, scatter, GROUPS)
    overall.detect = new_layer(arena, matrix(network, "detect", is_shared=False))
    return overall


def advise(overall: Overall, packed: Row, sums: Row, spare: Row, advice: Row) -> None:
    """From `packed`, what to add at each place. `sums` and `spare` are working space."""
    for line in range(overall.gather.pairs // _MEMBERS):
        own, members = packed + line * LINE_STEP, spare + line * _MEMBERS * LINE_STEP
        low, high = evens(own[0], own[LANES]), evens(own[2 * LANES], 0.0)
        members[0], members[2 * LINE_STEP] = evens(low, high), odds(low, high)
        low, high = odds(own[0], own[LANES]), odds(own[2 * LANES], 0.0)
        members[LINE_STEP], members[3 * LINE_STEP] = evens(low, high), odds(low, high)
    apply(overall.gather, spare, sums)

    memory, heard = overall.memory, overall.gather.outputs * GROUPS
    call(overall.pack_in_order, sums, heard, memory.packed)
    remember(memory, sums)
    state = memory.packed + heard // 2
    call(overall.pack_in_order, memory.output, memory.size, state)
    apply(overall.detect, state, sums)
    overall.speech_probability = largest(sigmoid(spread(sums.values[0])))

    apply(overall.answer, state, sums)
    call(overall.pack, sums, overall.gather.outputs, GROUPS, spare)
    apply(overall.scatter, spare, sums)
    for channel in range(overall.scatter.outputs // _MEMBERS):
        members, own = sums + channel * PLACES, advice + channel * PLACES
        first, second, third, fourth = (
            members[0],
            members[GROUPS],
            members[2 * GROUPS],
            members[3 * GROUPS],
        )
        even, odd = interleave_low(first, third), interleave_low(second, fourth)
        own[0], own[LANES] = interleave_low(even, odd), interleave_high(even, odd)
        own[2 * LANES] = interleave_low(
            interleave_high(first, third), interleave_high(second, fourth)
        )
