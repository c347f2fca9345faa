"""Struct declarations, and the structs that vertex functions take."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from ... import limits
from ...diagnostics import Problem, Source, quote, suggest
from ...layout import types
from ...model import (
    Array,
    Category,
    Member,
    Obstacle,
    Scalar,
    StepMode,
    Struct,
    Type,
    Unshareable,
    Vector,
    VertexFormat,
)
from ...quirks.naga import layout_disputes
from ...quirks.wgpu_py import MISSING_VERTEX_FORMATS
from ..syntax.hints import STRUCT_HINTS, Comments, Hint
from ..syntax.tree import Declaration
from . import predeclared
from .attributes import attributes_of, integer_of
from .scope import Scope


class Structs:
    def __init__(self, source: Source, scope: Scope, comments: Comments) -> None:
        self._source, self._scope, self._comments = source, scope, comments

    def declare(self, declaration: Declaration) -> Struct:
        """Raises an ExceptionGroup if several members are at fault."""
        name, span, children = declaration.name, declaration.span, declaration.children
        attributes_of(declaration)
        if not children:
            raise Problem(span, f"`{name}` has no members", "add one, or remove it")
        if len(children) > limits.MEMBERS:
            cause = f"`{name}` has more members than the limit of {limits.MEMBERS}"
            raise Problem(span, cause, "use arrays")
        members = self._members(children)
        hints: dict[str, Hint] = {}
        if any(member.location is not None for member in members):
            hints = self._comments.claim(declaration.extent, STRUCT_HINTS)
        else:
            self._comments.decline(declaration.extent, STRUCT_HINTS)
        packed = "packed" in hints or any(
            isinstance(m.type, VertexFormat) for m in members
        )
        if packed:
            members = _vertex_members(members, children)
        struct = types.struct(
            name,
            members,
            self._source.locate(span[0])[0],
            title=self._source.names.get(name, name),
            doc=self._comments.doc(declaration.extent[0], span[1]),
            packed=packed,
            step_mode=StepMode.INSTANCE if "instance" in hints else StepMode.VERTEX,
        )
        predeclared.require_within_limits(struct, span)
        if not struct.unshareable and any(layout_disputes(struct)):
            why = Unshareable(Obstacle.DISPUTED, name)
            return dataclasses.replace(struct, unshareable=why)
        return struct

    def _members(self, children: Sequence[Declaration]) -> list[Member]:
        members: dict[str, Member] = {}
        problems: list[Problem] = []
        for child in children:
            try:
                if child.name in members:
                    first = ("the first is at", members[child.name].span)
                    cause = f"the member `{child.name}` is declared twice"
                    raise Problem(child.span, cause, "rename one", see=first)
                members[child.name] = self._member(child, child is children[-1])
            except Problem as problem:
                problems.append(problem)
        if problems:
            raise ExceptionGroup("members", problems)
        return list(members.values())

    def _member(self, child: Declaration, is_last: bool) -> Member:
        assert child.type
        scope, type_ = self._scope, self._scope.type(child.type)
        predeclared.require_nestable(type_, child.type.span, "a struct")
        if type_.runtime_sized and not isinstance(type_, Array):
            cause = f"`{type_.name}` is runtime-sized, so it cannot be a member"
            raise Problem(child.type.span, cause, "move its members into this struct")
        if type_.runtime_sized and not is_last:
            cause = "only the last member can be a runtime-sized array"
            raise Problem(child.span, cause, "move it to the end, or give it a count")
        doc = self._comments.doc(*child.extent)
        if not child.attributes:
            return Member(child.name, type_, child.span, doc=doc)

        found = attributes_of(child)
        align = integer_of(scope, found.get("align"), 1) or 0
        if align & (align - 1) or 0 < align < type_.align:
            raise Problem(
                found["align"].span,
                f"`@align({align})` must be a power of two, and at least "
                f"{type_.align}, the alignment of {type_.name}",
                f"write `@align({max(type_.align, 1 << (align - 1).bit_length())})`",
            )
        size = integer_of(scope, found.get("size"), 1) or 0
        if size and type_.runtime_sized:
            cause = "a runtime-sized array cannot have `@size`"
            raise Problem(found["size"].span, cause, "remove it")
        if 0 < size < type_.size:
            cause = f"`@size({size})` is less than {type_.name}'s {type_.size} bytes"
            raise Problem(
                found["size"].span, cause, f"write `@size({type_.size})` or more"
            )
        location = integer_of(scope, found.get("location"))
        is_io = location is not None or "builtin" in found
        if not isinstance(type_, Scalar | Vector) or type_.unshareable:
            location = None
        if location is not None and (
            hint := self._comments.claim(child.extent, ("format",)).get("format")
        ):
            type_ = _formatted(type_, hint)
        return Member(
            child.name, type_, child.span, align, size, location, doc, is_io=is_io
        )

    def vertex_inputs(self, function: Declaration) -> tuple[list[Struct], list[Struct]]:
        """A struct for each vertex buffer in parameter order, and those made up.

        Loose `@location` parameters share one packed struct for each step mode.
        """
        slots: list[Struct | StepMode] = []
        loose: dict[StepMode, list[Member]] = {}
        for parameter, member in zip(
            function.children, self._members(function.children), strict=True
        ):
            if member.location is not None:
                hinted = self._comments.claim(parameter.extent, ("instance",))
                step_mode = StepMode.INSTANCE if hinted else StepMode.VERTEX
                slots += [] if step_mode in loose else [step_mode]
                loose.setdefault(step_mode, []).append(member)
            elif isinstance(member.type, Struct) and any(
                inner.location is not None for inner in member.type.members
            ):
                slots.append(member.type)
                self._comments.decline(parameter.extent, ("instance",))
        stem = "".join(word[:1].upper() + word[1:] for word in function.name.split("_"))
        made = {
            step_mode: types.struct(
                ("" if stem.isidentifier() else "Vertex")
                + stem
                + ("Instance" if step_mode is StepMode.INSTANCE else "Input"),
                members,
                self._source.root,
                doc=f"The loose @location parameters of {function.name}.",
                packed=True,
                step_mode=step_mode,
            )
            for step_mode, members in loose.items()
        }
        return [made[s] if isinstance(s, StepMode) else s for s in slots], [
            *made.values()
        ]


def _vertex_members(
    members: Sequence[Member], children: Sequence[Declaration]
) -> list[Member]:
    for member, child in zip(members, children, strict=True):
        if member.location is None and "builtin" not in attributes_of(child):
            cause = f"`{member.name}` is no vertex attribute, but its struct is packed"
            raise Problem(
                member.span, cause, "make it a scalar or vector with @location"
            )
    return [member for member in members if member.location is not None]


def _formatted(type_: Type, hint: Hint) -> VertexFormat:
    if hint.value not in types.VERTEX_FORMATS:
        fix = suggest(hint.value, types.VERTEX_FORMATS, "write one such as unorm8x4")
        if hint.value in MISSING_VERTEX_FORMATS:
            fix = "store the bits in a u32, and unpack them in the shader"
        raise Problem(
            hint.span, f"{quote(hint.value)} is no vertex format of wgpu-py", fix
        )
    count = type_.count if isinstance(type_, Vector) else 1
    format = types.vertex_format(hint.value, count)
    given = types.F32 if format.normalized else format.scalar
    wanted = type_.element if isinstance(type_, Vector) else type_
    assert isinstance(wanted, Scalar)
    if (given.category, given.signed) != (wanted.category, wanted.signed):
        prefixes = "float, unorm or snorm"
        if wanted.category is Category.INT:
            prefixes = "sint" if wanted.signed else "uint"
        cause = f"the format {hint.value} cannot feed {type_.name}"
        raise Problem(hint.span, cause, f"use a {prefixes} format")
    return format
