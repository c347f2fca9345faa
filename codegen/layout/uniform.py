"""The 16-byte rules of the uniform address space, and the edits that satisfy them.

https://www.w3.org/TR/WGSL/#address-space-layout-constraints

The rules never add padding; they only forbid. One edit moves what follows it, so the
type is mended whole, and all the edits are reported together.
"""

from __future__ import annotations

from collections.abc import Container

from ..diagnostics import File, Problem, Span
from ..model import Array, Member, Scalar, Struct, Type, Variable, Vector
from . import types


def obeys_uniform_rules(type_: Type) -> bool:
    return _Mender(()).mend(type_, (0, 0)) is type_


def uniform_problem(variable: Variable, taken: Container[str]) -> Problem | None:
    """`taken` has the names that a suggested struct must avoid."""
    mender = _Mender(taken)
    mended = mender.mend(variable.type, variable.span)
    if mender.first is None:
        return None
    fixes = list(mender.edits.values())
    if mended.name != variable.type.name:
        fixes.append(f"declare the variable as `{variable.name}: {mended.name}`")
    span, cause = mender.first
    return Problem(
        span,
        f"{cause}, which var<uniform> `{variable.name}` does not allow",
        *fixes,
        "or, instead of that, make the variable var<storage>",
    )


class _Mender:
    def __init__(self, taken: Container[str]) -> None:
        self.first: tuple[Span, str] | None = None
        self.edits: dict[tuple[str, str], str] = {}
        self._taken = taken
        self._mended: dict[str, Struct] = {}
        self._wrappers: dict[str, Struct] = {}

    def _violation(self, span: Span, cause: str) -> None:
        self.first = self.first or (span, cause)

    def mend(self, type_: Type, span: Span) -> Type:
        """`type_` itself if it obeys the rules."""
        if isinstance(type_, Struct):
            if type_.name not in self._mended:
                self._mended[type_.name] = self._mend_struct(type_)
            return self._mended[type_.name]
        if not isinstance(type_, Array):
            return type_
        element = self.mend(type_.element, span)
        if types.array(element, 1).stride % 16:
            self._violation(
                span,
                f"`{type_.name}` has a stride of {type_.stride}, not a multiple of 16",
            )
            element = self._widen(element)
        return type_ if element is type_.element else types.array(element, type_.count)

    def _widen(self, element: Type) -> Type:
        scalar = element.element if isinstance(element, Vector) else element
        if isinstance(scalar, Scalar) and scalar.size > 2:
            return types.vector(scalar, 16 // scalar.size)
        # A wrapper leaves the element's other uses as they are.
        if element.name not in self._wrappers:
            name = "Padded"
            while name in self._taken or (name, "") in self.edits:
                name += "_"
            size = types.round_up(16, element.size)
            value = Member("value", element, (0, 0), size_attribute=size)
            self.edits[name, ""] = f"add `struct {name} {{ {value.wgsl} }}`"
            self._wrappers[element.name] = types.struct(name, [value], File("", "", ""))
        return self._wrappers[element.name]

    def _mend_struct(self, struct: Struct) -> Struct:
        members: list[Member] = []
        end = earliest = 0
        for old in struct.members:
            new = old._replace(type=self.mend(old.type, old.span))
            if new.type is not old.type:
                new = _fit_attributes(new)
            offset = types.round_up(new.align, end)
            where = f"`{struct.name}.{old.name}` is at offset {offset}"
            if offset < earliest:
                cause = f"{where}, within the 16-byte block of the struct before it"
            elif isinstance(new.type, Struct | Array) and offset % 16:
                cause = f"{where}, not at a multiple of 16"
            else:
                cause = ""
            if cause:
                self._violation(old.span, cause)
                new, offset = new._replace(align_attribute=16), types.round_up(16, end)
            end = earliest = offset + types.slot(new)[1]
            if isinstance(new.type, Struct):
                earliest = offset + types.round_up(16, new.type.size)
            members.append(new)
        if tuple(members) == struct.members:
            return struct
        for index, (old, new) in enumerate(zip(struct.members, members, strict=True)):
            if new.hides_align:  # naga would overlook it, so the edit repeats it
                new = members[index] = new._replace(align_attribute=new.align)
            if new.wgsl != old.wgsl:
                edit = f"in `{struct.name}`, write `{new.wgsl}`"
                self.edits[struct.name, old.name] = edit
        return types.struct(struct.name, members, struct.origin)


def _fit_attributes(member: Member) -> Member:
    """Drop attributes that the member's grown type has outgrown."""
    align, size = member.align_attribute, member.size_attribute
    return member._replace(
        align_attribute=align if align >= member.type.align else 0,
        size_attribute=size if size >= member.type.size else 0,
    )
