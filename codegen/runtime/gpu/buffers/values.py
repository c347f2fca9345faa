"""Write and read a buffer's value, its items or its members.

Each value here has passed the door, and the caller of a change holds the lock.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ...codecs.base import Codec, Packer
from ...codecs.differences import layout_differs
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import NDArray
from ...structs.arrays import TypedArray
from ...structs.packing import packer
from ..commands.ordering import MAX_LISTED
from ..commands.records import Clear
from ..commands.regions import ByteRegion
from ..device.native import MAPPABLE, Device
from .allocation import Allocation
from .contents import Contents, Zeros
from .door import TextureBase
from .encoding import encode, require_same_shape
from .locations import Location
from .stored import Stored

_MAX_AS_BYTES = 4 << 10  # wgpu-py takes bytes faster than it takes a small array


class Value(Stored):
    """The contents of one `Buffer`, with the ways to transfer them."""

    def __init__(self, allocation: Allocation, contents: Contents, base: int) -> None:
        super().__init__(allocation, contents, base)
        struct = contents.struct
        items = contents.items
        self._class = struct.value_class if struct and not items else None
        self._is_numbers = not (struct or items)
        self.commands = allocation.commands
        self.lock = allocation.lock
        self.where = contents.where
        self._padding = bytes(-contents.size % 4)
        size = contents.size if contents.is_part else contents.padded_size
        self._clear = Clear(allocation.resource, base, min(size, allocation.end - base))
        self.packers: dict[str, tuple[int, Packer]] = {}
        """The offset and the packing function of each member that has been written."""
        self._item: StructLayout | None = None
        """The struct of which the buffer holds an array."""
        if items and isinstance(items.element, StructLayout):
            self._item = items.element
        self._dtype = None
        self._shape = None
        """An array of this dtype and shape has the buffer's bytes as they are."""
        if items and not struct and not self._padding and contents.has_no_gaps:
            self._dtype = items.leaf.dtype
            self._shape = contents.column_shape

    @classmethod
    def zeros(cls, device: Device, contents: Contents, usage: int) -> Self:
        usage |= contents.other_usage(usage)
        allocation = Allocation.new(device, contents.padded_size, usage, contents.where)
        if contents.items and not contents.struct:
            mark = allocation.resource.mark
            mark.index_format = contents.index_format
            mark.stride = contents.items.stride
        return cls(allocation, contents, 0)

    @classmethod
    def new(
        cls, device: Device, codec: Codec, value: object, usage: int, where: str
    ) -> Self:
        if isinstance(value, Zeros):
            return cls.zeros(device, Contents.of(codec, where, value.shape), usage)
        header, items, shape = encode(codec, value, where)
        self = cls.zeros(device, Contents.of(codec, where, shape), usage)
        with self.lock:
            self._write_all(header, items)
        self.allocation.resource.mark.initialised = frozenset(
            [range(self.allocation.end)]
        )
        return self

    @functools.cached_property
    def whole(self) -> Location:
        contents = self.contents
        return Location(self.allocation, contents.codec, self.base, contents.where)

    @functools.cached_property
    def items(self) -> Location | None:
        return Location.of_items(self) if self.contents.items else None

    def member(self, attribute: str) -> Location:
        """Of the struct that the buffer holds."""
        struct = self.contents.struct
        if self.items and struct and attribute == struct.members[-1].attribute:
            return self.items
        return self.whole.member(attribute)

    def copy_as(self, contents: Contents) -> Self:
        """A new buffer of these `contents`, with as much of this value as fits."""
        usage = self.allocation.resource.usage & ~MAPPABLE
        twin = self.zeros(self.commands.device, contents, usage)
        with self.lock:
            twin._copy_bytes(self, min(self.contents.end, contents.end))
        return twin

    def copy(self) -> Self:
        contents = self.contents
        return self.copy_as(Contents(contents.codec, contents.where, contents.shape))

    def write(self, value: Any) -> None:
        if type(value) is self._class:
            self.allocation.write(self.base, value.pack() + self._padding)
        elif isinstance(value, Stored):
            self._write_buffer(value)
        elif isinstance(value, TextureBase):
            value._copy_to(self)
        elif self._is_numbers:
            data = packer(self.contents.codec, self.where)(value)
            self.allocation.write(self.base, data + self._padding)
        else:
            self._write_host_value(value)
        self.allocation.resource.replacements += 1

    def _write_buffer(self, other: Stored) -> None:
        contents = self.contents
        if not (contents.struct and contents.items):
            copy = (self.items or self.whole).prepare(other)
            copy()
            return
        if other.contents.codec.signature != contents.codec.signature:
            differs = layout_differs(contents.codec, other.contents.codec)
            raise TypeError(
                f"{self.where}: expected a buffer of {contents}, got one of "
                f"{other.contents}{differs}. To copy items alone, pass start="
            )
        require_same_shape(contents, other.contents.shape)
        self._copy_bytes(other, contents.end)

    def _write_host_value(self, value: object) -> None:
        array = value.raw if isinstance(value, TypedArray) else value
        if (
            type(array) is np.ndarray
            and array.dtype is self._dtype
            and array.shape == self._shape
        ):
            if array.nbytes <= _MAX_AS_BYTES:
                self.allocation.write(self.base, array.tobytes())
            else:
                self.allocation.store(self.base, array.ravel().view(np.uint8))
            return
        header, items, shape = encode(self.contents.codec, value, self.where)
        if shape is not None:
            require_same_shape(self.contents, shape)
        self._write_all(header, items)

    def _write_all(self, header: bytes, items: NDArray) -> None:
        """After the last value comes padding, which may be left out or added."""
        allocation = self.allocation
        start = self.base + len(header)
        items = items[: allocation.end - start]
        if len(items) <= MAX_LISTED:
            padding = b"" if self.contents.is_part else self._padding
            data = header + items.tobytes() + padding
            allocation.write(self.base, data[: allocation.end - self.base])
            return
        allocation.store(start, items)
        allocation.write(self.base, header)

    def _copy_bytes(self, source: Stored, size: int) -> None:
        read = ByteRegion(source.base, size)
        written = ByteRegion(self.base, size)
        self.allocation.copy_from(source.allocation, read, written)

    def clear(self) -> None:
        self.allocation.clear(self._clear)
        self.allocation.resource.replacements += 1

    def _some_items(self, start: int, count: int) -> Location:
        contents = self.contents
        if self.items is None:
            raise TypeError(
                f"{contents.where}: start= needs an array, not {contents.codec.name}"
            )
        if not 0 <= start <= contents.count - count:
            raise IndexError(
                f"{contents.where}: {count} items from index {start} do not fit in its "
                f"{contents.count} items"
            )
        return self.items.part(start, count)

    def write_items(self, value: Any, start: int) -> None:
        """One item or several, from index `start`."""
        self.contents.require_flat("start=")
        items = self.contents.items
        where = self.where
        if self._item and type(value) is self._item.value_class:
            chosen = self._some_items(start, 1)
            self.allocation.write(chosen.offset, value.pack())
        elif items is None or isinstance(value, Stored):
            count = value.contents.count if items else 1
            copy = self._some_items(start, count).prepare(value)
            copy()
        else:
            column = items.element.gather(value, where)
            if column.shape == items.element.shape:
                column = column[None]
            column, _ = items.gather_grid(column, where)
            chosen = self._some_items(start, len(column))
            data = items.encode(column, where)[: self.allocation.end - chosen.offset]
            self.allocation.store(chosen.offset, data)
        self.allocation.resource.replacements += 1

    def write_members(self, members: Mapping[str, object]) -> None:
        """All are checked before any is uploaded. A member of numbers then has its
        entry in `packers`, for the next time."""
        resource = self.allocation.resource
        sources = dict(members)
        for name, value in members.items():
            if isinstance(value, Value) and value.allocation.resource is resource:
                sources[name] = value.copy()  # another member may overwrite it first
        if self.contents.struct:
            located = [(self.member(name), value) for name, value in sources.items()]
            for name, (location, _) in zip(sources, located, strict=True):
                if location.is_member:
                    pack = packer(location.codec, location.where)
                    self.packers[name] = location.offset, pack
        else:
            located = self._columns(sources)
        uploads = [location.prepare(value) for location, value in located]
        for upload in uploads:
            upload()
        if not all(location.is_member for location, _ in located):
            resource.replacements += 1

    def _columns(self, members: dict[str, Any]) -> list[tuple[Location, object]]:
        contents = self.contents
        chosen = self.items
        item = self._item
        if chosen is None or item is None:
            raise TypeError(f"{contents.where}: {contents.codec.name} has no members")
        start = members.pop("start", None)
        if start is not None:
            if "start" in item.by_attribute:
                raise TypeError(
                    f"{contents.where}: start= could be an index or {item.name}.start. "
                    "Use .at[index].member = ..., or .at.start = ... for the column"
                )
            lengths = (_length(item, name, value) for name, value in members.items())
            count = next((length for length in lengths if length is not None), None)
            if count is None:
                chosen = self._some_items(operator.index(start), 1).item(0)
            else:
                chosen = self._some_items(operator.index(start), count)
        return [(chosen.member(name), value) for name, value in members.items()]


def _length(item: StructLayout, attribute: str, value: object) -> int | None:
    """Of a column; None for a single value."""
    if type(value) in (int, float):
        return None
    if isinstance(value, Stored):
        return value.contents.count if value.contents.items else None
    codec = item.member(attribute).type
    column = codec.gather(value, f"{item.name}.{attribute}")
    return len(column) if column.ndim > len(codec.shape) else None
