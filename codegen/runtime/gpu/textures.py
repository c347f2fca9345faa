"""Arrays into and out of textures."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..codecs.ndarrays import NDArray, describe
from . import native
from .native import Device
from .staging import staging_for
from .texels import TextureCopy

_TEXTURE_USAGE = {"COPY_SRC": 1, "COPY_DST": 2}


def _plan(texture: Any, usage: str, mip_level: int, layer: int | None) -> TextureCopy:
    if not isinstance(texture, native.api().GPUTexture):
        raise TypeError(f"expected a GPUTexture, got {describe(texture)}")
    copy = TextureCopy(texture, mip_level=mip_level, layer=layer)
    if not texture.usage & _TEXTURE_USAGE[usage]:
        raise ValueError(f"{copy.where}: it was created without usage {usage}")
    with native.blaming(copy.where):
        texture.create_view()  # raises if destroyed, where a submit would abort
    return copy


def read_texture(
    device: Device, texture: Any, *, mip_level: int = 0, layer: int | None = None
) -> NDArray:
    """Wait for submitted work; give ([layers,] height, width[, channels]) texels."""
    copy = _plan(texture, "COPY_SRC", mip_level, layer)
    what = f"{copy.where}: its size"
    native.require_limit(device, "max-buffer-size", copy.buffer_size, what)
    with native.blaming(copy.where):
        readback = staging_for(device).request(
            copy.buffer_size,
            lambda encoder, buffer: encoder.copy_texture_to_buffer(
                copy.texture_info, copy.buffer_info(buffer), copy.size
            ),
        )
    texels: list[NDArray] = []
    readback.wait(lambda data: texels.append(copy.unpack(data)))
    return texels[0]


def write_texture(
    device: Device,
    texture: Any,
    texels: Any,
    *,
    mip_level: int = 0,
    layer: int | None = None,
) -> None:
    """Upload an array of the shape that `read_texture` gives."""
    copy = _plan(texture, "COPY_DST", mip_level, layer)
    if texture.format == "depth32float":
        raise ValueError(f"{copy.where}: WebGPU can only render to depth32float")
    data = np.ascontiguousarray(copy.check(texels))
    rows = {"bytes_per_row": copy.row_size, "rows_per_image": copy.rows_per_image}
    with native.blaming(copy.where):
        device.queue.write_texture(copy.texture_info, data, rows, copy.size)
