"""A texture of ours: how it is made, read, written and copied."""

from __future__ import annotations

import math
import operator
from collections.abc import Coroutine, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...codecs.ndarrays import NDArray, Shape, describe
from ...codecs.scalars import u32
from ...packages import VERSION
from ...structs.annotations import Integer
from ..buffers.door import TextureBase, admit
from ..buffers.stored import BufferBase, Stored
from ..commands import ownership
from ..commands.ordering import CommandList, commands_of
from ..commands.records import EncoderMethod
from ..commands.targets import Formats, ListedPass, Target
from ..device import native
from ..device.native import TEXTURE_USAGE, Device, wgpu
from ..device.resources import Mode
from . import copies, creation, formats
from .mipmaps import Box, averager, require_averageable
from .parts import TexturePart
from .texels import TextureCopy
from .transfers import download, download_async, require_usage, upload

if TYPE_CHECKING:
    from ...structs.annotations import NumbersLike
    from ..buffers.contents import Zeros


class Texture(TexturePart):
    """Holds an array of texels, or zeros of a `size`, for whatever its format allows.

    An array's shape is ([layers,] height, width[, channels]), and a `size` is the
    reverse, without channels. `dimension="3d"` makes a volume of the layers.
    """

    # Without this mark, a package of 0.3.0 would download the texture and bind a copy.
    wgsl_texture = VERSION

    def __init__(
        self,
        device: Device,
        texels: NumbersLike | Zeros | None = None,
        /,
        *,
        size: Sequence[Integer] | None = None,
        format: str = "",
        dimension: str = "",
        mipmaps: Integer = False,
        samples: Integer = 1,
        usage: int | str = 0,
        view_formats: Sequence[str] = (),
        label: str = "",
    ) -> None:
        where = label or "Texture"
        if (texels is None) == (size is None):
            raise TypeError(f"{where}: pass either texels, or size= and format=")
        if format or size is not None:
            formats.require_format(format, f"{where}, format=")
        if dimension and dimension not in creation.RANKS:
            raise ValueError(
                f"{where}: dimension= is one of {', '.join(creation.RANKS)}"
            )
        if size is None:
            known = "" if dimension == "2d" else dimension  # wgpu's 2d may have layers
            wanted = creation.blueprint(texels, format, known, "", where)
        else:
            extents = u32.narrow(u32.gather(size, f"{where}, size="), f"{where}, size=")
            sizes = tuple(extents.tolist()) if extents.ndim == 1 else ()
            wanted = creation.Blueprint(format, sizes)
        if samples < 1 or (samples > 1 and wanted.texels is not None):
            raise ValueError(f"{where}: samples= is 1, or 4 for one with no texels")
        flags = native.usage_flags(usage, TEXTURE_USAGE)
        others = [
            formats.require_format(each, f"{where}, view_formats=")
            for each in view_formats
        ]
        wanted = wanted._replace(view_formats=others)
        self._make(
            device, wanted, dimension, mipmaps, operator.index(samples), flags, where
        )

    def _make(
        self,
        device: Device,
        wanted: creation.Blueprint,
        dimension: str,
        mipmaps: Integer,
        samples: int,
        usage: int,
        where: str,
    ) -> Self:
        commands = commands_of(device)
        raw = creation.create(device, wanted, dimension, mipmaps, samples, usage, where)
        commands.load += 4 * math.prod(raw.size)  # the list may hold its last reference
        self._cover(commands, ownership.own(commands, raw), where)
        self._shape = wanted.shape
        self._view_formats = {wanted.format, *wanted.view_formats}
        if wanted.texels is not None:
            self.write(wanted.texels)
        return self

    def read(
        self,
        *,
        origin: Sequence[Integer] | None = None,
        size: Sequence[Integer] | None = None,
    ) -> NDArray:
        """Wait for the work so far, and give the texels of the largest level."""
        copy = self._copy(origin, size)
        texels = download(self._commands, self._resource, copy)
        return texels.reshape(self._shape_of(copy))

    def read_async(
        self,
        *,
        origin: Sequence[Integer] | None = None,
        size: Sequence[Integer] | None = None,
    ) -> Coroutine[object, object, NDArray]:
        """Like `read`, to be awaited. It gives the texels as of this call."""
        copy = self._copy(origin, size)
        return download_async(
            self._commands, self._resource, copy, self._shape_of(copy)
        )

    def _shape_of(self, copy: TextureCopy) -> Shape:
        return self._shape if self._shape and copy is self._whole_copy else copy.shape

    def write(
        self,
        texels: NumbersLike | Texture | BufferBase,
        *,
        origin: Sequence[Integer] | None = None,
    ) -> None:
        """Upload all texels, or a region from `origin`. Its mipmaps follow.

        Another texture or a buffer is copied on the GPU.
        """
        has_mipmaps = len(self._part.levels) > 1
        if has_mipmaps:
            self._require_averageable()
        with self._commands.lock:
            source: Any = texels
            if isinstance(texels, TextureBase | BufferBase):
                source = admit(
                    texels, self._commands, self._where, copies_textures=True
                )
            if isinstance(source, Texture):
                changed = self._write_texture(source, origin)
            elif isinstance(source, Stored):
                changed = self._write_buffer(source, origin)
            else:
                changed = self._write_array(source, origin)
            self._note_written_depth(source)
            if has_mipmaps and all(changed):
                self._fill_mipmaps(changed)

    def _region_for(
        self, shape: Shape, origin: Sequence[Integer] | None
    ) -> TextureCopy:
        """What an array of that shape fills."""
        whole = self._copy()
        if origin is None:
            return whole
        return self._copy(origin, whole.size_of(shape, has_z=len(origin) > 2))

    def _write_array(self, texels: object, origin: Sequence[Integer] | None) -> Box:
        copy = self._copy()
        if origin is not None:
            texels = copy.block.scalar.gather(texels, copy.where)
            copy = self._region_for(texels.shape, origin)
        data = np.ascontiguousarray(copy.check(texels))
        upload(self._commands, self._resource, copy, data)
        return copy.box

    def _write_buffer(self, buffer: Stored, origin: Sequence[Integer] | None) -> Box:
        copy = self._region_for(buffer.contents.column_shape, origin)
        self._require_usage("COPY_DST")
        if formats.is_depth_stencil(self.format):  # WebGPU writes only whole images
            return self._write_array(buffer.read(), origin)
        if all(copy.size):
            copies.buffer_to_texture(buffer, copy, self._use(Mode.WRITE, self._where))
        return copy.box

    def _copy_to(self, buffer: Stored) -> None:
        self._require_usage("COPY_SRC")
        copies.texture_to_buffer(
            self._use(Mode.READ, self._where), self._copy(), buffer
        )

    def _write_texture(self, source: Texture, origin: Sequence[Integer] | None) -> Box:
        where = self._where
        source._require_usage("COPY_SRC")
        self._require_usage("COPY_DST")
        if source.format.removesuffix("-srgb") != self.format.removesuffix("-srgb"):
            raise TypeError(
                f"{where}: the texels of {source.format} mean something else in "
                f"{self.format}. Draw one into the other, or convert what read() gives"
            )
        is_whole_only = self.samples > 1 or formats.is_depth_stencil(self.format)
        has_other_size = source.size != self.size and (origin is None or is_whole_only)
        if source.samples != self.samples or has_other_size:
            raise ValueError(f"{where}: cannot copy {source} into {self}")
        # Few backends copy between dimensions.
        if source._raw.dimension != self._raw.dimension:
            return self._write_array(source.read(), origin)
        if source._resource is self._resource:  # WebGPU forbids most such copies
            source = source.view(mip_level=0).copy()
        corner = self._corner(0)
        changed = tuple(map(range, self.size))
        if not is_whole_only or (origin is not None and any(origin)):
            extent = source.size if self._layer is None else source.size[:2]
            if self._layer is not None and source.size[2] > 1:
                raise ValueError(f"{where}: cannot copy {source} into {self}")
            region = self._copy((0, 0) if origin is None else origin, extent)
            corner = region.texture_info
            changed = region.box
        arguments = source._corner(0), corner, source._physical_size()
        uses = source._use(Mode.READ, source._where), self._use(Mode.WRITE, where)
        self._commands.add(EncoderMethod("copy_texture_to_texture", arguments), uses)
        return changed

    def generate_mipmaps(self) -> None:
        """Work out the smaller levels from the largest, on the GPU."""
        with self._commands.lock:
            self._resource.require(self._where)
            if len(self._part.levels) > 1:
                self._require_averageable()
                self._fill_mipmaps(self._copy().box)
            elif self._raw.mip_level_count == 1 and self.size[:2] != (1, 1):
                raise ValueError(
                    f"{self._where}: it has one level. Make it with mipmaps=True"
                )

    def copy(self) -> Self:
        """A new texture with the texels of every level, copied on the GPU."""
        self._require_usage("COPY_SRC")
        raw = self._raw
        shape = self._shape
        if raw.dimension == "3d" and self._layer is not None:
            shape = self._copy().shape  # a slice stays a volume, but reads as before
        other_formats = [*self._view_formats - {self.format}]
        blueprint = creation.Blueprint(
            self.format, self.size, texels=None, shape=shape, view_formats=other_formats
        )
        twin = type(self).__new__(type(self))
        twin._make(
            self.device,
            blueprint,
            raw.dimension,
            self.mip_levels,
            self.samples,
            self._usage,
            self._where,
        )
        uses = self._use(Mode.READ, self._where), twin._use(Mode.WRITE, self._where)
        with self._commands.lock:
            for level in range(self.mip_levels):
                arguments = (
                    self._corner(level),
                    twin._corner(level),
                    self.view(mip_level=level)._physical_size(),
                )
                command = EncoderMethod("copy_texture_to_texture", arguments)
                self._commands.add(command, uses)
            twin._note_written_depth(self)
        return twin

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        """Download the texels, as `read` does."""
        if copy is False:
            raise ValueError(f"{self._where}: a download is always a copy")
        return np.asarray(self.read(), dtype)

    def _require_usage(self, usage: str) -> None:
        require_usage(self._commands, self._resource, usage, self._where)

    def _require_averageable(self) -> None:
        require_averageable(self.format, self._where)
        self._require_usage("COPY_SRC")
        self._require_usage("COPY_DST")

    def _fill_mipmaps(self, changed: Box) -> None:
        use = self._use(Mode.WRITE, self._where)
        averager(self._commands, self.format).fill(use, changed)

    def clear(self) -> None:
        """Set every texel of every level to zero."""
        is_target = self._raw.usage & TEXTURE_USAGE["RENDER_ATTACHMENT"]
        with self._commands.lock:
            for level in range(self.mip_levels):
                if is_target and self._raw.dimension == "2d":
                    for layer in range(self.size[2]):
                        self.view(mip_level=level, layer=layer)._clear_in_pass()
                else:
                    copy = self._copy(level=level)
                    zeros = np.zeros(copy.grid, copy.dtype)
                    upload(self._commands, self._resource, copy, zeros)

    def _clear_in_pass(self) -> None:
        view = self._view("2d")
        descriptor: dict[str, object] = {}
        if formats.is_depth_stencil(self.format):
            descriptor["color_attachments"] = []
            descriptor["depth_stencil_attachment"] = formats.depth_attachment(
                view, self.format, 0, clears_stencil=True
            )
        else:
            descriptor["color_attachments"] = [
                formats.color_attachment(view, (0, 0, 0, 0))
            ]
        use = self._use(Mode.WRITE, self._where)
        self._resource.default_depths.discard(use.part)
        target = Target([use], Formats((self.format,), None, self.samples), [use])
        listed_pass = ListedPass(target, descriptor | {"label": "(clear)"})
        self._commands.begin_pass(listed_pass)
        self._commands.end_pass(listed_pass)


