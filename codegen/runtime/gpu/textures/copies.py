"""Copies between textures and buffers, on the GPU. Texels move as they are stored."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from ...codecs.ndarrays import Shape
from ..buffers.allocation import Allocation
from ..buffers.stored import Stored
from ..commands.records import EncoderMethod
from ..commands.regions import Axes, Axis, ByteRegion
from ..device.resources import Mode, Use
from .texels import TextureCopy


def buffer_to_texture(buffer: Stored, copy: TextureCopy, texture: Use) -> None:
    """The caller holds the command list's lock, here and below."""
    commands = buffer.allocation.commands
    numbers, rows = _regions(buffer, copy)
    with Allocation.scratch(commands, copy.buffer_size, copy.where) as scratch:
        scratch.copy_from(buffer.allocation, numbers, rows)
        arguments = (
            copy.buffer_info(scratch.resource.buffer),
            copy.texture_info,
            copy.size,
        )
        uses = Use(scratch.resource, 0, scratch.end, Mode.READ, copy.where), texture
        commands.add(EncoderMethod("copy_buffer_to_texture", arguments), uses)


def texture_to_buffer(texture: Use, copy: TextureCopy, buffer: Stored) -> None:
    commands = buffer.allocation.commands
    numbers, rows = _regions(buffer, copy)
    with Allocation.scratch(commands, copy.buffer_size, copy.where) as scratch:
        arguments = (
            copy.texture_info,
            copy.buffer_info(scratch.resource.buffer),
            copy.size,
        )
        uses = texture, Use(scratch.resource, 0, scratch.end, Mode.WRITE, copy.where)
        commands.add(EncoderMethod("copy_texture_to_buffer", arguments), uses)
        buffer.allocation.copy_from(scratch, rows, numbers)


def _regions(buffer: Stored, copy: TextureCopy) -> tuple[ByteRegion, ByteRegion]:
    """The same texels in the user's buffer, and in one with wgpu's padded rows."""
    held = buffer.contents
    dtype = held.codec.leaf.dtype
    axes = _squeezed(map(Axis, held.column_shape, held.column_strides))
    _, rows, _, channels = copy.grid
    found = None
    if dtype == copy.dtype:
        found = _fitted(axes, copy.grid)
    elif dtype == np.uint32 and copy.dtype.itemsize < 4:
        found = _unpacked(axes, copy)
    if found is None:
        raise TypeError(
            f"{copy.where}: its texels are {copy.dtype} of shape {copy.shape}, so they "
            f"cannot be copied to or from a buffer of {held}. To convert numbers, "
            "pass what read() gives"
        )
    size = copy.dtype.itemsize
    strides = rows * copy.bytes_per_row, copy.bytes_per_row, channels * size, size
    numbers = ByteRegion(buffer.base, size, found)
    padded = ByteRegion(0, size, tuple(map(Axis, copy.grid, strides)))
    # Longer rows let the copy move whole words.
    while numbers.axes and _is_tight(numbers) and _is_tight(padded):
        numbers = _with_longer_rows(numbers)
        padded = _with_longer_rows(padded)
    return numbers, padded


def _squeezed(axes: Iterable[Axis]) -> Axes:
    return tuple(axis for axis in axes if axis.length != 1)


def _fitted(axes: Axes, grid: Shape) -> Axes | None:
    """An axis for each of the grid's, if the buffer has that shape or is flat."""
    shape = tuple(axis.length for axis in axes)
    texels = math.prod(grid[:-1])
    if shape == tuple(length for length in grid if length != 1):
        rest = iter(axes)
        return tuple(Axis(1, 0) if length == 1 else next(rest) for length in grid)
    if shape == (texels * grid[-1],):
        return ByteRegion.dense(0, axes[0].stride, grid).axes
    if shape == (texels, grid[-1]):
        return (*ByteRegion.dense(0, axes[0].stride, grid[:-1]).axes, axes[1])
    return None


def _unpacked(axes: Axes, copy: TextureCopy) -> Axes | None:
    """WGSL has no narrow integers, so a shader packs such texels into words."""
    words = ByteRegion(0, 4, axes)
    tight = ByteRegion.dense(0, copy.dtype.itemsize, copy.grid)
    texels = tuple(length for length in copy.grid[:-1] if length != 1)
    has_shape = len(axes) <= 1 or words.shape == texels
    if has_shape and words.is_dense and words.nbytes == tight.nbytes:
        return tight.axes
    return None


def _is_tight(region: ByteRegion) -> bool:
    length, stride = region.axes[-1]
    return length == 1 or stride == region.size


def _with_longer_rows(region: ByteRegion) -> ByteRegion:
    size = region.size * region.axes[-1].length
    return ByteRegion(region.offset, size, region.axes[:-1])
