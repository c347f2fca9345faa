"""`buffer.at`: the contents in place. A place is a view, as a slice is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn, SupportsIndex

import numpy as np

from ...codecs.layout import StructLayout
from ...structs.frozen import freeze
from .door import PlaceBase, admit
from .locations import Location
from .values import Value

# Attributes here start with two underscores, as no member's name can.


def whole_place(stored: Value) -> Any:
    location = stored.whole if stored.contents.struct else stored.items
    if location is None:
        return freeze(stored.whole.download())
    cls = StructPlace if isinstance(location.codec, StructLayout) else NumbersPlace
    return cls(location, None if stored.contents.is_part else stored)


def _reach(location: Location) -> object:
    """Structs stay in place. Numbers are downloaded, and read-only."""
    if isinstance(location.codec, StructLayout):
        return StructPlace(location, None)
    return freeze(location.download())


class Place(PlaceBase):
    """A location in a buffer, which the user can index and assign to."""

    __whole__: Value | None
    """The buffer's value, if the place is the whole buffer."""
    __since__: int
    """How many replacements the buffer had had when the place was made."""
    __array_ufunc__ = None

    def __init__(self, location: Location, whole: Value | None) -> None:
        resource = location.allocation.resource
        attributes = self.__dict__  # a subclass's __setattr__ writes to the buffer
        attributes["__location__"] = location
        attributes["__whole__"] = whole
        attributes["__since__"] = resource.replacements

    def __fetch__(self) -> object:
        if self.__whole__:
            return self.__whole__.read()
        return self.__location__.download()

    def __value__(self) -> object:
        location = self.__location__
        with location.allocation.lock:
            if self.__is_stale__():
                raise ValueError(
                    f"{location.where}: the value is a place, and a write, a clear or "
                    "an assignment has replaced its items, or others of its buffer, "
                    "since it was taken. For the old items, take a .copy() before "
                    "that change; for the new ones, take the place from .at again"
                )
            return self.__fetch__()

    def __is_stale__(self) -> bool:
        return self.__since__ != self.__location__.allocation.resource.replacements

    def __assign__(self, location: Location, value: object) -> None:
        allocation = location.allocation
        with allocation.lock:
            source = admit(
                value, allocation.commands, location.where, is_assignment=True
            )
            upload = location.prepare(source)
            upload()
            if not location.is_member:
                allocation.resource.replacements += 1

    def __getitem__(self, key: object) -> Any:
        return _reach(self.__location__.select(key))

    def __setitem__(self, key: object, value: object) -> None:
        self.__assign__(self.__location__.select(key), value)

    def __len__(self) -> int:
        if not self.__location__.axes:
            raise TypeError(f"{self.__location__.where} is not an array")
        return self.__location__.axes[0].length

    def __refuse__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            f"{self.__location__.where}: .at is a place in the buffer, which changes "
            "with it, and no array. For what it holds now, use .read(); to change "
            "all of it, .write()"
        )

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        """Copies and pickles are plain values."""
        return self.__value__().__reduce_ex__(protocol)

    if not TYPE_CHECKING:
        __array__ = __refuse__
        __array_function__ = __refuse__


class NumbersPlace(Place):
    """A buffer of numbers in place. Index it to download or upload some of them."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.__location__.region.shape, *self.__location__.codec.shape)

    def __setitem__(self, key: object, value: object) -> None:
        location = self.__location__.select(key)
        if location.codec.shape and isinstance(value, int | float | np.number):
            value = np.full(location.codec.shape, value)  # it fills every component
        self.__assign__(location, value)

    def copy(self) -> Any:
        return self.__value__()

    def __repr__(self) -> str:
        return f"<place of {self.__location__.where}, shape {self.shape}>"

    if not TYPE_CHECKING:
        __eq__ = Place.__refuse__
        __lt__ = Place.__refuse__
        __gt__ = Place.__refuse__
        __bool__ = Place.__refuse__
        __iter__ = Place.__refuse__
        __neg__ = Place.__refuse__
        __abs__ = Place.__refuse__
        __add__ = Place.__refuse__
        __sub__ = Place.__refuse__
        __mul__ = Place.__refuse__
        __truediv__ = Place.__refuse__
        __radd__ = Place.__refuse__
        __rsub__ = Place.__refuse__
        __rmul__ = Place.__refuse__
        __rtruediv__ = Place.__refuse__


class StructPlace(Place):
    """A struct, or an array of structs."""

    def __member__(self, attribute: str) -> Location:
        whole = self.__whole__
        location = self.__location__
        try:
            if whole and not location.axes:
                return whole.member(attribute)
            return location.member(attribute)
        except TypeError as error:
            raise AttributeError(str(error)) from None

    def __getattr__(self, name: str) -> Any:
        location = self.__location__
        codec = location.codec
        if name.startswith("__") or not isinstance(codec, StructLayout):
            raise AttributeError(name)
        if name not in codec.by_attribute:
            if name == "copy":
                return self.__value__
            cls = codec.array_class if location.axes else codec.value_class
            if hasattr(cls, name):
                return getattr(freeze(self.__value__()), name)  # such as `pack`
        return _reach(self.__member__(name))

    def __setattr__(self, name: str, value: object) -> None:
        location = self.__location__
        codec = location.codec
        known = None
        if isinstance(codec, StructLayout) and not location.axes:
            known = codec.member_packers.get(name)
        if known is None:
            self.__assign__(self.__member__(name), value)
            return
        member_offset, pack = known
        allocation = location.allocation
        with allocation.lock:
            source = admit(
                value, allocation.commands, location.where, is_assignment=True
            )
            allocation.write(location.offset + member_offset, pack(source))

    def __dir__(self) -> list[str]:
        codec = self.__location__.codec
        assert isinstance(codec, StructLayout)
        return [*codec.by_attribute, "copy"]

    def __bool__(self) -> bool:
        return not self.__location__.axes or bool(len(self))

    def __iter__(self) -> Iterator[Any]:
        is_stale = self.__is_stale__()
        for index in range(len(self)):
            item = self[index]
            if is_stale:  # or `list(place)` would pass for the old items
                vars(item)["__since__"] = self.__since__
            yield item

    def __eq__(self, other: object) -> bool:
        return bool(other == self.__value__())

    def __repr__(self) -> str:
        return f"<place of {self.__fetch__()!r}>"
