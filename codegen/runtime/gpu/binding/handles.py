"""Texture and sampler variables."""

from __future__ import annotations

from typing import Any

from ..commands.ordering import CommandList
from ..device import native
from ..device.native import Device
from ..device.resources import EVERYTHING, Mode, Use
from .variables import Bound, GroupVariable

UNFILTERABLE = "unfilterable-float"
_FLOAT32 = ("r32float", "rg32float", "rgba32float")


class _Handle(GroupVariable):
    def _require_accepted(
        self, commands: CommandList, resource: Any, entry: dict[str, Any]
    ) -> None:
        """Let wgpu judge the resource alone, so that its complaint gets our name."""
        with native.blaming(self.where):
            entries = [{"binding": 0, "visibility": 4, **entry}]
            layout = commands.bind_group_layout(entries)
            native.bind_group(commands.device, layout, {0: resource})


class Sampler(_Handle):
    """`also_filters`: it must not filter in one entry point, but may in another."""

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

    def lenient_entry(self) -> dict[str, Any]:
        return {"sampler": {"type": "filtering"}} if self._also_filters else self.entry

    def bind(self, commands: CommandList, value: Any) -> Bound:
        if not isinstance(value, native.api().GPUSampler):
            raise self._refuse(value, "a GPUSampler")
        self._require_accepted(commands, value, self.lenient_entry())
        return Bound(value, None, value)

    def require_strict(self, commands: CommandList, bound: Bound) -> None:
        try:
            self._require_accepted(commands, bound.handle, self.entry)
        except ValueError:
            raise ValueError(
                f"{self.where}: this pipeline uses it with an integer texture, so it "
                'must not filter. Give a sampler whose filters are all "nearest"'
            ) from None


class _Image(_Handle):
    """Takes a view, or a texture of which it makes the view that the shader needs."""

    _view: dict[str, Any]

    def bind(self, commands: CommandList, value: Any) -> Bound:
        wgpu, view = native.api(), value
        if isinstance(value, wgpu.GPUTexture):
            with native.blaming(self.where):
                view = value.create_view(**self._aspect(value.format), **self._view)
        elif not isinstance(value, wgpu.GPUTextureView):
            raise self._refuse(value, "a GPUTexture or GPUTextureView")
        texture = view.texture
        layers = 1 if texture.dimension == "3d" else texture.size[2]
        # The user's view does not tell which part it has, so only wgpu can judge that.
        part = value if value is view and layers * texture.mip_level_count > 1 else None
        mode = Mode.WRITE if self.writable else Mode.READ
        resource = commands.adopt(texture, self.where)
        use = Use(resource, 0, EVERYTHING, mode, self.where, part)
        self._require_accepted(commands, view, self._least(commands.device, use))
        return Bound(value, use, view)

    def _aspect(self, format: str) -> dict[str, str]:
        return {}

    def _least(self, device: Device, use: Use) -> dict[str, Any]:
        """The layout entry that asks least of a texture, of those in use."""
        return self.entry


class Texture(_Image):
    """`also_loaded`: one entry point samples it, but another only loads it."""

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
        self._view = {"dimension": dimension}
        self._sample_type, self._also_loaded = sample_type, also_loaded
        entry = {
            "sample_type": sample_type,
            "view_dimension": dimension,
            "multisampled": multisampled,
        }
        super().__init__(binding, stages, {"texture": entry})

    def lenient_entry(self) -> dict[str, Any]:
        """Without a sampler, any float format will do."""
        if self._sample_type != "float":
            return self.entry
        return {"texture": {**self.entry["texture"], "sample_type": UNFILTERABLE}}

    def _aspect(self, format: str) -> dict[str, str]:
        if not format.endswith("-stencil8"):
            return {}
        if self._sample_type == "uint":
            return {"aspect": "stencil-only", "format": "stencil8"}
        return {"aspect": "depth-only", "format": format.removesuffix("-stencil8")}

    def _least(self, device: Device, use: Use) -> dict[str, Any]:
        if self._also_loaded:
            return self.lenient_entry()
        if self._sample_type == "float":
            self._require_filterable(device, use)
        return self.entry

    def require_strict(self, commands: CommandList, bound: Bound) -> None:
        assert bound.use
        self._require_filterable(commands.device, bound.use)

    def _require_filterable(self, device: Device, use: Use) -> None:
        use.resource.require(self.where)
        format, features = use.resource.raw.format, device.features
        can_filter = {"float32-filterable", "texture-adapter-specific-format-features"}
        if format.startswith("depth") or (
            format in _FLOAT32 and can_filter.isdisjoint(features)
        ):
            raise ValueError(
                f"{self.where}: this device cannot filter {format}. Mark the "
                "variable, and any sampler for it, `// codegen: unfilterable`"
            )


class StorageTexture(_Image):
    def __init__(
        self, binding: int, dimension: str, format: str, access: str, stages: str
    ) -> None:
        self._view = {"dimension": dimension, "mip_level_count": 1}
        self.writable = access != "read-only"
        entry = {"access": access, "format": format, "view_dimension": dimension}
        super().__init__(binding, stages, {"storage_texture": entry})
