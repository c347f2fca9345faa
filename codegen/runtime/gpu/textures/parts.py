"""Some levels and layers of a GPUTexture, as wgpu's views and copies name them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Self, TypedDict, Unpack

from ...codecs.ndarrays import Shape, round_up
from ...structs.annotations import Integer
from ..buffers.door import TextureBase
from ..commands import ownership
from ..commands.ordering import CommandList
from ..device import native
from ..device.native import TEXTURE_USAGE, Device, wgpu
from ..device.resources import EVERYTHING, Mode, Subresources, TrackedResource, Use
from . import formats
from .texels import TextureCopy, block_of


class Aspect(TypedDict, total=False):
    """The keywords of `create_view` that choose a texture's depth or its stencil."""

    aspect: str
    format: str


class TexturePart(TextureBase):
    """The levels and layers that a `Texture` covers. `Texture` adds the transfers."""

    _shape: Shape | None
    """The shape of the array that the texture was made from."""

    def _cover(
        self, commands: CommandList, resource: TrackedResource, where: str
    ) -> Self:
        """Make this object stand for the whole of an existing texture."""
        raw = resource.texture
        self._commands = commands
        self._resource = resource
        self._where = where
        self._raw = raw
        self._format = str(raw.format)
        self._view_formats = {self._format}
        self._part = Subresources(range(raw.mip_level_count), range(raw.size[2]))
        self._layer: int | None = None
        self._is_view = False
        self._shape = None
        # These two are kept because they take longer to make than to use.
        self._views: dict[object, wgpu.GPUTextureView] = {}
        self._whole_copy: TextureCopy | None = None
        return self

    @property
    def format(self) -> str:
        return self._format

    @property
    def size(self) -> tuple[int, int, int]:
        """Width, height, and depth or layers."""
        level = self._part.levels[0]
        width, height, depth = (max(1, extent >> level) for extent in self._raw.size)
        if self._raw.dimension == "3d" and self._layer is None:
            return width, height, depth
        return width, height, len(self._part.layers)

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
        ownership.share(self._commands, self._resource)
        if not self._is_view:
            return self._raw
        dimensions = self._dimensions()
        if not dimensions:
            raise ValueError(f"{self._where}: wgpu has no view of a volume's slice")
        return self._view(dimensions[0])

    def __repr__(self) -> str:
        samples = f", {self.samples} samples" if self.samples > 1 else ""
        size = " x ".join(map(str, self.size))
        return f"<{self._raw.dimension} Texture of {self.format}, {size}{samples}>"

    def destroy(self) -> None:
        """Free the GPUTexture, with all its views. Any later use raises."""
        self._commands.destroy(self._resource)

    def view(
        self,
        *,
        mip_level: Integer | range | None = None,
        layer: Integer | range | None = None,
        format: str = "",
    ) -> Self:
        """The same memory: some mip levels or layers, or another format."""
        self._resource.require(self._where)
        part = type(self).__new__(type(self))
        vars(part).update(vars(self))
        part._is_view = True
        part._views = {}
        part._whole_copy = None
        if mip_level is not None:
            levels = self._pick(self._part.levels, mip_level, "mip level")
            part._part = Subresources(levels, self._part.layers)
            part._shape = None
        if layer is not None:
            layers = self._pick(self._part.layers[: part.size[2]], layer, "layer")
            levels = part._part.levels
            if self._raw.dimension == "3d":
                if isinstance(layer, range):
                    raise ValueError(f"{self._where}: a volume has only single slices")
                # A volume's slice has no counterpart in the smaller levels.
                levels = levels[:1]
            part._part = Subresources(levels, layers)
            part._shape = None
            if not isinstance(layer, range):
                part._layer = layers[0]
        if format:
            if format not in self._view_formats:
                raise ValueError(
                    f"{self._where}: it has no view as {format}. Make it with "
                    f"view_formats=[{format!r}], which may only add or drop -srgb"
                )
            part._format = format
        return part

    def _pick(self, present: range, given: Integer | range, what: str) -> range:
        if isinstance(given, range):
            if not given or given.step != 1:
                raise ValueError(
                    f"{self._where}: expected {what}s in a row, got {given}"
                )
            chosen = given
        else:
            chosen = range(given, operator.index(given) + 1)
        if chosen.start < 0 or chosen.stop > len(present):
            raise IndexError(
                f"{self._where}: it has {len(present)} {what}s, got {what} {given}"
            )
        return present[chosen.start : chosen.stop]

    # For copies

    def _copy(
        self,
        origin: Sequence[Integer] | None = None,
        size: Sequence[Integer] | None = None,
        level: int = 0,
    ) -> TextureCopy:
        is_whole = origin is None and size is None and level == 0
        if is_whole and self._whole_copy is not None:
            return self._whole_copy
        layer: int | range | None = self._layer
        if layer is None and self._raw.dimension != "3d":
            layer = self._part.layers
        copy = TextureCopy(
            self._raw,
            mip_level=self._part.levels[level],
            layer=layer,
            origin=(0, 0) if origin is None else origin,
            size=size,
        )
        if is_whole:
            self._whole_copy = copy
        return copy

    def _corner(self, level: int) -> dict[str, object]:
        """Where one of its levels starts, as wgpu's copies take it."""
        return {
            "texture": self._raw,
            "mip_level": self._part.levels[level],
            "origin": (0, 0, self._part.layers[0]),
        }

    def _physical_size(self) -> tuple[int, int, int]:
        """The size in whole blocks, which a copy of a compressed level needs."""
        if formats.is_depth_stencil(self.format):
            return self.size
        width, height, depth = self.size
        block = block_of(self.format)
        return round_up(block.width, width), round_up(block.height, height), depth

    def _images(self) -> list[Subresources]:
        """Each layer of each level on its own, as an attachment names it."""
        return [
            Subresources(range(level, level + 1), range(layer, layer + 1))
            for level in self._part.levels
            for layer in self._part.layers
        ]

    def _note_written_depth(self, source: object) -> None:
        """A write ends our default depth, unless the source has that default too."""
        default_depths: set[object] = {
            part
            for part in self._resource.default_depths
            if isinstance(part, Subresources) and not part.overlaps(self._part)
        }
        # The user's own passes may have drawn into a shared source.
        if isinstance(source, TexturePart) and not source._resource.is_shared:
            source_defaults = source._resource.default_depths
            if source_defaults:
                pairs = zip(source._images(), self._images(), strict=False)
                for read, written in pairs:
                    if read in source_defaults:
                        default_depths.add(written)
        self._resource.default_depths = default_depths

    # For bindings and attachments

    def _require_usable(self, commands: CommandList, where: str) -> None:
        if self._commands is not commands:
            raise ValueError(f"{where}: the texture belongs to another device")
        self._resource.require(where)

    def _dimensions(self) -> list[str]:
        """The dimensions that a view of this texture can have, the plainest first."""
        width, height, layers = self.size
        if self._raw.dimension != "2d":
            return [self._raw.dimension] if self._layer is None else []
        dimensions = ["2d", "2d-array"] if layers == 1 else ["2d-array"]
        if width == height and layers % 6 == 0:
            if layers == 6:
                dimensions.append("cube")
            dimensions.append("cube-array")
        return dimensions

    def _view(
        self, dimension: str, levels: int = 0, **aspect: Unpack[Aspect]
    ) -> wgpu.GPUTextureView:
        """A view of the first `levels` mip levels, or of all levels for 0."""
        key = (dimension, levels, *aspect.values())
        if key not in self._views:
            part = self._part
            options: dict[str, Any] = {**aspect}
            if self._format != self._raw.format:
                options |= {"format": self._format, "usage": self._usage}
            with native.blaming(self._where):
                self._views[key] = self._raw.create_view(
                    dimension=dimension,
                    base_mip_level=part.levels[0],
                    mip_level_count=levels or len(part.levels),
                    base_array_layer=part.layers[0],
                    array_layer_count=1 if dimension == "3d" else len(part.layers),
                    **options,
                )
        return self._views[key]

    @property
    def _usage(self) -> int:
        usage = int(self._raw.usage)
        if self._format.endswith("-srgb"):  # its texture may be a storage texture
            usage &= ~TEXTURE_USAGE["STORAGE_BINDING"]
        return usage

    def _use(self, mode: Mode, where: str, levels: int = 0) -> Use:
        part = self._part
        if levels:
            part = Subresources(part.levels[:levels], part.layers)
        return Use(self._resource, 0, EVERYTHING, mode, where, part)
