"""A GPU buffer that knows its WGSL type."""

from __future__ import annotations

import operator
from collections.abc import Coroutine, Mapping
from typing import Any, Generic, Self, TypeVar

import numpy as np

from ..codecs.base import Codec
from ..codecs.layout import StructLayout
from ..codecs.ndarrays import NDArray, round_up
from . import native
from .contents import Contents, Piece, infer_type, is_struct
from .native import USAGE, Device, RawBuffer
from .staging import RING_THRESHOLD, scatter, staging_for

_T = TypeVar("_T")
_COPY = USAGE["COPY_SRC"] | USAGE["COPY_DST"]
_MAP = USAGE["MAP_READ"] | USAGE["MAP_WRITE"]
_MAX_SCATTERED_WRITES = 32  # beyond this, reading the range back is quicker


class Buffer(Generic[_T]):
    """Holds a struct, a typed array or an ndarray, and takes only that type again.

    It can be bound wherever its type is allowed. `usage` adds flags, such as "INDEX".
    """

    __slots__ = ("_staging", "_takes", "_write", "contents", "device", "raw")
    __wgsl_buffer__ = True  # how another generated package recognises it
    raw: RawBuffer

    def __init__(
        self, device: Device, value: _T, *, usage: int | str = 0, label: str = ""
    ) -> None:
        codec = infer_type(value)
        contents = Contents(codec, label or codec.name)
        flags = USAGE["STORAGE"] | native.usage_flags(usage)
        if flags & USAGE["INDEX"] and contents.items and contents.items.element.shape:
            raise ValueError("indices are one flat array; pass indices.ravel()")
        if contents.struct is None or codec.size:
            flags |= USAGE["UNIFORM"]
        # A padded ndarray, such as (n, 3), would not lie as a vertex layout expects.
        items = contents.items
        if items and not is_struct(codec.leaf) and items.stride == items.element.size:
            flags |= USAGE["VERTEX"]
        self._create(device, contents, value, flags)

    @classmethod
    def of_type(
        cls, device: Device, codec: Codec, value: Any, usage: int, where: str
    ) -> Self:
        self = cls.__new__(cls)
        self._create(device, Contents(codec, where), value, usage)
        return self

    @classmethod
    def adopt(cls, device: Device, contents: Contents, raw: RawBuffer) -> Self:
        """Wrap a GPUBuffer that is known not to be destroyed."""
        self = cls.__new__(cls)
        self._attach(device, contents, raw)
        return self

    def _create(
        self, device: Device, contents: Contents, value: Any, usage: int
    ) -> None:
        pieces = contents.encode(value)
        size = round_up(
            4, max(offset + len(data) for offset, data in pieces if len(data))
        )
        if contents.struct:
            size = contents.binding_size
        native.require_limit(
            device, "max-buffer-size", size, f"{contents.where}: its size"
        )
        members = getattr((contents.items or contents.type).leaf, "members", ())
        if any(member.location is not None for member in members):
            usage |= USAGE["VERTEX"]
        with native.blaming(contents.where):
            raw = device.create_buffer(
                label=contents.where,
                size=size,
                usage=usage | _COPY,
                mapped_at_creation=True,
            )
        for offset, data in pieces:
            if len(data):
                raw.write_mapped(data, offset)
        raw.unmap()
        self._attach(device, contents, raw)

    def _attach(self, device: Device, contents: Contents, raw: RawBuffer) -> None:
        native.watch(raw)
        self.device, self.contents, self.raw = device, contents, raw
        self._staging, self._write = staging_for(device), device.queue.write_buffer
        # The class whose packed bytes can go straight to the queue.
        size, struct = contents.type.size, contents.struct
        simple = struct and size and size % 4 == 0 and size < RING_THRESHOLD
        writable = raw.usage & (USAGE["COPY_DST"] | _MAP) == USAGE["COPY_DST"]
        self._takes = struct.value_class if simple and writable else None

    def __repr__(self) -> str:
        contents = self.contents
        length = f", {contents.count} items" if contents.items else ""
        return f"<Buffer of {contents.type.name}{length}, {self.raw.size} bytes>"

    def __len__(self) -> int:
        """The number of items, or 1 for a single value."""
        return self.contents.count or 1

    def destroy(self) -> None:
        """Free the memory now. Any later use raises."""
        self.raw.destroy()

    def require(self, usage: str, where: str) -> None:
        """Raise unless the buffer can be used for `usage` right now."""
        native.require_usable(self.raw, where)
        if not self.raw.usage & USAGE[usage]:
            raise ValueError(f"{where}: the buffer was created without usage {usage}")

    def write(self, value: Any = None, /, **members: Any) -> None:
        """Upload everything, some items, or some members. A refusal changes nothing.

        `write(value)`, `write(items, start=i)` or `write(member=value, ...)`. In an
        array of structs a member is set in all items, or in those from `start`.
        """
        if type(value) is self._takes and not members and not self.raw.wgsl_destroyed:
            self._write(self.raw, 0, value.pack())
            return
        contents = self.contents
        self.require("COPY_DST", contents.where)
        if value is None and members:
            pieces = self._member_pieces(members)
        elif members.keys() - {"start"}:
            raise TypeError(f"{contents.where}: pass a value or members, not both")
        elif members:
            pieces = [contents.encode_items(value, operator.index(members["start"]))]
        else:
            pieces = contents.encode(value)
        for offset, data in pieces:
            self._upload(offset, data)

    def _member_pieces(self, members: dict[str, Any]) -> list[Piece]:
        contents = self.contents
        if contents.struct:
            return contents.encode_members(members)
        item: Any = contents.items and contents.items.element
        if not is_struct(item):
            raise TypeError(f"{contents.where}: {contents.type.name} has no members")
        start = members.pop("start", None)
        if start is not None and "start" in item.by_attribute:
            raise TypeError(
                f"{contents.where}: start= could be an index or {item.name}.start. "
                "Write whole items instead: write(items, start=index)"
            )
        return self._column_pieces(item, members, start)

    def _column_pieces(
        self, item: StructLayout, members: Mapping[str, Any], start: int | None
    ) -> list[Piece]:
        contents, items = self.contents, self.contents.items
        assert items
        given = [(item.member(a), v, f"{item.name}.{a}") for a, v in members.items()]
        count = contents.count
        if start is not None:
            columns = ((m.type.gather(v, at), m.type.shape) for m, v, at in given)
            count = next((len(c) for c, shape in columns if c.ndim > len(shape)), 1)
        offset = contents.locate(items, operator.index(start or 0), count)
        checked = [(m, m.type.check(v, at, (count,))) for m, v, at in given]
        if not count:
            return []
        size = min(count * items.stride, contents.end - offset)
        few = count * len(given) <= _MAX_SCATTERED_WRITES
        data = np.zeros(size, np.uint8) if few else self._download(offset, size)
        for member, column in checked:
            member.type.store(items.over(data, count)[member.name], column)
        if not few:
            return [(offset, data)]
        return [
            (offset + at, data[at : at + (member.type.size or 0)])
            for member, _ in checked
            for at in range(member.offset, size, items.stride)
        ]

    def _upload(self, offset: int, data: bytes | NDArray) -> None:
        """Write any range. The queue only takes whole words of four bytes."""
        size = min(len(data), self.raw.size // 4 * 4 - offset)
        if size <= 0:
            return
        before, after = offset % 4, -(offset + size) % 4
        if before or after:
            # An f16 shares its word with a neighbour, which a shader may have changed.
            words = np.zeros(before + size + after, np.uint8)
            if before:
                words[:4] = self._download(offset - before, 4)
            if after and offset + size < self.contents.end:
                words[-4:] = self._download(offset + size + after - 4, 4)
            words[before : before + size] = np.frombuffer(data, np.uint8, size)
            offset, data, size = offset - before, words, len(words)
        if size < RING_THRESHOLD:
            self._write(self.raw, offset, data, 0, size)
        else:
            self._staging.upload(self.raw, offset, np.frombuffer(data, np.uint8, size))

    def _download(self, offset: int, size: int) -> NDArray:
        self.require("COPY_SRC", self.contents.where)
        before = offset % 4
        data = np.empty(before + size, np.uint8)
        self._staging.download(self.raw, offset - before, [data])
        return data[before:]

    def read(self, *, out: Any = None) -> _T:
        """Wait for the work submitted so far, and give a copy of the contents.

        `out` is an array or struct to fill instead of allocating a new one.
        """
        self.require("COPY_SRC", self.contents.where)
        parts, make = self.contents.receiver(out)
        self._staging.download(self.raw, 0, parts)
        value: _T = make()
        return value

    def read_async(self, *, out: Any = None) -> Coroutine[Any, Any, _T]:
        """Like `read`, to be awaited. It gives the contents as of this call."""
        self.require("COPY_SRC", self.contents.where)
        parts, make = self.contents.receiver(out)
        readback = self._staging.request_range(self.raw, 0, self.contents.end)

        async def finish() -> _T:
            await readback.wait_async(lambda data: scatter(data, 0, parts))
            value: _T = make()
            return value

        return finish()
