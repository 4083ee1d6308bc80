"""Teaches numba the fields of a `Struct` and the indexing of a `Row`."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import TypingError, from_dtype, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from ..lanes import FLOATS
from ..language import POINTER, WORD
from ..structs import FIELD_BYTES, NUMBERS, Row, no_such_field
from .vectors import VectorType, lanes_type


class PointerType(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(target.__qualname__)

    @property
    def key(self) -> Any:
        return self.target


_row_type = PointerType(Row)


@register_model(PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer_type: Any) -> None:
        super().__init__(manager, pointer_type, POINTER)


def _field_type(owner: PointerType, name: str) -> Any:
    kind = owner.target.fields[name][1]
    return from_dtype(np.dtype(NUMBERS[kind])) if kind in NUMBERS else PointerType(kind)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = PointerType

    def generic_resolve(self, owner: PointerType, name: str) -> Any:
        if owner == _row_type:
            return types.CPointer(types.float32) if name == "values" else None
        if name not in owner.target.fields:
            raise TypingError(no_such_field(owner.target, name))
        return _field_type(owner, name)


def _tagged(builder: Any, access: Any, region: str) -> Any:
    """Tell LLVM that rows and fields never overlap, so that it reads a field once per loop."""
    add = builder.module.add_metadata
    node = add([region, add(["rtmask"]), WORD(0)])
    access.set_metadata("tbaa", add([node, node, WORD(0)]))
    return access


def _field_pointer(context: Any, builder: Any, owner: Any, base: Any, name: str) -> Any:
    offset, kind = owner.target.fields[name]
    stored = context.get_value_type(_field_type(owner, name)) if kind in NUMBERS else ir.IntType(32)
    return builder.bitcast(builder.gep(base, [WORD(offset)]), stored.as_pointer())


@lower_getattr_generic(PointerType)
def _read_field(context: Any, builder: Any, owner: Any, base: Any, name: str) -> Any:
    if owner == _row_type:
        return builder.bitcast(base, ir.FloatType().as_pointer())
    load = builder.load(_field_pointer(context, builder, owner, base, name))
    value = _tagged(builder, load, "field")
    return value if owner.target.fields[name][1] in NUMBERS else builder.gep(base, [value])


@lower_setattr_generic(PointerType)
def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    owner, given = signature.args
    if not isinstance(given, types.Number):
        raise TypingError(f"{name} stays where it is; set its contents, as in {name}[k] = ...")
    pointer = _field_pointer(context, builder, owner, values[0], name)
    _tagged(builder, builder.store(values[1], pointer), "field")


def _check_index(index: Any) -> None:
    if not isinstance(index, types.Integer):
        raise TypingError(
            "a row is indexed and moved by an int; work on row[k], for k in range(0, bins, LANES)"
        )


def _type_offset(_typing: Any) -> Any:
    def typer(row: Any, offset: Any) -> Any:
        if row != _row_type:
            return None
        _check_index(offset)
        return row(row, types.intp)

    return typer


@type_callable(operator.getitem)
def _type_item(_typing: Any) -> Any:
    def typer(owner: Any, index: Any) -> Any:
        if not isinstance(owner, PointerType):
            return None
        _check_index(index)
        return (lanes_type if owner == _row_type else owner)(owner, types.intp)

    return typer


@type_callable(operator.setitem)
def _type_store(_typing: Any) -> Any:
    def typer(row: Any, index: Any, value: Any) -> Any:
        if row != _row_type:
            return None
        _check_index(index)
        return types.void(row, types.intp, lanes_type)

    return typer


def _advance(_context: Any, builder: Any, signature: Any, values: Any) -> Any:
    target = signature.args[0].target
    stride = 4 if target is Row else len(target.fields) * FIELD_BYTES
    return builder.gep(values[0], [builder.mul(values[1], WORD(stride))])


def _retreat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _advance(context, builder, signature, (values[0], builder.neg(values[1])))


for _name, _move in {"add": _advance, "iadd": _advance, "sub": _retreat, "isub": _retreat}.items():
    type_callable(getattr(operator, _name))(_type_offset)
    lower_builtin(getattr(operator, _name), PointerType, types.Integer)(_move)


@lower_builtin(operator.getitem, PointerType, types.Integer)
def _item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = _advance(context, builder, signature, values)
    if signature.return_type != lanes_type:
        return pointer
    load = builder.load(builder.bitcast(pointer, FLOATS.as_pointer()), align=4)
    return _tagged(builder, load, "row")


@lower_builtin(operator.setitem, PointerType, types.Integer, VectorType)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = builder.bitcast(_advance(context, builder, signature, values), FLOATS.as_pointer())
    _tagged(builder, builder.store(values[2], pointer, align=4), "row")
    return context.get_dummy_value()
