"""Where a member, an item or a column lies in a buffer, and how it is transferred."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...codecs.base import Codec
from ...codecs.differences import layout_differs
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import NDArray, describe
from ...codecs.tails import RuntimeArrayCodec
from ...structs.packing import packer
from ..commands.regions import Axes, Axis, ByteRegion
from .allocation import Allocation
from .contents import ARRAYS
from .stored import Stored, stored_in


class PlaceBase:
    """What the code below `Place` needs of one."""

    __location__: Location

    def __value__(self) -> Any:
        """What an assignment from the place stores."""
        raise NotImplementedError


def settled(value: Any) -> Any:
    """A place as the value that it has now; anything else as it is."""
    if isinstance(value, PlaceBase):
        return value.__value__()
    if type(value) in (list, tuple) and any(
        issubclass(cls, PlaceBase) for cls in {*map(type, value)}
    ):
        return list(map(settled, value))
    return value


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
    """After each value. Writing it too lets whole items go in one piece."""

    @classmethod
    def of_items(cls, stored: Stored) -> Location:
        contents, items = stored.contents, stored.contents.items
        assert items
        axes = ByteRegion.dense(0, items.stride, contents.shape).axes
        start, where = stored.base + contents.offset, contents.items_name
        padding = items.stride - (items.element.size or 0)
        located = cls(
            stored.allocation, items.element, start, where, axes, len(axes), padding
        )
        return located._unfolded()

    def _unfolded(self) -> Location:
        """An array of structs becomes axes, so that its members are columns."""
        codec, axes, own = self.codec, self.axes, self.own_axes
        while isinstance(codec, ARRAYS) and isinstance(codec.leaf, StructLayout):
            axes, own = (*axes, Axis(codec.shape[0], codec.stride)), own + 1
            codec = codec.element
        return (
            self
            if codec is self.codec
            else Location(self.allocation, codec, self.offset, self.where, axes, own)
        )

    @property
    def region(self) -> ByteRegion:
        return ByteRegion(self.offset, self.codec.size or 0, self.axes)

    def member(self, attribute: str) -> Location:
        if not isinstance(self.codec, StructLayout):
            raise TypeError(f"{self.where}: {self.codec.name} has no members")
        member = self.codec.member(attribute)
        offset, where = self.offset + member.offset, f"{self.codec.name}.{attribute}"
        if member.type.size and not isinstance(member.type.leaf, StructLayout):
            packers = self.codec.member_packers
            if attribute not in packers:
                packers[attribute] = member.offset, packer(member.type, where)
        located = Location(self.allocation, member.type, offset, where, self.axes)
        return located._unfolded() if isinstance(member.type, ARRAYS) else located

    def part(self, start: int, count: int, rank: int) -> Location:
        """Some of a buffer's items, counted as if their `rank` dimensions were one."""
        stride = self.axes[rank - 1][1]
        axes = (Axis(count, stride), *self.axes[rank:])
        offset = self.offset + start * stride
        return self._replace(offset=offset, axes=axes, own_axes=len(axes))

    def item(self, index: int) -> Location:
        """One along the first axis, by an index that is known to be there."""
        allocation, codec, offset, where, axes, _, _ = self
        return Location(allocation, codec, offset + index * axes[0][1], where, axes[1:])

    def select(self, key: object) -> Location:
        """As numpy indexes, with integers and slices."""
        if type(key) is int and self.axes and 0 <= key < self.axes[0][0]:
            return self.item(key)
        keys = key if isinstance(key, tuple) else (key,)
        keys = keys[:-1] if keys and keys[-1] is ... else keys
        codec, axes, padding = self.codec, self.axes, self.padding
        if (len(keys) > len(axes) or any(k is ... for k in keys)) and not isinstance(
            codec, StructLayout
        ):
            axes += tuple(map(Axis, codec.shape, codec.strides))
            codec, padding = codec.leaf, 0
        for at, each in enumerate(keys):
            if each is ...:
                fill = (slice(None),) * (len(axes) - len(keys) + 1)
                keys = (*keys[:at], *fill, *keys[at + 1 :])
                break
        if len(keys) > len(axes):
            raise IndexError(f"{self.where}: too many indices")
        offset, kept = self.offset, []
        for each, (count, stride) in zip(keys, axes, strict=False):
            if isinstance(each, slice):
                chosen = range(count)[each]
                offset += chosen.start * stride if chosen else 0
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
        """Check `value`, and give the function that uploads it."""
        allocation, region = self.allocation, self.region
        value = settled(value)
        if other := stored_in(value):
            read = self._rows_of(other)
            return lambda: allocation.copy_from(other.allocation, read, region)
        if not self.axes:
            data = packer(self.codec, self.where)(value)
            return lambda: allocation.write(self.offset, data)
        padded = region._replace(size=region.size + self.padding)
        if padded.is_dense and padded.span[1] <= allocation.end:
            region = padded
        rows = self._rows(value, region)
        return lambda: allocation.write_rows(region, rows)

    def _rows_of(self, other: Stored) -> ByteRegion:
        """Those of another buffer, which must hold as many values of this type."""
        held, shape, signature = other.contents, self.region.shape, self.codec.signature
        if held.codec.signature == signature and held.codec.size and not shape:
            return ByteRegion(other.base, held.codec.size)
        if held.items and not held.struct:
            theirs = Location.of_items(other)
            if theirs.codec.signature == signature:
                if theirs.region.shape == shape:
                    return theirs.region
                counts = held.count, math.prod(theirs.region.shape), math.prod(shape)
                if len({*counts}) == 1 and 1 in (len(shape), len(theirs.axes)):
                    axes = ByteRegion.dense(0, held.items.stride, shape).axes
                    return theirs.region._replace(axes=axes)
        count = " x ".join(map(str, shape)) or "one"
        advice = layout_differs(self.codec, held.codec)
        if not advice and len(held.shape) > 1 and held.count == math.prod(shape):
            advice = ". To copy its items in the order that they have, pass other[:]"
        raise TypeError(
            f"{self.where}: expected a buffer of {count} {self.codec.name}, got one of "
            f"{held}{advice}"
        )

    def _rows(self, value: object, region: ByteRegion) -> NDArray:
        """One value for each index, or one for all."""
        codec, shape, size = self.codec, region.shape, region.size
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

    def download(self) -> Any:
        codec, rows = self.codec, self.allocation.read_rows(self.region)
        if not self.axes and (isinstance(codec, StructLayout) or not codec.shape):
            return codec.read(rows, 0)
        return codec.view(np.ndarray(rows.shape[:-1], codec.dtype, rows))
