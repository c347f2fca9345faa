"""Build types with their layouts.

https://www.w3.org/TR/WGSL/#alignment-and-size
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence

from ..diagnostics import File
from ..model import (
    Array,
    Atomic,
    Matrix,
    Member,
    Opaque,
    Scalar,
    Struct,
    Type,
    Vector,
    VertexFormat,
)


def round_up(multiple: int, value: int) -> int:
    return -(-value // multiple) * multiple


def _plain(
    name: str, size: int, align: int, unshareable: str = "", atomic: bool = False
) -> tuple[str, int, int, int, int, str, bool, bool]:
    """The `Type` fields of a type that contains no struct or array."""
    return name, size, align, align, 0, unshareable, False, atomic


def _scalar(name: str, size: int, kind: str) -> Scalar:
    unshareable = "bool is not host-shareable" if kind == "bool" else ""
    return Scalar(*_plain(name, size, size, unshareable), kind)


BOOL = _scalar("bool", 4, "bool")
ABSTRACT_INT = _scalar("AbstractInt", 8, "int")
ABSTRACT_FLOAT = _scalar("AbstractFloat", 8, "float")
F16, F32, F64 = (_scalar(f"f{8 * size}", size, "float") for size in (2, 4, 8))
I32, I64 = (_scalar(f"i{8 * size}", size, "int") for size in (4, 8))
U32, U64 = (_scalar(f"u{8 * size}", size, "int") for size in (4, 8))
SCALARS = {s.name: s for s in (BOOL, F16, F32, F64, I32, I64, U32, U64)}


@functools.cache
def vector(scalar: Scalar, count: int) -> Vector:
    size, align = count * scalar.size, (4 if count == 3 else count) * scalar.size
    facts = _plain(f"vec{count}<{scalar.name}>", size, align, scalar.unshareable)
    return Vector(*facts, scalar, count, scalar.size)


@functools.cache
def matrix(scalar: Scalar, columns: int, rows: int) -> Matrix:
    column = vector(scalar, rows)
    name = f"mat{columns}x{rows}<{scalar.name}>"
    facts = _plain(name, columns * column.align, column.align)
    return Matrix(*facts, column, columns, column.align)


def atomic(scalar: Scalar) -> Atomic:
    facts = _plain(f"atomic<{scalar.name}>", scalar.size, scalar.align, atomic=True)
    return Atomic(*facts, scalar)


def opaque(kind: str, arguments: Sequence[str] = ()) -> Opaque:
    name = f"{kind}<{', '.join(arguments)}>" if arguments else kind
    return Opaque(*_plain(name, 4, 4, f"{kind} has no layout"), kind, tuple(arguments))


def array(element: Type, count: int) -> Array:
    """A `count` of 0 makes it runtime-sized."""
    stride = round_up(element.align, element.size)
    return Array(
        name=f"array<{element.name}, {count}>" if count else f"array<{element.name}>",
        size=stride * (count or 1),
        align=element.align,
        naga_align=element.naga_align,
        depth=element.depth + 1,
        unshareable=element.unshareable,
        runtime_sized=not count,
        has_atomic=element.has_atomic,
        element=element,
        count=count,
        stride=stride,
    )


def place(slots: Iterable[tuple[int, int]]) -> tuple[list[int], int, int]:
    """The offsets, size and alignment of a struct, from each member's (align, size)."""
    offsets, end, largest = [], 0, 1
    for align, size in slots:
        offsets.append(round_up(align, end))
        end, largest = offsets[-1] + size, max(largest, align)
    return offsets, round_up(largest, end), largest


def slot(member: Member) -> tuple[int, int]:
    return member.align, member.size_attribute or member.type.size


def struct(
    name: str,
    members: Sequence[Member],
    origin: File,
    *,
    title: str = "",
    doc: str = "",
    packed: bool = False,
    per_instance: bool = False,
) -> Struct:
    if packed:
        # https://www.w3.org/TR/webgpu/#abstract-opdef-validating-gpuvertexbufferlayout
        slots = [_vertex_slot(member.type) for member in members]
        members = [
            member._replace(align_attribute=align, size_attribute=0)
            for member, (align, _) in zip(members, slots, strict=True)
        ]
        offsets, size, _ = place(slots)
        size, align = round_up(4, size), 4
        unshareable = f"{name} is packed for a vertex buffer"
    else:
        offsets, size, align = place(map(slot, members))
        unshareable = next(
            (_why_not(name, m) for m in members if m.type.unshareable), ""
        )
    return Struct(
        name=name,
        size=size,
        align=align,
        naga_align=max(member.type.naga_align for member in members),
        depth=max(member.type.depth for member in members) + 1,
        unshareable=unshareable,
        runtime_sized=members[-1].type.runtime_sized,
        has_atomic=any(member.type.has_atomic for member in members),
        members=tuple(
            member._replace(offset=offset)
            for member, offset in zip(members, offsets, strict=True)
        ),
        origin=origin,
        title=title or name,
        doc=doc,
        packed=packed,
        per_instance=per_instance,
    )


def _why_not(struct_name: str, member: Member) -> str:
    reason = member.type.unshareable
    return reason if "(in " in reason else f"{reason} (in {struct_name}.{member.name})"


def _vertex_slot(kind: Type) -> tuple[int, int]:
    size = kind.size
    if isinstance(kind, Vector) and kind.count == 3 and kind.element.size == 2:
        size = 8  # it is read as float16x4
    return min(4, size), size


# WebGPU also has unorm8x4-bgra and unorm10-10-10-2, on which wgpu-py 0.33 crashes.
VERTEX_FORMATS = tuple(
    f"{kind}{bits}{count}"
    for kind in ("uint", "sint", "unorm", "snorm", "float")
    for bits in (8, 16, 32)
    for count in ("", "x2", "x3", "x4")
    if (kind, bits) not in (("float", 8), ("unorm", 32), ("snorm", 32))
    and (bits == 32 or count != "x3")
)


def vertex_format(name: str, components: int) -> VertexFormat:
    """One of `VERTEX_FORMATS`, feeding a shader input with that many components."""
    parts = re.match(r"([a-z]+)(\d+)(?:x(\d))?", name)
    assert parts
    kind, bits, stored = parts[1], int(parts[2]), int(parts[3] or 1)
    count = min(components, stored)
    letter = {"u": "u", "s": "i", "f": "f"}[kind[0]]
    scalar = _scalar(f"{letter}{bits}", bits // 8, "float" if letter == "f" else "int")
    size = stored * scalar.size
    facts = _plain(name, size, min(4, size))
    return VertexFormat(*facts, scalar, stored, count, kind.endswith("norm"))
