"""The layout of one vertex buffer, and whether a buffer's items fit it."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...codecs.base import Codec
from ...codecs.composites import MatrixCodec
from ...codecs.layout import StructLayout
from ...codecs.members import MemberLayout
from ..buffers.contents import Contents


class Format(NamedTuple):
    """A GPUVertexFormat, taken apart."""

    feeds: str
    """What the shader gets: float, sint or uint."""
    dtype: np.dtype[Any]
    components: int

    @classmethod
    def parse(cls, name: str, where: str) -> Format:
        found = re.fullmatch(
            r"([us]int|[us]norm|float)(8|16|32)(?:x([234]))?", str(name)
        )
        if (
            found is None
            or name.startswith(("float8", "unorm32", "snorm32"))
            or name.endswith(("8x3", "16x3"))
        ):
            raise ValueError(
                f"{where}: {name!r} is no vertex format that wgpu-py can use"
            )
        kind, bits, components = found.groups()
        feeds = kind if kind.endswith("int") else "float"
        letter = {"u": "u", "s": "i", "f": "f"}[kind[0]]
        dtype = np.dtype(f"<{letter}{int(bits) // 8}")
        return cls(feeds, dtype, int(components or 1))

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.components


class VertexAttribute(NamedTuple):
    location: int
    offset: int
    format: str
    member: str
    """The member that holds it; for a buffer of one attribute, the input's name."""
    needed: int
    """How many of its components the shader reads."""


class VertexSlot:
    """One of a render pipeline's vertex buffers.

    `struct` is the layout of the items, if the user named one. `stated` says that the
    user gave the stride, so that a flat array or plain bytes may hold the items.
    `descriptor` is wgpu's description of the buffer, if the user wrote one.
    """

    number = 0

    def __init__(
        self,
        stride: int,
        step_mode: str,
        attributes: Sequence[VertexAttribute],
        struct: StructLayout | None = None,
        stated: bool = False,
        descriptor: Any = None,
    ) -> None:
        self.stride = stride
        self.attributes = attributes
        self.is_instanced = step_mode == "instance"
        self._struct = struct
        self._stated = stated
        self._is_users = descriptor is not None
        self._formats = [Format.parse(each.format, each.member) for each in attributes]
        ends = [
            attribute.offset + format.size
            for attribute, format in zip(attributes, self._formats, strict=True)
        ]
        self._end = max(ends, default=stride)
        """The size of an item without the padding after it."""
        self._loose = stated or (struct is None and stride == self._end)
        """Whether a flat array of numbers may hold the items."""
        self.descriptor = descriptor or {
            "array_stride": stride,
            "step_mode": step_mode,
            "attributes": [
                {"format": a.format, "offset": a.offset, "shader_location": a.location}
                for a in attributes
            ],
        }

    def count(self, size: int) -> int:
        """How many items `size` bytes hold. The last needs no padding."""
        if size < self._end:
            return 0
        if not self.stride:  # every vertex reads the same item
            return sys.maxsize
        return (size - self._end) // self.stride + 1

    def is_ragged(self, size: int) -> bool:
        """Whether `size` bytes end in the midst of an item."""
        return bool(self.stride) and 0 < size % self.stride < self._end

    def require_fit(self, held: Contents, where: str) -> None:
        item = held.items.element if held.items else held.codec
        stride = held.items.stride if held.items else item.size
        if self._struct:
            problem = self._struct_problem(self._struct, item)
        else:
            problem = self._number_problem(item)
        is_flat = self._loose and not item.shape and not isinstance(item, StructLayout)
        if not problem and self.stride not in (0, stride) and not is_flat:
            problem = f"their stride is {stride}, not {self.stride}"
        if problem:
            wanted = self._struct.name if self._struct else self.attributes[0].format
            raise TypeError(
                f"{where}: expected items of {wanted}, got {item.name}: {problem}"
            )

    def require_known_stride(self, where: str) -> None:
        """A plain GPUBuffer's rows may be tight or padded, so the user must say."""
        if not (self._struct or self._loose):
            raise TypeError(
                f"{where}: a plain GPUBuffer does not tell its stride. Pass stride= to "
                f"gpu.attribute(): {self._end} for tight rows, or {self.stride} "
                "for those of a gpu.Buffer"
            )

    def _struct_problem(self, struct: StructLayout, item: Codec) -> str:
        if not isinstance(item, StructLayout):
            return "they are no structs"
        members = {member.name: member for member in with_columns(item)}
        for _, offset, format, name, needed in self.attributes:
            member = members.get(name)
            if member is None:
                return f"they have no member `{name}`"
            if member.format != format or components_of(member.type) < needed:
                wanted = next(m for m in with_columns(struct) if m.name == name)
                return f"`{name}` is {member.type.name}, not {wanted.type.name}"
            if member.offset != offset:
                return f"`{name}` is at offset {member.offset}, not {offset}"
        return ""

    def _number_problem(self, item: Codec) -> str:
        if self._is_users:
            return ""
        if isinstance(item, StructLayout):
            return "for structs, put their class in buffers= of the pipeline"
        (attribute,) = self.attributes
        (format,) = self._formats
        if self._stated and not item.shape and item.dtype == np.uint8:
            return ""  # plain bytes
        if item.leaf.dtype != format.dtype or len(item.shape) > 1:
            return f"their type is not {format.dtype}"
        if not (item.shape or self._loose):
            return f"for a flat array, pass stride={format.size} to gpu.attribute()"
        if item.shape and components_of(item) < attribute.needed:
            return f"they have {components_of(item)} components, not {attribute.needed}"
        return ""


def columns_of(member: MemberLayout) -> list[MemberLayout]:
    """A matrix's columns, as members of their own. Empty for any other type."""
    if not isinstance(member.type, MatrixCodec):
        return []
    columns = member.type.cols
    rows = member.type.shape[0]
    size = member.type.leaf.size
    format = {4: f"float32x{rows}", 2: f"float16x{rows + rows % 2}"}.get(size)
    return [
        member._replace(
            name=f"{member.name}[{index}]",
            attribute=f"{member.attribute}[{index}]",
            type=columns.element,
            offset=member.offset + index * columns.stride,
            format=format,
        )
        for index in range(columns.count)
    ]


def with_columns(struct: StructLayout) -> list[MemberLayout]:
    return [each for member in struct.members for each in (member, *columns_of(member))]


def components_of(codec: Codec) -> int:
    return codec.shape[0] if codec.shape else 1
