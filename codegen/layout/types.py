"""Build types with their layouts.

https://www.w3.org/TR/WGSL/#alignment-and-size
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from ..diagnostics import File
from ..model import (
    Array,
    Atomic,
    Category,
    Matrix,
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

_TypeFields = tuple[str, int, int, int, int, Unshareable | None, bool, bool]


def round_up(multiple: int, value: int) -> int:
    return -(-value // multiple) * multiple


def _plain(
    name: str,
    size: int,
    align: int,
    unshareable: Unshareable | None = None,
    atomic: bool = False,
) -> _TypeFields:
    """The `Type` fields of a type that contains no struct or array."""
    return name, size, align, align, 0, unshareable, False, atomic


def _scalar(
    name: str, size: int, category: Category, numpy: str, suffix: str = ""
) -> Scalar:
    unshareable = (
        Unshareable(Obstacle.BOOL, name) if category is Category.BOOL else None
    )
    signed = not numpy.startswith("uint")
    return Scalar(
        *_plain(name, size, size, unshareable), category, signed, numpy, suffix
    )


BOOL = _scalar("bool", 4, Category.BOOL, "bool")
F16 = _scalar("f16", 2, Category.FLOAT, "float16", "h")
F32 = _scalar("f32", 4, Category.FLOAT, "float32", "f")
F64 = _scalar("f64", 8, Category.FLOAT, "float64", "lf")
I32 = _scalar("i32", 4, Category.INT, "int32", "i")
I64 = _scalar("i64", 8, Category.INT, "int64", "li")
U32 = _scalar("u32", 4, Category.INT, "uint32", "u")
U64 = _scalar("u64", 8, Category.INT, "uint64", "lu")
SCALARS = {scalar.name: scalar for scalar in (BOOL, F16, F32, F64, I32, I64, U32, U64)}
"""Those that a shader can name."""
ABSTRACT_FLOAT = _scalar("AbstractFloat", 8, Category.FLOAT, "float64")
ABSTRACT_INT = _scalar("AbstractInt", 8, Category.INT, "int64")
# Only vertex buffers hold these.
I8 = _scalar("i8", 1, Category.INT, "int8")
I16 = _scalar("i16", 2, Category.INT, "int16")
U8 = _scalar("u8", 1, Category.INT, "uint8")
U16 = _scalar("u16", 2, Category.INT, "uint16")


@functools.cache
def vector(scalar: Scalar, count: int) -> Vector:
    size, align = count * scalar.size, (4 if count == 3 else count) * scalar.size
    fields = _plain(f"vec{count}<{scalar.name}>", size, align, scalar.unshareable)
    return Vector(*fields, scalar, count, scalar.size)


@functools.cache
def matrix(scalar: Scalar, columns: int, rows: int) -> Matrix:
    column = vector(scalar, rows)
    name = f"mat{columns}x{rows}<{scalar.name}>"
    fields = _plain(name, columns * column.align, column.align)
    return Matrix(*fields, column, columns, column.align)


def atomic(scalar: Scalar) -> Atomic:
    fields = _plain(f"atomic<{scalar.name}>", scalar.size, scalar.align, atomic=True)
    return Atomic(*fields, scalar)


def opaque_fields(name: str) -> _TypeFields:
    """The `Type` fields of an `Opaque`. Its size and alignment mean nothing."""
    return _plain(name, 4, 4, Unshareable(Obstacle.OPAQUE, name))


def array(element: Type, count: int) -> Array:
    """A `count` of 0 makes it runtime-sized."""
    stride = round_up(element.align, element.size)
    return Array(
        name=f"array<{element.name}, {count}>" if count else f"array<{element.name}>",
        size=stride * (count or 1),
        align=element.align,
        natural_align=element.natural_align,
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
    step_mode: StepMode = StepMode.VERTEX,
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
        unshareable: Unshareable | None = Unshareable(Obstacle.PACKED, name)
    else:
        offsets, size, align = place(map(slot, members))
        unshareable = _first_unshareable(name, members)
    return Struct(
        name=name,
        size=size,
        align=align,
        natural_align=max(member.type.natural_align for member in members),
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
        step_mode=step_mode,
    )


def _first_unshareable(
    struct_name: str, members: Sequence[Member]
) -> Unshareable | None:
    for member in members:
        if why := member.type.unshareable:
            return why._replace(member=why.member or f"{struct_name}.{member.name}")
    return None


def _vertex_slot(type_: Type) -> tuple[int, int]:
    size = type_.size
    if isinstance(type_, Vector) and type_.count == 3 and type_.element is F16:
        size = 8  # it is read as float16x4
    return min(4, size), size


VERTEX_FORMATS = {
    f"{prefix}{8 * scalar.size}{ending}": (scalar, stored, prefix in ("unorm", "snorm"))
    for prefix, scalars in (
        ("uint", (U8, U16, U32)),
        ("sint", (I8, I16, I32)),
        ("unorm", (U8, U16)),
        ("snorm", (I8, I16)),
        ("float", (F16, F32)),
    )
    for scalar in scalars
    for stored, ending in enumerate(("", "x2", "x3", "x4"), 1)
    if stored != 3 or scalar.size == 4
}
"""For each: the scalar that it stores, how many, and whether they are normalized."""


def vertex_format(name: str, components: int) -> VertexFormat:
    """One of `VERTEX_FORMATS`, feeding a shader input with that many components."""
    scalar, stored, normalized = VERTEX_FORMATS[name]
    size = stored * scalar.size
    fields = _plain(name, size, min(4, size))
    return VertexFormat(*fields, scalar, stored, min(components, stored), normalized)
