"""Where a member, an item or a column lies in a buffer, and how it is transferred."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...codecs.base import Codec
from ...codecs.composites import FixedArrayCodec
from ...codecs.differences import layout_differs
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import NDArray, describe
from ...codecs.tails import RuntimeArrayCodec
from ...structs.packing import packer
from ..commands.regions import Axes, Axis, ByteRegion
from .allocation import Allocation
from .contents import ARRAYS
from .stored import Stored


class Location(NamedTuple):
    """Values of one type, one at each index of `axes`."""

    allocation: Allocation
    codec: Codec
    offset: int
    where: str
    axes: Axes = ()
    own_axes: int = 0
    """How many of the last axes belong to an array that must be assigned whole."""
    padding: int = 0
    """The bytes after each value. Writing them too lets whole items go in one piece."""
    is_member: bool = False
    """Whether the values are numbers in structs. Storing them replaces no item."""

    @classmethod
    def of_items(cls, stored: Stored) -> Location:
        contents = stored.contents
        items = contents.items
        assert items
        axes = ByteRegion.dense(0, items.stride, contents.shape).axes
        start = stored.base + contents.offset
        where = contents.items_name
        padding = items.stride - (items.element.size or 0)
        located = cls(
            stored.allocation, items.element, start, where, axes, len(axes), padding
        )
        return located._unfolded()

    def _unfolded(self) -> Location:
        """An array of structs becomes axes, so that its members are columns."""
        codec = self.codec
        axes = self.axes
        own_axes = self.own_axes
        while isinstance(codec, ARRAYS) and isinstance(codec.leaf, StructLayout):
            axes = (*axes, Axis(codec.shape[0], codec.stride))
            own_axes += 1
            codec = codec.element
        if codec is self.codec:
            return self
        return Location(self.allocation, codec, self.offset, self.where, axes, own_axes)

    @property
    def region(self) -> ByteRegion:
        return ByteRegion(self.offset, self.codec.size or 0, self.axes)

    def member(self, attribute: str) -> Location:
        if not isinstance(self.codec, StructLayout):
            raise TypeError(f"{self.where}: {self.codec.name} has no members")
        member = self.codec.member(attribute)
        offset = self.offset + member.offset
        where = f"{self.codec.name}.{attribute}"
        codec = member.type
        if isinstance(codec.leaf, StructLayout):
            located = Location(self.allocation, codec, offset, where, self.axes)
            return located._unfolded()
        packers = self.codec.member_packers
        if attribute not in packers:
            packers[attribute] = member.offset, packer(codec, where)
        return Location(
            self.allocation, codec, offset, where, self.axes, is_member=True
        )

    def part(self, start: int, count: int) -> Location:
        """Some of a buffer's items. The caller has checked the numbers."""
        stride = self.axes[0].stride
        axes = (Axis(count, stride), *self.axes[1:])
        offset = self.offset + start * stride
        return self._replace(offset=offset, axes=axes, own_axes=len(axes))

    def item(self, index: int) -> Location:
        """The value at `index` of the first axis. The caller has checked the index."""
        axes = self.axes
        offset = self.offset + index * axes[0].stride
        return Location(self.allocation, self.codec, offset, self.where, axes[1:])

    def select(self, key: object) -> Location:
        """Index with integers and slices, as numpy does."""
        axes = self.axes
        if type(key) is int and axes and 0 <= key < axes[0].length:
            return self.item(key)
        keys = key if isinstance(key, tuple) else (key,)
        if keys and keys[-1] is ...:
            keys = keys[:-1]
        codec = self.codec
        padding = self.padding
        picks_components = len(keys) > len(axes) or any(each is ... for each in keys)
        if picks_components and not isinstance(codec, StructLayout):
            axes += tuple(map(Axis, codec.shape, codec.strides))
            codec = codec.leaf
            padding = 0
        for at, each in enumerate(keys):
            if each is ...:
                fill = (slice(None),) * (len(axes) - len(keys) + 1)
                keys = (*keys[:at], *fill, *keys[at + 1 :])
                break
        if len(keys) > len(axes):
            raise IndexError(f"{self.where}: too many indices")
        offset = self.offset
        kept = []
        for each, (count, stride) in zip(keys, axes, strict=False):
            if isinstance(each, slice):
                chosen = range(count)[each]
                if chosen:
                    offset += chosen.start * stride
                kept.append(Axis(len(chosen), chosen.step * stride))
            else:
                offset += self._index(each, count) * stride
        axes = (*kept, *axes[len(keys) :])
        return Location(self.allocation, codec, offset, self.where, axes, 0, padding)

    def _index(self, key: object, count: int) -> int:
        if isinstance(key, bool) or not isinstance(key, int | np.integer):
            raise TypeError(
                f"{self.where}: expected an integer or a slice, got {describe(key)}"
            )
        if not -count <= key < count:
            raise IndexError(f"{self.where}: index {key} is outside its {count} items")
        return int(key) % count

    def prepare(self, value: object) -> Callable[[], None]:
        """Check what the door has admitted, and give the function that stores it."""
        allocation = self.allocation
        if isinstance(value, Stored):
            target = self._as_items() if value.contents.items else self
            read = target._rows_of(value)
            return lambda: allocation.copy_from(value.allocation, read, target.region)
        if not self.axes:
            data = packer(self.codec, self.where)(value)
            return lambda: allocation.write(self.offset, data)
        region = self.region
        padded = region._replace(size=region.size + self.padding)
        if padded.is_dense:
            _, end = padded.span
            if end <= allocation.end:
                region = padded
        rows = self._rows(value, region)
        return lambda: allocation.write_rows(region, rows)

    def _as_items(self) -> Location:
        """One array of numbers as its elements, which a buffer's items can fill."""
        codec = self.codec
        if self.axes or not isinstance(codec, FixedArrayCodec):
            return self
        axes = (Axis(codec.count, codec.stride),)
        return self._replace(codec=codec.element, axes=axes)

    def _rows_of(self, other: Stored) -> ByteRegion:
        """The rows of another buffer, which must hold as many values of this type."""
        held = other.contents
        shape = self.region.shape
        signature = self.codec.signature
        if held.codec.signature == signature and held.codec.size and not shape:
            return ByteRegion(other.base, held.codec.size)
        if held.items and not held.struct:
            theirs = Location.of_items(other)
            if theirs.codec.signature == signature:
                if theirs.region.shape == shape:
                    return theirs.region
                their_count = math.prod(theirs.region.shape)
                has_same_count = held.count == their_count == math.prod(shape)
                is_either_flat = len(shape) == 1 or len(theirs.axes) == 1
                if has_same_count and is_either_flat:
                    axes = ByteRegion.dense(0, held.items.stride, shape).axes
                    return theirs.region._replace(axes=axes)
        count = " x ".join(map(str, shape)) or "one"
        advice = layout_differs(self.codec, held.codec)
        if not advice and len(held.shape) > 1 and held.count == math.prod(shape):
            advice = ". To copy its items in the order that they have, pass other.flat"
        raise TypeError(
            f"{self.where}: expected a buffer of {count} {self.codec.name}, got one of "
            f"{held}{advice}"
        )

    def _rows(self, value: object, region: ByteRegion) -> NDArray:
        """The bytes for `region`. `value` has one value for each index, or for all."""
        codec = self.codec
        shape = region.shape
        size = region.size
        column = codec.gather(value, self.where)
        own = shape[len(shape) - self.own_axes :]
        if column.shape == (0,) and 0 in shape:
            column = column.reshape(*shape, *codec.shape)
        if own == shape and column.shape == (math.prod(shape), *codec.shape):
            column = column.reshape(*shape, *codec.shape)
        if column.shape not in (shape + codec.shape, own + codec.shape):
            wanted = f"shape {shape + codec.shape}"
            if own != shape:
                one = f"shape {own + codec.shape}" if own + codec.shape else "one value"
                wanted += f", or {one} for all items"
            raise ValueError(
                f"{self.where}: expected {wanted} ({codec.name}), got shape "
                f"{column.shape}"
            )
        given = column.shape[: column.ndim - len(codec.shape)]
        flat = column.reshape(math.prod(given), *codec.shape)
        data = RuntimeArrayCodec(codec, size).encode(flat, self.where)
        rows = data.reshape(*given, size)
        return rows if given == shape else np.broadcast_to(rows, (*shape, size))

    def download(self) -> object:
        codec = self.codec
        rows = self.allocation.read_rows(self.region)
        if not self.axes and (isinstance(codec, StructLayout) or not codec.shape):
            return codec.read(rows, 0)
        return codec.view(np.ndarray(rows.shape[:-1], codec.dtype, rows))
