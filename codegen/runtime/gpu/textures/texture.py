"""A texture of ours, and the two functions that transfer any texture."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...codecs.ndarrays import NDArray, Shape, describe
from ...codecs.scalars import u32
from ...packages import VERSION
from ...structs.annotations import Integer
from ..commands.ordering import CommandList, commands_of
from ..commands.targets import Formats, ListedPass, Target
from ..device import native
from ..device.native import TEXTURE_USAGE, Device, wgpu
from ..device.resources import EVERYTHING, Mode, Subresources, TrackedResource, Use
from . import creation, formats
from .mipmaps import require_averageable, smaller_levels
from .texels import TextureBase, TextureCopy
from .transfers import download, upload

if TYPE_CHECKING:
    from ...structs.annotations import NumbersLike
    from ..buffers.contents import Zeros


class Texture(TextureBase):
    """Holds an array of texels, or zeros of a `size`, for whatever its format allows.

    An array's shape is ([layers,] height, width[, channels]), and a `size` is the
    reverse, without channels. `dimension="3d"` makes a volume of the layers.
    """

    wgsl_texture = VERSION  # or a package of 0.3.0 would download it, and bind a copy
    _shape: Shape | None
    """That of the array which it was made from."""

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
            wanted = creation.Blueprint(
                format, (*extents.tolist(),) if extents.ndim == 1 else ()
            )
        if samples < 1 or (samples > 1 and wanted.texels is not None):
            raise ValueError(f"{where}: samples= is 1, or 4 for one with no texels")
        flags = native.usage_flags(usage, TEXTURE_USAGE)
        self._make(
            device, wanted, dimension, mipmaps, operator.index(samples), flags, where
        )

    def _make(
        self,
        device: Device,
        wanted: creation.Blueprint,
        dimension: str,
        mipmaps: Any,
        samples: int,
        usage: int,
        where: str,
    ) -> Self:
        commands = commands_of(device)
        raw = creation.create(device, wanted, dimension, mipmaps, samples, usage, where)
        commands.load += 4 * math.prod(raw.size)  # the list may hold its last reference
        self._cover(commands, commands.own(raw), where)
        self._shape = wanted.shape
        if wanted.texels is not None:
            self.write(wanted.texels)
        return self

    def _cover(
        self, commands: CommandList, resource: TrackedResource, where: str
    ) -> Self:
        raw = resource.texture
        self._commands, self._resource, self._where = commands, resource, where
        self._raw: Any = raw
        self._part = Subresources(range(raw.mip_level_count), range(raw.size[2]))
        self._layer: int | None = None
        self._is_view = False
        self._shape = None
        self._kept: dict[object, Any] = {}
        """Its views and its copy, which take longer to make than to use."""
        return self

    @property
    def format(self) -> str:
        return str(self._raw.format)

    @property
    def size(self) -> tuple[int, int, int]:
        """Width, height, and depth or layers."""
        level, is_3d = self._part.levels[0], self._raw.dimension == "3d"
        width, height, depth = (max(1, extent >> level) for extent in self._raw.size)
        is_volume = is_3d and self._layer is None
        return width, height, depth if is_volume else len(self._part.layers)

    @property
    def samples(self) -> int:
        return int(self._raw.sample_count)

    @property
    def mip_levels(self) -> int:
        return len(self._part.levels)

    @property
    def device(self) -> Device:
        return self._commands.device

    @property
    def raw(self) -> Any:
        """The GPUTexture; or for a part from `view`, its GPUTextureView."""
        self._resource.require(self._where)
        self._commands.share(self._resource)
        if self._is_view and not self._dimensions():
            raise ValueError(f"{self._where}: wgpu has no view of a volume's slice")
        return self._view(self._dimensions()[0]) if self._is_view else self._raw

    def __repr__(self) -> str:
        samples = f", {self.samples} samples" if self.samples > 1 else ""
        size = " x ".join(map(str, self.size))
        return f"<{self._raw.dimension} Texture of {self.format}, {size}{samples}>"

    def destroy(self) -> None:
        """Free the GPUTexture, with all its views. Any later use raises."""
        self._commands.destroy(self._resource)

    def view(
        self, *, mip_level: Integer | None = None, layer: Integer | None = None
    ) -> Self:
        """A texture over one mip level, one layer, or both, with no copy."""
        self._resource.require(self._where)
        part = type(self).__new__(type(self))
        vars(part).update(vars(self), _is_view=True, _shape=None, _kept={})
        if mip_level is not None:
            levels = self._pick(self._part.levels, mip_level, "mip level")
            part._part = Subresources(levels, self._part.layers)
        if layer is not None:
            layers = self._pick(self._part.layers[: part.size[2]], layer, "layer")
            # A volume's slice has no counterpart in the smaller levels.
            levels = part._part.levels[: 1 if self._raw.dimension == "3d" else None]
            part._part, part._layer = Subresources(levels, layers), layers[0]
        return part

    def _pick(self, present: range, given: Integer, what: str) -> range:
        index = operator.index(given)
        if not 0 <= index < len(present):
            raise IndexError(
                f"{self._where}: it has {len(present)} {what}s, got {what} {index}"
            )
        return present[index : index + 1]

    # Transfers

    def _copy(
        self, origin: Any = None, size: Any = None, level: int = 0
    ) -> TextureCopy:
        is_whole = origin is size is None and not level
        copy: TextureCopy | None = self._kept.get("copy") if is_whole else None
        if copy is None:
            copy = TextureCopy(
                self._raw,
                mip_level=self._part.levels[level],
                layer=self._layer,
                origin=(0, 0) if origin is None else origin,
                size=size,
            )
            if is_whole:
                self._kept["copy"] = copy
        return copy

    def read(
        self,
        *,
        origin: Sequence[Integer] | None = None,
        size: Sequence[Integer] | None = None,
    ) -> NDArray:
        """Wait for the work so far, and give the texels of the largest level."""
        copy = self._copy(origin, size)
        shape = self._shape if origin is size is None else None
        return download(self._commands, self._resource, copy).reshape(
            shape or copy.shape
        )

    def write(
        self, texels: NumbersLike, *, origin: Sequence[Integer] | None = None
    ) -> None:
        """Upload all texels, or a region from `origin`. Its mipmaps follow."""
        copy, has_mipmaps = self._copy(), len(self._part.levels) > 1
        if origin is not None:
            texels = copy.block.scalar.gather(texels, copy.where)
            copy = self._copy(origin, copy.size_of(texels.shape, has_z=len(origin) > 2))
        data = np.ascontiguousarray(copy.check(texels))
        if has_mipmaps:
            require_averageable(self.format, copy.where)
        upload(self._commands, self._resource, copy, data)
        if has_mipmaps:
            self._fill_mipmaps(data if origin is None else self.read())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        """It downloads, as `read` does."""
        if copy is False:
            raise ValueError(f"{self._where}: a download is always a copy")
        return np.asarray(self.read(), dtype)

    def _fill_mipmaps(self, texels: NDArray) -> None:
        is_3d = self._raw.dimension == "3d"
        levels = smaller_levels(texels.reshape(self._copy().grid), self.format, is_3d)
        for level, data in zip(range(1, self.mip_levels), levels, strict=False):
            copy = self._copy(level=level)
            upload(self._commands, self._resource, copy, np.ascontiguousarray(data))

    def clear(self) -> None:
        """Set every texel of every level to zero."""
        is_target = self._raw.usage & TEXTURE_USAGE["RENDER_ATTACHMENT"]
        for level in range(self.mip_levels):
            if is_target and self._raw.dimension == "2d":
                for layer in range(self.size[2]):
                    self.view(mip_level=level, layer=layer)._clear_in_pass()
            else:
                copy = self._copy(level=level)
                zeros = np.zeros(copy.grid, copy.dtype)
                upload(self._commands, self._resource, copy, zeros)

    def _clear_in_pass(self) -> None:
        attachment = formats.attachment(self._view("2d"), self.format, (0, 0, 0, 0), 0)
        descriptor: dict[str, Any] = {"color_attachments": [attachment]}
        if formats.is_depth_stencil(self.format):
            descriptor = {
                "color_attachments": [],
                "depth_stencil_attachment": attachment,
            }
        use = self._use(Mode.WRITE, self._where)
        target = Target([use])
        target.writes = [use]
        target.formats = Formats((self.format,), None, self.samples)
        listed_pass = ListedPass(target, descriptor | {"label": "(clear)"})
        with self._commands.lock:
            self._commands.begin_pass(listed_pass)
            self._commands.end_pass(listed_pass)

    # Binding

    def _require_usable(self, commands: CommandList, where: str) -> None:
        if self._commands is not commands:
            raise ValueError(f"{where}: the texture belongs to another device")
        self._resource.require(where)

    def _dimensions(self) -> list[str]:
        """Those of the views that it can have, the plainest first."""
        width, height, layers = self.size
        if self._raw.dimension != "2d":
            return [self._raw.dimension] if self._layer is None else []
        has_faces = width == height and layers % 6 == 0
        fits = {"2d": layers == 1, "2d-array": True, "cube": has_faces and layers == 6}
        return [name for name, fit in (fits | {"cube-array": has_faces}).items() if fit]

    def _view(self, dimension: str, levels: int = 0, **aspect: str) -> Any:
        """Over its first `levels`, or all of them."""
        key, part = (dimension, levels, *aspect.values()), self._part
        if key not in self._kept:
            with native.blaming(self._where):
                self._kept[key] = self._raw.create_view(
                    dimension=dimension,
                    base_mip_level=part.levels[0],
                    mip_level_count=levels or len(part.levels),
                    base_array_layer=part.layers[0],
                    array_layer_count=1 if dimension == "3d" else len(part.layers),
                    **aspect,
                )
        return self._kept[key]

    def _use(self, mode: Mode, where: str, levels: int = 0) -> Use:
        part = self._part
        part = Subresources(part.levels[:levels], part.layers) if levels else part
        return Use(self._resource, 0, EVERYTHING, mode, where, part)


def as_texture(commands: CommandList, value: Any, where: str) -> Texture:
    """One of ours, or a GPUTexture with the methods of ours."""
    if isinstance(value, Texture):
        value._require_usable(commands, where)
        return value
    if not isinstance(value, wgpu.GPUTexture):
        raise TypeError(
            f"{where}: expected a gpu.Texture or a GPUTexture, got {describe(value)}"
        )
    where = f"texture {value.label or value.format}"
    return Texture.__new__(Texture)._cover(
        commands, commands.adopt(value, where), where
    )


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
    whole = as_texture(commands_of(device), texture, "read_texture")
    return whole.view(mip_level=mip_level, layer=layer).read(origin=origin, size=size)


def write_texture(
    device: Device,
    texture: Any,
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
