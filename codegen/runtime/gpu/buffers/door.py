"""The one door for values. Whatever goes into a buffer passes `admit` first.

Behind the door there are only host values and the contents of buffers. So a cache or a
short way there cannot overlook a place, or take a buffer for an array.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...codecs.elements import View, require_current
from ...codecs.ndarrays import NDArray
from ..commands.ordering import CommandList
from .stored import BufferBase, OnDevice, Stored

if TYPE_CHECKING:
    from .locations import Location


class PlaceBase:
    """The part of `Place` that the modules which it imports need."""

    __location__: Location

    def __value__(self) -> object:
        """Download what the place holds, or raise if the place is stale."""
        raise NotImplementedError


class TextureBase(OnDevice):
    """The part of `Texture` that the modules which it imports need."""

    _commands: CommandList

    def read(self) -> NDArray:
        raise NotImplementedError

    def _copy_to(self, buffer: Stored) -> None:
        raise NotImplementedError


_PLAIN = frozenset([int, float, np.ndarray])
_LIVE = PlaceBase, BufferBase, TextureBase, View
"""What these hold can change after the user has named them as a value."""
_LIVE_OR_SEQUENCE = (*_LIVE, tuple, list)


def admit(
    value: Any,
    commands: CommandList,
    where: str,
    is_assignment: bool = False,
    copies_textures: bool = False,
) -> Any:
    """A host value, or the `Stored` of a buffer to copy.

    A texture is downloaded, unless the caller `copies_textures` on the GPU.

    The caller holds the lock of `commands` until it has stored the result, so that the
    whole transfer is one step. An assignment takes less than `write` does: in a swap,
    Python names both values before it stores the first.
    """
    cls = type(value)
    if cls in _PLAIN:
        return value
    if cls is tuple:  # most are vectors, for which this loop is quickest
        for part in value:
            if type(part) not in _PLAIN:
                break
        else:
            return value
    if not issubclass(cls, _LIVE_OR_SEQUENCE):
        return value
    if isinstance(value, tuple | list):
        return _admit_parts(value, commands, where, is_assignment)
    if isinstance(value, PlaceBase):
        _require_device(value.__location__.allocation.commands, commands, where)
        return value.__value__()
    if isinstance(value, BufferBase | TextureBase) and is_assignment:
        raise TypeError(
            f"{where}: a {cls.__name__} cannot be assigned, since a swap would lose "
            "its contents. Copy it with write(other), write(other, start=index) or "
            "write(member=other), or assign other.read()"
        )
    if isinstance(value, BufferBase):
        allocation = value._stored.allocation
        _require_device(allocation.commands, commands, where)
        allocation.resource.require(allocation.where, "COPY_SRC")
        return value._stored
    if isinstance(value, TextureBase):
        _require_device(value._commands, commands, where)
        return value if copies_textures else value.read()
    if is_assignment:
        require_current(value, where)
    return value


def admit_to_host(
    value: object, commands: CommandList, where: str, is_assignment: bool = False
) -> Any:
    """`admit`, where no copy on the GPU is possible. It downloads a buffer."""
    source = admit(value, commands, where, is_assignment)
    return source.read() if isinstance(source, Stored) else source


def _admit_parts(
    parts: Sequence[object], commands: CommandList, where: str, is_assignment: bool
) -> Sequence[object]:
    classes = set(map(type, parts))
    if not any(issubclass(cls, _LIVE) for cls in classes):
        return parts
    return [admit_to_host(part, commands, where, is_assignment) for part in parts]


def _require_device(source: CommandList, target: CommandList, where: str) -> None:
    """Two devices have two locks, and no order in which their work takes effect."""
    if source is not target:
        raise ValueError(
            f"{where}: the value is on another device. Pass what its read() gives, "
            "or the copy() of a place"
        )
