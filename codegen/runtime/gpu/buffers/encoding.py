"""Turn a value into the bytes of a buffer."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...codecs.base import Codec
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import NDArray, Shape
from .contents import Contents


class Encoded(NamedTuple):
    header: bytes
    """The bytes before the items. They are all of a value that has no items."""
    items: NDArray
    shape: Shape | None
    """The shape of the items, if the value has any."""


def encode(codec: Codec, value: object, where: str) -> Encoded:
    contents = Contents(codec, where)
    items = contents.items
    struct = contents.struct
    if items is None:
        return Encoded(codec.pack(value, where), np.empty(0, np.uint8), None)
    if type(value) is int:
        raise TypeError(
            f"{where}: expected {codec.name}, got the number {value}. For a new buffer "
            f"of that many items, pass gpu.zeros({value})"
        )
    header = b""
    if struct is not None:
        if isinstance(items.leaf, StructLayout) and items.leaf.accepts(value):
            raise TypeError(
                f"{where}: expected {struct.name}, got items of {struct.tail_name}. "
                f"Pass a {struct.name} that holds them, or start= to write items alone"
            )
        if struct.is_record(value):
            value = struct.unpack(value)
        if not struct.accepts(value):
            raise struct.wrong_layout(value, where)
        header = struct.fast_header(value)
        value, where = struct.tail_of(value)
    column, shape = items.gather_grid(value, where)
    return Encoded(header, items.encode(column, where), shape)


def require_same_shape(contents: Contents, shape: Shape) -> None:
    """Flat items fit any shape of that many, and the other way round."""
    where = contents.items_name
    count = math.prod(shape)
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
