"""What the template prints for a struct and its typed array."""

from __future__ import annotations

from typing import NamedTuple

from ..model import Member, Struct, VertexFormat, inner_structs
from . import code
from .code import Code, call
from .scope import ModuleScope, numpy_name, scalar_of


class MemberView(NamedTuple):
    field: Code
    doc: str
    column: Code


class StructView(NamedTuple):
    aliases: list[str]
    decorator: Code
    header: Code
    doc: str
    members: list[MemberView]
    array_header: Code
    """Empty for a runtime-sized struct, which has no typed array."""


def struct_view(kind: Struct, scope: ModuleScope) -> StructView:
    rt = scope.helper("rt")
    name = scope.classes[kind]
    attributes = scope.attributes[kind]
    # In `Light: Light`, the member would hide the class from the lines after it.
    classes = {leaf: scope.classes[leaf] for leaf in inner_structs(kind)}
    aliases = []
    for leaf, class_name in classes.items():
        if class_name in attributes.values():
            classes[leaf] = scope.fresh(f"{class_name}_")
            aliases.append(f"{classes[leaf]} = {class_name}")

    title = code.string(kind.title) if kind.title != name else None
    array_header: Code
    if kind.runtime_sized:
        facts = call(
            f"@{rt}.struct",
            size="None",
            align=kind.align,
            min_size=kind.size,
            name=title,
        )
        base, array_header = f"{rt}.StructValue", ""
    else:
        facts = call(f"@{rt}.struct", size=kind.size, align=kind.align, name=title)
        base = f'{rt}.SizedStruct["{scope.arrays[kind]}"]'
        bases = [f"{rt}.TypedArray[{name}]", f"item={name}"]
        array_header = code.Brackets(f"class {scope.arrays[kind]}(", bases, "):")
    members = [_member_view(kind, member, scope, classes) for member in kind.members]
    header = code.Brackets(f"class {name}(", [base], "):")
    doc = kind.doc or f"The WGSL struct {kind.title}."
    return StructView(aliases, facts, header, doc, members, array_header)


def _member_view(
    kind: Struct, member: Member, scope: ModuleScope, classes: dict[Struct, str]
) -> MemberView:
    rt, attribute = scope.helper("rt"), scope.attributes[kind][member.name]
    field = call(
        f"{attribute}: {scope.annotation(member.type, classes)} = {rt}.member",
        scope.descriptor(member.type, classes),
        offset=member.offset,
        align=member.align if member.align != member.type.align else None,
        location=member.location,
        name=code.string(member.name) if member.name != attribute else None,
    )
    leaf = scalar_of(member.type)
    if kind.runtime_sized:
        column = ""
    elif isinstance(leaf, Struct):
        column = f"{attribute}: {rt}.Nested[{scope.arrays[leaf]}] = {rt}.Nested()"
    else:
        normalized = isinstance(member.type, VertexFormat) and member.type.normalized
        number = f"{scope.helper('np')}.{'float32' if normalized else numpy_name(leaf)}"
        column = f"{attribute}: {rt}.Column[{number}] = {rt}.Column()"
    return MemberView(field, member.doc, column)
