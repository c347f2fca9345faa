"""What `structs.py.jinja` needs to know of a struct, beyond the model."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..layout.types import VERTEX_FORMATS
from ..model import (
    Array,
    Category,
    Matrix,
    Member,
    Scalar,
    Struct,
    Type,
    Vector,
    VertexFormat,
    inner_structs,
    leaf_of,
)
from .scope import ModuleScope


class MemberView(NamedTuple):
    model: Member
    name: str
    annotation: str
    descriptor: str
    format: str
    """The vertex format that reads it; empty if there is none."""
    nested_item: str
    nested_array: str
    """The classes of the struct that it holds; empty if it holds numbers."""
    numpy: str
    """The type of its column's numbers; empty if it holds a struct."""


class FieldView(NamedTuple):
    """A member or a gap in the dtype."""

    name: str
    type: str
    """The expressions for its format and, if it has one, its shape."""
    offset: int


class StructView(NamedTuple):
    model: Struct
    name: str
    array: str
    """Empty for a runtime-sized struct, which has no typed array."""
    aliases: dict[str, str]
    """A second name for each class that one of the members would hide."""
    members: list[MemberView]
    fields: list[FieldView]


def struct_view(struct: Struct, scope: ModuleScope) -> StructView:
    attributes = scope.attributes[struct]
    # In `Light: Light`, the member would hide the class from the lines after it.
    classes = {inner: scope.classes[inner] for inner in inner_structs(struct)}
    aliases = {}
    for inner, name in classes.items():
        if name in attributes.values():
            classes[inner] = aliases[name] = scope.fresh(f"{name}_")
    members = [
        MemberView(
            member,
            attributes[member.name],
            _annotation(member.type, scope, classes),
            scope.descriptor(member.type, classes),
            _vertex_format(member.type),
            *_column(member.type, scope, classes),
        )
        for member in struct.members
    ]
    fields = list(_fields(struct, attributes, classes))
    array = scope.arrays.get(struct, "")
    return StructView(struct, scope.classes[struct], array, aliases, members, fields)


def _annotation(type_: Type, scope: ModuleScope, classes: Mapping[Struct, str]) -> str:
    """A member takes more than it gives, which needs a descriptor."""
    rt, leaf = scope.imported("rt"), leaf_of(type_)
    if isinstance(type_, Struct):
        return classes[type_]
    if isinstance(leaf, Struct):
        return f"{rt}.Items[{scope.arrays[leaf]}, {classes[leaf]}]"
    if isinstance(type_, Array | Matrix):
        return f"{rt}.Numbers" if isinstance(type_, Array) else f"{rt}.Mat"
    assert isinstance(leaf, Scalar)
    normalized = isinstance(type_, VertexFormat) and type_.normalized
    is_vector = isinstance(type_, Vector | VertexFormat) and type_.count > 1
    number = "Float" if normalized else leaf.category.title()
    return f"{rt}.{number}Vec" if is_vector else f"{rt}.{number}"


def _column(
    type_: Type, scope: ModuleScope, classes: Mapping[Struct, str]
) -> tuple[str, str, str]:
    leaf = leaf_of(type_)
    if isinstance(leaf, Struct):
        return classes[leaf], scope.arrays[leaf], ""
    assert isinstance(leaf, Scalar)
    normalized = isinstance(type_, VertexFormat) and type_.normalized
    return "", "", "float32" if normalized else leaf.numpy


def _vertex_format(type_: Type) -> str:
    """The narrowest that has all components. The shader ignores any further ones."""
    if isinstance(type_, VertexFormat):
        return type_.name
    if isinstance(type_, Array | Matrix | Struct):
        return ""
    leaf, count = leaf_of(type_), type_.count if isinstance(type_, Vector) else 1
    fitting = (
        name
        for name, (scalar, stored, normalized) in VERTEX_FORMATS.items()
        if scalar is leaf and stored >= count and not normalized
    )
    return next(fitting, "")


def _fields(
    struct: Struct, attributes: Mapping[str, str], classes: Mapping[Struct, str]
) -> Iterator[FieldView]:
    """Gaps have names, because numpy drops or garbles mere gaps when it copies."""
    taken = {*attributes, *attributes.values()}
    gap_names = (f"_pad{n}" for n in itertools.count() if f"_pad{n}" not in taken)
    ends = [member.offset for member in struct.members[1:]]
    if not struct.runtime_sized:
        ends.append(struct.size)
    for member, end in zip(struct.members, ends, strict=False):
        format, shape, size = _stored_as(member.type, classes)
        yield FieldView(
            member.name, f"{format}, {shape}" if shape else format, member.offset
        )
        if (start := member.offset + size) < end:
            yield FieldView(next(gap_names), f'"V{end - start}"', start)


def _stored_as(
    type_: Type, classes: Mapping[Struct, str]
) -> tuple[str, tuple[int, ...], int]:
    """The format and shape of a type in a dtype, and the bytes that they cover."""
    if isinstance(type_, Struct):
        return f"{classes[type_]}.dtype", (), type_.size
    if isinstance(type_, Array | Matrix):
        format, inner, _ = _stored_as(type_.element, classes)
        if isinstance(type_.element, Vector):  # its padding is one more component
            inner = (type_.stride // type_.element.stride,)
        shape = (type_.count, *inner)
        if isinstance(type_, Matrix):
            return f'[("cols", {format}, {shape})]', (), type_.size
        return format, shape, type_.size
    scalar, count = leaf_of(type_), 1
    assert isinstance(scalar, Scalar)
    if isinstance(type_, VertexFormat) and type_.normalized:
        count = type_.stored
    elif isinstance(type_, Vector | VertexFormat):
        count = type_.count
    letter = "f" if scalar.category is Category.FLOAT else "i" if scalar.signed else "u"
    return (
        f'"<{letter}{scalar.size}"',
        (count,) if count > 1 else (),
        count * scalar.size,
    )
