"""`buffer.at`: the contents in place. A place is a view, as a slice is."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ...codecs.elements import require_current
from ...codecs.layout import StructLayout
from ...codecs.views import stale
from ...structs.frozen import freeze
from ..commands.regions import ByteRegion
from .locations import Location, PlaceBase
from .stored import BufferBase
from .values import Value

# Attributes here start with two underscores, as no member's name can.


def whole_place(stored: Value) -> Any:
    location = stored.whole if stored.contents.struct else stored.items
    if location is None:
        return freeze(stored.whole.download())
    cls = StructPlace if isinstance(location.codec, StructLayout) else NumbersPlace
    return cls(location, None if stored.contents.is_part else stored)


def _reach(location: Location) -> Any:
    """Structs stay in place. Numbers are downloaded, and read-only."""
    if isinstance(location.codec, StructLayout):
        return StructPlace(location, None)
    return freeze(location.download())


class Place(PlaceBase):
    """`whole` is the buffer's value, if this is all of it."""

    __whole__: Value | None
    __since__: int
    __log__: OrderedDict[ByteRegion, int]
    """When each region was last replaced. Only places in a part of a buffer hold it."""
    __array_ufunc__ = None

    def __init__(self, location: Location, whole: Value | None) -> None:
        resource, own = location.allocation.resource, self.__dict__
        own["__location__"], own["__whole__"] = location, whole
        own["__since__"] = resource.replacements
        if whole is None:
            log = resource.replaced() if resource.replaced else None
            own["__log__"] = log = OrderedDict() if log is None else log
            resource.replaced = weakref.ref(log)

    def __fetch__(self) -> Any:
        return (self.__whole__.read if self.__whole__ else self.__location__.download)()

    def __value__(self) -> Any:
        location, since = self.__location__, self.__since__
        if self.__whole__ and since != location.allocation.resource.replacements:
            raise stale(location.where)
        for region, when in () if self.__whole__ else reversed([*self.__log__.items()]):
            if when <= since:
                break
            if region.overlaps(location.region):
                raise stale(location.where)
        return self.__fetch__()

    def __assign__(self, location: Location, value: object) -> None:
        require_current(value, location.where)
        location.prepare(value)()
        if isinstance(location.codec, StructLayout) or not isinstance(
            self.__location__.codec, StructLayout
        ):
            location.allocation.note_replaced(location.region)

    def __getitem__(self, key: Any) -> Any:
        return _reach(self.__location__.select(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        self.__assign__(self.__location__.select(key), value)

    def __len__(self) -> int:
        if not self.__location__.axes:
            raise TypeError(f"{self.__location__.where} is not an array")
        return self.__location__.axes[0][0]

    def __refuse__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            f"{self.__location__.where}: .at is a place in the buffer, which changes "
            "with it, and no array. For what it holds now, use .read(); to change "
            "all of it, .write()"
        )

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Copies and pickles are plain values."""
        return self.__fetch__().__reduce_ex__(protocol)

    if not TYPE_CHECKING:
        __array__ = __array_function__ = __refuse__


class NumbersPlace(Place):
    """A buffer of numbers in place. Index it to download or upload some of them."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.__location__.region.shape, *self.__location__.codec.shape)

    def __setitem__(self, key: Any, value: Any) -> None:
        location = self.__location__.select(key)
        if isinstance(value, int | float | np.number):  # for all components, too
            value = (
                np.full(location.codec.shape, value) if location.codec.shape else value
            )
        self.__assign__(location, value)

    def copy(self) -> Any:
        return self.__fetch__()

    def __repr__(self) -> str:
        return f"<place of {self.__location__.where}, shape {self.shape}>"

    if not TYPE_CHECKING:
        __eq__ = __bool__ = __iter__ = __neg__ = __abs__ = Place.__refuse__
        __add__ = __sub__ = __mul__ = __truediv__ = __lt__ = __gt__ = Place.__refuse__
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = Place.__refuse__


class StructPlace(Place):
    """A struct, or an array of structs."""

    def __member__(self, attribute: str) -> Location:
        whole, location = self.__whole__, self.__location__
        try:
            return (whole if whole and not location.axes else location).member(
                attribute
            )
        except TypeError as error:
            raise AttributeError(str(error)) from None

    def __getattr__(self, name: str) -> Any:
        codec, axes = self.__location__.codec, self.__location__.axes
        if name.startswith("__") or not isinstance(codec, StructLayout):
            raise AttributeError(name)
        if name not in codec.by_attribute:
            if name == "copy":
                return self.__fetch__
            if hasattr(codec.array_class if axes else codec.value_class, name):
                return getattr(freeze(self.__fetch__()), name)  # such as `pack`
        return _reach(self.__member__(name))

    def __setattr__(self, name: str, value: Any) -> None:
        allocation, codec, offset, _, axes, _, _ = self.__location__
        known = (
            codec.member_packers.get(name)
            if isinstance(codec, StructLayout) and not axes
            else None
        )
        if known is None or isinstance(value, BufferBase):
            self.__assign__(self.__member__(name), value)
        else:
            allocation.write(offset + known[0], known[1](value))

    def __bool__(self) -> bool:
        return not self.__location__.axes or bool(len(self))

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return bool(other == self.__fetch__())

    def __repr__(self) -> str:
        return f"<place of {self.__fetch__()!r}>"
