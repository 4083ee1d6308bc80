"""The way in from Python: a block's checks and its result's memory, in compiled code.

It takes only what needs no conversion, and gives None for the rest. `Denoiser` then converts the
block or explains what is wrong with it.
"""

import numpy as np

from ..jit.compiler import call, kernel
from ..jit.python import (
    C_ORDER,
    TYPED_AND_CONTIGUOUS,
    WRITABLE,
    WRITEABLE,
    Array,
    Interpreter,
    View,
    array_at,
    dimensions,
    dtype_tag,
    is_plain,
    open_view,
    tag_of,
    type_at,
    words_at,
)
from ..jit.structs import on_stack, pointer_to
from .samples import FORMATS, SAMPLE_BYTES
from .stream import Stream

BYTE_ITEMS = "Bbch"
"""The `struct` formats that a memoryview of audio may have."""

_IS_BYTE_ITEM = np.isin(np.arange(256), [*BYTE_ITEMS.encode()])
_TAGS = tuple(map(dtype_tag, FORMATS))
# On a shorter block, getting the GIL back from a busy thread takes far longer than the work.
_LENGTH_WORTH_RELEASING_THE_GIL = 4096
_DECLINED = -1


class Entry(Stream):
    block_size: int  # every length is a multiple of this
    byte_format: int
    last_format: int
    last_dimensions: int  # 0 for bytes
    python: Interpreter


_entry_at, _text_at, _new_view = pointer_to(Entry), pointer_to(np.uint8), on_stack(View)


def process_block(memory: int, arguments: int, _count: int) -> int:
    """The built-in `(block, out)`, whose owner is the array that holds an `Entry`."""
    entry = _entry_at(array_at(memory).data)
    python, block, out = entry.python, words_at(arguments)[0], words_at(arguments)[1]
    if type_at(block) == python.array_type:
        result = _process_array(entry, block, out)
    else:
        result = _process_bytes(entry, block, out)
    if result == _DECLINED:
        result = python.none
    if result == out or result == python.none:
        call(python.add_reference, result)
    return result


@kernel
def _process_array(entry: Entry, block: int, out: int) -> int:
    python, source = entry.python, array_at(block)
    sample_format, length = _format_of(source), _length_of(source, entry.channel_count)
    if sample_format < 0 or length < 0 or length % entry.block_size:
        return _DECLINED
    if out != python.none:
        is_array = is_plain(source) and type_at(out) == python.array_type
        if not (is_array and _can_take(array_at(out), source, entry.channel_count)):
            return _DECLINED
    elif is_plain(source):
        out = call(python.new_like_array, block, C_ORDER, 0, 0)
    else:
        out = block = call(python.copy_array, block, C_ORDER)
    if not out:
        return 0
    data, rank = array_at(block).data, dimensions(source)
    return out if _run(entry, data, array_at(out).data, sample_format, length, rank) else _DECLINED


@kernel
def _can_take(out: Array, block: Array, channels: int) -> bool:
    return (
        is_plain(out)
        and out.flags & WRITEABLE != 0
        and tag_of(out) == tag_of(block)
        and dimensions(out) == dimensions(block)
        and _length_of(out, channels) == _length_of(block, channels)
    )


@kernel
def _format_of(array: Array) -> int:
    for sample_format in range(len(_TAGS)):
        if tag_of(array) == _TAGS[sample_format]:
            return sample_format
    return _DECLINED


@kernel
def _length_of(array: Array, channels: int) -> int:
    shape, rank = words_at(array.shape), dimensions(array)
    fits = shape[1] == channels if rank == 2 else rank == 1 and channels == 1
    return shape[0] if fits else _DECLINED


@kernel
def _process_bytes(entry: Entry, block: int, out: int) -> int:
    python, source, target = entry.python, _new_view(), _new_view()
    if not open_view(python, block, source, TYPED_AND_CONTIGUOUS):
        return _DECLINED
    result, step = _DECLINED, SAMPLE_BYTES[entry.byte_format] * entry.channel_count
    length = source.size // step
    if _holds_bytes(source) and not source.size % (step * entry.block_size):
        if out == python.none:
            result = call(python.new_bytes, 0, source.size)
            if result:
                contents = call(python.bytes_contents, result)
                _run(entry, source.data, contents, entry.byte_format, length, 0)
        elif open_view(python, out, target, TYPED_AND_CONTIGUOUS | WRITABLE):
            fits = _holds_bytes(target) and target.size == source.size
            if fits and _run(entry, source.data, target.data, entry.byte_format, length, 0):
                result = out
            call(python.release_buffer, target)
    call(python.release_buffer, source)
    return result


@kernel
def _holds_bytes(view: View) -> bool:
    return _IS_BYTE_ITEM[_text_at(view.format)[0]]


@kernel
def _run(
    entry: Entry, source: int, target: int, sample_format: int, length: int, rank: int
) -> bool:
    """False if the output would overwrite input that is still to be read."""
    if source < target < source + length * entry.channel_count * SAMPLE_BYTES[sample_format]:
        return False
    entry.last_format, entry.last_dimensions = sample_format, rank
    thread = call(entry.python.release_gil) if length >= _LENGTH_WORTH_RELEASING_THE_GIL else 0
    call(entry.process_into, entry, source, target, sample_format, length)
    if thread:
        call(entry.python.take_gil, thread)
    return True
