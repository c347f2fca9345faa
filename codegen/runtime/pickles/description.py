"""A struct's WGSL types as plain tuples, and classes made anew from those.

These tuples are stored in users' files. Any change to them is a new pickle format.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from ..codecs.base import Codec
from ..codecs.composites import FixedArrayCodec, MatrixCodec, VectorCodec
from ..codecs.layout import StructLayout
from ..codecs.ndarrays import DType
from ..codecs.normalized import NormalizedCodec
from ..codecs.scalars import BY_DTYPE
from ..codecs.tails import RuntimeArrayCodec
from ..structs import declare
from ..structs.arrays import Field, TypedArray
from ..structs.values import SizedStruct, StructValue

_T = TypeVar("_T")

_Type: TypeAlias = (
    tuple[Literal["struct"], int]
    | tuple[Literal["array"], "_Type", int, int]
    | tuple[Literal["matrix"], str, int, int, int]
    | tuple[Literal["normalized"], str, str, int, int]
    | tuple[Literal["vector"], str, int]
    | tuple[Literal["scalar"], str]
)
_Member: TypeAlias = tuple[str, str, _Type, int, int, int | None, str | None]
"""The fields of a `MemberLayout`, in its order."""
_Struct: TypeAlias = tuple[str, int, int, int, tuple[_Member, ...]]
"""Its name, alignment, header size, minimum size and members."""
Description: TypeAlias = tuple[_Struct, ...]
"""One entry for each struct, after those that it holds."""


def describe_struct(outermost: StructLayout) -> Description:
    entries: list[_Struct] = []
    indices: dict[StructLayout, int] = {}

    def describe(codec: Codec) -> _Type:
        if isinstance(codec, StructLayout):
            if codec not in indices:
                members = tuple(
                    (
                        m.name,
                        m.attribute,
                        describe(m.type),
                        m.offset,
                        m.align,
                        m.location,
                        m.format,
                    )
                    for m in codec.members
                )
                indices[codec] = len(entries)
                sizes = codec.header_size, codec.min_size
                entries.append((codec.name, codec.align, *sizes, members))
            return "struct", indices[codec]
        if isinstance(codec, FixedArrayCodec):
            return "array", describe(codec.element), codec.count, codec.stride
        if isinstance(codec, RuntimeArrayCodec):
            return "array", describe(codec.element), 0, codec.stride
        scalar = codec.leaf.dtype.str
        if isinstance(codec, MatrixCodec):
            return "matrix", scalar, codec.shape[1], codec.shape[0], codec.cols.stride
        if isinstance(codec, NormalizedCodec):
            return "normalized", scalar, codec.name, codec.stored, codec.count
        if isinstance(codec, VectorCodec):
            return "vector", scalar, codec.count
        return "scalar", scalar

    describe(outermost)
    return tuple(entries)


def rebuild(description: Description, module: str) -> StructLayout:
    """The struct as it was, with classes that claim to be of `module`."""
    layouts: list[StructLayout] = []
    for name, align, header_size, min_size, members in description:
        annotations: dict[str, object] = {}
        body: dict[str, object] = {"__module__": module, "__annotations__": annotations}
        fields: list[tuple[str, DType | str]] = []
        end = 0
        for wgsl, attribute, type_, offset, its_align, location, format in members:
            codec = _codec(type_, layouts)
            annotations[attribute] = Any
            body[attribute] = declare.member(
                codec, format, align=its_align, location=location, name=wgsl
            )
            if codec.size is not None:
                fields += [*_gap(end, offset), (wgsl, codec.dtype)]
                end = offset + codec.size
        body["dtype"] = np.dtype([*fields, *_gap(end, header_size)])
        is_sized = codec.size is not None
        cls = _subclass(SizedStruct if is_sized else StructValue, name, body)
        cls = declare.struct(align=align, min_size=min_size, name=name)(cls)
        if is_sized:
            columns = {attribute: Field() for attribute in cls.layout.by_attribute}
            _subclass(
                TypedArray, f"{name}Array", {"__module__": module, **columns}, item=cls
            )
        layouts.append(cls.layout)
    return layouts[-1]


def _subclass(
    base: type[_T], name: str, body: dict[str, object], **keywords: object
) -> type[_T]:
    metaclass: Callable[..., type[_T]] = type(base)
    return metaclass(name, (base,), body, **keywords)


def _gap(start: int, end: int) -> list[tuple[str, str]]:
    """No WGSL name starts with two underscores."""
    return [(f"__pad{start}", f"V{end - start}")] if end > start else []


def _codec(described: _Type, layouts: list[StructLayout]) -> Codec:
    match described:
        case ("struct", int(index)):
            return layouts[index]
        case ("array", element, count, stride):
            return declare.array(_codec(element, layouts), count, stride=stride)
    scalar = BY_DTYPE[np.dtype(described[1])]
    match described:
        case ("matrix", _, columns, rows, stride):
            return MatrixCodec(scalar, columns, rows, stride=stride)
        case ("normalized", _, format, stored, count):
            return NormalizedCodec(format, scalar, stored, count)
        case ("vector", _, count):
            return VectorCodec(scalar, count)
    return scalar
