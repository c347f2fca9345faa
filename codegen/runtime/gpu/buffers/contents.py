"""What a buffer holds: a type, and the length of its array part."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...codecs.base import Codec
from ...codecs.composites import FixedArrayCodec, VectorCodec
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import Shape, describe, round_up
from ...codecs.plain import plain_array_codec
from ...codecs.scalars import u16, u32
from ...codecs.tails import RuntimeArrayCodec
from ...structs.annotations import Integer
from ...structs.arrays import TypedArray
from ...structs.values import StructValue
from ..commands.regions import ByteRegion
from ..device.native import USAGE

ARRAYS = FixedArrayCodec, RuntimeArrayCodec
_INTEGERS = np.dtype(np.int32), np.dtype(np.uint32)


class Zeros:
    """What `zeros` gives."""

    def __init__(self, shape: Shape | None) -> None:
        self.shape = shape


def zeros(count: Integer | Sequence[Integer] | None = None, /) -> Zeros:
    """In place of a value: `count` zeroed items of the variable's type.

    It takes no host memory. A type of fixed size needs no count.
    """
    return Zeros(None if count is None else as_shape(count, "zeros"))


def as_shape(count: Any, where: str) -> Shape:
    """A count, or a sequence of counts, as a shape."""
    counts = count if np.ndim(count) else [count]
    shape = tuple(map(operator.index, counts))
    if not shape or min(shape) < 0:
        raise ValueError(f"{where}: expected 0 or more items, got {count}")
    return shape


def infer_codec(value: object, where: str) -> Codec:
    """The WGSL type of a struct, a typed array or a plain ndarray."""
    if isinstance(value, StructValue):
        return value.layout
    if isinstance(value, TypedArray):
        return RuntimeArrayCodec(value.layout, value.layout.header_size)
    if isinstance(value, np.ndarray):
        if value.shape[1:] == (3,) and value.dtype.str[1:] in ("u2", "u4"):
            triangle = VectorCodec(u16 if value.itemsize == 2 else u32, 3)
            return RuntimeArrayCodec(triangle, triangle.size)  # a draw takes no padding
        # An item is as many of the last dimensions as make a vector or a matrix.
        for leading in range(value.ndim):
            sample = np.empty((0, *value.shape[leading + 1 :]), value.dtype)
            if codec := plain_array_codec(sample, where):
                return codec
    raise TypeError(
        f"cannot tell the WGSL type of {describe(value)}. Pass a struct, a typed array "
        "or an array of 8, 16 or 32-bit numbers, or let the variable decide: "
        "Group0.name.buffer(device, value)"
    )


def integer_words(codec: Codec, offset: int = 0, limit: int = 20) -> Iterator[int]:
    """The offsets below `limit` at which the type has a 32-bit integer."""
    if isinstance(codec, StructLayout):
        for member in codec.members:
            if offset + member.offset < limit:
                yield from integer_words(member.type, offset + member.offset, limit)
    elif isinstance(codec, ARRAYS):
        end = min(limit, offset + codec.size) if codec.size else limit
        for start in range(offset, end, codec.stride):
            yield from integer_words(codec.element, start, limit)
    elif codec.leaf.dtype in _INTEGERS:
        yield from range(offset, min(limit, offset + (codec.size or 0)), 4)


class Contents:
    """The type that a buffer holds, and how many items its array part has.

    `shape` is the count of the items. Items that are numbers may have more dimensions.
    """

    def __init__(self, codec: Codec, where: str, shape: Shape = (0,)) -> None:
        self.codec = codec
        self.where = where
        self.struct = codec if isinstance(codec, StructLayout) else None
        self.items: RuntimeArrayCodec | None = None
        self.offset = 0
        """Where the items start."""
        if self.struct and self.struct.tail:
            self.items = self.struct.tail
            self.offset = self.struct.header_size
        elif isinstance(codec, ARRAYS):
            self.items = RuntimeArrayCodec(codec.element, codec.stride)
            if codec.size and math.prod(shape) != codec.shape[0]:
                shape = codec.shape[:1]
        self.origin = self.offset
        """Where item 0 of the whole buffer lies, if these are a range of its items."""
        self.is_part = False
        """Whether these are a range of a buffer's items, and not all of it."""
        self.is_last = True
        """Whether no item of the whole buffer comes after these."""
        self.shape = shape
        self.count = math.prod(shape) if self.items else 0

    @classmethod
    def of(cls, codec: Codec, where: str, shape: Shape | None) -> Contents:
        """Contents with a `shape` that the user gave or a value has. It is checked."""
        contents = cls(codec, where, shape or (0,))
        items = contents.items
        wanted = contents.count if items else 1
        if shape is None:
            if not codec.size:
                raise TypeError(f"{where}: {codec.name} needs a count: gpu.zeros(n)")
        elif math.prod(shape) != wanted:
            raise ValueError(
                f"{where}: expected {wanted} items, got {math.prod(shape)}"
            )
        elif len(shape) > 1 and (items is None or isinstance(items.leaf, StructLayout)):
            raise ValueError(f"{where}: only numbers take more dimensions, got {shape}")
        return contents

    def require_flat(self, what: str) -> None:
        """An index alone could count a grid's rows or its items."""
        if len(self.shape) > 1:
            raise ValueError(
                f"{self.where}: the items have shape {self.shape}, so {what} could "
                "count rows or items. Use .at[...] for rows, or .flat for the same "
                "buffer as one run of items"
            )

    @functools.cached_property
    def end(self) -> int:
        """The offset just past the last byte that holds a value."""
        if self.items is None:
            return self.codec.size or 0
        if not self.count:
            return self.offset
        last = self.offset + (self.count - 1) * self.items.stride
        return last + (self.items.element.size or 0)

    @functools.cached_property
    def size(self) -> int:
        """The size in bytes, with the last item's padding."""
        stride = self.items.stride if self.items else 0
        return self.codec.size or self.offset + self.count * stride

    @functools.cached_property
    def padded_size(self) -> int:
        """The smallest size that a binding of these contents can have."""
        least = self.struct.min_size if self.struct else 0
        return round_up(4, max(self.size, least))

    @functools.cached_property
    def column_shape(self) -> Shape:
        """The shape of the items as numbers or structs; or of a value with no items."""
        if self.items is None:
            return self.codec.shape
        return (*self.shape, *self.items.element.shape)

    @functools.cached_property
    def column_strides(self) -> Shape:
        """The stride in bytes of each dimension of `column_shape`."""
        if self.items is None:
            return self.codec.strides
        leading = ByteRegion.dense(0, self.items.stride, self.shape).axes
        return (*(axis.stride for axis in leading), *self.items.element.strides)

    @functools.cached_property
    def has_no_gaps(self) -> bool:
        """Whether there are items, laid out as in a contiguous numpy array."""
        if self.items is None:
            return False
        element = self.items.element
        return bool(
            self.items.stride == element.size
            and element.dtype.base == self.items.leaf.dtype
            and element.dtype.shape == element.shape
        )

    @property
    def items_name(self) -> str:
        return self.struct.tail_name if self.struct else self.where

    def other_usage(self, usage: int) -> int:
        """The further usages that a draw or a dispatch could want of this buffer."""
        members = self.struct.members if self.struct else ()
        is_vertices = self.items or any(m.location is not None for m in members)
        other = USAGE["VERTEX"] if is_vertices else 0
        if usage & USAGE["STORAGE"] and self.index_format:
            other |= USAGE["INDEX"]
        has_integers = not self.codec.leaf.scalar_dtypes.isdisjoint(_INTEGERS)
        if usage & USAGE["STORAGE"] and self.size >= 12 and has_integers:
            other |= USAGE["INDIRECT"]
        return other

    @property
    def index_format(self) -> str:
        items = self.items
        if (
            items
            and items.element.size == items.stride
            and not isinstance(items.leaf, StructLayout)
        ):
            name = items.leaf.dtype.name
            return name if name in ("uint16", "uint32") else ""
        return ""

    def __str__(self) -> str:
        count = " x ".join(map(str, self.shape))
        return self.codec.name + (f" with {count} items" if self.items else "")
