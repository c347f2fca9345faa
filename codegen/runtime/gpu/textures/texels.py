"""How the texels of each texture format lie in arrays and in copy buffers."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ...codecs.ndarrays import NDArray, Shape, round_up
from ...codecs.scalars import ScalarCodec, f16, f32, i8, i16, i32, u8, u16, u32
from ...foreign import refuse_foreign
from ...structs.annotations import Integer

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


def _region(
    where: str,
    block: Block,
    level: Shape,
    origin: Sequence[Integer],
    size: Sequence[Integer] | None,
) -> tuple[Shape, Shape]:
    """The origin and size in three dimensions. What is not given reaches to the end."""
    start, given = [*map(operator.index, origin)], [
        *map(operator.index, () if size is None else size)
    ]
    if max(len(start), len(given)) > len(level) or not start:
        axes = "(x, y)" if len(level) == 2 else "(x, y) or (x, y, z)"
        raise ValueError(f"{where}: expected origin and size as {axes}")
    start += [0] * (len(level) - len(start))
    extent = (
        given + [end - at for at, end in zip(start, level, strict=True)][len(given) :]
    )
    for at, length, end, step in zip(
        start, extent, level, (block.width, block.height, 1), strict=False
    ):
        if not 0 <= at <= at + length <= round_up(step, end):
            raise ValueError(
                f"{where}: a region of {tuple(extent)} at {tuple(start)} does not "
                "fit in "
                f"its {level} texels"
            )
        if at % step or (length % step and at + length != end):
            raise ValueError(
                f"{where}: a region is made of whole blocks of {block.width} x "
                f"{block.height} texels, got {tuple(extent)} at {tuple(start)}"
            )
    return (*start, 0)[:3], (*extent, 1)[:3]


class TextureBase:
    """Lets the code below `Texture` tell one from wgpu's own."""


