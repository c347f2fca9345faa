"""Turn a value into the bytes of a buffer, and those back into a value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...codecs.base import Codec
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import NDArray, Shape, describe, require_writable
from ...codecs.tails import RuntimeArrayCodec
from ...structs.arrays import TypedArray, release_elements
from .contents import Contents, gather_items

Receiver: TypeAlias = tuple[list[NDArray], Callable[[], Any]]
"""Memory for a buffer's bytes, and what makes the value once they are in."""


def encode(
    codec: Codec, value: object, where: str
) -> tuple[bytes, NDArray, Shape | None]:
    """All of a value that has no items; else its header, its items and their shape."""
    contents = Contents(codec, where)
    items, struct, header = contents.items, contents.struct, b""
    if items is None:
        return codec.pack(value, where), np.empty(0, np.uint8), None
    if struct is not None:
        if isinstance(items.leaf, StructLayout) and items.leaf.accepts(value):
            raise TypeError(
                f"{where}: expected {struct.name}, got items of {struct.tail_name}. "
                f"Pass a {struct.name} that holds them, or start= to write items alone"
            )
        if not struct.accepts(value):
            raise struct.wrong_layout(value, where)
        header = struct.fast_header(value)
        value, where = struct.tail_of(value)
    column, shape = gather_items(items, value, where)
    return header, items.encode(column, where), shape


def require_same_shape(contents: Contents, shape: Shape) -> None:
    """Flat items fit any shape of that many, and the other way round."""
    where, count = contents.items_name, int(np.prod(shape))
    if count != contents.count:
        raise ValueError(
            f"{where}: expected {contents.count} items, got {count}. A buffer keeps "
            "its length; to write a part of it, pass start="
        )
    if min(len(shape), len(contents.shape)) > 1 and shape != contents.shape:
        raise ValueError(
            f"{where}: expected shape {contents.shape}, got {shape}. A buffer keeps "
            "its shape; transpose or reshape the array"
        )


def _decode(contents: Contents, data: NDArray) -> object:
    """The value in `data`, which it may keep."""
    items, struct = contents.items, contents.struct
    if items is None:
        return contents.codec.read(data, 0)
    leaf, element = items.leaf, items.element
    column = element.logical(items.over(data[contents.offset :], contents.count))
    if len(contents.shape) > 1:
        column = column.reshape(*contents.shape, *element.shape)
    tail = leaf.wrap(column) if column.flags.c_contiguous else leaf.detach(column)
    return tail if struct is None else _with_header(struct, data, tail)


def _with_header(struct: StructLayout, data: NDArray, tail: object) -> object:
    header = data[: struct.header_size].tobytes().ljust(struct.min_size, b"\0")
    value: object = struct.read(header, 0)
    setattr(value, struct.members[-1].attribute, tail)
    return value


def receiver(contents: Contents, out: object) -> Receiver:
    items, struct = contents.items, contents.struct
    is_items = isinstance(out, TypedArray)
    whole = struct if struct and struct.accepts(out) and not is_items else None

    def update(value: object) -> object:
        for attribute in whole.by_attribute if whole else ():
            setattr(out, attribute, getattr(value, attribute))
        return out if whole else value

    if items is None or out is None:
        if out is not None and not whole:
            if struct and not is_items:
                raise struct.wrong_layout(out, f"{contents.where}, out=")
            raise TypeError(f"{contents.where}: out= cannot be {describe(out)}")
        data = np.empty(contents.end, np.uint8)
        return [data], lambda: update(_decode(contents, data))
    tail = whole.tail_of(out)[0] if whole else out
    body, make_items = _items_receiver(contents, items, tail)
    if struct is None:
        return [body], make_items
    header = np.empty(contents.offset, np.uint8)
    return [header, body], lambda: update(_with_header(struct, header, make_items()))


def _items_receiver(
    contents: Contents, items: RuntimeArrayCodec, out: object
) -> tuple[NDArray, Callable[[], object]]:
    leaf, target = items.leaf, _target(contents, items, out)
    release_elements(out)
    if isinstance(out, np.ndarray):
        out = leaf.wrap(out)  # a structured one comes back as a typed array
    if target.flags.c_contiguous:
        direct = items.own_bytes(target.reshape(contents.count, *items.element.shape))
        if direct is not None:
            return direct, lambda: out
    data = np.empty(contents.end - contents.offset, np.uint8)

    def make() -> object:
        column = items.element.logical(items.over(data, contents.count))
        leaf.copy(target, column.reshape(target.shape))
        return out

    return data, make


def _target(contents: Contents, items: RuntimeArrayCodec, out: object) -> NDArray:
    """The memory of `out`, which must take the items without conversion."""
    where, each = f"{contents.where}, out=", items.element.shape
    is_plain = isinstance(out, np.ndarray) and not hasattr(out, "mask")
    if not (is_plain or isinstance(out, TypedArray)):
        raise items.leaf.refuse(out, where, f"an array of {items.leaf.name}")
    target = np.asarray(out) if is_plain else items.leaf.gather(out, where)
    if target.dtype.newbyteorder("<") != items.leaf.dtype:
        raise items.leaf.refuse(out, where, f"an array of {items.leaf.name}")
    shape = (*contents.shape, *each)
    if target.shape not in (shape, (contents.count, *each)):
        raise ValueError(f"{where}: expected shape {shape}, got {target.shape}")
    require_writable(target, where)
    return target
