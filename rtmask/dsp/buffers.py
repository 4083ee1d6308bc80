"""An argument that is any writable, contiguous buffer in Python, and an address in kernels."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, models, register_model, unbox


class _BufferType(types.Type):
    pass


class Buffer:
    """The annotation for such an argument."""

    numba_type = _BufferType("Buffer")


@register_model(_BufferType)
class _BufferModel(models.PrimitiveModel):
    def __init__(self, manager: Any, buffer_type: Any) -> None:
        super().__init__(manager, buffer_type, cgutils.intp_t)


@unbox(_BufferType)
def _unbox_buffer(_type: Any, value: Any, unboxer: Any) -> Any:
    # One compiled function then serves every dtype and shape, and bytes too.
    builder, api = unboxer.builder, unboxer.pyapi
    view = api.alloca_buffer()
    writable = cgutils.int32_t(1)
    prototype = ir.FunctionType(cgutils.int32_t, [value.type, view.type, writable.type])
    get_buffer = cgutils.get_or_insert_function(builder.module, prototype, "PyObject_GetBuffer")
    failed = cgutils.is_not_null(builder, builder.call(get_buffer, [value, view, writable]))
    address = builder.load(builder.bitcast(view, cgutils.intp_t.as_pointer()))
    return NativeValue(address, is_error=failed, cleanup=lambda: api.release_buffer(view))
