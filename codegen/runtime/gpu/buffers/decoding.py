"""Turn the bytes of a buffer into a value, which is new or the user's `out`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

from ...codecs.layout import StructLayout
from ...codecs.ndarrays import Bytes, NDArray, describe, require_writable
from ...codecs.tails import RuntimeArrayCodec
from ...structs.arrays import TypedArray, release_elements
from .contents import Contents

Decoder: TypeAlias = Callable[[Bytes], Any]
"""Gives a new value, which may keep the bytes as its memory."""


def decoder(contents: Contents) -> Decoder:
    """Looks up the layout once, so that each later read only wraps its bytes."""
    if contents.items is None:
        read = contents.codec.read
        return lambda data: read(data, 0)
    leaf = contents.items.leaf
    dtype = leaf.dtype
    shape = contents.column_shape
    strides = contents.column_strides
    offset = contents.offset
    from_column = leaf.wrap if contents.has_no_gaps else leaf.detach

    def decode_items(data: Bytes) -> object:
        return from_column(np.ndarray(shape, dtype, data, offset, strides))

    if struct := contents.struct:
        return lambda data: struct.with_tail(data, decode_items(data))
    return decode_items


class Receiver(Protocol):
    parts: list[NDArray]
    """Memory for the buffer's bytes, to be filled in this order."""

    def value(self) -> Any:
        """Call this once the bytes are in."""


def receiver(contents: Contents, out: object) -> Receiver:
    if out is None:
        return _NewValue(contents)
    struct = contents.struct
    is_items = isinstance(out, TypedArray)
    if struct and struct.accepts(out) and not is_items:
        return _IntoStruct(struct, out, _whole_struct(contents, struct, out))
    if contents.items and struct:
        return _WithHeader(struct, _IntoItems(contents, contents.items, out))
    if contents.items:
        return _IntoItems(contents, contents.items, out)
    if struct and not is_items:
        raise struct.wrong_layout(out, f"{contents.where}, out=")
    raise TypeError(f"{contents.where}: out= cannot be {describe(out)}")


def _whole_struct(contents: Contents, struct: StructLayout, out: object) -> Receiver:
    """A runtime-sized struct gets its items in the memory that `out` has for them."""
    if contents.items is None:
        return _NewValue(contents)
    tail, _ = struct.tail_of(out)
    return _WithHeader(struct, _IntoItems(contents, contents.items, tail))


class _NewValue:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.parts: list[NDArray] = [np.empty(contents.end, np.uint8)]

    def value(self) -> object:
        return decoder(self._contents)(self.parts[0])


class _WithHeader:
    def __init__(self, struct: StructLayout, tail: Receiver) -> None:
        self._struct = struct
        self._tail = tail
        self.parts: list[NDArray] = [
            np.empty(struct.header_size, np.uint8),
            *tail.parts,
        ]

    def value(self) -> object:
        return self._struct.with_tail(self.parts[0], self._tail.value())


class _IntoStruct:
    def __init__(self, struct: StructLayout, out: object, source: Receiver) -> None:
        self._struct = struct
        self._out = out
        self._source = source
        self.parts = source.parts

    def value(self) -> object:
        value = self._source.value()
        for attribute in self._struct.by_attribute:
            setattr(self._out, attribute, getattr(value, attribute))
        return self._out


class _IntoItems:
    """The bytes go straight into `out`, if that lies as the buffer's items do."""

    def __init__(
        self, contents: Contents, items: RuntimeArrayCodec, out: object
    ) -> None:
        self._items = items
        self._count = contents.count
        self._target = _target(contents, items, out)
        release_elements(out)
        # A structured ndarray comes back as a typed array.
        self._out = items.leaf.wrap(out) if isinstance(out, np.ndarray) else out
        memory = None
        if self._target.flags.c_contiguous:
            flat = self._target.reshape(contents.count, *items.element.shape)
            memory = items.own_bytes(flat)
        self._is_direct = memory is not None
        if memory is None:
            memory = np.empty(contents.end - contents.offset, np.uint8)
        self.parts = [memory]

    def value(self) -> object:
        if not self._is_direct:
            items = self._items
            column = items.element.logical(items.over(self.parts[0], self._count))
            items.leaf.copy(self._target, column.reshape(self._target.shape))
        return self._out


def _target(contents: Contents, items: RuntimeArrayCodec, out: object) -> NDArray:
    """The memory of `out`, which must take the items without conversion."""
    where = f"{contents.where}, out="
    is_plain = isinstance(out, np.ndarray) and not hasattr(out, "mask")
    if not (is_plain or isinstance(out, TypedArray)):
        raise items.leaf.refuse(out, where, f"an array of {items.leaf.name}")
    target = np.asarray(out) if is_plain else items.leaf.gather(out, where)
    if target.dtype.newbyteorder("<") != items.leaf.dtype:
        raise items.leaf.refuse(out, where, f"an array of {items.leaf.name}")
    shape = contents.column_shape
    if target.shape not in (shape, (contents.count, *items.element.shape)):
        raise ValueError(f"{where}: expected shape {shape}, got {target.shape}")
    require_writable(target, where)
    return target
