"""What a buffer holds, and how values turn into its bytes and back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ..codecs.base import Codec
from ..codecs.composites import FixedArrayCodec
from ..codecs.layout import StructLayout
from ..codecs.ndarrays import NDArray, describe, require_writable, round_up
from ..codecs.plain import plain_array_codec
from ..codecs.tails import RuntimeArrayCodec

Piece: TypeAlias = tuple[int, "bytes | NDArray"]
"""An offset in the buffer, and the bytes that go there."""


def infer_type(value: Any) -> Codec:
    """The WGSL type of a struct, a typed array or a plain ndarray."""
    layout = getattr(type(value), "layout", None)
    if layout is not None:
        own: StructLayout = layout
        return RuntimeArrayCodec(own, own.header_size) if hasattr(value, "raw") else own
    if isinstance(value, np.ndarray) and (codec := plain_array_codec(value, "Buffer")):
        return codec
    raise TypeError(
        f"cannot tell the WGSL type of {describe(value)}. Pass a struct, a typed array "
        "or a float32, int32 or uint32 array, or let the variable decide: "
        "Group0.name.buffer(device, value)"
    )


def is_struct(codec: Codec) -> bool:
    """Whether it is a struct, of this generated package or another."""
    return hasattr(codec, "members")


class Contents:
    """A type, and the length that its array part has in one buffer."""

    def __init__(self, codec: Codec, where: str) -> None:
        self.type, self.where = codec, where
        struct: Any = codec if is_struct(codec) else None
        self.struct = struct
        self.items: RuntimeArrayCodec | None = None
        self.offset = self.count = 0
        """Where the items start, and how many there are."""
        if isinstance(codec, RuntimeArrayCodec):
            self.items = codec
        elif isinstance(codec, FixedArrayCodec):
            self.items, self.count = (
                RuntimeArrayCodec(codec.element, codec.stride),
                codec.count,
            )
        elif struct and struct.tail:
            self.items, self.offset = struct.tail, struct.header_size

    @property
    def end(self) -> int:
        """The offset just past the last byte that holds a value."""
        if self.items is None:
            return self.type.size or 0
        last = self.offset + (self.count - 1) * self.items.stride
        return last + (self.items.element.size or 0)

    @property
    def binding_size(self) -> int:
        """The size at which the shader sees exactly `count` items."""
        if self.items is None or self.type.size:
            return round_up(4, self.type.size or 0)
        minimum = self.struct.min_size if self.struct else 0
        where = self.struct.tail_name if self.struct else self.where
        return self.items.binding_size(self.count, where, self.offset, minimum)

    def encode(self, value: Any) -> list[Piece]:
        """A whole value. The first one sets the length. Pieces start at eights."""
        items, struct, where = self.items, self.struct, self.where
        if items is None:
            return [(0, self.type.pack(value, where))]
        if struct is None:
            return [(0, self._all_items(items, value, where))]
        if items.leaf.signature == getattr(getattr(value, "layout", 0), "signature", 0):
            raise TypeError(
                f"{where}: expected {struct.name}, got items of {struct.tail_name}. To "
                "write items alone, pass start="
            )
        if not struct.accepts(value):
            raise struct.wrong_layout(value, where)
        header = struct.fast_header(value)
        tail = self._all_items(items, *struct.tail_of(value))
        odd = -len(header) % 8
        return [(0, header + tail[:odd].tobytes()), (len(header) + odd, tail[odd:])]

    def _all_items(self, items: RuntimeArrayCodec, value: Any, where: str) -> NDArray:
        column = items.gather(value, where)
        if not self.count:
            if not len(column):
                raise ValueError(f"{where}: an empty array cannot be bound")
            self.count = len(column)
        if len(column) != self.count:
            raise ValueError(
                f"{where}: expected {self.count} items, got {len(column)}. A buffer "
                "keeps its length; to write a part of it, pass start="
            )
        return items.encode(column, where)

    def encode_items(self, value: Any, start: int) -> Piece:
        """One item or several, from index `start`."""
        items, where = self.items, self.where
        if items is None:
            raise TypeError(f"{where}: start= needs an array, not {self.type.name}")
        column = items.element.gather(value, where)
        if column.shape == items.element.shape:
            column = column[None]
        column = items.gather(column, where)
        return self.locate(items, start, len(column)), items.encode(column, where)

    def locate(self, items: RuntimeArrayCodec, start: int, count: int) -> int:
        if not 0 <= start <= self.count - count:
            raise IndexError(
                f"{self.where}: {count} items from index {start} do not fit in its "
                f"{self.count} items"
            )
        return self.offset + start * items.stride

    def encode_members(self, members: Mapping[str, Any]) -> list[Piece]:
        pieces: list[Piece] = []
        for attribute, value in members.items():
            member = self.struct.member(attribute)
            where = f"{self.type.name}.{attribute}"
            if self.items and member.type is self.items:
                pieces.append(
                    (member.offset, self._all_items(self.items, value, where))
                )
            else:
                pieces.append((member.offset, member.type.pack(value, where)))
        return pieces

    def receiver(self, out: Any) -> tuple[list[NDArray], Callable[[], Any]]:
        """Memory for the buffer's bytes, and what makes the value once they are in."""
        items, struct = self.items, self.struct
        whole = (
            out if struct and struct.accepts(out) and not hasattr(out, "raw") else None
        )
        if items is None:
            if out is not None and whole is None:
                raise TypeError(f"{self.where}: out= cannot be {describe(out)}")
            data = np.empty(self.end, np.uint8)
            return [data], lambda: self._update(whole, self.type.read(data, 0))
        body, make_items = self._items_receiver(
            items, out if whole is None else struct.tail_of(whole)[0]
        )
        if struct is None:
            return [body], make_items
        header = np.zeros(struct.min_size, np.uint8)

        def make_struct() -> Any:
            value = struct.read(header, 0)
            setattr(value, struct.members[-1].attribute, make_items())
            return self._update(whole, value)

        return [header[: self.offset], body], make_struct

    def _update(self, out: Any, value: Any) -> Any:
        for attribute in () if out is None else self.struct.by_attribute:
            setattr(out, attribute, getattr(value, attribute))
        return value if out is None else out

    def _items_receiver(
        self, items: RuntimeArrayCodec, out: Any
    ) -> tuple[NDArray, Callable[[], Any]]:
        target = None if out is None else self._target(items, out)
        direct = None if target is None else items.own_bytes(target)
        if isinstance(out, np.ndarray):
            out = items.leaf.wrap(out)  # a structured one comes back as a typed array
        if direct is not None:
            return direct, lambda: out
        data = np.empty(self.end - self.offset, np.uint8)
        column, leaf = items.element.logical(items.over(data, self.count)), items.leaf

        def make() -> Any:
            if target is not None:
                leaf.copy(target, column)
                return out
            return (
                leaf.wrap(column) if column.flags.c_contiguous else leaf.detach(column)
            )

        return data, make

    def _target(self, items: RuntimeArrayCodec, out: Any) -> NDArray:
        """The memory of `out`, which must take the items without conversion."""
        where, shape = f"{self.where}, out=", (self.count, *items.element.shape)
        target = items.leaf.gather(out, where) if hasattr(out, "raw") else out
        if not isinstance(target, np.ndarray) or target.dtype != items.leaf.dtype:
            raise items.leaf.refuse(out, where, f"an array of {items.leaf.name}")
        if target.shape != shape:
            raise ValueError(f"{where}: expected shape {shape}, got {target.shape}")
        require_writable(target, where)
        return target
