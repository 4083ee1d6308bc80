"""An argument that is any writable, contiguous buffer in Python: an address and a size in kernels.

One compiled function then serves every dtype and shape, and bytes too.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import UniTuple
from numba.extending import NativeValue, models, register_model, unbox

_WRITABLE = 1  # PyBUF_WRITABLE
_ADDRESS, _SIZE = 0, 2  # words of a Py_buffer


class _BufferType(UniTuple):
    pass


class Buffer(tuple[int, int]):
    """The annotation for such an argument."""

    numba_type = _BufferType(types.intp, 2)


register_model(_BufferType)(models.UniTupleModel)


@unbox(_BufferType)
def _unbox_buffer(_type: Any, value: Any, unboxer: Any) -> Any:
    builder, api = unboxer.builder, unboxer.pyapi
    view, flags = api.alloca_buffer(), cgutils.int32_t(_WRITABLE)
    prototype = ir.FunctionType(cgutils.int32_t, [value.type, view.type, flags.type])
    get_buffer = cgutils.get_or_insert_function(builder.module, prototype, "PyObject_GetBuffer")
    failed = cgutils.is_not_null(builder, builder.call(get_buffer, [value, view, flags]))
    words = builder.bitcast(view, cgutils.intp_t.as_pointer())
    found = [builder.load(cgutils.gep(builder, words, index)) for index in (_ADDRESS, _SIZE)]
    pair = cgutils.pack_array(builder, found)
    return NativeValue(pair, is_error=failed, cleanup=lambda: api.release_buffer(view))
