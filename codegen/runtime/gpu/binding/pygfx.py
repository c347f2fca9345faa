"""Bind pygfx's buffers and textures, with the two calls that its ComputeShader uses.

pygfx is never imported here. If the user has not imported it, no value is pygfx's.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from ...codecs.base import Codec
from ...codecs.composites import VectorCodec
from ...codecs.layout import StructLayout
from ...codecs.ndarrays import DType
from ...codecs.scalars import BY_DTYPE
from ..buffers.contents import Contents
from ..commands import ownership
from ..commands.ordering import CommandList
from ..device.native import TEXTURE_USAGE, USAGE, wgpu
from ..device.resources import EVERYTHING, Mode, TrackedResource, Use


def is_buffer(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pygfx"), "Buffer", ()))


def is_texture(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pygfx"), "Texture", ()))


def raw_buffer(
    commands: CommandList, buffer: Any, stored: Codec, usage: str, where: str
) -> wgpu.GPUBuffer:
    """`stored` is the type of all that the variable's buffer holds."""
    _require_layout(buffer, stored, where)
    if not buffer.usage & USAGE[usage]:
        raise ValueError(
            f"{where}: pygfx's buffer lacks the usage {usage}. Make it with "
            f"pygfx.Buffer(data, usage=wgpu.BufferUsage.{usage}). If a library made "
            "the buffer, draw it once first, as pygfx then adds the usages it needs"
        )
    return _adopt(commands, buffer, where).buffer


def raw_texture(
    commands: CommandList, texture: Any, usage: str, where: str
) -> wgpu.GPUTexture:
    if not texture.usage & TEXTURE_USAGE[usage]:
        # Once the GPUTexture exists, pygfx cannot add the usage that it draws with.
        names = dict.fromkeys([usage, "TEXTURE_BINDING"])
        flags = " | ".join(f"wgpu.TextureUsage.{name}" for name in names)
        raise ValueError(
            f"{where}: pygfx's texture lacks the usage {usage}. Make it with "
            f"pygfx.Texture(data, dim={texture.dim}, usage={flags})"
        )
    return _adopt(commands, texture, where).texture


def _adopt(commands: CommandList, theirs: Any, where: str) -> TrackedResource:
    update = sys.modules["pygfx"].renderers.wgpu.engine.update
    resource = ownership.adopt(commands, update.ensure_wgpu_object(theirs), where)
    revision = None

    def upload_changes(resource: TrackedResource) -> None:
        nonlocal revision
        with commands.lock:
            if revision != theirs.rev:
                commands.prepare_direct_use(resource)
                revision = theirs.rev
                update.update_resource(theirs)
                resource.last_write = None
                written = Use(resource, 0, EVERYTHING, Mode.WRITE, where)
                commands.guard.note_write(written)

    if resource.mark.upload_changes is None:
        resource.mark.upload_changes = upload_changes
    return resource


def _require_layout(buffer: Any, stored: Codec, where: str) -> None:
    contents = Contents(stored, where)
    item = stored
    stride = stored.size
    if contents.items and not contents.struct:
        item = contents.items.element
        stride = contents.items.stride
    numbers = _numbers_of(buffer)
    if numbers is not None and numbers.names:
        fits = _has_members(numbers, item) and numbers.itemsize == stride
    else:
        # Numbers without padding lie alike, however they are grouped.
        is_tight = not item.padded and item.size == stride
        is_one_run = (
            numbers is not None and is_tight and buffer.nbytes % (stride or 1) == 0
        )
        has_stride = buffer.itemsize == stride or (
            is_one_run and _is_flat(buffer, item)
        )
        fits = has_stride and _has_numbers(numbers, buffer.itemsize, item)
    if not fits:
        held = buffer.format or numbers or "bytes"
        raise TypeError(
            f"{where}: pygfx's buffer has items of {held}, {buffer.itemsize} bytes "
            f"apart, which do not lie as {stored.name} does. {_advice(buffer, numbers)}"
        )


def _numbers_of(buffer: Any) -> DType | None:
    """The type of its numbers or records; None if it has neither data nor a format."""
    if buffer.view is not None:
        dtype: DType = buffer.view.dtype.newbyteorder("<")
        return dtype
    code = str(buffer.format).rpartition("x")[2].replace("s", "i")
    return (
        np.dtype(code)
        if code in ("u1", "u2", "u4", "i1", "i2", "i4", "f2", "f4")
        else None
    )


def _is_flat(buffer: Any, item: Codec) -> bool:
    """Whether the buffer's items or the variable's are single numbers."""
    is_scalar = not item.shape and not isinstance(item, StructLayout)
    return is_scalar or _count(buffer) == 1


def _count(buffer: Any) -> int:
    numbers = _numbers_of(buffer)
    return int(buffer.itemsize // numbers.itemsize) if numbers is not None else 0


def _has_numbers(numbers: DType | None, item_size: int, item: Codec) -> bool:
    if numbers is None:
        return True
    held = item.leaf.scalar_dtypes
    is_packed = numbers.itemsize < 4 and item_size % 4 == 0  # as four bytes of a colour
    return held == {numbers} or (is_packed and held == {np.dtype(np.uint32)})


def _has_members(record: DType, item: Codec) -> bool:
    """Whether each member has a field of its name, offset and type of numbers."""
    if not isinstance(item, StructLayout) or not record.fields:
        return False
    for member in item.members:
        if member.name not in record.fields:
            return False
        field, offset, *_ = record.fields[member.name]
        leaf = member.type.leaf
        if isinstance(leaf, StructLayout):
            has_type = _has_members(field.base, leaf)
        else:
            has_type = field.base in (leaf.dtype, member.type.dtype.base)
        is_long_enough = field.itemsize >= (member.type.size or 0)
        if not (offset == member.offset and has_type and is_long_enough):
            return False
    return True


def _advice(buffer: Any, numbers: DType | None) -> str:
    scalar = BY_DTYPE.get(numbers) if numbers is not None else None
    if scalar is None or scalar.size != 4:
        return "Declare a type with the same names, offsets and size"
    count = _count(buffer)
    if count == 1:
        return f"Declare array<{scalar.name}>"
    if count in (2, 4):
        return f"Declare array<{VectorCodec(scalar, count).name}>"
    return f"Declare array<array<{scalar.name}, {count}>>"
