"""Decide a new texture's size and format from what the user and the shader say."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

from ...codecs.convert import as_array, faithful
from ...codecs.ndarrays import NDArray, Shape, describe
from ..buffers.contents import Zeros
from ..buffers.stored import BufferBase
from ..device import native
from ..device.native import Device
from . import formats
from .texels import block_of

RANKS = {"1d": 1, "2d": 2, "2d-array": 3, "cube": 3, "cube-array": 3, "3d": 3}
"""How many dimensions an array has without its channels, by view dimension."""


class Blueprint(NamedTuple):
    format: str
    size: Shape
    """In one to three dimensions."""
    texels: NDArray | None = None
    shape: Shape | None = None
    """That which `read` gives, if not the usual one."""


def _channels(format: str) -> int:
    return 1 if formats.is_depth_stencil(format) else block_of(format).channels


def _split(shape: Shape, channels: int, rank: int, where: str) -> tuple[Shape, int]:
    """The extents and the channels in an array's shape. What is unknown is 0."""
    if channels > 1 or not shape:
        has_channels = bool(shape)
    elif rank:
        has_channels = len(shape) > rank and (not channels or shape[-1] == 1)
    else:
        has_channels = len(shape) > 2 and shape[-1] <= (channels or 4)
    found = shape[-1] if has_channels else 1
    if found == 3:
        raise ValueError(
            f"{where}: no texture format has three channels, as {shape} does. Add a "
            "fourth, as with np.insert(texels, 3, 255, axis=-1)"
        )
    if channels not in (0, found):
        raise ValueError(f"{where}: expected {channels} channels, got shape {shape}")
    return shape[:-1] if has_channels else shape, found


def blueprint(
    value: object, format: str, dimension: str, sample_type: str, where: str
) -> Blueprint:
    """For an array or `gpu.zeros`. Of the strings, any may be empty."""
    rank, texels = RANKS.get(dimension, 0), None
    if isinstance(value, Zeros):
        format = format or ("depth32float" if sample_type == "depth" else "")
        if not (format and value.shape):
            raise TypeError(
                f"{where}: zeros need a shape and a format here. Pass "
                "gpu.Texture(device, size=(width, height), format=...)"
            )
        channels, shape = _channels(format), value.shape
        given = shape
        extents = shape[:-1] if rank and shape[rank:] == (channels,) else shape
        shape = (*extents, channels) if channels > 1 else shape
    else:
        if not isinstance(value, BufferBase):
            texels = as_array(faithful(value, where), where)
        if texels is None or texels.dtype.kind not in "iuf":
            raise TypeError(
                f"{where}: expected a texture, an array of numbers or gpu.zeros, got "
                f"{describe(value)}"
            )
        given = shape = texels.shape
        extents, channels = _split(
            shape, _channels(format) if format else 0, rank, where
        )
        format = format or formats.format_for(texels, channels, sample_type, where)
    if dimension == "1d" and extents[:-1] == (1,):  # as `read_texture` gives it
        extents = extents[1:]
    if len(extents) not in ((rank,) if rank else (1, 2, 3)):
        wanted = ", ".join(("layers", "height", "width")[-rank:])
        raise ValueError(f"{where}: expected ({wanted}[, channels]), got shape {given}")
    size = extents[::-1]
    if texels is None:
        return Blueprint(format, size, None, shape if _is_plain(format) else None)
    block = block_of(format)
    size = tuple(map(operator.mul, size, (block.width, block.height, 1)))
    return Blueprint(format, size, texels, shape)


def _is_plain(format: str) -> bool:
    return formats.is_depth_stencil(format) or block_of(format).width == 1


def create(
    device: Device,
    wanted: Blueprint,
    dimension: str,
    mipmaps: int,
    samples: int,
    usage: int,
    where: str,
) -> Any:
    """`dimension` is a view's. `mipmaps` is True, or the number of levels."""
    if not 1 <= len(wanted.size) <= 3 or min(wanted.size) < 1:
        raise ValueError(f"{where}: expected 1 to 3 extents above 0, got {wanted.size}")
    width, height, depth = (*wanted.size, 1, 1)[:3]
    size = width, height, depth
    if dimension not in ("1d", "3d"):
        dimension = "1d" if len(wanted.size) == 1 and not dimension else "2d"
    if mipmaps is True:
        mipmaps = max(size if dimension == "3d" else size[:2]).bit_length()
    with native.blaming(where):
        return device.create_texture(
            label=where,
            size=size,
            format=wanted.format,
            dimension=dimension,
            mip_level_count=max(1, operator.index(mipmaps)),
            sample_count=samples,
            usage=usage | formats.all_usages(device, wanted.format, dimension, samples),
        )
