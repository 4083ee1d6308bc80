"""Lets a kernel be a built-in function of Python's, and handle arrays and buffers itself.

A call through ctypes or numba's wrapper, with its checks in Python, costs more than a short kernel.
This uses what any extension module does: CPython's stable ABI and NumPy's C API.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy._core.multiarray import _ARRAY_API

from .compiler import address_of, call, kernel
from .structs import Address, Arena, Struct, pointer_to

WRITEABLE, _ALIGNED_AND_CONTIGUOUS = 0x400, 0x101
"""An array's flags."""
C_ORDER = 0
TYPED_AND_CONTIGUOUS, WRITABLE = 0x3C, 0x1
"""Requests to `get_buffer`."""

_HEADER_BYTES = object.__basicsize__
_METH_FASTCALL = 0x80
_NEW_LIKE_ARRAY, _COPY_ARRAY = 277, 85  # their places in NumPy's table of functions

words_at = pointer_to(np.int64)


class Interpreter(Struct):
    """The addresses of objects and C functions."""

    none: Address
    array_type: Address
    bytes_type: Address
    bytearray_type: Address
    view_type: Address
    new_like_array: Address
    copy_array: Address
    new_bytes: Address
    bytes_contents: Address
    get_buffer: Address
    release_buffer: Address
    clear_error: Address
    add_reference: Address
    release_gil: Address
    take_gil: Address


_OBJECTS = {
    "none": None,
    "array_type": np.ndarray,
    "bytes_type": bytes,
    "bytearray_type": bytearray,
    "view_type": memoryview,
}
_FUNCTIONS = {
    "new_bytes": "PyBytes_FromStringAndSize",
    "bytes_contents": "PyBytes_AsString",
    "get_buffer": "PyObject_GetBuffer",
    "release_buffer": "PyBuffer_Release",
    "clear_error": "PyErr_Clear",
    "add_reference": "Py_IncRef",
    "release_gil": "PyEval_SaveThread",
    "take_gil": "PyEval_RestoreThread",
}
_pointer, _object = ctypes.c_void_p, ctypes.py_object
_open_capsule = ctypes.PYFUNCTYPE(_pointer, _object, _pointer)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_builtin = ctypes.PYFUNCTYPE(_object, _pointer, _object, _pointer)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def new_interpreter(arena: Arena) -> Interpreter:
    python = arena.new(Interpreter)
    for field, value in _OBJECTS.items():
        setattr(python, field, id(value))
    for field, name in _FUNCTIONS.items():
        setattr(python, field, ctypes.cast(ctypes.pythonapi[name], _pointer).value)
    numpy_functions = ctypes.cast(_open_capsule(_ARRAY_API, None), ctypes.POINTER(_pointer))
    python.new_like_array = numpy_functions[_NEW_LIKE_ARRAY]
    python.copy_array = numpy_functions[_COPY_ARRAY]
    return python


class Array(Struct):
    """`PyArrayObject`, after the header that every object has."""

    data: int
    _dimensions: int  # C's int, in the low half
    shape: int
    strides: int
    base: int
    dtype: int
    flags: int


class View(Struct):
    """`Py_buffer`."""

    data: int
    owner: int
    size: int
    item_size: int
    read_only_and_dimensions: int
    format: int
    shape: int
    strides: int
    suboffsets: int
    internal: int


_fields_at = pointer_to(Array)


@kernel
def array_at(address: int) -> Array:
    return _fields_at(address + _HEADER_BYTES)


@kernel
def dimensions(array: Array) -> int:
    return array._dimensions & 0xFFFFFFFF


@kernel
def is_plain(array: Array) -> bool:
    return array.flags & _ALIGNED_AND_CONTIGUOUS == _ALIGNED_AND_CONTIGUOUS


@kernel
def type_at(address: int) -> int:
    return words_at(address + _HEADER_BYTES)[-1]


def dtype_tag(dtype: np.dtype[Any]) -> int:
    """What `tag_of` gives for an array of this type."""
    return int.from_bytes((dtype.kind + dtype.char + dtype.byteorder).encode(), "little")


@kernel
def tag_of(array: Array) -> int:
    return words_at(array.dtype + _HEADER_BYTES)[1] & 0xFFFFFF


@kernel
def open_view(python: Interpreter, address: int, view: View, request: int) -> bool:
    """Borrow the memory of bytes, a bytearray or a memoryview, until `release_buffer`."""
    kind = type_at(address)
    if not (kind == python.bytes_type or kind == python.bytearray_type or kind == python.view_type):
        return False
    if call(python.get_buffer, address, view, request) & 0xFFFFFFFF:
        call(python.clear_error)
        return False
    return True


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", _pointer),
        ("flags", ctypes.c_int),
        ("documentation", ctypes.c_char_p),
    )


@functools.cache
def _definition(function: Callable[[int, int, int], int]) -> _MethodDefinition:
    definition = _MethodDefinition(function.__name__.encode(), address_of(function), _METH_FASTCALL)
    # Built-ins point to it, and may outlive this module.
    ctypes.pythonapi.Py_IncRef(_object(definition))
    return definition


def builtin(function: Callable[[int, int, int], int], owner: object) -> Callable[..., Any]:
    """`function(owner, arguments, count)` takes addresses, and returns a new reference or 0."""
    return _new_builtin(ctypes.byref(_definition(function)), owner, None)
