"""Uniform and storage variables: their sizes, slots and what they accept."""

from __future__ import annotations

import bisect
import functools
import math
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar, overload

from ...codecs.base import Codec
from ...codecs.differences import begins_with, layout_differs
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import round_up
from ...codecs.tails import RuntimeArrayCodec
from ...structs.annotations import Integer, Uncached
from ...structs.declare import codec_of
from ...structs.values import StructValue
from ..buffers.allocation import Allocation
from ..buffers.buffer import Buffer
from ..buffers.contents import Contents, Zeros
from ..buffers.door import admit_to_host
from ..buffers.stored import BufferRange, Stored, raw_range
from ..buffers.values import Value
from ..commands import ownership
from ..commands.calls import BufferEntry, DynamicItems
from ..commands.ordering import CommandList, commands_of
from ..device import native, quirks
from ..device.native import USAGE, Device
from ..device.resources import Mode, Use
from . import pygfx
from .variables import Bound, GroupVariable

if TYPE_CHECKING:
    import numpy as np

    from ...structs.annotations import ItemsLike, NumbersLike

_T = TypeVar("_T")
_Item = TypeVar("_Item")
_Struct = TypeVar("_Struct", bound=StructValue)
Resource: TypeAlias = "_T | Buffer[_T] | Zeros | native.RawRange"
"""What a buffer variable takes: a value to upload, or a buffer that holds one."""
NumbersResource: TypeAlias = "NumbersLike | Resource[np.ndarray[Any, Any]]"
ItemsResource: TypeAlias = "Resource[_T] | ItemsLike[_Item] | _Item"


def _min_binding_size(codec: Codec) -> int:
    if isinstance(codec, StructLayout):
        return codec.min_size
    if isinstance(codec, RuntimeArrayCodec):
        return codec.stride
    return codec.size or 0


def _bare_items(contents: Contents) -> RuntimeArrayCodec | None:
    """The items of an array that is not inside a struct."""
    return None if contents.struct else contents.items


def _has_same_type(held: Contents, wanted: Contents) -> bool:
    held_items = _bare_items(held)
    wanted_items = _bare_items(wanted)
    if wanted_items:  # array<T> and array<T, N> fit each other, given the length
        return (
            held_items is not None
            and held_items.signature == wanted_items.signature
            and wanted.count in (0, held.count)
        )
    if held_items and held.count == 1:
        return held_items.element.signature == wanted.codec.signature
    return held.codec.signature == wanted.codec.signature


def _flattened_row(held: Contents, wanted: Contents) -> Codec | None:
    """The type of the rows of `held`, if `wanted` has their numbers in a flat array."""
    held_items = _bare_items(held)
    if not held_items or not _bare_items(wanted):
        return None
    row = held_items.element
    if not row.shape or isinstance(row.leaf, StructLayout):
        return None
    scalar = row.leaf.signature
    count = held.count * math.prod(row.shape)
    if wanted.codec.signature in (f"array<{scalar}>", f"array<{scalar},{count}>"):
        return row
    return None


