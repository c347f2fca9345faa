"""What wgpu's OpenGL backend gets wrong about textures, without raising an error.

There is one check for each use of a texture: copying from it, drawing into it, and
binding it.
"""

from __future__ import annotations

from typing import NoReturn

from ..device.native import TEXTURE_USAGE, Device, wgpu
from ..device.quirks import backend
from ..device.resources import Subresources, Use
from .formats import is_depth_stencil
from .texels import block_of


def allowed_usages(
    device: Device, format: str, dimension: str, samples: int, usages: int
) -> int:
    """Of the `usages` that WebGPU allows for a format, those that this device has.

    Drivers differ, and the only way to ask wgpu-py is to make a texture.
    """
    if backend(device) != "OpenGL":
        return usages
    if samples > 1:  # with any other usage, the texture would stay black
        return TEXTURE_USAGE["RENDER_ATTACHMENT"]
    for name in "RENDER_ATTACHMENT", "STORAGE_BINDING":
        usage = usages & TEXTURE_USAGE[name]
        try:
            if usage:
                device.create_texture(
                    size=(1, 1, 1), format=format, dimension=dimension, usage=usage
                )
        except wgpu.GPUValidationError:
            usages -= usage
    return usages


def require_copyable(device: Device, texture: wgpu.GPUTexture, where: str) -> None:
    """Raise unless the texture can be the source of a read, a copy or mipmaps."""
    if backend(device) != "OpenGL":
        return
    format = texture.format
    if texture.sample_count > 1:
        source = "a multisampled texture"
    elif texture.dimension == "3d":
        source = "a volume"
    elif _guessed_dimension(texture) in ("cube", "cube-array"):
        source = "square layers that number a multiple of six"
    elif (
        is_depth_stencil(format)
        or format.endswith(("snorm", "rgb9e5ufloat"))
        or block_of(format).width > 1
    ):
        source = format
    else:
        return
    _refuse(where, f"it cannot read, copy or make mipmaps from {source}")


def require_drawable(device: Device, texture: wgpu.GPUTexture, where: str) -> None:
    has_other_usage = texture.usage != TEXTURE_USAGE["RENDER_ATTACHMENT"]
    if texture.sample_count > 1 and has_other_usage and backend(device) == "OpenGL":
        _refuse(where, "a multisampled texture can have no usage but RENDER_ATTACHMENT")


def require_bindable(
    device: Device, use: Use, dimension: str, is_storage: bool
) -> None:
    """`dimension` is the view dimension that the shader's variable declares."""
    if backend(device) != "OpenGL":
        return
    texture = use.resource.texture
    guessed = _guessed_dimension(texture)
    if texture.sample_count > 1:
        _refuse(use.where, "it cannot bind a multisampled texture")
    if is_storage:
        if texture.dimension == "3d":
            _refuse(use.where, "it cannot bind a volume as storage")
        # A binding of some levels hides the other levels from later storage bindings.
        if texture.mip_level_count > 1:
            _refuse(use.where, "it cannot bind a texture with mipmaps as storage")
    elif dimension == "1d":
        _refuse(use.where, "it can bind a 1D texture only as storage")
    elif dimension != guessed:
        _refuse(use.where, f"it can bind this size only as {guessed}")
    has_all_layers = (
        not isinstance(use.part, Subresources)
        or len(use.part.layers) == texture.size[2]
    )
    if dimension != "2d" and not has_all_layers:
        _refuse(use.where, "it cannot bind some of a texture's layers as an array")


def _guessed_dimension(texture: wgpu.GPUTexture) -> str:
    """OpenGL has no views, so wgpu guesses one view dimension from the size."""
    width, height, layers = texture.size
    if texture.dimension != "2d":
        return str(texture.dimension)
    if width == height and layers % 6 == 0:
        return "cube" if layers == 6 else "cube-array"
    return "2d" if layers == 1 else "2d-array"


def _refuse(where: str, fault: str) -> NoReturn:
    raise ValueError(
        f"{where}: wgpu's OpenGL backend would give wrong texels, because {fault}. "
        "wgpu-py falls back to OpenGL if it finds no Vulkan driver, so install one"
    )
