"""Where wgpu's OpenGL backend would misread a buffer without a word."""

from __future__ import annotations

from ..layout.types import place, round_up
from ..model import Array, Matrix, Struct, Type


class _Misplaced(Exception):
    pass


class OpenGL:
    """The OpenGL backend ignores `@align` and `@size`, and uses std140 or std430."""

    def __init__(self) -> None:
        self._known: dict[tuple[Type, bool], tuple[int, int]] = {}

    def fault(self, type_: Type, uniform: bool) -> str:
        """Why that backend would misread a variable of this type, if it would."""
        try:
            self._slot(type_, uniform)
        except _Misplaced as reason:
            return f"{reason}; use an adapter of another backend"
        return ""

    def _slot(self, type_: Type, uniform: bool) -> tuple[int, int]:
        if (type_, uniform) not in self._known:
            self._known[type_, uniform] = self._measure(type_, uniform)
        return self._known[type_, uniform]

    def _measure(self, type_: Type, uniform: bool) -> tuple[int, int]:
        least = 16 if uniform else 1
        if isinstance(type_, Array | Matrix):
            align, size = self._slot(type_.element, uniform)
            align = max(align, least)
            stride = round_up(align, size)
            if stride != type_.stride and type_.count != 1:
                what = "columns" if isinstance(type_, Matrix) else "elements"
                raise _Misplaced(
                    f"it puts the {what} of {type_.name} {stride} bytes apart, "
                    f"not {type_.stride}"
                )
            return align, stride * (type_.count or 1)
        if isinstance(type_, Struct):
            offsets, size, align = place(
                self._slot(m.type, uniform) for m in type_.members
            )
            for member, offset in zip(type_.members, offsets, strict=True):
                if offset != member.offset:
                    raise _Misplaced(
                        f"it ignores @align and @size, and puts {type_.title}."
                        f"{member.name} at {offset}, not {member.offset}"
                    )
            return max(align, least), round_up(least, size)
        return type_.align, type_.size
