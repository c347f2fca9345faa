"""The layout of a struct, and how foreign values become its records."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from . import moves, table
from .base import Codec, LeafCodec
from .ndarrays import NDArray, as_bytes, opaque
from .tails import RuntimeArrayCodec

_BATCH = 1024  # packed items that still fit the cache


class MemberLayout(NamedTuple):
    name: str
    """As WGSL spells it."""
    attribute: str
    """As Python spells it."""
    type: Codec
    offset: int
    align: int
    location: int | None


class StructLayout(LeafCodec):
    """Where a struct's members lie. `print(layout)` shows it as a table."""

    value_class: Any
    element_class: Any
    array_class: Any
    fast_header: Any
    """`pack_header`, compiled."""

    def __init__(
        self,
        name: str,
        members: Sequence[MemberLayout],
        size: int | None,
        align: int,
        min_size: int,
    ) -> None:
        self.name, self.size, self.align = name, size, align
        self.members = tuple(members)
        self.min_size = min_size
        """The smallest binding that can hold the struct."""
        self.leaf = self
        last = members[-1].type
        self.tail = last if isinstance(last, RuntimeArrayCodec) else None
        self.tail_stride = self.tail.stride if self.tail else None
        self.header = self.members[:-1] if self.tail else self.members
        """The members of fixed size."""
        self.header_size = members[-1].offset if size is None else size
        self._used = sum(member.type.used for member in self.header)
        self.padded = self._used < self.header_size

    @property
    def used(self) -> int:
        return self._used

    @cached_property
    def offsets(self) -> Mapping[str, int]:
        """Byte offsets by WGSL name."""
        return MappingProxyType({m.name: m.offset for m in self.members})

    @cached_property
    def signature(self) -> str:
        import hashlib  # slow to import, and only needed to mix two modules' values

        members = [(m.name, m.type.signature, m.offset) for m in self.members]
        return hashlib.sha1(repr((members, self.size)).encode()).hexdigest()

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

    def gaps(self) -> Iterator[tuple[MemberLayout, int]]:
        """Each member of fixed size, with the bytes of padding after it."""
        ends = [m.offset for m in self.header[1:]] + [self.header_size]
        for member, end in zip(self.header, ends, strict=False):
            yield member, end - member.offset - (member.type.size or 0)

    def _fields(self) -> Iterator[tuple[str, MemberLayout | int]]:
        """Members and named gaps, in memory order."""
        taken = {*self.offsets, *self.by_attribute}
        names = (f"_pad{n}" for n in range(3 * len(self.members)))
        free = (name for name in names if name not in taken)
        for member, gap in self.gaps():
            yield member.name, member
            if gap:
                yield next(free), gap

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        # Padding has names because numpy drops or garbles mere gaps when it copies.
        return np.dtype(
            [
                (name, f"V{field}" if isinstance(field, int) else field.type.dtype)
                for name, field in self._fields()
            ]
        )

    @cached_property
    def ctype(self) -> Any:
        fields = [
            (
                (name, ctypes.c_uint8 * field)
                if isinstance(field, int)
                else (field.attribute, field.type.ctype)
            )
            for name, field in self._fields()
        ]
        # Packed, so that only our padding moves members. Slots catch misspellings.
        body = {"__slots__": (), "_pack_": 1, "_layout_": "ms", "_fields_": fields}
        return type(self.name, (ctypes.Structure,), body)

    @cached_property
    def _padding(self) -> list[tuple[str, NDArray]]:
        gaps = ((name, gap) for name, gap in self._fields() if isinstance(gap, int))
        return [(name, np.zeros((), f"V{gap}")) for name, gap in gaps]

    def clear_padding(self, memory: NDArray) -> None:
        for name, zeros in self._padding:
            memory[name] = zeros
        for member in self.header:
            if member.type.padded:
                member.type.clear_padding(memory[member.name])

    def rows(self) -> list[table.Row]:
        rows = []
        for (name, _, inner, offset, align, _), gap in self.gaps():
            unused = (inner.size or 0) - inner.used
            rows.append(
                table.Row(offset, inner.size, align, inner.name, name, gap, unused)
            )
        if self.tail:
            last = self.members[-1]
            codec = f"{self.tail.name}, stride {self.tail.stride}"
            rows.append(table.Row(last.offset, None, last.align, codec, last.name, 0))
        return rows

    def __repr__(self) -> str:
        return table.text(self.name, self.size, self.align, self.rows())

    def _repr_html_(self) -> str:
        return table.html(self.name, self.size, self.align, self.rows())

    # Values and typed arrays

    def zero(self) -> Any:
        return self.value_class()

    def wrap(self, column: NDArray) -> Any:
        view = object.__new__(self.array_class if column.ndim else self.element_class)
        view._raw = column
        if not column.ndim:
            moves.track(view)
        return view

    def copy(self, target: NDArray, column: NDArray) -> None:
        opaque(target)[...] = opaque(column)
        if self.padded:  # `column` may view bytes that we did not build
            self.clear_padding(target)

    def clean_copy(self, records: NDArray) -> NDArray:
        copy = np.empty(records.shape, self.dtype)
        self.copy(copy, records)
        return copy

    def detach(self, column: NDArray) -> Any:
        return self.wrap(self.clean_copy(column))

    def read(self, data: Any, offset: int) -> Any:
        return self.value_class.unpack(data, offset)

    def unpack(self, data: Any, offset: int = 0, where: str = "") -> Any:
        return self.read(data, offset)

    def bytes_of(self, data: Any, offset: int, size: int) -> NDArray:
        """`as_bytes`, refusing data that declares itself to be of another layout."""
        if self.accepts(data) and hasattr(data, "_raw"):
            data = data._raw
        dtype = getattr(data, "dtype", None)
        if dtype is not None and dtype.names and dtype != self.dtype:
            raise self.refuse(data, self.name, f"bytes in the layout of {self.name}")
        return as_bytes(data, offset, size, self.name)

    def accepts(self, value: object) -> bool:
        """Whether `value` is a struct or typed array of an interchangeable type."""
        other = getattr(type(value), "layout", None)
        return other is self or (
            other is not None and getattr(other, "signature", "") == self.signature
        )

    def pack(self, value: Any, where: str) -> bytes:
        if not self.accepts(value) or hasattr(value, "_raw"):
            if self.tail:
                raise self.wrong_layout(value, where)
            return super().pack(value, where)
        try:
            packed: bytes = value.pack()
        except (TypeError, ValueError) as error:
            if where == self.name:
                raise
            raise type(error)(f"{where}: {error}") from None
        return packed

    def pack_header(self, value: Any) -> bytes:
        """Pack member by member: slower than `value.pack()`, but names any culprit."""
        memory = np.zeros((), self.dtype)
        for name, attribute, codec, *_ in self.header:
            column = codec.check(getattr(value, attribute), f"{self.name}.{attribute}")
            codec.store(memory[name], column)
        return memory.tobytes()

    def tail_of(self, value: Any) -> tuple[Any, str]:
        """The runtime-sized member of `value`, and its name for errors."""
        return getattr(value, self.members[-1].attribute), self.tail_name

    @property
    def tail_name(self) -> str:
        return f"{self.name}.{self.members[-1].attribute}"

    def gather_leaves(self, value: Any, where: str) -> NDArray:
        if self.accepts(value):
            if hasattr(value, "_raw"):
                records: NDArray = value._raw
                return records
            return np.ndarray((), self.dtype, self.pack(value, where))
        if isinstance(value, np.ndarray | np.void) and value.dtype.names:
            return self._gather_by_name(np.asarray(value), where)
        if isinstance(value, np.ndarray) and value.dtype == object and value.ndim:
            value = value.tolist()
        if isinstance(value, list | tuple):
            return self._gather_items(value, where)
        raise self.wrong_layout(value, where)

    def _gather_items(self, items: Sequence[Any], where: str) -> NDArray:
        with contextlib.suppress(
            TypeError, ValueError
        ):  # the code below names the item
            if set(map(type, items)) <= {self.value_class}:
                records = np.empty(len(items), self.dtype)
                memory, size = records.view(np.uint8).data, self.header_size
                for at in range(0, len(items), _BATCH):
                    batch = b"".join(
                        map(self.value_class.pack, items[at : at + _BATCH])
                    )
                    memory[at * size : at * size + len(batch)] = batch
                return records
        parts = [self.gather(item, f"{where}[{i}]") for i, item in enumerate(items)]
        if len({part.shape for part in parts}) > 1:
            raise ValueError(f"{where}: expected a regular shape, got ragged items")
        records = np.empty((len(parts), *parts[0].shape), self.dtype)
        for i, part in enumerate(parts):
            self.copy(records[i, ...], part)
        return records

    def _gather_by_name(self, source: NDArray, where: str) -> NDArray:
        if source.dtype == self.dtype:
            return source
        fields = {name: source.dtype[name] for name in source.dtype.names or ()}
        given = [n for n, d in fields.items() if d.base.kind != "V" or d.base.names]
        if set(given) != set(self.offsets):
            raise TypeError(
                f"{where}: expected the fields of {self.name} "
                f"({', '.join(self.offsets)}), got {', '.join(given)}"
            )
        records = np.zeros(source.shape, self.dtype)
        for name, attribute, codec, *_ in self.members:
            field, at = source[name], f"{where}.{attribute}"
            if fields[name] == codec.dtype:
                field = codec.logical(field)
            codec.require_shape(field.shape[source.ndim :], at)
            codec.store(records[name], codec.check(field, at, source.shape))
        return records

    def wrong_layout(self, value: object, where: str) -> TypeError:
        if hasattr(type(value), "layout"):
            return TypeError(
                f"{where}: expected {self.name}, got {type(value).__name__} from "
                f"{type(value).__module__}, whose layout differs"
            )
        return self.refuse(value, where, self.name)
