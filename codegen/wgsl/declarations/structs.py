"""Struct declarations, and the structs that vertex functions take."""

from __future__ import annotations

from collections.abc import Sequence

from ... import limits
from ...diagnostics import Problem, Source, quote, suggest
from ...layout import types
from ...model import Array, Member, Scalar, Struct, Type, Vector, VertexFormat
from ..syntax.hints import Hint, Notes
from ..syntax.tree import Declaration
from . import predeclared
from .attributes import attributes_of, integer_of
from .scope import Scope


class Structs:
    def __init__(self, source: Source, scope: Scope, notes: Notes) -> None:
        self._source, self._scope, self._notes = source, scope, notes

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
            hints = self._notes.claim(declaration.extent, ("packed", "instance"))
        packed = "packed" in hints or any(
            isinstance(m.type, VertexFormat) for m in members
        )
        if packed:
            members = _vertex_members(members, children)
        kind = types.struct(
            name,
            members,
            self._source.locate(span[0])[0],
            title=self._source.names.get(name, name),
            doc=self._notes.doc(declaration.extent[0], span[1]),
            packed=packed,
            per_instance="instance" in hints,
        )
        predeclared.require_within_limits(kind, span)
        return kind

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
        scope, kind = self._scope, self._scope.type(child.type)
        predeclared.require_nestable(kind, child.type.span, "a struct")
        if kind.runtime_sized and not isinstance(kind, Array):
            cause = f"`{kind.name}` is runtime-sized, so it cannot be a member"
            raise Problem(child.type.span, cause, "move its members into this struct")
        if kind.runtime_sized and not is_last:
            cause = "only the last member can be a runtime-sized array"
            raise Problem(child.span, cause, "move it to the end, or give it a count")
        doc = self._notes.doc(*child.extent)
        if not child.attributes:
            return Member(child.name, kind, child.span, doc=doc)

        found = attributes_of(child)
        align = integer_of(scope, found.get("align"), 1) or 0
        if align & (align - 1) or 0 < align < kind.align:
            raise Problem(
                found["align"].span,
                f"`@align({align})` must be a power of two, and at least {kind.align}, "
                f"the alignment of {kind.name}",
                f"write `@align({max(kind.align, 1 << (align - 1).bit_length())})`",
            )
        size = integer_of(scope, found.get("size"), 1) or 0
        if size and kind.runtime_sized:
            cause = "a runtime-sized array cannot have `@size`"
            raise Problem(found["size"].span, cause, "remove it")
        if 0 < size < kind.size:
            cause = f"`@size({size})` is below the {kind.size} bytes of {kind.name}"
            raise Problem(
                found["size"].span, cause, f"write `@size({kind.size})` or more"
            )
        location = integer_of(scope, found.get("location"))
        if location is not None:
            if not isinstance(kind, Scalar | Vector) or kind.unshareable:
                return Member(child.name, kind, child.span, align, size, None, doc)
            if hint := self._notes.claim(child.extent, ("format",)).get("format"):
                kind = _formatted(kind, hint)
        return Member(child.name, kind, child.span, align, size, location, doc)

    def vertex_inputs(self, function: Declaration) -> tuple[list[Struct], list[Struct]]:
        """A struct for each vertex buffer in parameter order, and those made up.

        Loose `@location` parameters share one packed struct for each step mode.
        """
        slots: list[Struct | bool] = []
        loose: dict[bool, list[Member]] = {}
        for parameter, member in zip(
            function.children, self._members(function.children), strict=True
        ):
            if member.location is not None:
                instanced = bool(self._notes.claim(parameter.extent, ("instance",)))
                slots += [] if instanced in loose else [instanced]
                loose.setdefault(instanced, []).append(member)
            elif isinstance(member.type, Struct) and any(
                inner.location is not None for inner in member.type.members
            ):
                slots.append(member.type)
        stem = "".join(word[:1].upper() + word[1:] for word in function.name.split("_"))
        made = {
            instanced: types.struct(
                ("" if stem.isidentifier() else "Vertex")
                + stem
                + ("Instance" if instanced else "Input"),
                members,
                self._source.root,
                doc=f"The loose @location parameters of {function.name}.",
                packed=True,
                per_instance=instanced,
            )
            for instanced, members in loose.items()
        }
        return [made[s] if isinstance(s, bool) else s for s in slots], [*made.values()]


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


def _formatted(kind: Type, hint: Hint) -> VertexFormat:
    if hint.value not in types.VERTEX_FORMATS:
        fix = suggest(hint.value, types.VERTEX_FORMATS, "write one such as unorm8x4")
        raise Problem(
            hint.span, f"{quote(hint.value)} is no vertex format of wgpu-py", fix
        )
    scalar, count = (
        (kind.element, kind.count) if isinstance(kind, Vector) else (kind, 1)
    )
    feeds = {"uint": "u", "sint": "i"}.get(hint.value[:4], "f")
    if scalar.name[0] != feeds:
        prefixes = {"u": "uint", "i": "sint", "f": "float, unorm or snorm"}[
            scalar.name[0]
        ]
        cause = f"the format {hint.value} cannot feed {kind.name}"
        raise Problem(hint.span, cause, f"use a {prefixes} format")
    return types.vertex_format(hint.value, count)
