"""How the texels of each texture format lie in arrays and in copy buffers."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...codecs.ndarrays import NDArray, Shape, round_up
from ...codecs.scalars import ScalarCodec, f16, f32, i8, i16, i32, u8, u16, u32
from ...foreign import refuse_foreign
from ...structs.annotations import Integer
from ..buffers.door import TextureBase

ROW_ALIGNMENT = 256
_SCALARS = {
    "8u": u8,
    "8s": i8,
    "16u": u16,
    "16s": i16,
    "16f": f16,
    "32u": u32,
    "32s": i32,
    "32f": f32,
}
_SINGLE = {
    "rgb9e5ufloat": u32,
    "rgb10a2uint": u32,
    "rgb10a2unorm": u32,
    "rg11b10ufloat": u32,
    "stencil8": u8,
    "depth16unorm": u16,
    "depth32float": f32,
}
_EIGHT_BYTE_BLOCKS = ("bc1", "bc4", "etc2-rgb8", "eac-r11")


class Block(NamedTuple):
    """The unit of a copy: one texel, or one compressed block of them as bytes."""

    scalar: ScalarCodec
    channels: int
    width: int = 1
    height: int = 1


def block_of(format: str) -> Block:
    if format in _SINGLE:
        return Block(_SINGLE[format], 1)
    if plain := re.match(r"(r|rg|rgba|bgra)(\d+[usf])", format):
        return Block(_SCALARS[plain[2]], len(plain[1]))
    if astc := re.match(r"astc-(\d+)x(\d+)", format):
        return Block(u8, 16, int(astc[1]), int(astc[2]))
    if format.startswith(("bc", "etc2", "eac")):
        return Block(u8, 8 if format.startswith(_EIGHT_BYTE_BLOCKS) else 16, 4, 4)
    raise ValueError(
        f"{format} cannot be copied. For depth, use depth32float or depth16unorm"
    )


class _Region(NamedTuple):
    """A box of texels. Both fields have three dimensions."""

    origin: Shape
    size: Shape


def _region(
    where: str,
    block: Block,
    level: Shape,
    origin: Sequence[Integer],
    size: Sequence[Integer] | None,
) -> _Region:
    """Check a region of a level. Along an axis with no size, it reaches to the end."""
    start = [operator.index(each) for each in origin]
    extent = [] if size is None else [operator.index(each) for each in size]
    if max(len(start), len(extent)) > len(level) or not start:
        axes = "(x, y)" if len(level) == 2 else "(x, y) or (x, y, z)"
        raise ValueError(f"{where}: expected origin and size as {axes}")
    start += [0] * (len(level) - len(start))
    for axis in range(len(extent), len(level)):
        extent.append(level[axis] - start[axis])
    steps = (block.width, block.height, 1)
    for at, length, end, step in zip(start, extent, level, steps, strict=False):
        if not 0 <= at <= at + length <= round_up(step, end):
            raise ValueError(
                f"{where}: a region of {tuple(extent)} at {tuple(start)} does not "
                f"fit in its {level} texels"
            )
        if at % step or (length % step and at + length != end):
            raise ValueError(
                f"{where}: a region is made of whole blocks of {block.width} x "
                f"{block.height} texels, got {tuple(extent)} at {tuple(start)}"
            )
    if len(level) == 2:
        start.append(0)
        extent.append(1)
    return _Region(tuple(start), tuple(extent))


class TextureCopy:
    """A mip level of a texture, or a part of it, as an array and in a buffer.

    `origin` and `size` are in texels: (x, y), or (x, y, z) without a single `layer`.
    With a range of layers, z counts from the first layer of the range.

    For your own encoder: make a buffer of `buffer_size`, then call
    `encoder.copy_texture_to_buffer(c.texture_info, c.buffer_info(buffer), c.size)`,
    and `c.unpack(data)` on the buffer's bytes.
    """

    def __init__(
        self,
        texture: Any,
        *,
        mip_level: Integer = 0,
        layer: Integer | range | None = None,
        origin: Sequence[Integer] = (0, 0),
        size: Sequence[Integer] | None = None,
    ) -> None:
        if isinstance(texture, TextureBase):
            raise TypeError("TextureCopy is for your own encoder: pass texture.raw")
        refuse_foreign(texture, "TextureCopy")
        where = f"texture {texture.label or texture.format}"
        self.where = where
        self.format = texture.format
        self._is_1d = texture.dimension == "1d"
        mip_level = operator.index(mip_level)
        if texture.sample_count > 1:
            raise ValueError(f"{where}: a multisampled texture must be resolved first")
        if not 0 <= mip_level < texture.mip_level_count:
            raise IndexError(
                f"{where}: it has {texture.mip_level_count} mip levels, "
                f"got level {mip_level}"
            )
        block = block_of(texture.format)
        self.block = block
        width, height, depth = (max(1, extent >> mip_level) for extent in texture.size)
        is_3d = texture.dimension == "3d"
        if not is_3d:
            depth = texture.size[2]  # every mip level has all the layers
        first_layer = 0
        if isinstance(layer, range):
            if layer.step != 1 or not 0 <= layer.start < layer.stop <= depth:
                raise IndexError(f"{where}: it has {depth} layers, got {layer}")
            first_layer = layer.start
            depth = len(layer)
            layer = None
        elif layer is not None:
            layer = operator.index(layer)
            if not 0 <= layer < depth:
                raise IndexError(f"{where}: it has {depth} layers, got layer {layer}")
        level = (width, height, depth) if layer is None else (width, height)
        region = _region(where, block, level, origin, size)
        region_width, region_height, images = region.size
        self.is_partial = region_width != width or region_height != height
        """Whether the copy leaves out a part of each image."""
        columns = round_up(block.width, region_width) // block.width
        rows = round_up(block.height, region_height) // block.height
        self.grid = (images, rows, columns, block.channels)
        self._has_layers = layer is None and (is_3d or depth > 1)
        self.shape: Shape = (rows, columns)
        """([layers,] height, width[, channels]); compressed formats count blocks."""
        if self._has_layers:
            self.shape = (images, *self.shape)
        if block.channels > 1:
            self.shape = (*self.shape, block.channels)
        self.dtype = block.scalar.dtype
        self.size = (columns * block.width, rows * block.height, images)
        self.rows_per_image = rows
        self.row_size = columns * block.channels * block.scalar.size
        self.bytes_per_row = round_up(ROW_ALIGNMENT, self.row_size)
        self.buffer_size = images * rows * self.bytes_per_row
        x, y, z = region.origin
        corner = x, y, z + first_layer if layer is None else layer
        self.texture_info = {
            "texture": texture,
            "mip_level": mip_level,
            "origin": corner,
        }
        self.box = tuple(
            range(at, at + n) for at, n in zip(corner, self.size, strict=True)
        )
        """The texels in x, y and z."""

    def other(self, origin: Shape, size: Shape | None) -> TextureCopy:
        """Another region of the same level."""
        texture = self.texture_info["texture"]
        level = self.texture_info["mip_level"]
        return TextureCopy(texture, mip_level=level, origin=origin, size=size)

    def buffer_info(self, buffer: object, offset: Integer = 0) -> dict[str, Any]:
        return {
            "buffer": buffer,
            "offset": offset,
            "bytes_per_row": self.bytes_per_row,
            "rows_per_image": self.rows_per_image,
        }

    def size_of(self, shape: Shape, has_z: bool) -> Shape:
        """The size in texels of the region that an array of this shape fills."""
        block = self.block
        extents = shape
        rank_with_channels = 4 if self._has_layers else 3
        ends_in_one_channel = len(shape) == rank_with_channels and shape[-1] == 1
        if block.channels > 1 or ends_in_one_channel:
            extents = shape[:-1]
        if self._is_1d and len(extents) == 1:
            extents = 1, *extents
        if len(extents) not in (2, 3):
            raise ValueError(
                f"{self.where}: expected a shape like {self.shape}, got {shape}"
            )
        width = extents[-1] * block.width
        height = extents[-2] * block.height
        if not (self._has_layers or has_z):
            return width, height
        images = extents[0] if len(extents) == 3 else 1
        return width, height, images

    def check(self, texels: object) -> NDArray:
        """`texels` in the format's dtype and this copy's shape."""
        if (
            type(texels) is np.ndarray
            and texels.dtype == self.dtype
            and texels.shape == self.shape
        ):
            return texels
        scalar = self.block.scalar
        array = scalar.gather(texels, self.where)
        if array.shape not in self._accepted_shapes():
            message = f"{self.where}: expected shape {self.shape}, got {array.shape}"
            _, rows, columns, _ = self.grid
            if rows != columns and array.shape[:2] == (columns, rows):
                message += ". An array is (height, width), but size= is (width, height)"
            raise ValueError(message)
        return scalar.narrow(array, self.where).reshape(self.shape)

    def _accepted_shapes(self) -> list[Shape]:
        """A single layer or channel may be left out, or given as a dimension of 1."""
        images, rows, columns, channels = self.grid
        extents: list[Shape] = [(images, rows, columns)]
        if images == 1:
            extents.append((rows, columns))
        if self._is_1d:
            extents.append((columns,))
        shapes = [(*each, channels) for each in extents]
        if channels == 1:
            shapes += extents
        return shapes

    def rows_in(self, data: NDArray | memoryview) -> NDArray:
        """A view of the texels in a copy buffer's bytes, in the shape of `grid`."""
        channel_size = self.dtype.itemsize
        texel_size = self.block.channels * channel_size
        image_size = self.rows_per_image * self.bytes_per_row
        strides = (image_size, self.bytes_per_row, texel_size, channel_size)
        return np.ndarray(self.grid, self.dtype, data, 0, strides)

    def padded(self, texels: NDArray) -> NDArray:
        """Checked texels, with rows as a copy buffer has them."""
        if self.row_size == self.bytes_per_row:
            return texels
        data = np.zeros(self.buffer_size, np.uint8)
        self.rows_in(data)[...] = texels.reshape(self.grid)
        return data

    def pack(self, texels: object) -> bytes:
        """The bytes for `copy_buffer_to_texture`, with rows padded."""
        return self.padded(self.check(texels)).tobytes()

    def unpack(self, data: object, offset: Integer = 0) -> NDArray:
        """The texels from a `copy_texture_to_buffer`, with the padding stripped."""
        needed = self.buffer_size - self.bytes_per_row + self.row_size
        memory = self.block.scalar.bytes_of(
            data, operator.index(offset), needed, self.where
        )
        return self.rows_in(memory).copy().reshape(self.shape)
