"""Typed contents at a place in a GPUBuffer, and how to find them in what users pass."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, Self

from ...foreign import refuse_foreign
from ..commands import ownership
from ..commands.ordering import CommandList
from ..device.native import wgpu
from ..device.resources import TrackedResource
from .allocation import Allocation
from .contents import Contents
from .decoding import Decoder, decoder, receiver


class Stored:
    """Contents that start at byte `base` of an allocation."""

    def __init__(self, allocation: Allocation, contents: Contents, base: int) -> None:
        self.allocation = allocation
        self.contents = contents
        self.base = base
        self._decode: Decoder | None = None
        """Made at the first read, since many places are only written."""

    def read(self, out: object = None) -> Any:
        size = self.contents.end
        if out is not None:
            into = receiver(self.contents, out)
            self.allocation.read_into(self.base, size, into.parts)
            return into.value()
        if self._decode is None:
            self._decode = decoder(self.contents)
        return self._decode(self.allocation.read(self.base, size))


class BufferRange(NamedTuple):
    """The bytes from `start` to `end` of the user's own GPUBuffer."""

    resource: TrackedResource
    start: int
    end: int


class OnDevice:
    """A buffer or a texture, which is copied on the GPU and never pickled."""

    __slots__ = ()

    def copy(self) -> Self:
        raise NotImplementedError

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, _: object) -> Self:
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} lives on its device, and cannot be pickled. Pickle what its "
            "read() gives"
        )


class BufferBase(OnDevice):
    """The part of `Buffer` that the modules which it imports need."""

    __slots__ = ("_stored",)
    _stored: Stored


def stored_in(value: object) -> Stored | None:
    return value._stored if isinstance(value, BufferBase) else None


def raw_range(commands: CommandList, value: object, where: str) -> BufferRange | None:
    """The range that a plain GPUBuffer or a mapping gives. None for any other value."""
    given: Mapping[str, Any]
    given = value if isinstance(value, Mapping) else {"buffer": value}
    raw = given.get("buffer")  # wgpu.BufferBinding is a mapping, too
    if not isinstance(raw, wgpu.GPUBuffer):
        refuse_foreign(raw, where)
        return None
    if unknown := {*given} - {"buffer", "offset", "size"}:
        raise TypeError(
            f"{where}: a range has buffer, offset and size, not {min(unknown)}"
        )
    offset = operator.index(given.get("offset") or 0)
    size = given.get("size")
    size = raw.size - offset if size is None else operator.index(size)
    if not 0 <= offset <= offset + size <= raw.size:
        raise ValueError(
            f"{where}: {size} bytes from offset {offset} do not fit in a buffer of "
            f"{raw.size}"
        )
    return BufferRange(ownership.adopt(commands, raw, where), offset, offset + size)
