"""`buffer.at`: the contents in place, used as the value would be."""

from __future__ import annotations

import copy
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...structs.frozen import freeze
from .allocation import Allocation
from .contents import is_struct
from .locations import Location, settled
from .values import Value

# Attributes here start with two underscores, as no member's name can.


def reach(location: Location, depth: int) -> Any:
    """Structs stay in place. Numbers are downloaded, and read-only."""
    if not is_struct(location.codec):
        return freeze(location.download())
    place, places = Place(location, depth), location.allocation.places
    places[id(place)] = weakref.ref(place, functools.partial(places.pop, id(place)))
    return place


def _held(allocation: Allocation) -> list[Place]:
    found = [reference() for reference in [*allocation.places.values()]]
    return [place for place in found if place is not None]


def _replace(places: list[Place], value: Any, upload: Callable[[], None]) -> None:
    """What was taken from there keeps its old value, so that swaps work."""
    old = [(place, place.__value__()) for place in places if place is not value]
    upload()
    for place, kept in old:
        vars(place)["__kept__"] = kept
        place.__location__.allocation.places.pop(id(place), None)


def assign(through: Place, location: Location, depth: int, value: Any) -> None:
    upload = location.prepare(value)
    if not (location.allocation.places and is_struct(location.codec)):
        upload()
        return
    starts, size = location.region.starts, location.region.size

    def is_replaced(place: Place) -> bool:
        if place.__location__.axes:
            return place.__location__ == location and place is not through
        at, items = place.__location__.offset, starts()
        return place.__depth__ >= depth and any((items <= at) & (at < items + size))

    _replace([*filter(is_replaced, _held(location.allocation))], value, upload)


def replace_contents(stored: Value, whole: Place | None, value: Any) -> None:
    """`whole` is the buffer's former `at`, if the user still holds that."""
    inside = range(stored.base, stored.base + stored.contents.size)
    places = [
        place
        for place in _held(stored.allocation)
        if place.__location__.offset in inside
        and not (place.__location__.axes and stored.contents.is_part)
    ]
    places += [] if whole is None else [whole]
    _replace(places, value, lambda: stored.write(value))


class Place:
    """A struct, an array of structs, or a whole buffer of numbers.

    `depth` counts the members between the buffer and here.
    """

    __location__: Location
    __depth__: int
    __kept__: Any = None

    def __init__(self, location: Location, depth: int) -> None:
        attributes = self.__dict__
        attributes["__location__"], attributes["__depth__"] = location, depth

    def __value__(self) -> Any:
        kept = self.__kept__
        return self.__fetch__() if kept is None else copy.copy(kept)

    def __fetch__(self) -> Any:
        return self.__location__.download()

    def __gone__(self) -> str:
        return f"{self.__location__.where}: this has been replaced in its buffer"

    def __download__(self) -> Any:
        """Read-only, as a change to it would not reach the buffer."""
        return freeze(self.__value__())

    def __locate__(self, attribute: str) -> Location:
        return self.__location__.member(attribute)

    def __member__(self, attribute: str) -> Location:
        try:
            return self.__locate__(attribute)
        except TypeError as error:
            raise AttributeError(str(error)) from None

    def __getattr__(self, name: str) -> Any:
        location = self.__location__
        codec = location.codec
        if name.startswith("__"):
            raise AttributeError(name)
        if self.__kept__ is not None or not is_struct(codec):
            return getattr(self.__download__(), name)
        if name not in codec.by_attribute:
            cls = codec.array_class if location.axes else codec.value_class
            if hasattr(cls, name):  # such as `pack` or `copy`
                return getattr(self.__download__(), name)
        member = self.__member__(name)
        found = reach(member, self.__depth__ + 1)
        if member.axes and is_struct(member.codec) and type(self) is WholeStruct:
            vars(self)[name] = found  # it never moves, and a loop reaches it often
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        if self.__kept__ is not None:
            raise AttributeError(self.__gone__())
        allocation, codec, offset, _, axes, _ = self.__location__
        known = (
            codec.member_packers.get(name) if is_struct(codec) and not axes else None
        )
        if known is None or hasattr(value, "wgsl_buffer"):
            member = self.__member__(name)
            vars(self).pop(name, None)  # or it would count as held
            assign(self, member, self.__depth__ + 1, value)
        else:
            allocation.write([(offset + known[0], known[1](value))])

    def __getitem__(self, key: Any) -> Any:
        if self.__kept__ is not None:
            return self.__download__()[key]
        return reach(self.__location__.select(key), self.__depth__)

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.__kept__ is not None:
            raise TypeError(self.__gone__())
        assign(self, self.__location__.select(key), self.__depth__, value)

    def __len__(self) -> int:
        if not self.__location__.axes:
            raise TypeError(f"{self.__location__.where} is not an array")
        return self.__location__.axes[0][0]

    def __bool__(self) -> bool:
        return not self.__location__.axes or bool(len(self))

    def __iter__(self) -> Iterator[Any]:
        if is_struct(self.__location__.codec):
            return (self[index] for index in range(len(self)))
        numbers: Iterator[Any] = iter(self.__download__())
        return numbers

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.__download__(), dtype, copy=copy or None)

    def __repr__(self) -> str:
        return repr(self.__download__())

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Copies and pickles are plain values."""
        return self.__value__().__reduce_ex__(protocol)


def _on_the_value(name: str) -> Callable[..., Any]:
    def method(self: Place, *others: Any) -> Any:
        found = getattr(self.__download__(), name, None)
        return found(*map(settled, others)) if found else NotImplemented

    return method


_BINARY = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]
_OTHERS = ["eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert"]
for _name in (*_BINARY, *(f"r{name}" for name in _BINARY), *_OTHERS):
    setattr(Place, f"__{_name}__", _on_the_value(f"__{_name}__"))


class WholeStruct(Place):
    """The struct that a buffer holds, whose last member may be runtime-sized."""

    __stored__: Value

    def __init__(self, stored: Value) -> None:
        super().__init__(stored.whole, 0)
        vars(self).update(__stored__=stored)

    def __fetch__(self) -> Any:
        return self.__stored__.read()

    def __locate__(self, attribute: str) -> Location:
        return self.__stored__.member(attribute)
