"""Build constant values, and take them apart.

https://www.w3.org/TR/WGSL/#value-constructor-builtin-function
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import limits
from ...layout import types
from ...model import (
    Array,
    Category,
    ConstValue,
    Indexable,
    Matrix,
    Scalar,
    Struct,
    Type,
    Vector,
)
from .arithmetic import (
    Invalid,
    Unsupported,
    cast,
    common_leaf,
    convert,
    fit,
    parts,
    unify,
    with_leaf,
)


def _zero(type_: Type) -> Any:
    if isinstance(type_, Scalar):
        return fit(type_, 0)
    if isinstance(type_, Indexable):
        return (_zero(type_.element),) * type_.count
    if isinstance(type_, Struct):
        return tuple(_zero(member.type) for member in type_.members)
    raise Invalid(f"{type_.name} has no constant values")


def construct(type_: Type, arguments: Sequence[ConstValue]) -> ConstValue:
    if type_.size > limits.CONSTANT_SIZE or type_.depth > limits.TYPE_DEPTH:
        raise Unsupported(
            f"it is beyond the limit of {limits.CONSTANT_SIZE} bytes or "
            f"{limits.TYPE_DEPTH} levels"
        )
    if type_.runtime_sized or (isinstance(type_, Struct) and type_.packed):
        raise Unsupported(f"{type_.name} has no constant values")
    if not arguments:
        return ConstValue(type_, _zero(type_))
    first, scalar = arguments[0], type_
    while isinstance(scalar, Vector | Matrix):
        scalar = scalar.element
    if (
        isinstance(scalar, Scalar)
        and len(arguments) == 1
        and with_leaf(first.type, scalar) is type_
    ):
        return cast(first, scalar)
    if isinstance(type_, Vector):
        if len(arguments) == 1:
            return ConstValue(
                type_, (convert(first, type_.element).data,) * type_.count
            )
        arguments = [
            part
            for v in arguments
            for part in (parts(v) if isinstance(v.type, Vector) else [v])
        ]
    elif (
        isinstance(type_, Matrix)
        and len(arguments) == type_.count * type_.element.count
    ):
        rows = type_.element.count
        arguments = [
            construct(type_.element, arguments[at : at + rows])
            for at in range(0, len(arguments), rows)
        ]
    wanted = [type_]
    if isinstance(type_, Struct):
        wanted = [member.type for member in type_.members]
    elif isinstance(type_, Indexable):
        wanted = [type_.element] * type_.count
    if len(wanted) != len(arguments):
        raise Invalid(
            f"{type_.name} takes {len(wanted)} values, found {len(arguments)}"
        )
    return ConstValue(
        type_, tuple(convert(v, t).data for v, t in zip(arguments, wanted, strict=True))
    )


def construct_inferred(name: str, arguments: Sequence[ConstValue]) -> ConstValue:
    """`vecN(...)`, `matCxR(...)` or `array(...)`, without a template list."""
    if name.startswith("vec"):
        scalar = unify(arguments, *Category)[0] if arguments else types.ABSTRACT_INT
        return construct(types.vector(scalar, int(name[3])), arguments)
    if not arguments:
        raise Invalid(f"`{name}()` needs a type or some values")
    if name.startswith("mat"):
        scalar = unify(arguments, Category.FLOAT)[0]
        return construct(types.matrix(scalar, int(name[3]), int(name[5])), arguments)
    element, common = arguments[0].type, common_leaf(arguments)
    if isinstance(common, Scalar):
        element = with_leaf(element, common)
    return construct(types.array(element, len(arguments)), arguments)


def access(value: ConstValue, name: str) -> ConstValue:
    """A struct's member, or a swizzle."""
    type_ = value.type
    if isinstance(type_, Struct):
        for member, data in zip(type_.members, value.data, strict=True):
            if member.name == name:
                return ConstValue(member.type, data)
    elif isinstance(type_, Vector) and len(name) <= 4:
        for letters in ("xyzw"[: type_.count], "rgba"[: type_.count]):
            if set(name) <= set(letters):
                data = tuple(value.data[letters.index(letter)] for letter in name)
                if len(name) == 1:
                    return ConstValue(type_.element, data[0])
                return ConstValue(types.vector(type_.element, len(name)), data)
    raise Invalid(f"{type_.name} has no member `{name}`")


def index(value: ConstValue, position: ConstValue) -> ConstValue:
    type_ = value.type
    if not isinstance(type_, Array | Vector | Matrix):
        raise Invalid(f"{type_.name} cannot be indexed")
    if (
        not isinstance(position.type, Scalar)
        or position.type.category is not Category.INT
    ):
        raise Invalid(f"an index is an integer, not {position.type.name}")
    if not 0 <= position.data < type_.count:
        raise Invalid(f"index {position.data} is outside {type_.name}")
    return ConstValue(type_.element, value.data[position.data])
