"""Where wgpu's compiler departs from the specification without a word."""

from __future__ import annotations

from collections.abc import Iterator

from ..diagnostics import Problem
from ..model import Array, Matrix, Member, Struct, Type
from .types import place, round_up, slot


def declaration(member: Member) -> str:
    """A member as WGSL text, with its layout attributes."""
    align = f"@align({member.align_attribute}) " if member.align_attribute else ""
    size = f"@size({member.size_attribute}) " if member.size_attribute else ""
    return f"`{align}{size}{member.name}: {member.type.name}`"


def naga_align(member: Member) -> int:
    return member.align_attribute or member.type.naga_align


def naga_disputes(kind: Struct) -> Iterator[Problem]:
    """naga forgets an `@align` inside a struct once that struct is a member."""
    forgotten = [m for m in kind.members if naga_align(m) != m.align]
    if not forgotten or kind.unshareable:
        return
    offsets, size, _ = place((naga_align(m), slot(m)[1]) for m in kind.members)
    differences = [
        f"`{m.name}` is at offset {m.offset} by the specification and at {at} in naga"
        for m, at in zip(kind.members, offsets, strict=True)
        if at != m.offset
    ]
    if size != kind.size and not kind.runtime_sized:
        differences.append(
            f"its size is {kind.size} by the specification and {size} in naga"
        )
    if differences:
        mended = [m._replace(align_attribute=m.align) for m in forgotten]
        yield Problem(
            forgotten[0].span,
            f"`{kind.name}` has two layouts: {differences[0]} (wgpu-py's compiler), "
            f"which overlooks the @align inside `{forgotten[0].type.name}`",
            *(f"in `{kind.name}`, write {declaration(member)}" for member in mended),
        )


class _Misplaced(Exception):
    pass


class OpenGL:
    """The OpenGL backend ignores `@align` and `@size`, and uses std140 or std430."""

    def __init__(self) -> None:
        self._known: dict[tuple[Type, bool], tuple[int, int]] = {}

    def fault(self, kind: Type, uniform: bool) -> str:
        """Why that backend would misread a variable of this type, if it would."""
        try:
            self._slot(kind, uniform)
        except _Misplaced as reason:
            return str(reason)
        return ""

    def _slot(self, kind: Type, uniform: bool) -> tuple[int, int]:
        if (kind, uniform) not in self._known:
            self._known[kind, uniform] = self._measure(kind, uniform)
        return self._known[kind, uniform]

    def _measure(self, kind: Type, uniform: bool) -> tuple[int, int]:
        least = 16 if uniform else 1
        if isinstance(kind, Array | Matrix):
            align, size = self._slot(kind.element, uniform)
            align = max(align, least)
            stride = round_up(align, size)
            if stride != kind.stride and kind.count != 1:
                what = "columns" if isinstance(kind, Matrix) else "elements"
                raise _Misplaced(
                    f"it puts the {what} of {kind.name} {stride} bytes apart, "
                    f"not {kind.stride}"
                )
            return align, stride * (kind.count or 1)
        if isinstance(kind, Struct):
            offsets, size, align = place(
                self._slot(m.type, uniform) for m in kind.members
            )
            for member, offset in zip(kind.members, offsets, strict=True):
                if offset != member.offset:
                    raise _Misplaced(
                        f"it ignores @align and @size, and puts {kind.title}."
                        f"{member.name} at {offset}, not {member.offset}"
                    )
            return max(align, least), round_up(least, size)
        return kind.align, kind.size
