"""Teaches numba `Lanes` and their operators."""

import operator
from collections.abc import Callable
from typing import Any, get_args

from llvmlite import ir
from numba import TypingError, types
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from .. import lanes
from ..lanes import FLOATS, LANES, RELAXED


class VectorType(types.Type):
    def __init__(self, vector: ir.VectorType) -> None:
        self.vector = vector
        super().__init__("Lanes" if vector == FLOATS else str(vector))

    def can_convert_from(self, _typing: Any, other: Any) -> Any:
        return Conversion.safe if self == lanes_type and isinstance(other, types.Number) else None


lanes_type = VectorType(FLOATS)
_mask_type = VectorType(get_args(lanes.Mask)[1])


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: VectorType) -> None:
        super().__init__(manager, vector_type, vector_type.vector)


@lower_cast(types.Number, VectorType)
def _spread_number(context: Any, builder: Any, source: Any, _target: Any, value: Any) -> Any:
    number = context.cast(builder, value, source, types.float32)
    first = builder.insert_element(FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return lanes.shuffle(builder, first, first, [0] * LANES)


@lower_cast(VectorType, types.Number)
def _refuse_narrowing(*_arguments: Any) -> None:
    raise TypingError("lanes do not fit in one number; annotate it as a Row, or take their total()")


def _define(operation: Any, operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    """An operator on one value of the type `operand`, or on two of which one is."""

    def unary(value: Any) -> Any:
        return result(operand) if value == operand else None

    def binary(left: Any, right: Any) -> Any:
        return result(operand, operand) if operand in (left, right) else None

    is_unary = operation in (abs, operator.neg, operator.pos, operator.invert)
    type_callable(operation)(lambda _typing: unary if is_unary else binary)
    lower_builtin(operation, *[VectorType] * (1 if is_unary else 2))(
        lambda _context, builder, _signature, values: emit(builder, *values)
    )


def _instruction(name: str, *first: str, **options: Any) -> Callable[..., Any]:
    return lambda builder, *values: getattr(builder, name)(*first, *values, **options)


for _name in ("add", "sub", "mul", "truediv"):
    _emit = _instruction("f" + _name.removeprefix("true"), flags=RELAXED)
    _define(getattr(operator, _name), lanes_type, lanes_type, _emit)
    _define(getattr(operator, "i" + _name), lanes_type, lanes_type, _emit)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), lanes_type, _mask_type, _instruction("fcmp_ordered", _symbol))
_define(operator.ne, lanes_type, _mask_type, _instruction("fcmp_unordered", "!="))
_define(operator.neg, lanes_type, lanes_type, _instruction("fneg", flags=RELAXED))
_define(operator.pos, lanes_type, lanes_type, lanes.spread.emit)
_define(abs, lanes_type, lanes_type, lanes.absolute.emit)
_define(operator.invert, _mask_type, _mask_type, _instruction("not_"))
for _name in ("and_", "or_", "xor"):
    _define(getattr(operator, _name), _mask_type, _mask_type, _instruction(_name))
    _define(getattr(operator, "i" + _name.strip("_")), _mask_type, _mask_type, _instruction(_name))


@type_callable(bool)
def _refuse_truth(_typing: Any) -> Any:
    def typer(value: Any) -> None:
        if isinstance(value, VectorType):
            raise TypingError(
                "lanes cannot take one branch together; use where(condition, a, b), join"
                " conditions with & and |, or test every(condition)"
            )

    return typer


def _refuse_power(_typing: Any) -> Any:
    def typer(base: Any, exponent: Any) -> None:
        if lanes_type in (base, exponent):
            raise TypingError("lanes have no **; write x * x, sqrt(x) or exp(power * log(x))")

    return typer


type_callable(operator.pow)(_refuse_power)
type_callable(operator.ipow)(_refuse_power)
