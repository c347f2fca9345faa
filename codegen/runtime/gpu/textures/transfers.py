"""Arrays into and out of textures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...codecs.ndarrays import NDArray, describe
from ...structs.annotations import Integer
from ..commands.ordering import CommandList, commands_of
from ..device import native
from ..device.native import Device
from ..device.resources import EVERYTHING, Mode, Use
from ..device.staging import Readback
from .texels import TextureCopy

_TEXTURE_USAGE = {"COPY_SRC": 1, "COPY_DST": 2}


def _use(commands: CommandList, copy: TextureCopy, usage: str) -> Use:
    texture = copy.texture_info["texture"]
    if not texture.usage & _TEXTURE_USAGE[usage]:
        raise ValueError(f"{copy.where}: it was created without usage {usage}")
    mode = Mode.WRITE if usage == "COPY_DST" else Mode.READ
    return Use(commands.adopt(texture, copy.where), 0, EVERYTHING, mode, copy.where)


def _require_texture(texture: object) -> None:
    if not isinstance(texture, native.api().GPUTexture):
        raise TypeError(f"expected a GPUTexture, got {describe(texture)}")


def _whole_images(texture: Any, copy: TextureCopy) -> tuple[TextureCopy, Any] | None:
    """WebGPU copies depth and stencil only whole. Gives that, and the region in it."""
    if not (copy.is_partial and texture.format.startswith(("depth", "stencil"))):
        return None
    (x, y, z), (width, height, images) = copy.texture_info["origin"], copy.size
    level = copy.texture_info["mip_level"]
    extent = TextureCopy(texture, mip_level=level).size[:2]
    whole = TextureCopy(
        texture, mip_level=level, origin=(0, 0, z), size=(*extent, images)
    )
    return whole, np.s_[:, y : y + height, x : x + width]


def _download(commands: CommandList, copy: TextureCopy) -> NDArray:
    use = _use(commands, copy, "COPY_SRC")
    if not copy.buffer_size:
        return np.empty(copy.shape, copy.dtype)
    readback = Readback(commands.staging(), copy.buffer_size)
    arguments = copy.texture_info, copy.buffer_info(readback.raw), copy.size
    commands.add(("encoder", "copy_texture_to_buffer", arguments, {}), [use])
    texels: list[NDArray] = []
    readback.wait(lambda data: texels.append(copy.unpack(data)))
    return texels[0]


def read_texture(
    device: Device,
    texture: Any,
    *,
    mip_level: Integer = 0,
    layer: Integer | None = None,
    origin: Sequence[Integer] = (0, 0),
    size: Sequence[Integer] | None = None,
) -> NDArray:
    """Wait for the work so far; give ([layers,] height, width[, channels]) texels."""
    _require_texture(texture)
    commands = commands_of(device)
    copy = TextureCopy(
        texture, mip_level=mip_level, layer=layer, origin=origin, size=size
    )
    if detour := _whole_images(texture, copy):
        whole, region = detour
        texels: NDArray = _download(commands, whole).reshape(whole.grid)[region]
        return texels.reshape(copy.shape).copy()
    return _download(commands, copy)


def write_texture(
    device: Device,
    texture: Any,
    texels: Any,
    *,
    mip_level: Integer = 0,
    layer: Integer | None = None,
    origin: Sequence[Integer] | None = None,
) -> None:
    """Upload an array of the shape that `read_texture` gives.

    With an `origin`, the array may be smaller, and fills the region that starts there.
    """
    _require_texture(texture)
    commands = commands_of(device)
    copy = TextureCopy(texture, mip_level=mip_level, layer=layer)
    use = _use(commands, copy, "COPY_DST")
    if texture.format == "depth32float":
        raise ValueError(f"{copy.where}: WebGPU can only render to depth32float")
    if origin is not None:
        texels = copy.block.scalar.gather(texels, copy.where)
        size = copy.size_of(texels.shape, has_z=len(origin) > 2)
        copy = TextureCopy(
            texture, mip_level=mip_level, layer=layer, origin=origin, size=size
        )
    data = np.ascontiguousarray(copy.check(texels))
    if not data.size:
        return
    if detour := _whole_images(texture, copy):
        whole, region = detour
        images = _download(commands, whole).reshape(whole.grid)
        images[region] = data.reshape(copy.grid)
        copy, data = whole, images
    rows = {"bytes_per_row": copy.row_size, "rows_per_image": copy.rows_per_image}
    with commands.lock:
        commands.submit_if_named(use.resource)
        commands.guard.change(use)
        with native.blaming(copy.where):
            device.queue.write_texture(copy.texture_info, data, rows, copy.size)
        commands.staged(data.nbytes)
