"""Texture and sampler variables.

A generated module declares them as it is imported, so textures are imported only later.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from ..commands import ownership
from ..commands.calls import TextureEntry
from ..commands.ordering import CommandList
from ..device import native
from ..device.native import Device, wgpu
from ..device.resources import EVERYTHING, Mode, Use
from ..textures.formats import sample_types
from . import pygfx
from .variables import BindingLayout, Bound, GroupVariable

if TYPE_CHECKING:
    from ...structs.annotations import NumbersLike
    from ..buffers.contents import Zeros
    from ..textures.parts import Aspect
    from ..textures.texture import Texture

TextureResource: TypeAlias = "Texture | NumbersLike | Zeros | native.PlainTexture"
"""What a texture variable takes."""
UNFILTERABLE = "unfilterable-float"
_FLOAT32 = ("r32float", "rg32float", "rgba32float")


class _Handle(GroupVariable):
    def _require_accepted(
        self, commands: CommandList, resource: object, wanted: BindingLayout
    ) -> None:
        """Let wgpu judge the resource alone, so that its complaint gets our name."""
        with native.blaming(self.where):
            entry: dict[str, object] = {"binding": 0, "visibility": "COMPUTE", **wanted}
            layout = commands.layouts.bind_group_layout([entry])
            native.bind_group(commands.device, layout, {0: resource})


class SamplerVariable(_Handle):
    """A sampler variable.

    With `also_filters`, it must not filter in one entry point, but may in another.
    """

    def __init__(
        self,
        binding: int,
        sampler_type: str,
        stages: str,
        *,
        also_filters: bool = False,
    ) -> None:
        self._also_filters = also_filters
        super().__init__(binding, stages, {"sampler": {"type": sampler_type}})

    def lenient_layout(self) -> BindingLayout:
        return {"sampler": {"type": "filtering"}} if self._also_filters else self.layout

    def bind(self, commands: CommandList, value: object) -> Bound:
        if not isinstance(value, wgpu.GPUSampler):
            raise self._refuse(value, "a GPUSampler from device.create_sampler()")
        self._require_accepted(commands, value, self.lenient_layout())
        return Bound(value, value)

    def require_strict(self, commands: CommandList, bound: Bound) -> None:
        try:
            self._require_accepted(commands, bound.entry, self.layout)
        except ValueError:
            raise ValueError(
                f"{self.where}: it must not filter where it meets an integer texture, "
                "nor in the whole group that `set` and `.raw` bind. Give a "
                '"nearest" sampler, or pass the group to a call that may filter'
            ) from None


class _Image(_Handle):
    """Takes an array, zeros or a texture, and makes the view that the shader needs."""

    _dimension: str
    _levels = 0
    """How many mip levels it binds; 0 for all."""
    _format = ""
    _sample_type = ""
    _multisampled = False

    def bind(self, commands: CommandList, value: object) -> Bound:
        from ..textures import opengl
        from ..textures.texture import Texture, as_texture

        mode = Mode.WRITE if self.writable else Mode.READ
        if pygfx.is_texture(value):
            usage = "STORAGE_BINDING" if self._format else "TEXTURE_BINDING"
            raw = pygfx.raw_texture(commands, value, usage, self.where)
            value = as_texture(commands, raw, self.where)
        if isinstance(value, wgpu.GPUTexture | wgpu.GPUTextureView):
            entry = self._of_wgpu(commands, value, mode)
        else:
            if not isinstance(value, Texture):
                value = self._new(commands, value)
            entry = self._of_ours(commands, value, mode)
        is_storage = bool(self._format)
        opengl.require_bindable(commands.device, entry.use, self._dimension, is_storage)
        layout = self._least(commands.device, entry.use)
        self._require_accepted(commands, entry.view, layout)
        return Bound(value, entry)

    def _of_ours(
        self, commands: CommandList, texture: Texture, mode: Mode
    ) -> TextureEntry:
        texture._require_usable(commands, self.where)
        self._require_fit(texture)
        aspect = self._aspect(texture.format)
        view = texture._view(self._dimension, self._levels, **aspect)
        return TextureEntry(texture._use(mode, self.where, self._levels), view)

    def _of_wgpu(
        self,
        commands: CommandList,
        value: wgpu.GPUTexture | wgpu.GPUTextureView,
        mode: Mode,
    ) -> TextureEntry:
        part = None
        if isinstance(value, wgpu.GPUTexture):
            with native.blaming(self.where):
                view = value.create_view(
                    dimension=self._dimension,
                    mip_level_count=self._levels,
                    **self._aspect(value.format),
                )
        else:
            view = value
            texture = view.texture
            layers = 1 if texture.dimension == "3d" else texture.size[2]
            if layers * texture.mip_level_count > 1:
                # The user's view hides which part it has, so only wgpu can judge that.
                part = view
        resource = ownership.adopt(commands, view.texture, self.where)
        return TextureEntry(Use(resource, 0, EVERYTHING, mode, self.where, part), view)

    def _new(self, commands: CommandList, value: object) -> Texture:
        from ..textures.creation import blueprint
        from ..textures.texture import Texture

        dimension = self._dimension
        where = self.where
        wanted = blueprint(value, self._format, dimension, self._sample_type, where)
        usage = native.TEXTURE_USAGE["STORAGE_BINDING"] if self._format else 0
        samples = 4 if self._multisampled else 1
        texture = Texture.__new__(Texture)
        return texture._make(
            commands.device, wanted, dimension, 1, samples, usage, where
        )

    def _require_fit(self, texture: Texture) -> None:
        if self._dimension not in texture._dimensions():
            wanted = f"a texture of dimension {self._dimension}"
            if self._dimension == "2d":
                wanted += ", such as a .view(layer=)"
            elif self._dimension in ("1d", "3d"):
                wanted += f', made with dimension="{self._dimension}"'
        elif self._format not in ("", texture.format):
            wanted = f"the format {self._format}"
        elif self._sample_type not in ("", *sample_types(texture.format)):
            wanted = f"a format of {self._sample_type} texels"
        elif self._multisampled and texture.samples == 1:
            wanted = "several samples"
        elif not self._multisampled and texture.samples > 1:
            wanted = "one sample; resolve it"
        else:
            return
        raise TypeError(f"{self.where}: expected {wanted}, got {texture}")

    def _aspect(self, format: str) -> Aspect:
        return {}

    def _least(self, device: Device, use: Use) -> BindingLayout:
        """Of the layouts that entry points use, the one that asks least."""
        return self.layout


class TextureVariable(_Image):
    """A texture variable that is not a storage texture.

    With `also_loaded`, one entry point samples it, but another only loads it.
    """

    def __init__(
        self,
        binding: int,
        dimension: str,
        sample_type: str,
        stages: str,
        *,
        multisampled: bool = False,
        also_loaded: bool = False,
    ) -> None:
        self._dimension = dimension
        self._multisampled = multisampled
        self._sample_type = sample_type.removeprefix("unfilterable-")
        self._is_filtered = sample_type == "float"
        self._also_loaded = also_loaded
        entry = {
            "sample_type": sample_type,
            "view_dimension": dimension,
            "multisampled": multisampled,
        }
        super().__init__(binding, stages, {"texture": entry})

    def lenient_layout(self) -> BindingLayout:
        """Without a sampler, any float format will do."""
        if not self._is_filtered:
            return self.layout
        return {"texture": {**self.layout["texture"], "sample_type": UNFILTERABLE}}

    def _aspect(self, format: str) -> Aspect:
        if not format.endswith("-stencil8"):
            return {}
        if self._sample_type == "uint":
            return {"aspect": "stencil-only", "format": "stencil8"}
        return {"aspect": "depth-only", "format": format.removesuffix("-stencil8")}

    def _least(self, device: Device, use: Use) -> BindingLayout:
        if self._also_loaded:
            return self.lenient_layout()
        if self._is_filtered:
            self._require_filterable(device, use)
        return self.layout

    def require_strict(self, commands: CommandList, bound: Bound) -> None:
        assert isinstance(bound.entry, TextureEntry)
        self._require_filterable(commands.device, bound.entry.use)

    def _require_filterable(self, device: Device, use: Use) -> None:
        use.resource.require(self.where)
        format = use.resource.texture.format
        can_filter = {"float32-filterable", "texture-adapter-specific-format-features"}
        if format.startswith("depth") or (
            format in _FLOAT32 and can_filter.isdisjoint(device.features)
        ):
            advice = "Use float16"
            if format in _FLOAT32:
                advice += ", ask for the device feature float32-filterable"
            raise ValueError(
                f"{self.where}: this device cannot filter {format}. {advice}, or "
                "mark the variable, and any sampler for it, `// codegen: unfilterable`"
            )


class StorageTextureVariable(_Image):
    def __init__(
        self, binding: int, dimension: str, format: str, access: str, stages: str
    ) -> None:
        self._dimension = dimension
        self._levels = 1
        self._format = format
        self.writable = access != "read-only"
        entry = {"access": access, "format": format, "view_dimension": dimension}
        super().__init__(binding, stages, {"storage_texture": entry})
