"""What `structs.py.jinja` needs to know of a struct, beyond the model."""

from __future__ import annotations

from typing import NamedTuple

from ..model import Member, Scalar, Struct, VertexFormat, inner_structs, leaf_of
from .scope import ModuleScope


class MemberView(NamedTuple):
    model: Member
    name: str
    annotation: str
    descriptor: str
    nested_array: str
    """The typed array of the struct that it holds; empty if it holds numbers."""
    numpy: str
    """The type of its column's numbers; empty if it holds a struct."""


class StructView(NamedTuple):
    model: Struct
    name: str
    array: str
    """Empty for a runtime-sized struct, which has no typed array."""
    aliases: dict[str, str]
    """A second name for each class that one of the members would hide."""
    members: list[MemberView]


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
            scope.annotation(member.type, classes),
            scope.descriptor(member.type, classes),
            *_column(member, scope),
        )
        for member in struct.members
    ]
    array = scope.arrays.get(struct, "")
    return StructView(struct, scope.classes[struct], array, aliases, members)


def _column(member: Member, scope: ModuleScope) -> tuple[str, str]:
    leaf = leaf_of(member.type)
    if isinstance(leaf, Struct):
        return scope.arrays[leaf], ""
    assert isinstance(leaf, Scalar)
    normalized = isinstance(member.type, VertexFormat) and member.type.normalized
    return "", "float32" if normalized else leaf.numpy
