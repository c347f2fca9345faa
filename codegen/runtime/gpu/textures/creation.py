"""Decide a new texture's size and format from what the user and the shader say."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import NamedTuple

from ...codecs.convert import as_array, faithful
from ...codecs.ndarrays import NDArray, Shape, describe
from ...structs.annotations import Integer
from ..buffers.contents import Zeros
from ..buffers.stored import BufferBase
from ..device import native, quirks
from ..device.native import Device, wgpu
from . import formats, opengl
from .texels import block_of

RANKS = {"1d": 1, "2d": 2, "2d-array": 3, "cube": 3, "cube-array": 3, "3d": 3}
"""How many dimensions an array has without its channels, by view dimension."""


class Blueprint(NamedTuple):
    """What a new texture is made from."""

    format: str
    size: Shape
    """In one to three dimensions."""
    texels: NDArray | None = None
    shape: Shape | None = None
    """The shape that `read` gives, if it is not the usual shape."""
    view_formats: Sequence[str] = ()


def _channels(format: str) -> int:
    return 1 if formats.is_depth_stencil(format) else block_of(format).channels


def _split(shape: Shape, channels: int, rank: int, where: str) -> tuple[Shape, int]:
    """The extents and the number of channels in an array's shape.

    `channels` and `rank` are what the format and the dimension ask for, or else 0.
    """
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
    extents = shape[:-1] if has_channels else shape
    return extents, found


def blueprint(
    value: object, format: str, dimension: str, sample_type: str, where: str
) -> Blueprint:
    """The blueprint for an array or `gpu.zeros`.

    `format`, `dimension` and `sample_type` are empty if they are not known.
    """
    if isinstance(value, Zeros):
        if not format and sample_type == "depth":
            format = "depth32float"
        return _for_zeros(value.shape, format, dimension, where)
    texels = None
    if not isinstance(value, BufferBase):
        texels = as_array(faithful(value, where), where)
    if texels is None or texels.dtype.kind not in "iuf":
        raise TypeError(
            f"{where}: expected a texture, an array of numbers or gpu.zeros, got "
            f"{describe(value)}"
        )
    rank = RANKS.get(dimension, 0)
    format_channels = _channels(format) if format else 0
    extents, channels = _split(texels.shape, format_channels, rank, where)
    format = format or formats.format_for(texels, channels, sample_type, where)
    blocks = _size(extents, dimension, texels.shape, where)
    block = block_of(format)
    size = tuple(map(operator.mul, blocks, (block.width, block.height, 1)))
    return Blueprint(format, size, texels, texels.shape)


def _for_zeros(
    shape: Shape | None, format: str, dimension: str, where: str
) -> Blueprint:
    if not (format and shape):
        raise TypeError(
            f"{where}: zeros need a shape and a format here. Pass "
            "gpu.Texture(device, size=(width, height), format=...)"
        )
    rank = RANKS.get(dimension, 0)
    channels = _channels(format)
    extents = shape
    if rank and shape[rank:] == (channels,):
        extents = shape[:-1]
    size = _size(extents, dimension, shape, where)
    if not _is_plain(format):
        return Blueprint(format, size)
    if channels > 1:
        shape = (*extents, channels)
    return Blueprint(format, size, shape=shape)


def _size(extents: Shape, dimension: str, given: Shape, where: str) -> Shape:
    """An array's extents with the width first. `given` is the shape to complain of."""
    if dimension == "1d" and extents[:-1] == (1,):  # as `read_texture` gives it
        extents = extents[1:]
    rank = RANKS.get(dimension)
    allowed_ranks = (rank,) if rank else (1, 2, 3)
    if len(extents) not in allowed_ranks:
        names = ("layers", "height", "width")
        wanted = ", ".join(names[-rank:] if rank else names)
        raise ValueError(f"{where}: expected ({wanted}[, channels]), got shape {given}")
    return extents[::-1]


def _is_plain(format: str) -> bool:
    """Whether the format is not compressed."""
    return formats.is_depth_stencil(format) or block_of(format).width == 1


def create(
    device: Device,
    wanted: Blueprint,
    dimension: str,
    mipmaps: Integer,
    samples: int,
    usage: int,
    where: str,
) -> wgpu.GPUTexture:
    """`dimension` is a view dimension. `mipmaps` is True, or the number of levels."""
    if not 1 <= len(wanted.size) <= 3 or min(wanted.size) < 1:
        raise ValueError(f"{where}: expected 1 to 3 extents above 0, got {wanted.size}")
    width, height, depth = (*wanted.size, 1, 1)[:3]
    size = (width, height, depth)
    if not dimension and len(wanted.size) == 1:
        dimension = "1d"
    elif dimension not in ("1d", "3d"):
        dimension = "2d"
    if mipmaps is True:
        longest = max(size) if dimension == "3d" else max(width, height)
        mipmaps = longest.bit_length()
    if wanted.view_formats:
        quirks.require_view_formats(where)
    usual = formats.all_usages(device, wanted.format, dimension, samples)
    usage |= opengl.allowed_usages(device, wanted.format, dimension, samples, usual)
    with native.blaming(where):
        return device.create_texture(
            label=where,
            size=size,
            format=wanted.format,
            dimension=dimension,
            mip_level_count=max(1, operator.index(mipmaps)),
            sample_count=samples,
            view_formats=wanted.view_formats,
            usage=usage,
        )
