"""Check the buffers that a command takes besides its groups."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

from ...codecs.base import Codec
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import describe
from ..buffers.buffer import Buffer
from ..buffers.contents import integer_words
from ..buffers.door import PlaceBase
from ..buffers.places import NumbersPlace
from ..buffers.stored import raw_range, stored_in
from ..commands import ownership
from ..commands.ordering import CommandList
from ..commands.records import IndexBuffer
from ..device.native import RawRange
from ..device.resources import Mode, Use
from .vertex_layouts import VertexSlot

if TYPE_CHECKING:
    from ...structs.values import StructValue

AnyBuffer: TypeAlias = "Buffer[Any] | RawRange"
Indirect: TypeAlias = "AnyBuffer | StructValue"
"""A buffer that starts with the arguments, or a struct of them reached through `at`."""

INDEX_SIZES = {"uint16": 2, "uint32": 4}


def is_ours(value: object) -> bool:
    """Whether it is a buffer or a place, which a kept check does not keep alive."""
    return isinstance(value, Buffer | PlaceBase)


def _use(commands: CommandList, value: object, usage: str, where: str) -> Use:
    """The use that a command makes of the items or the value in a buffer."""
    if stored := stored_in(value):
        resource = stored.allocation.resource
        start = stored.base
        if usage != "INDIRECT":
            start += stored.contents.offset  # the items come after a struct's header
        end = min(stored.base + stored.contents.size, stored.allocation.end)
    elif usage == "INDIRECT" and isinstance(value, PlaceBase):
        location = value.__location__
        resource = location.allocation.resource
        start, end = location.region.span
    elif found := raw_range(commands, value, where):
        resource, start, end = found
    else:
        raise TypeError(f"{where}: expected a gpu.Buffer, got {describe(value)}")
    if resource.mark.owner is not commands:
        raise ValueError(f"{where}: the buffer belongs to another device")
    resource.require(where, usage)
    ownership.leave_host(commands, resource)
    if usage != "INDEX":
        _require_multiple(start, 4, where)
    return Use(resource, start, end, Mode.READ, where)


def _require_multiple(start: int, size: int, where: str) -> None:
    if start % size:
        raise ValueError(
            f"{where}: it starts at byte {start}, not a multiple of {size}"
        )


def indirect_use(
    commands: CommandList, value: object, words: int, where: str, many: bool = False
) -> Use:
    """`words` is how many integers the command reads, once or `many` times in a row."""
    where = f"{where}: indirect="
    size = 4 * words
    codec = None
    if stored := stored_in(value):
        codec = stored.contents.codec
    elif isinstance(value, PlaceBase):
        codec = value.__location__.codec
    if codec and list(integer_words(codec))[:words] != list(range(0, size, 4)):
        raise TypeError(
            f"{where}: expected {words} 32-bit integers in a row, got {codec.name}"
        )
    use = _use(commands, value, "INDIRECT", where)
    if use.end - use.start < size:
        raise ValueError(
            f"{where}: expected {words} integers, got only {use.end - use.start} bytes"
        )
    if not many:
        return use._replace(end=use.start + size)
    if codec and not _is_tight(codec, value, size):
        raise TypeError(
            f"{where}: with draws=, expected an array of {words} integers for each "
            f"draw and nothing between them, got {codec.name}"
        )
    return use


def _is_tight(codec: Codec, value: object, size: int) -> bool:
    """Whether the items or rows of a buffer or a place are `size` bytes apart."""
    if isinstance(codec.leaf, StructLayout):
        if isinstance(value, PlaceBase) and not value.__location__.region.is_dense:
            return False
        return codec.leaf.size == size
    assert isinstance(value, Buffer | NumbersPlace)
    return len(value.shape) < 2 or 4 * math.prod(value.shape[1:]) == size


def index_buffer(
    commands: CommandList, value: object, format: str | None, where: str
) -> IndexBuffer:
    where = f"{where}: indices="
    if stored := stored_in(value):
        held = stored.contents
        if not held.index_format or format not in (None, held.index_format):
            raise TypeError(
                f"{where}: expected a buffer of {format or 'uint16 or uint32'} with no "
                f"padding, got one of {held.codec.name}"
            )
        format = held.index_format
    use = _use(commands, value, "INDEX", where)
    format = format or use.resource.mark.index_format
    if format not in INDEX_SIZES:
        raise TypeError(
            f"{where}: a plain GPUBuffer does not say what it holds. Pass "
            'index_format="uint16" or "uint32" as well'
        )
    _require_multiple(use.start, INDEX_SIZES[format], where)
    whole_indices = use._replace(end=use.end - use.end % INDEX_SIZES[format])
    return IndexBuffer(whole_indices, format)


def vertex_use(
    commands: CommandList, value: object, slot: VertexSlot, where: str
) -> Use:
    where = f"{where}: vertex buffer {slot.number}"
    if stored := stored_in(value):
        slot.require_fit(stored.contents, where)
    use = _use(commands, value, "VERTEX", where)
    if not stored and use.resource.mark.stride != slot.stride:
        slot.require_known_stride(where)
    return use
