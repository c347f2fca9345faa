"""The codec of a struct: where its members lie, as its printed dtype says."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from .base import Codec, CType, LeafCodec, Packer
from .composites import FixedArrayCodec
from .elements import Elements, View, elements_of
from .ndarrays import Bytes, DType, NDArray, Shape, inside, opaque
from .tails import RuntimeArrayCodec

_NOTHING: Mapping[str, bytes] = MappingProxyType({})


class MemberLayout(NamedTuple):
    name: str
    """As WGSL spells it."""
    attribute: str
    """As Python spells it."""
    type: Codec
    offset: int
    align: int
    location: int | None
    format: str | None
    """The vertex format that reads it, such as `float32x3`, if there is one."""


class StructData:
    """The base of a struct's values, elements and typed arrays."""

    __slots__ = ()
    layout: ClassVar[StructCodec]


class Value(Protocol):
    """A `StructValue`. That class imports the codecs, so they cannot name it."""

    @property
    def layout(self) -> StructCodec: ...
    def __setstate__(self, state: object) -> None: ...
    def pack(self) -> bytes: ...
    @classmethod
    def unpack(cls, data: object, offset: int = 0) -> Self: ...


class StructCodec(LeafCodec):
    """Where a struct's members lie."""

    value_class: type[Value]
    array_class: type[View]
    stored: Any
    """What a pickle says of this struct."""

    def __init__(
        self,
        name: str,
        members: Sequence[MemberLayout],
        dtype: np.dtype[np.void],
        align: int,
        min_size: int,
    ) -> None:
        self.name, self.members, self.align = name, tuple(members), align
        self.leaf, self._dtype = self, dtype
        last = members[-1].type
        self.tail = last if isinstance(last, RuntimeArrayCodec) else None
        self.tail_stride = self.tail.stride if self.tail else None
        self.header = self.members[:-1] if self.tail else self.members
        """The members of fixed size."""
        self.header_size = dtype.itemsize
        self.size = None if self.tail else dtype.itemsize
        self.min_size = self.size or min_size
        """The smallest binding that can hold the struct."""
        self.depth = 1 + max(member.type.depth for member in members)
        self._used = sum(member.type.used for member in self.header)
        self.padded = self._used < self.header_size

    @property
    def dtype(self) -> np.dtype[np.void]:
        return self._dtype

    @property
    def used(self) -> int:
        return self._used

    @property
    def element_class(self) -> type[View]:
        raise NotImplementedError

    @property
    def frozen_class(self) -> type[Value]:
        raise NotImplementedError

    @property
    def fast_header(self) -> Packer:
        """`pack_header`, compiled."""
        raise NotImplementedError

    @cached_property
    def scalar_dtypes(self) -> frozenset[DType]:
        return frozenset().union(*(m.type.leaf.scalar_dtypes for m in self.members))

    @cached_property
    def offsets(self) -> Mapping[str, int]:
        """Byte offsets by WGSL name."""
        return MappingProxyType({m.name: m.offset for m in self.members})

    @cached_property
    def signature(self) -> str:
        import hashlib  # slow to import, and only needed to mix two modules' values

        return hashlib.sha1(repr((self.placed_members, self.size)).encode()).hexdigest()

    @property
    def placed_members(self) -> list[tuple[str, str, int]]:
        """The name, the type's signature and the offset of each member."""
        return [(m.name, m.type.signature, m.offset) for m in self.members]

    @cached_property
    def member_packers(self) -> dict[str, tuple[int, Packer]]:
        """The offset and packer of each member that has been uploaded alone."""
        return {}

    @cached_property
    def by_attribute(self) -> Mapping[str, MemberLayout]:
        return {member.attribute: member for member in self.members}

    def member(self, attribute: str) -> MemberLayout:
        if attribute not in self.by_attribute:
            raise TypeError(
                f"{self.name} has no member {attribute!r}; "
                f"its members are {', '.join(self.by_attribute)}"
            )
        return self.by_attribute[attribute]

    @property
    def tail_name(self) -> str:
        return f"{self.name}.{self.members[-1].attribute}"

    def gaps(self) -> Iterator[tuple[MemberLayout, int]]:
        """Each member of fixed size, with the bytes of padding after it."""
        ends = [m.offset for m in self.header[1:]] + [self.header_size]
        for member, end in zip(self.header, ends, strict=False):
            yield member, end - member.offset - (member.type.size or 0)

    @cached_property
    def _padding(self) -> dict[str, NDArray]:
        """Zeros for each field of the dtype that is no member."""
        names = (name for name in self.dtype.names or () if name not in self.offsets)
        return {name: np.zeros((), self.dtype[name]) for name in names}

    @cached_property
    def ctype(self) -> CType:
        by_name = {m.name: (m.attribute, m.type.ctype) for m in self.header}
        for name, zeros in self._padding.items():
            by_name[name] = name, ctypes.c_uint8 * zeros.itemsize
        fields = [by_name[name] for name in self.dtype.names or ()]
        # Packed, so that only our padding moves members. Slots catch misspellings.
        body = {"__slots__": (), "_pack_": 1, "_layout_": "ms", "_fields_": fields}
        return type(self.name, (ctypes.Structure,), body)

    # Records

    def wrap(self, column: NDArray, elements: Elements | None = None) -> Any:
        """A typed array or an element. A view of another passes on its `elements`."""
        view = object.__new__(self.array_class if column.ndim else self.element_class)
        view._raw, view._elements, view._taken = column, elements, None
        if not column.ndim:
            (elements or elements_of(view)).add(view)
        return view

    def unwrap(self, data: object, where: str) -> object:
        return self.gather(data, where) if isinstance(data, View) else data

    def clear_padding(self, memory: NDArray) -> None:
        for name, zeros in self._padding.items():
            memory[name] = zeros
        for member in self.header:
            if member.type.padded:
                member.type.clear_padding(memory[member.name])

    def copy(self, target: NDArray, column: NDArray) -> None:
        opaque(target)[...] = opaque(column)
        if self.padded:  # `column` may view bytes that we did not build
            self.clear_padding(target)

    # Values

    def zero(self) -> Value:
        return self.value_class()

    def accepts(self, value: object) -> bool:
        """Whether `value` is a struct or typed array of an interchangeable type."""
        if not isinstance(value, StructData):
            return False
        return value.layout is self or value.layout.signature == self.signature

    def wrong_layout(self, value: object, where: str) -> TypeError:
        return self.refuse(value, where, self.name)

    def pack(self, value: Any, where: str) -> bytes:
        if type(value) is not self.value_class and (
            not self.accepts(value) or isinstance(value, View)
        ):
            if self.tail:
                raise self.wrong_layout(value, where)
            return super().pack(value, where)
        try:
            packed: bytes = value.pack()
        except (TypeError, ValueError) as error:
            if where == self.name:
                raise
            raise inside(where, error) from None
        return packed

    def pack_header(
        self, value: object, packed: Mapping[str, bytes] = _NOTHING
    ) -> bytes:
        """Pack member by member, apart from those attributes that `packed` has."""
        parts = []
        for (_, attribute, codec, *_), gap in self.gaps():
            where = f"{self.name}.{attribute}"
            part = packed.get(attribute) or codec.pack(getattr(value, attribute), where)
            parts += [part, bytes(gap)]
        return b"".join(parts)

    def tail_of(self, value: object) -> tuple[object, str]:
        """The runtime-sized member of `value`, and its name for errors."""
        return getattr(value, self.members[-1].attribute), self.tail_name

    def with_tail(
        self, data: Bytes, tail: object, cls: type[Value] | None = None
    ) -> Value:
        """The runtime-sized struct whose header starts the bytes `data`."""
        header = bytes(data[: self.header_size]).ljust(self.min_size, b"\0")
        value = (cls or self.value_class).unpack(header)
        setattr(value, self.members[-1].attribute, tail)
        return value

    def record_dtype(self, shape: Shape) -> DType:
        """That of a whole runtime-sized struct, whose items have this shape."""
        assert self.tail
        slot = FixedArrayCodec(self.tail.element, 1, self.tail.stride).dtype
        fields = [(name, self.dtype[name]) for name in self.dtype.names or ()]
        tail = np.dtype((slot.base, (*shape, *slot.shape[1:])))
        return np.dtype([*fields, (self.members[-1].name, tail)])

    def content(self, value: object) -> bytes:
        """The packed bytes, even for a tail whose length no binding could have."""
        if self.tail is None:
            return self.pack(value, self.name)
        return self.fast_header(value) + self.tail.pack_elements(*self.tail_of(value))

    def read(self, data: object, offset: int) -> Any:
        return self.value_class.unpack(data, offset)

    def unpack(self, data: object, offset: int = 0, where: str = "") -> Any:
        return self.read(data, offset)
