"""Build constant values, and take them apart.

https://www.w3.org/TR/WGSL/#value-constructor-builtin-function
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import limits, model
from ...layout import types
from ...model import Array, Matrix, Scalar, Struct, Type, Value, Vector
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


def _zero(kind: Type) -> Any:
    if isinstance(kind, Scalar):
        return fit(kind, 0)
    if isinstance(kind, model.Sequence):
        return (_zero(kind.element),) * kind.count
    if isinstance(kind, Struct):
        return tuple(_zero(member.type) for member in kind.members)
    raise Invalid(f"{kind.name} has no constant values")


def construct(kind: Type, arguments: Sequence[Value]) -> Value:
    if kind.size > limits.CONSTANT_SIZE or kind.depth > limits.TYPE_DEPTH:
        raise Unsupported(
            f"it is beyond the limit of {limits.CONSTANT_SIZE} bytes or "
            f"{limits.TYPE_DEPTH} levels"
        )
    if kind.runtime_sized or (isinstance(kind, Struct) and kind.packed):
        raise Unsupported(f"{kind.name} has no constant values")
    if not arguments:
        return Value(kind, _zero(kind))
    first, scalar = arguments[0], kind
    while isinstance(scalar, Vector | Matrix):
        scalar = scalar.element
    if (
        isinstance(scalar, Scalar)
        and len(arguments) == 1
        and with_leaf(first.type, scalar) is kind
    ):
        return cast(first, scalar)
    if isinstance(kind, Vector):
        if len(arguments) == 1:
            return Value(kind, (convert(first, kind.element).data,) * kind.count)
        arguments = [
            part
            for v in arguments
            for part in (parts(v) if isinstance(v.type, Vector) else [v])
        ]
    elif isinstance(kind, Matrix) and len(arguments) == kind.count * kind.element.count:
        rows = kind.element.count
        arguments = [
            construct(kind.element, arguments[at : at + rows])
            for at in range(0, len(arguments), rows)
        ]
    wanted = [kind]
    if isinstance(kind, Struct):
        wanted = [member.type for member in kind.members]
    elif isinstance(kind, model.Sequence):
        wanted = [kind.element] * kind.count
    if len(wanted) != len(arguments):
        raise Invalid(f"{kind.name} takes {len(wanted)} values, found {len(arguments)}")
    return Value(
        kind, tuple(convert(v, t).data for v, t in zip(arguments, wanted, strict=True))
    )


def construct_inferred(name: str, arguments: Sequence[Value]) -> Value:
    """`vecN(...)`, `matCxR(...)` or `array(...)`, without a template list."""
    if name.startswith("vec"):
        scalar = (
            unify(arguments, "int", "float", "bool")[0]
            if arguments
            else types.ABSTRACT_INT
        )
        return construct(types.vector(scalar, int(name[3])), arguments)
    if not arguments:
        raise Invalid(f"`{name}()` needs a type or some values")
    if name.startswith("mat"):
        scalar = unify(arguments, "float")[0]
        return construct(types.matrix(scalar, int(name[3]), int(name[5])), arguments)
    element, common = arguments[0].type, common_leaf(arguments)
    if isinstance(common, Scalar):
        element = with_leaf(element, common)
    return construct(types.array(element, len(arguments)), arguments)


def access(value: Value, name: str) -> Value:
    """A struct's member, or a swizzle."""
    kind = value.type
    if isinstance(kind, Struct):
        for member, data in zip(kind.members, value.data, strict=True):
            if member.name == name:
                return Value(member.type, data)
    elif isinstance(kind, Vector) and len(name) <= 4:
        for letters in ("xyzw"[: kind.count], "rgba"[: kind.count]):
            if set(name) <= set(letters):
                data = tuple(value.data[letters.index(letter)] for letter in name)
                if len(name) == 1:
                    return Value(kind.element, data[0])
                return Value(types.vector(kind.element, len(name)), data)
    raise Invalid(f"{kind.name} has no member `{name}`")


def index(value: Value, position: Value) -> Value:
    kind = value.type
    if not isinstance(kind, Array | Vector | Matrix):
        raise Invalid(f"{kind.name} cannot be indexed")
    if not isinstance(position.type, Scalar) or position.type.kind != "int":
        raise Invalid(f"an index is an integer, not {position.type.name}")
    if not 0 <= position.data < kind.count:
        raise Invalid(f"index {position.data} is outside {kind.name}")
    return Value(kind.element, value.data[position.data])