def as_texture(commands: CommandList, value: object, where: str) -> Texture:
    """`value` if it is a `Texture`, or else a `Texture` over the user's GPUTexture."""
    if isinstance(value, Texture):
        value._require_usable(commands, where)
        return value
    if not isinstance(value, wgpu.GPUTexture):
        raise TypeError(
            f"{where}: expected a gpu.Texture or a GPUTexture, got {describe(value)}"
        )
    where = f"texture {value.label or value.format}"
    resource = ownership.adopt(commands, value, where)
    return Texture.__new__(Texture)._cover(commands, resource, where)


def read_texture(
    device: Device,
    texture: object,
    *,
    mip_level: Integer = 0,
    layer: Integer | None = None,
    origin: Sequence[Integer] = (0, 0),
    size: Sequence[Integer] | None = None,
) -> NDArray:
    """Wait for the work so far; give ([layers,] height, width[, channels]) texels."""
    whole = as_texture(commands_of(device), texture, "read_texture")
    return whole.view(mip_level=mip_level, layer=layer).read(origin=origin, size=size)


def write_texture(
    device: Device,
    texture: object,
    texels: Any,
    *,
    mip_level: Integer = 0,
    layer: Integer | None = None,
    origin: Sequence[Integer] | None = None,
) -> None:
    """Upload an array of the shape that `read_texture` gives, to one level.

    With an `origin`, the array may be smaller, and fills the region that starts there.
    """
    whole = as_texture(commands_of(device), texture, "write_texture")
    whole.view(mip_level=mip_level, layer=layer).write(texels, origin=origin)