class BufferVariable(Uncached, GroupVariable, Generic[_T]):
    """A `var<uniform>` or `var<storage>`. It also packs values of its type.

    `measured` says whether a shader may call `arrayLength` on it. `misread` has the
    reason and the edit for each backend that would misplace its members.
    """

    @overload
    def __init__(
        self: BufferVariable[_Struct],
        binding: int,
        declared: type[_Struct],
        buffer_type: str,
        stages: str,
        *,
        measured: bool = False,
        misread: Mapping[str, str] | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self,
        binding: int,
        declared: Codec | type[StructValue],
        buffer_type: str,
        stages: str,
        *,
        dynamic: bool = False,
        measured: bool = False,
        misread: Mapping[str, str] | None = None,
    ) -> None: ...
    def __init__(
        self,
        binding: int,
        declared: Codec | type[StructValue],
        buffer_type: str,
        stages: str,
        *,
        dynamic: bool = False,
        measured: bool = False,
        misread: Mapping[str, str] | None = None,
    ) -> None:
        self.type = codec_of(declared)
        self.is_uniform = buffer_type == "uniform"
        self.writable = buffer_type == "storage"
        self.space = "uniform" if self.is_uniform else "storage"
        self.dynamic = dynamic
        self.measured = measured
        self._misread = misread or {}
        self.min_size = _min_binding_size(self.type)
        layout = {
            "type": buffer_type,
            "has_dynamic_offset": dynamic,
            "min_binding_size": self.min_size,
        }
        super().__init__(binding, stages, {"buffer": layout})

    @functools.cached_property
    def signature(self) -> str:  # on demand: hashing would slow every import
        return repr((self.layout, self.type.signature, self.measured))

    if TYPE_CHECKING:

        @overload
        def __get__(self, group: None, _: object = None) -> Self: ...
        @overload
        def __get__(self, group: object, _: object = None) -> Buffer[_T]: ...
        def __get__(self, group: object, _: object = None) -> Self | Buffer[_T]: ...

    def pack(self, value: object) -> bytes:
        """The bytes of one value of the variable's type."""
        if isinstance(self.type, RuntimeArrayCodec):
            value, _ = self.type.gather_grid(value, self.where)
        return self.type.pack(value, self.where)

    def unpack(self, data: object, offset: Integer = 0) -> _T:
        value: _T = self.type.unpack(data, operator.index(offset), self.where)
        return value

    def buffer(
        self, device: Device, value: object, *, usage: int | str = 0
    ) -> Buffer[_T]:
        """A buffer for this variable, with any further `usage`."""
        flags = USAGE[self.space.upper()] | native.usage_flags(usage)
        value = admit_to_host(value, commands_of(device), self.where)
        if self.dynamic and not isinstance(value, Zeros):
            slots = self.type.gather(value, self.where)
            if slots.shape == self.type.shape:  # a single value makes one slot
                slots = slots[None]
            value = slots
        stored = Value.new(device, self._stored(device), value, flags, self.where)
        return Buffer._over(stored)

    def _stored(self, device: Device) -> Codec:
        """The type of the whole buffer. A dynamic variable has an array of slots."""
        if not self.dynamic:
            return self.type
        stride = round_up(self._alignment(device), self.min_size)
        return RuntimeArrayCodec(self.type, stride)

    def _alignment(self, device: Device) -> int:
        return int(device.limits[f"min-{self.space}-buffer-offset-alignment"])

    def require_backend(self, device: Device) -> None:
        quirks.require_read_rightly(device, self.where, self._misread)

    def bind(self, commands: CommandList, value: object) -> Bound:
        device = commands.device
        self.require_backend(device)
        if not isinstance(value, Buffer) and pygfx.is_buffer(value):
            usage = self.space.upper()
            value = pygfx.raw_buffer(
                commands, value, self._stored(device), usage, self.where
            )
        if isinstance(value, Buffer):
            buffer = value
        elif found := raw_range(commands, value, self.where):
            buffer = Buffer._over(self._adopt(commands, found))
        else:
            buffer = self.buffer(device, value)
        stored = buffer._stored
        allocation = stored.allocation
        held = stored.contents
        base = stored.base
        if allocation.commands is not commands:
            raise ValueError(f"{self.where}: the buffer belongs to another device")
        if held.codec is not self.type or self.dynamic:
            self._require_type(device, held)
        allocation.resource.require(self.where, self.space.upper())
        if base and base % self._alignment(device):
            raise self._misaligned(device, stored)
        if held.items and not held.count:
            raise ValueError(f"{self.where}: an empty array cannot be bound")
        size = self._binding_size(held)
        limit = f"max-{self.space}-buffer-binding-size"
        native.require_limit(device, limit, size, f"{self.where}: its size")
        items = None
        if self.dynamic and held.items:
            offsets = range(0, held.size, held.items.stride)
            items = DynamicItems(self.name, self.where, offsets)
        if not self.is_uniform:
            ownership.leave_host(commands, allocation.resource)
        if items:
            starts = range(base, base + held.size, items.offsets.step)
            allocation.initialise_slots(starts, size)
        mode = Mode.WRITE if self.writable else Mode.READ
        use = Use(allocation.resource, base, base + size, mode, self.where)
        return Bound(buffer, BufferEntry(use, self.dynamic, items))

    def _require_type(self, device: Device, held: Contents) -> None:
        if self._binds_beginning(device, held):
            return
        wanted = Contents(self._stored(device), self.where)
        row = _flattened_row(held, wanted)
        if row and not self.dynamic:
            if len(row.shape) == 1 and row.shape != (3,):
                return  # rows of 2 or 4 numbers lie as a flat array does
            raise TypeError(
                f"{self.where}: expected a buffer of {wanted.codec.name}, got one "
                f"of {held}, as gpu.Buffer takes an array of that shape. Give the "
                "array to the group itself, or pass array.ravel()"
            )
        if not _has_same_type(held, wanted):
            why = layout_differs(wanted.codec, held.codec) or ", whose layout differs"
            raise TypeError(
                f"{self.where}: expected a buffer of {wanted.codec.name}, got one of "
                f"{held}{why}"
            )
        if held.items and wanted.items and held.items.stride != wanted.items.stride:
            raise ValueError(
                f"{self.where}: expected items {wanted.items.stride} bytes apart, got "
                f"{held.items.stride}. Dynamic slots follow the device's alignment, "
                "and gpu.Buffer packs triangles of indices tightly; "
                f"make the buffer with {self.where}.buffer(device, items)"
            )

    def is_beginning_of(self, whole: Codec) -> bool:
        """Whether it is a uniform, and has just the first members of `whole`."""
        return (
            self.is_uniform
            and begins_with(whole, self.type)
            and self.min_size <= _min_binding_size(whole)
        )

    def _binds_beginning(self, device: Device, held: Contents) -> bool:
        """Of the buffer's one struct, or of each of its slots."""
        items = _bare_items(held)
        if items is None:
            return not self.dynamic and self.is_beginning_of(held.codec)
        if self.dynamic:
            has_slots = items.stride % self._alignment(device) == 0
            return has_slots and self.is_beginning_of(items.element)
        return held.count == 1 and self.is_beginning_of(items.element)

    def _binding_size(self, held: Contents) -> int:
        """A binding takes whole words, and at least the size of its struct."""
        if self.type.size:
            return round_up(4, self.type.size)
        size = held.padded_size
        items = held.items
        assert items
        # Only padding may pass for further items, and only if no shader counts them.
        seems_longer = (size - held.offset) // items.stride > held.count
        if seems_longer and (self.measured or not held.is_last):
            least = held.struct.min_size if held.struct else 0
            items.binding_size(held.count, held.items_name, held.offset, least)
        return size

    def _misaligned(self, device: Device, stored: Stored) -> ValueError:
        alignment = self._alignment(device)
        base = stored.base
        held = stored.contents
        needs = (
            f"{self.where}: this device binds only at multiples of {alignment} bytes"
        )
        if not (held.items and held.is_part):
            below = base - base % alignment
            return ValueError(
                f"{needs}, not at {base}. The nearest offsets that it can bind are "
                f"{below} and {below + alignment}"
            )
        stride = held.items.stride
        start = (base - held.origin) // stride
        near = range(max(0, start - alignment), start + alignment + 1)
        good = [i for i in near if (held.origin + i * stride) % alignment == 0]
        at = bisect.bisect(good, start)
        nearest = " and ".join(map(str, good[max(0, at - 1) : at + 1]))
        advice = f"The nearest starts that it can bind are {nearest}"
        if not nearest:
            advice = "No item of this buffer lies at one; copy them to one of their own"
        return ValueError(f"{needs}, and item {start} is at {base}. {advice}")

    def _adopt(self, commands: CommandList, given: BufferRange) -> Value:
        """Take a range of the user's GPUBuffer to hold this variable's type."""
        resource, offset, end = given
        usable = (end - offset) // 4 * 4
        needed = round_up(4, self.min_size)
        if usable < needed:
            raise ValueError(
                f"{self.where}: {self.type.name} needs {needed} bytes, "
                f"got a buffer of {end - offset}"
            )
        contents = Contents(self._stored(commands.device), self.where)
        if contents.items and not contents.count:
            stride = contents.items.stride
            slack = stride - needed if self.dynamic else 0
            count = (usable + slack - contents.offset) // stride
            contents = Contents(contents.codec, self.where, (count,))
        allocation = Allocation(commands, resource, self.where, offset + usable)
        return Value(allocation, contents, offset)
