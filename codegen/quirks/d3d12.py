"""Where wgpu's D3D12 backend would misread a uniform or an immediate without a word.

naga declares such a type to HLSL, with words of padding where it expects gaps. But it
pads nothing around a member that has a `@location` or a `@builtin`, and HLSL packs by
registers of 16 bytes. A storage buffer is read by byte offsets, and is always right.
https://learn.microsoft.com/en-us/windows/win32/direct3dhlsl/dx-graphics-hlsl-packing-rules
"""

from __future__ import annotations

from ..layout.types import round_up
from ..model import Array, Matrix, Member, Struct, Type, Vector, structs_in

_REGISTER = 16
_WORD = 4


class _Misplaced(Exception):
    pass


def fault(type_: Type) -> str:
    """Why that backend would misread a variable of this type, and the edit to make."""
    try:
        _Packing(sees_io=True).size(type_)
    except _Misplaced as reason:
        return f"{reason}; {_edit(type_)}"
    return ""


def _edit(type_: Type) -> str:
    try:
        _Packing(sees_io=False).size(type_)
    except _Misplaced:
        return "declare the variable as var<storage>"
    structs = structs_in(type_)
    names = [each.title for each in structs if any(m.is_io for m in each.members)]
    return (
        f"remove @location and @builtin from {' and '.join(names)}, and give any entry "
        "point that needs them a struct of its own"
    )


class _Packing:
    """Without `sees_io`, as if no member had a `@location` or a `@builtin`."""

    def __init__(self, sees_io: bool) -> None:
        self._sees_io = sees_io
        self._sizes: dict[Type, int] = {}

    def size(self, type_: Type) -> int:
        """The bytes that HLSL gives the type. Raises if any part of it is misplaced."""
        if type_ not in self._sizes:
            if isinstance(type_, Struct):
                self._sizes[type_] = self._struct_size(type_)
            elif isinstance(type_, Array | Matrix) and not _is_split(type_):
                self._sizes[type_] = self._size_in_registers(type_)
            else:
                self._sizes[type_] = type_.size
        return self._sizes[type_]

    def _size_in_registers(self, type_: Array | Matrix) -> int:
        """Each element or column starts a register, and the last is not padded."""
        size = self.size(type_.element)
        stride = round_up(_REGISTER, size)
        if stride != type_.stride and type_.count > 1:
            what = "columns" if isinstance(type_, Matrix) else "elements"
            raise _Misplaced(
                f"it puts the {what} of {type_.name} {stride} bytes apart, "
                f"not {type_.stride}"
            )
        return stride * (type_.count - 1) + size

    def _struct_size(self, struct: Struct) -> int:
        end = 0
        expected_end = 0
        """Where naga takes the members so far to end."""
        is_padded = True
        for member in struct.members:
            is_padded = not (self._sees_io and member.is_io)
            if is_padded:
                end = _after_padding(end, member.offset - expected_end)
            offset, size = self._place(member, end, is_padded)
            if offset != member.offset:
                raise _Misplaced(
                    f"it puts {struct.title}.{member.name} at {offset}, "
                    f"not {member.offset}"
                )
            end = offset + size
            expected_end = offset + _size_to_naga(member.type)
        return _after_padding(end, struct.size - expected_end) if is_padded else end

    def _place(self, member: Member, end: int, is_padded: bool) -> tuple[int, int]:
        """The offset and the size of a member that comes after the byte `end`."""
        type_ = member.type
        if isinstance(type_, Matrix) and type_.element.count == 2:
            if not is_padded:
                return round_up(_REGISTER, end), self._size_in_registers(type_)
            return _offset_of_vector(type_.element, end), type_.size
        if isinstance(type_, Struct | Array | Matrix):
            return round_up(_REGISTER, end), self.size(type_)
        return _offset_of_vector(type_, end), type_.size


def _is_split(type_: Type) -> bool:
    """naga declares a matrix of two rows as one vector for each column."""
    return isinstance(type_, Matrix) and type_.element.name == "vec2<f32>"


def _offset_of_vector(type_: Type, end: int) -> int:
    """A scalar or a vector follows at once, unless it would cross into a register."""
    scalar = type_.element if isinstance(type_, Vector) else type_
    offset = round_up(scalar.size, end)
    if offset % _REGISTER + type_.size > _REGISTER:
        return round_up(_REGISTER, offset)
    return offset


def _after_padding(end: int, gap: int) -> int:
    words = gap // _WORD
    return round_up(_WORD, end) + words * _WORD if words > 0 else end


def _size_to_naga(type_: Type) -> int:
    """It leaves out the padding of the last element or column."""
    if isinstance(type_, Array | Matrix):
        return type_.stride * (type_.count - 1) + _size_to_naga(type_.element)
    return type_.size
