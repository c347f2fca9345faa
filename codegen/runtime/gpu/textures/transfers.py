"""Arrays into and out of textures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...codecs.ndarrays import NDArray, describe
from ..commands.overwrites import Write
from ..commands.uses import Mode, Use
from ..device import native
from ..device.native import Device
from ..device.quirks import WRITE_COST
from ..device.staging import staging_for
from ..device.state import DeviceState, state_of
from ..device.trackers import EVERYTHING, adopt
from .texels import TextureCopy

_TEXTURE_USAGE = {"COPY_SRC": 1, "COPY_DST": 2}


def _plan(state: DeviceState, texture: Any, mode: Mode, **region: Any) -> TextureCopy:
    """Check the copy, and submit the work that it comes after."""
    if not isinstance(texture, native.api().GPUTexture):
        raise TypeError(f"expected a GPUTexture, got {describe(texture)}")
    copy = TextureCopy(texture, **region)
    usage = "COPY_DST" if mode == Mode.WRITE else "COPY_SRC"
    if not texture.usage & _TEXTURE_USAGE[usage]:
        raise ValueError(f"{copy.where}: it was created without usage {usage}")
    tracker = adopt(state, texture, copy.where)
    if block := state.batch():
        block.require_before_pass(Use(tracker, EVERYTHING, mode, copy.where))
        block.submit()
    return copy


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


def _download(state: DeviceState, copy: TextureCopy) -> NDArray:
    with native.blaming(copy.where):
        readback = staging_for(state.device).request(
            copy.buffer_size,
            lambda encoder, buffer: encoder.copy_texture_to_buffer(
                copy.texture_info, copy.buffer_info(buffer), copy.size
            ),
        )
    texels: list[NDArray] = []
    readback.wait(lambda data: texels.append(copy.unpack(data)))
    return texels[0]


def read_texture(
    device: Device,
    texture: Any,
    *,
    mip_level: int = 0,
    layer: int | None = None,
    origin: Sequence[int] = (0, 0),
    size: Sequence[int] | None = None,
) -> NDArray:
    """Wait for the work so far; give ([layers,] height, width[, channels]) texels."""
    state = state_of(device)
    copy = _plan(
        state,
        texture,
        Mode.READ,
        mip_level=mip_level,
        layer=layer,
        origin=origin,
        size=size,
    )
    if not copy.buffer_size:
        return np.empty(copy.shape, copy.dtype)
    if detour := _whole_images(texture, copy):
        whole, region = detour
        texels: NDArray = _download(state, whole).reshape(whole.grid)[region]
        return texels.reshape(copy.shape).copy()
    return _download(state, copy)


def write_texture(
    device: Device,
    texture: Any,
    texels: Any,
    *,
    mip_level: int = 0,
    layer: int | None = None,
    origin: Sequence[int] | None = None,
) -> None:
    """Upload an array of the shape that `read_texture` gives.

    With an `origin`, the array may be smaller, and fills the region that starts there.
    """
    state = state_of(device)
    copy = _plan(state, texture, Mode.WRITE, mip_level=mip_level, layer=layer)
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
    _tell_passes(state, texture, copy)
    if detour := _whole_images(texture, copy):
        _plan(state, texture, Mode.READ)
        whole, region = detour
        images = _download(state, whole).reshape(whole.grid)
        images[region] = data.reshape(copy.grid)
        copy, data = whole, images
    rows = {"bytes_per_row": copy.row_size, "rows_per_image": copy.rows_per_image}
    with native.blaming(copy.where):
        state.unordered("write_texture")(copy.texture_info, data, rows, copy.size)
    state.note_unsubmitted(data.nbytes + WRITE_COST)


def _tell_passes(state: DeviceState, texture: Any, copy: TextureCopy) -> None:
    """A region counts as one item of the texture, known by its level and origin."""
    x, y, z = copy.texture_info["origin"]
    level = copy.texture_info["mip_level"]
    is_whole = copy.size == TextureCopy(texture, mip_level=level).size
    item = level << 48 | z << 32 | y << 16 | x
    span = EVERYTHING if is_whole else (item, item + 1)
    for user_pass in state.open_passes():
        user_pass.note_write(Write(texture.wgsl_tracker, span, not is_whole))
    texture.wgsl_tracker.last_items = None if is_whole else span
