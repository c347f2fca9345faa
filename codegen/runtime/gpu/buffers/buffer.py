"""A GPU buffer that knows its WGSL type."""

from __future__ import annotations

import functools
import operator
from collections.abc import Coroutine, Mapping, Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Protocol,
    Self,
    TypeVar,
    overload,
)

import numpy as np

from ...codecs.ndarrays import NDArray, describe
from ...packages import VERSION
from ...structs.annotations import Integer, Uncached
from ..commands.ordering import commands_of
from ..device import native
from ..device.native import USAGE, Device, RawBuffer
from .allocation import fill
from .contents import Contents, as_shape, infer_codec
from .decoding import receiver
from .door import TextureBase, admit, admit_to_host
from .places import NumbersPlace, Place, whole_place
from .stored import BufferBase
from .values import Value

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ...structs.annotations import ItemsLike, NumbersLike, Real
    from ...structs.arrays import TypedArray
    from ...structs.values import StructValue

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)
_Item = TypeVar("_Item")


class _Holds(Protocol[_T_co]):
    """Lets a signature depend on what a buffer holds."""

    def read(self) -> _T_co: ...


class _At:
    """The contents in place. Assigning uploads, and reading numbers downloads."""

    if TYPE_CHECKING:

        @overload
        def __get__(
            self, buffer: Buffer[np.ndarray[Any, Any]], _: object
        ) -> NumbersPlace: ...
        @overload
        def __get__(self, buffer: Buffer[_T], _: object) -> _T: ...
        def __get__(self, buffer: Any, _: object) -> Any: ...
        @overload
        def __set__(self, buffer: _Holds[float], value: Real) -> None: ...
        @overload
        def __set__(self, buffer: Buffer[_T], value: _T | NumbersPlace) -> None: ...
        def __set__(self, buffer: Any, value: Any) -> None: ...


