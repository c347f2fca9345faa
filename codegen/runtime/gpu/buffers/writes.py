"""The forms of `Buffer.write`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...codecs.ndarrays import NDArray
from ..commands.regions import ByteRegion
from .allocation import MAX_COPIED, Allocation
from .contents import Contents, gather_items, is_buffer, is_struct
from .encoding import Encoded, encode, require_same_shape
from .locations import Location, settled


class Writer:
    def __init__(self, allocation: Allocation, contents: Contents, base: int) -> None:
        self.allocation, self.contents, self.base = allocation, contents, base
        struct, items = contents.struct, contents.items
        self._class = struct.value_class if struct and not items else None
        self._padding = bytes(-contents.size % 4)
        self._packers = struct.member_packers if struct else {}
        item: Any = items.element if items and is_struct(items.element) else None
        self._item_class = item and item.value_class
        # An array of this dtype and shape has the buffer's bytes as they are.
        self._dtype = self._shape = None
        if items and not struct and items.stride == items.element.size:
            element = items.element
            if (
                element.dtype.base == items.leaf.dtype
                and element.dtype.shape == element.shape
            ):
                self._dtype = items.leaf.dtype
                self._shape = (*contents.shape, *element.shape)

    @functools.cached_property
    def whole(self) -> Location:
        contents = self.contents
        return Location(self.allocation, contents.codec, self.base, contents.where)

    @functools.cached_property
    def items(self) -> Location | None:
        if self.contents.items is None:
            return None
        return Location.of_items(self.allocation, self.contents, self.base)

    def member(self, attribute: str) -> Location:
        """Of the struct that the buffer holds."""
        if self.items and attribute == self.contents.struct.members[-1].attribute:
            return self.items
        return self.whole.member(attribute)

    def write(self, value: Any) -> None:
        if type(value) is self._class:
            self.allocation.write([(self.base, value.pack() + self._padding)])
            return
        array = getattr(value, "_raw", value)
        if (
            type(array) is np.ndarray
            and array.dtype is self._dtype
            and array.shape == self._shape
        ):
            if array.nbytes <= MAX_COPIED and not self._padding:
                self.allocation.write([(self.base, array.tobytes())])
            else:
                self._write_to_the_end(self.base, array.ravel().view(np.uint8))
        elif is_buffer(value):
            self._copy(value)
        else:
            contents = self.contents
            encoded = encode(contents.codec, settled(value), contents.where)
            if encoded.shape is not None:
                require_same_shape(contents, encoded.shape)
            self.write_encoded(encoded)

    def write_encoded(self, encoded: Encoded) -> None:
        header, items, _ = encoded
        if items is None or len(items) <= MAX_COPIED:
            data = header if items is None else header + items.tobytes()
            self._write_to_the_end(self.base, np.frombuffer(data, np.uint8))
            return
        with self.allocation.commands.lock:
            odd = -len(header) % 4
            if header:
                self.allocation.write([(self.base, header + items[:odd].tobytes())])
            self._write_to_the_end(self.base + len(header) + odd, items[odd:])

    def _write_to_the_end(self, offset: int, data: NDArray) -> None:
        """After the last value comes padding, which may be left out or added."""
        end = offset + len(data)
        if end > self.allocation.end:
            data = data[: self.allocation.end - offset]
        elif end % 4 and len(data) <= MAX_COPIED and not self.contents.is_part:
            data = np.concatenate([data, np.zeros(-end % 4, np.uint8)])
        self.allocation.store(offset, data)

    def _copy(self, other: Any) -> None:
        mine, theirs = self.contents, other._contents
        if not (mine.struct and mine.items):
            (self.items or self.whole).prepare(other)()
            return
        if theirs.codec.signature != mine.codec.signature:
            raise TypeError(
                f"{mine.where}: expected a buffer of {mine}, got one of {theirs}. To "
                "copy items alone, pass start="
            )
        require_same_shape(mine, theirs.shape)
        self.copy_bytes(other._allocation, other._base, mine.end)

    def copy_bytes(self, source: Allocation, offset: int, size: int) -> None:
        read, written = ByteRegion(offset, size), ByteRegion(self.base, size)
        self.allocation.copy_from(source, read, written)

    def clear(self) -> None:
        size = (
            self.contents.size if self.contents.is_part else self.contents.padded_size
        )
        size = min(size, self.allocation.end - self.base)
        self.allocation.clear(self.base, size)

    def _first_byte(self, start: int, count: int) -> int:
        contents, items = self.contents, self.contents.items
        if items is None:
            raise TypeError(
                f"{contents.where}: start= needs an array, not {contents.codec.name}"
            )
        if not 0 <= start <= contents.count - count:
            raise IndexError(
                f"{contents.where}: {count} items from index {start} do not fit in its "
                f"{contents.count} items"
            )
        return self.base + contents.offset + start * items.stride

    def _some_items(self, start: int, count: int) -> Location:
        self._first_byte(start, count)
        assert self.items
        return self.items.part(start, count, len(self.contents.shape))

    def write_items(self, value: Any, start: int) -> None:
        """One item or several, from index `start`."""
        items, where = self.contents.items, self.contents.where
        if items and type(value) is self._item_class:
            self.allocation.write([(self._first_byte(start, 1), value.pack())])
            return
        if items is None or is_buffer(value):
            self._some_items(start, len(value) if items else 1).prepare(value)()
            return
        column = items.element.gather(settled(value), where)
        if column.shape == items.element.shape:
            column = column[None]
        column, _ = gather_items(items, column, where)
        offset = self._first_byte(start, len(column))
        data = items.encode(column, where)
        self.allocation.store(offset, data[: self.allocation.end - offset])

    def write_members(self, members: Mapping[str, Any]) -> None:
        """All are checked before any is uploaded."""
        pieces = []
        for attribute, value in members.items():
            known = self._packers.get(attribute)
            if known is None or hasattr(value, "wgsl_buffer"):
                break
            pieces.append((self.base + known[0], known[1](value)))
        else:
            self.allocation.write(pieces)
            return
        if self.contents.struct:
            located = [(self.member(name), value) for name, value in members.items()]
        else:
            located = self._columns(dict(members))
        uploads = [location.prepare(value) for location, value in located]
        with self.allocation.commands.lock:
            for upload in uploads:
                upload()

    def _columns(self, members: dict[str, Any]) -> list[tuple[Location, Any]]:
        contents, chosen = self.contents, self.items
        item: Any = contents.items and contents.items.element
        if chosen is None or not is_struct(item):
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
                self._first_byte(operator.index(start), 1)
                chosen = chosen.item(operator.index(start))
            else:
                chosen = self._some_items(operator.index(start), count)
        return [(chosen.member(name), value) for name, value in members.items()]


def _length(item: Any, attribute: str, value: Any) -> int | None:
    """Of a column; None for a single value."""
    if type(value) in (int, float):
        return None
    if is_buffer(value):
        return len(value) if value._contents.items else None
    codec = item.member(attribute).type
    column = codec.gather(value, f"{item.name}.{attribute}")
    return len(column) if column.ndim > len(codec.shape) else None