class TextureCopy:
    """A mip level of a texture, or a part of it, as an array and in a buffer.

    `origin` and `size` are in texels: (x, y), or (x, y, z) without a `layer`.

    For your own encoder: make a buffer of `buffer_size`, then call
    `encoder.copy_texture_to_buffer(c.texture_info, c.buffer_info(buffer), c.size)`,
    and `c.unpack(data)` on the buffer's bytes.
    """

    def __init__(
        self,
        texture: Any,
        *,
        mip_level: Integer = 0,
        layer: Integer | None = None,
        origin: Sequence[Integer] = (0, 0),
        size: Sequence[Integer] | None = None,
    ) -> None:
        if isinstance(texture, TextureBase):
            raise TypeError("TextureCopy is for your own encoder: pass texture.raw")
        refuse_foreign(texture, "TextureCopy")
        self.format, self._is_1d = texture.format, texture.dimension == "1d"
        self.where = where = f"texture {texture.label or texture.format}"
        mip_level = operator.index(mip_level)
        layer = None if layer is None else operator.index(layer)
        if texture.sample_count > 1:
            raise ValueError(f"{where}: a multisampled texture must be resolved first")
        if not 0 <= mip_level < texture.mip_level_count:
            raise IndexError(
                f"{where}: it has {texture.mip_level_count} mip levels, "
                f"got level {mip_level}"
            )
        self.block = block = block_of(texture.format)
        width, height, depth = (max(1, extent >> mip_level) for extent in texture.size)
        is_3d = texture.dimension == "3d"
        depth = depth if is_3d else texture.size[2]
        if layer is not None and not 0 <= layer < depth:
            raise IndexError(f"{where}: it has {depth} layers, got layer {layer}")
        level = (width, height, depth) if layer is None else (width, height)
        start, (width, height, images) = _region(where, block, level, origin, size)
        self.is_partial = (width, height) != level[:2]
        """Whether it leaves out a part of each image."""
        columns, rows = -(-width // block.width), -(-height // block.height)
        self.grid = (images, rows, columns, block.channels)
        stacked = layer is None and (is_3d or depth > 1)
        self.shape: Shape = self.grid[
            0 if stacked else 1 : 4 if block.channels > 1 else 3
        ]
        """([layers,] height, width[, channels]); compressed formats count blocks."""
        self.dtype = block.scalar.dtype
        self.size = (columns * block.width, rows * block.height, images)
        self.rows_per_image = rows
        self.row_size = columns * block.channels * block.scalar.size
        self.bytes_per_row = round_up(ROW_ALIGNMENT, self.row_size)
        self.buffer_size = images * rows * self.bytes_per_row
        self.texture_info = {
            "texture": texture,
            "mip_level": mip_level,
            "origin": start if layer is None else (*start[:2], layer),
        }

    def other(self, origin: Shape, size: Shape | None) -> TextureCopy:
        """Another region of the same level."""
        texture, level = self.texture_info["texture"], self.texture_info["mip_level"]
        return TextureCopy(texture, mip_level=level, origin=origin, size=size)

    def buffer_info(self, buffer: Any, offset: Integer = 0) -> dict[str, Any]:
        return {
            "buffer": buffer,
            "offset": offset,
            "bytes_per_row": self.bytes_per_row,
            "rows_per_image": self.rows_per_image,
        }

    def size_of(self, shape: Shape, has_z: bool) -> Shape:
        """The size in texels of the region that an array of this shape fills."""
        block, stacked = self.block, len(self.shape) > 2 + (self.block.channels > 1)
        extents = shape[:-1] if block.channels > 1 else shape
        if len(extents) == 3 and extents[-1] == 1 == block.channels and not stacked:
            extents = extents[:-1]
        if self._is_1d and len(extents) == 1:
            extents = 1, *extents
        if len(extents) not in (2, 3):
            raise ValueError(
                f"{self.where}: expected a shape like {self.shape}, got {shape}"
            )
        size = extents[-1] * block.width, extents[-2] * block.height
        return (*size, (1, *extents)[-3]) if stacked or has_z else size

    def check(self, texels: Any) -> NDArray:
        """`texels` in the format's dtype and this copy's shape."""
        is_plain = type(texels) is np.ndarray and texels.dtype == self.dtype
        if is_plain and texels.shape == self.shape:
            return cast(NDArray, texels)
        scalar = self.block.scalar
        array = scalar.gather(texels, self.where)
        # A single layer or channel may also be spelt out as a dimension of 1.
        images, _, _, channels = self.grid
        spellings = {
            self.grid[first:last]
            for first in {0, int(images == 1), 2 * self._is_1d}
            for last in {4, 4 - (channels == 1)}
        }
        if array.shape not in spellings:
            raise ValueError(
                f"{self.where}: expected shape {self.shape}, got {array.shape}"
            )
        return scalar.narrow(array, self.where).reshape(self.shape)

    def rows_in(self, data: Any) -> NDArray:
        item = self.dtype.itemsize
        row = self.bytes_per_row
        strides = (self.rows_per_image * row, row, self.block.channels * item, item)
        return np.ndarray(self.grid, self.dtype, data, 0, strides)

    def padded(self, texels: NDArray) -> NDArray:
        """Checked texels, with rows as a copy buffer has them."""
        if self.row_size == self.bytes_per_row:
            return texels
        data = np.zeros(self.buffer_size, np.uint8)
        self.rows_in(data)[...] = texels.reshape(self.grid)
        return data

    def pack(self, texels: Any) -> bytes:
        """The bytes for `copy_buffer_to_texture`, with rows padded."""
        return self.padded(self.check(texels)).tobytes()

    def unpack(self, data: Any, offset: Integer = 0) -> NDArray:
        """The texels from a `copy_texture_to_buffer`, with the padding stripped."""
        needed = self.buffer_size - self.bytes_per_row + self.row_size
        memory = self.block.scalar.bytes_of(
            data, operator.index(offset), needed, self.where
        )
        return self.rows_in(memory).copy().reshape(self.shape)