class Buffer(BufferBase, Uncached, Generic[_T]):
    """Holds a struct, a typed array or an ndarray, and takes only that type again.

    It can be bound wherever its type is allowed. `usage` adds flags, such as "INDEX".
    """

    __slots__ = ("__weakref__", "_at")
    _stored: Value
    wgsl_buffer = VERSION  # or a package of 0.3.0 would download it, and bind a copy
    __array_ufunc__ = None
    __iter__ = None

    def __init__(
        self, device: Device, value: _T, *, usage: int | str = 0, label: str = ""
    ) -> None:
        value = admit_to_host(value, commands_of(device), label or "Buffer")
        codec = infer_codec(value, label or "Buffer")
        flags = USAGE["STORAGE"] | native.usage_flags(usage)
        contents = Contents(codec, label or codec.name)
        items = contents.items
        if flags & USAGE["INDEX"] and items and items.stride != items.element.size:
            raise ValueError("indices are flat or (n, 3); pass indices.ravel()")
        if contents.struct is None or codec.size:
            flags |= USAGE["UNIFORM"]
        self._stored = Value.new(device, codec, value, flags, contents.where)
        self._at: Place | None = None

    @classmethod
    def _over(cls, stored: Value) -> Self:
        self = cls.__new__(cls)
        self._stored = stored
        self._at = None
        return self

    @property
    def raw(self) -> RawBuffer:
        """The GPUBuffer. That of a range is the whole one: see `offset`."""
        return self._stored.allocation.shared()

    @property
    def offset(self) -> int:
        """The byte of `raw` at which the contents start."""
        return self._stored.base

    @property
    def device(self) -> Device:
        return self._stored.allocation.commands.device

    def __repr__(self) -> str:
        contents = self._stored.contents
        length = f", {contents.count} items" if contents.items else ""
        return f"<Buffer of {contents.codec.name}{length}, {contents.size} bytes>"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, np.ndarray | np.number | list | float | int):
            raise TypeError(f"{self!r}: to compare its contents, use .read()")
        return self is other

    __hash__ = object.__hash__

    def __len__(self) -> int:
        """The number of items, or 1 for a single value."""
        return self._stored.contents.count if self._stored.contents.items else 1

    def destroy(self) -> None:
        """Free the GPUBuffer, with all its ranges. Any later use raises."""
        allocation = self._stored.allocation
        allocation.commands.destroy(allocation.resource)

    @overload
    def __getitem__(self: _Holds[StructValue], key: slice, /) -> Buffer[Any]: ...
    @overload
    def __getitem__(self, key: slice, /) -> Buffer[_T]: ...
    def __getitem__(self, key: slice, /) -> Buffer[Any]:
        """A buffer over some of the items, with no copy."""
        contents = self._stored.contents
        items = contents.items
        if items is None:
            raise TypeError(f"{contents.where}: {contents.codec.name} has no items")
        if not isinstance(key, slice):
            raise TypeError(
                f"{contents.where}: expected a slice, got {describe(key)}. For one "
                "item, use .at[index] or [index : index + 1]"
            )
        contents.require_flat("a slice")
        chosen = range(contents.count)[key]
        if chosen.step != 1:
            raise ValueError(f"{contents.where}: a range has no step, but .at[...] may")
        part = Contents(items, contents.where, (len(chosen),))
        start = self._stored.base + contents.offset
        part.origin = contents.origin if contents.is_part else start
        part.is_last = contents.is_last and chosen.stop == contents.count
        is_whole = len(chosen) == contents.count and not contents.struct
        part.is_part = contents.is_part or not is_whole
        return Buffer._over(
            Value(self._stored.allocation, part, start + chosen.start * items.stride)
        )

    if not TYPE_CHECKING:  # or checkers would allow these assignments

        def __setitem__(self, key, value):
            where = self._stored.where
            raise TypeError(f"{where}: to change items, assign to .at[...]")

        def __setattr__(self, name, value):
            if not hasattr(type(self), name) and not hasattr(self, "__dict__"):
                raise AttributeError(
                    f"{self._stored.where}: a buffer has no attribute {name}. To "
                    f"change a member, call .write({name}=...) or assign to .at.{name}"
                )
            super().__setattr__(name, value)

    @property
    def flat(self) -> Self:
        """The same buffer, with items of several dimensions as one run of them."""
        stored = self._stored
        contents = stored.contents
        if len(contents.shape) == 1:
            return self
        flat = Contents(contents.codec, contents.where, (contents.count,))
        return self._over(Value(stored.allocation, flat, stored.base))

    def _get_at(self) -> object:
        stored = self._stored
        kept = self._at
        replacements = stored.allocation.resource.replacements
        if kept is not None and kept.__since__ == replacements:
            return kept
        place = whole_place(stored)
        if isinstance(place, Place) and not stored.contents.is_part:
            self._at = place
        return place

    def _set_at(self, value: object) -> None:
        stored = self._stored
        with stored.lock:
            stored.write(
                admit(value, stored.commands, stored.where, is_assignment=True)
            )

    if TYPE_CHECKING:
        at = _At()
    else:
        at = property(_get_at, _set_at, doc=_At.__doc__)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `np.asarray(buffer)`."""
        contents = self._stored.contents
        if contents.items and not contents.struct:
            return contents.column_shape
        return contents.codec.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        contents = self._stored.contents
        if contents.struct and contents.items:
            return contents.struct.record_dtype(contents.shape)
        return contents.codec.leaf.dtype

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray:
        """It downloads, as `read` does."""
        contents = self._stored.contents
        if copy is False:
            raise ValueError(f"{contents.where}: a download is always a copy")
        return np.asarray(self.read(), self.dtype if dtype is None else dtype)

    @overload
    def write(
        self: _Holds[TypedArray[_Item]],
        value: _Item | ItemsLike[_Item] | Buffer[_T],
        /,
        *,
        start: Integer = ...,
    ) -> None: ...
    @overload
    def write(
        self: _Holds[np.ndarray[Any, Any] | float],
        value: NumbersLike | Real | Buffer[_T] | TextureBase,
        /,
        *,
        start: Integer = ...,
    ) -> None: ...
    @overload
    def write(self, value: _T | Buffer[_T], /) -> None: ...
    @overload
    def write(
        self: _Holds[StructValue], value: object, /, *, start: Integer
    ) -> None: ...
    @overload
    def write(self, /, **members: object) -> None: ...
    def write(self: Any, value: object = None, /, **members: Any) -> None:
        """Upload everything, some items, or some members. A refusal changes nothing.

        `write(value)`, `write(items, start=i)` or `write(member=value, ...)`. In an
        array of structs a member is set in all items, or in those from `start`. Another
        buffer is copied on the GPU.
        """
        stored: Value = self._stored
        with stored.lock:
            if not members:
                source = admit(
                    value, stored.commands, stored.where, copies_textures=True
                )
                stored.write(source)
                return
            if value is not None:
                self._write_items(value, members)
                return
            # A loop may change some numbers in each step, so those take a short way.
            pieces = {}
            for attribute in members:  # noqa: PLC0206 (items() is slower here)
                known = stored.packers.get(attribute)
                if known is None:  # not yet written, or not a member of numbers
                    break
                source = admit(members[attribute], stored.commands, stored.where)
                if type(source) is Value:  # a buffer, to be copied on the GPU
                    break
                offset, pack = known
                if len(members) == 1:
                    stored.allocation.write(offset, pack(source))
                    return
                pieces[offset] = pack(source)
            else:
                stored.allocation.write_pieces(pieces)
                return
            self._write_members(members)

    def _write_members(self, members: Mapping[str, object]) -> None:
        stored = self._stored
        sources = {
            attribute: admit(given, stored.commands, stored.where)
            for attribute, given in members.items()
        }
        stored.write_members(sources)

    def _write_items(self, value: object, keywords: Mapping[str, Any]) -> None:
        stored = self._stored
        if keywords.keys() != {"start"}:
            raise TypeError(f"{stored.where}: pass a value or members, not both")
        start = operator.index(keywords["start"])
        stored.write_items(admit(value, stored.commands, stored.where), start)

    def clear(self) -> None:
        """Set every byte to zero, on the GPU."""
        stored = self._stored
        with stored.lock:
            stored.clear()

    def copy(self) -> Self:
        """A new buffer with the same contents, copied on the GPU."""
        return self._over(self._stored.copy())

    def resized(self, count: Integer | Sequence[Integer], /) -> Self:
        """A new buffer of `count` items: as many of these as fit, and then zeros."""
        old = self._stored.contents
        where = old.where
        if old.codec.size:
            raise TypeError(f"{where}: {old.codec.name} has a fixed size")
        shape = as_shape(count, where)
        if len(old.shape) > 1 and shape[1:] != old.shape[1:]:
            raise ValueError(
                f"{where}: rows of {old.shape[1:]} cannot change their shape. Pass a "
                "shape that ends so, or resize .flat, which is one run of items"
            )
        return self._over(self._stored.copy_as(Contents.of(old.codec, where, shape)))

    def read(self, *, out: object = None) -> _T:
        """Give a copy of the contents, as the work so far leaves them.

        `out` is an array or struct to fill instead of allocating a new one.
        """
        value: _T = self._stored.read(out)
        return value

    def read_async(self, *, out: object = None) -> Coroutine[object, object, _T]:
        """Like `read`, to be awaited. It gives the contents as of this call."""
        stored = self._stored
        into = receiver(stored.contents, out)
        size = stored.contents.end
        with stored.lock:
            readback = stored.allocation.start_read(stored.base, size)

        async def finish() -> _T:
            await readback.wait_async(functools.partial(fill, into.parts, 0))
            value: _T = into.value()
            return value

        return finish()
