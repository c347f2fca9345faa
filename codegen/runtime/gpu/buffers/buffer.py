"""A GPU buffer that knows its WGSL type."""

from __future__ import annotations

import functools
import operator
import weakref
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar, overload

import numpy as np

from ...codecs.base import Codec
from ...codecs.ndarrays import describe
from ...structs.annotations import Uncached
from ..commands.ordering import commands_of
from ..device import native
from ..device.native import COPYABLE, USAGE, Device, RawBuffer
from . import writes
from .allocation import Allocation, scatter
from .contents import Contents, as_shape, infer_codec
from .encoding import encode, receiver
from .locations import settled
from .places import Place, WholeStruct, replace_contents

if TYPE_CHECKING:
    from ...structs.annotations import ItemsLike, NumbersLike, Real
    from ...structs.arrays import TypedArray
    from ...structs.values import StructValue

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)
_Item = TypeVar("_Item")


class _Holds(Protocol[_T_co]):
    """Lets a signature depend on what a buffer holds."""

    def read(self) -> _T_co: ...


class Buffer(Uncached, Generic[_T]):
    """Holds a struct, a typed array or an ndarray, and takes only that type again.

    It can be bound wherever its type is allowed. `usage` adds flags, such as "INDEX".
    """

    __slots__ = ("__weakref__", "_allocation", "_at", "_base", "_contents", "_writer")
    wgsl_buffer = native.RELEASE  # how another generated package recognises it
    __array_ufunc__ = __iter__ = None

    def __init__(
        self, device: Device, value: _T, *, usage: int | str = 0, label: str = ""
    ) -> None:
        value = settled(value)
        codec = infer_codec(value, label or "Buffer")
        flags = USAGE["STORAGE"] | native.usage_flags(usage)
        contents = Contents(codec, label or codec.name)
        if flags & USAGE["INDEX"] and contents.items and contents.items.element.shape:
            raise ValueError("indices are one flat array; pass indices.ravel()")
        if contents.struct is None or codec.size:
            flags |= USAGE["UNIFORM"]
        self._create(device, codec, value, flags, contents.where)

    @classmethod
    def _of_type(
        cls, device: Device, codec: Codec, value: Any, usage: int, where: str
    ) -> Self:
        self = cls.__new__(cls)
        self._create(device, codec, settled(value), usage, where)
        return self

    @classmethod
    def _over(cls, allocation: Allocation, contents: Contents, base: int) -> Self:
        self = cls.__new__(cls)
        self._attach(allocation, contents, base)
        return self

    def _create(
        self, device: Device, codec: Codec, value: Any, usage: int, where: str
    ) -> None:
        if hasattr(value, "wgsl_zeros"):
            contents = Contents.of(codec, where, value.shape)
            self._attach(_allocate(device, contents, usage), contents)
            return
        encoded = encode(codec, value, where)
        contents = Contents.of(codec, where, encoded.shape)
        self._attach(_allocate(device, contents, usage), contents)
        self._writer.write_encoded(encoded)

    def _attach(
        self, allocation: Allocation, contents: Contents, base: int = 0
    ) -> None:
        self._allocation, self._contents, self._base = allocation, contents, base
        self._writer = writes.Writer(allocation, contents, base)
        self._at: Any = None

    @property
    def raw(self) -> RawBuffer:
        """The GPUBuffer. That of a range is the whole one: see `offset`."""
        allocation, resource = self._allocation, self._allocation.resource
        if resource.raw is None:
            resource.require(allocation.where)
        allocation.commands.share(resource)
        resource.last_write = None
        raw: RawBuffer = resource.raw
        return raw

    @property
    def offset(self) -> int:
        """The byte of `raw` at which the contents start."""
        return self._base

    @property
    def device(self) -> Device:
        return self._allocation.commands.device

    def __repr__(self) -> str:
        contents = self._contents
        length = f", {contents.count} items" if contents.items else ""
        return f"<Buffer of {contents.codec.name}{length}, {contents.size} bytes>"

    def __len__(self) -> int:
        """The number of items, or 1 for a single value."""
        return self._contents.count if self._contents.items else 1

    def destroy(self) -> None:
        """Free the GPUBuffer, with all its ranges. Any later use raises."""
        self._allocation.commands.destroy(self._allocation.resource)

    @overload
    def __getitem__(self: _Holds[StructValue], key: slice, /) -> Buffer[Any]: ...
    @overload
    def __getitem__(self, key: slice, /) -> Buffer[_T]: ...
    def __getitem__(self, key: slice, /) -> Buffer[Any]:
        """A buffer over some of the items, with no copy."""
        contents, items = self._contents, self._contents.items
        if items is None:
            raise TypeError(f"{contents.where}: {contents.codec.name} has no items")
        if not isinstance(key, slice):
            raise TypeError(
                f"{contents.where}: expected a slice, got {describe(key)}. For one "
                "item, use .at[index] or [index : index + 1]"
            )
        chosen = range(contents.count)[key]
        if chosen.step != 1:
            raise ValueError(f"{contents.where}: a range has no step, but .at[...] may")
        part = Contents(items, contents.where, (len(chosen),))
        start = self._base + contents.offset
        part.origin = contents.origin if contents.is_part else start
        part.is_last = contents.is_last and chosen.stop == contents.count
        is_whole = len(chosen) == contents.count and not contents.struct
        part.is_part = contents.is_part or not is_whole
        return Buffer._over(self._allocation, part, start + chosen.start * items.stride)

    @property
    def at(self) -> _T:
        """The contents in place. Assigning uploads, and reading numbers downloads."""
        place = self._at
        if place is None:
            writer, contents = self._writer, self._contents
            if contents.struct:
                read = functools.partial(_read, self._allocation, contents, self._base)
                place = self._at = WholeStruct(writer, read)
            elif writer.items:
                place = self._at = Place(writer.items, 0)
            else:
                place = Place(writer.whole, 0).__download__()
        contents_in_place: _T = place
        return contents_in_place

    @at.setter
    def at(self, value: _T) -> None:
        handed_out, self._at = _weakly(self._at), None
        replace_contents(self._writer, handed_out(), value)

    @overload
    def write(
        self: _Holds[TypedArray[_Item]],
        value: _Item | ItemsLike[_Item] | Buffer[_T],
        /,
        *,
        start: int = ...,
    ) -> None: ...
    @overload
    def write(
        self: _Holds[np.ndarray[Any, Any] | float],
        value: NumbersLike | Real | Buffer[_T],
        /,
        *,
        start: int = ...,
    ) -> None: ...
    @overload
    def write(self, value: _T | Buffer[_T], /) -> None: ...
    @overload
    def write(self: _Holds[StructValue], value: object, /, *, start: int) -> None: ...
    @overload
    def write(self, /, **members: Any) -> None: ...
    def write(self: Any, value: Any = None, /, **members: Any) -> None:
        """Upload everything, some items, or some members. A refusal changes nothing.

        `write(value)`, `write(items, start=i)` or `write(member=value, ...)`. In an
        array of structs a member is set in all items, or in those from `start`. Another
        buffer is copied on the GPU.
        """
        if not members:
            self._writer.write(value)
        elif value is None:
            self._writer.write_members(members)
        elif len(members) == 1 and "start" in members:
            self._writer.write_items(value, operator.index(members["start"]))
        else:
            raise TypeError(
                f"{self._contents.where}: pass a value or members, not both"
            )

    def clear(self) -> None:
        """Set every byte to zero, on the GPU."""
        self._writer.clear()

    def resized(self, count: int | Sequence[int], /) -> Self:
        """A new buffer of `count` items: as many of these as fit, and then zeros."""
        old, where = self._contents, self._contents.where
        if old.codec.size:
            raise TypeError(f"{where}: {old.codec.name} has a fixed size")
        contents = Contents.of(old.codec, where, as_shape(count, where))
        if (
            len(contents.shape) > 1 < len(old.shape)
            and contents.shape[1:] != old.shape[1:]
        ):
            raise ValueError(
                f"{where}: rows of {old.shape[1:]} cannot change their shape"
            )
        allocation = _allocate(self.device, contents, self._allocation.resource.usage)
        new = self._over(allocation, contents, 0)
        new.clear()  # of dynamic slots, wgpu would zero only the first
        new._writer.copy_bytes(self._allocation, self._base, min(old.end, contents.end))
        return new

    def read(self, *, out: Any = None) -> _T:
        """Wait for the work so far, and give a copy of the contents.

        `out` is an array or struct to fill instead of allocating a new one.
        """
        value: _T = _read(self._allocation, self._contents, self._base, out)
        return value

    def read_async(self, *, out: Any = None) -> Coroutine[Any, Any, _T]:
        """Like `read`, to be awaited. It gives the contents as of this call."""
        parts, make = receiver(self._contents, out)
        readback = self._allocation.request(self._base, self._contents.end)
        consume = functools.partial(scatter, position=-(self._base % 4), parts=parts)

        async def finish() -> _T:
            await readback.wait_async(consume)
            value: _T = make()
            return value

        return finish()


def _weakly(place: Any) -> Callable[[], Any]:
    return (lambda: None) if place is None else weakref.ref(place)


def _allocate(device: Device, contents: Contents, usage: int) -> Allocation:
    commands, size = commands_of(device), contents.padded_size
    if usage & USAGE["STORAGE"]:
        usage |= contents.other_usage
    else:
        usage |= contents.other_usage & USAGE["VERTEX"]
    with native.blaming(contents.where):
        raw = device.create_buffer(
            label=contents.where, size=size, usage=usage | COPYABLE
        )
    resource = commands.own(raw)
    resource.mark.index_format = "" if contents.struct else contents.index_format
    commands.load += size  # the list may come to hold its last reference
    return Allocation(commands, resource, contents.where, size)


def _read(
    allocation: Allocation, contents: Contents, base: int, out: Any = None
) -> Any:
    parts, make = receiver(contents, out)
    allocation.read(base, parts)
    return make()
