"""How the texels of each texture format lie in arrays and in copy buffers."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from ..codecs.ndarrays import NDArray, Shape, as_bytes, round_up
from ..codecs.scalars import ScalarCodec, f16, f32, i8, i16, i32, u8, u16, u32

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


class TextureCopy:
    """One mip level of a texture, or one layer of it, as an array and in a buffer.

    For your own encoder: make a buffer of `buffer_size`, then call
    `encoder.copy_texture_to_buffer(c.texture_info, c.buffer_info(buffer), c.size)`,
    and `c.unpack(data)` on the buffer's bytes.
    """

    def __init__(
        self, texture: Any, *, mip_level: int = 0, layer: int | None = None
    ) -> None:
        self.where = where = f"texture {texture.label or texture.format}"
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
        images = depth if layer is None else 1
        columns, rows = -(-width // block.width), -(-height // block.height)
        self.grid = (images, rows, columns, block.channels)
        stacked = layer is None and (is_3d or depth > 1)
        self.shape: Shape = self.grid[(not stacked) : 3 + (block.channels > 1)]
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
            "origin": (0, 0, layer or 0),
        }

    def buffer_info(self, buffer: Any, offset: int = 0) -> dict[str, Any]:
        return {
            "buffer": buffer,
            "offset": offset,
            "bytes_per_row": self.bytes_per_row,
            "rows_per_image": self.rows_per_image,
        }

    def check(self, texels: Any) -> NDArray:
        """`texels` in the format's dtype and this copy's shape."""
        scalar = self.block.scalar
        array = scalar.gather(texels, self.where)
        # A single layer or channel may also be spelt out as a dimension of 1.
        images, _, _, channels = self.grid
        spellings = {
            self.grid[first:last]
            for first in {0, int(images == 1)}
            for last in {4, 4 - (channels == 1)}
        }
        if array.shape not in spellings:
            raise ValueError(
                f"{self.where}: expected shape {self.shape}, got {array.shape}"
            )
        return scalar.narrow(array, self.where).reshape(self.shape)

    def _rows(self, data: Any) -> NDArray:
        item = self.dtype.itemsize
        row = self.bytes_per_row
        strides = (self.rows_per_image * row, row, self.block.channels * item, item)
        return np.ndarray(self.grid, self.dtype, data, 0, strides)

    def pack(self, texels: Any) -> bytes:
        """The bytes for `copy_buffer_to_texture`, with rows padded."""
        data = np.zeros(self.buffer_size, np.uint8)
        self._rows(data)[...] = self.check(texels).reshape(self.grid)
        return data.tobytes()

    def unpack(self, data: Any, offset: int = 0) -> NDArray:
        """The texels from a `copy_texture_to_buffer`, with the padding stripped."""
        needed = self.buffer_size - self.bytes_per_row + self.row_size
        memory = as_bytes(data, offset, needed, self.where)
        return self._rows(memory).copy().reshape(self.shape)
