"""libpulse's stream callbacks, which pass the samples to or from a `PaStreamCallback`. Compiled."""

import numpy as np

from ...jit.compiler import call, kernel
from ...jit.structs import Address, Struct, pointer_to

SAMPLES, SIZE, LATENCY, IS_NEGATIVE = range(4)
"""The places in `Relay.answers`."""

_CALLS_PER_LATENCY = 10


class Relay(Struct):
    function: Address
    data: Address
    channels: int
    block: int  # the most samples that one call of the function gets
    underflowed: int
    calls: int
    buffer: Address  # room for a block
    answers: Address  # four int64, for libpulse to write its results in
    peek: Address  # and below: libpulse's functions
    drop: Address
    write: Address
    get_latency: Address


_relay_at, _int64_at = pointer_to(Relay), pointer_to(np.int64)


def on_readable(stream: int, _size: int, address: int) -> None:
    relay = _relay_at(address)
    answers, step = _int64_at(relay.answers), 4 * relay.channels
    while True:
        answers[SIZE] = 0
        call(relay.peek, stream, relay.answers + 8 * SAMPLES, relay.answers + 8 * SIZE)
        count = answers[SIZE] // step
        if not count:
            break
        # A size without samples is a hole in the stream.
        for start in range(0, count if answers[SAMPLES] else 0, relay.block):
            samples, length = answers[SAMPLES] + start * step, min(relay.block, count - start)
            call(relay.function, samples, 0, length, 0, 0, relay.data)
        call(relay.drop, stream)
    _note_latency(relay, stream)


def on_writable(stream: int, size: int, address: int) -> None:
    relay = _relay_at(address)
    step = 4 * relay.channels
    for start in range(0, size // step, relay.block):
        length = min(relay.block, size // step - start)
        call(relay.function, 0, relay.buffer, length, 0, relay.underflowed, relay.data)
        call(relay.write, stream, relay.buffer, length * step, 0, 0, 0)
        relay.underflowed = 0
    _note_latency(relay, stream)


def on_underflow(_stream: int, address: int) -> None:
    _relay_at(address).underflowed = 1


@kernel
def _note_latency(relay: Relay, stream: int) -> None:
    relay.calls += 1
    if relay.calls % _CALLS_PER_LATENCY == 0:
        answers = relay.answers
        call(relay.get_latency, stream, answers + 8 * LATENCY, answers + 8 * IS_NEGATIVE)
