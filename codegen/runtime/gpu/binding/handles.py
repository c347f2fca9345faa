"""Texture and sampler variables."""

from __future__ import annotations

from typing import Any

from ..commands.uses import Mode, Use
from ..device import native
from ..device.state import DeviceState
from ..device.trackers import EVERYTHING, track
from .variables import Bound, GroupVariable

UNFILTERABLE = "unfilterable-float"
_FLOAT32 = ("r32float", "rg32float", "rgba32float")


class _Handle(GroupVariable):
    def _require_accepted(
        self, state: DeviceState, resource: Any, entry: dict[str, Any]
    ) -> None:
        """Let wgpu judge the resource alone, so that its complaint gets our name."""
        with native.blaming(self.where):
            layout = state.bind_group_layout([{"binding": 0, "visibility": 4, **entry}])
            state.device.create_bind_group(
                layout=layout, entries=[{"binding": 0, "resource": resource}]
            )


class Sampler(_Handle):
    def __init__(self, binding: int, sampler_type: str, stages: str) -> None:
        super().__init__(binding, stages, {"sampler": {"type": sampler_type}})

    def bind(self, state: DeviceState, value: Any) -> Bound:
        if not isinstance(value, native.api().GPUSampler):
            raise self._refuse(value, "a GPUSampler")
        self._require_accepted(state, value, self.entry)
        return Bound(value, value)


class _Image(_Handle):
    """Takes a view, or a texture of which it makes the view that the shader needs."""

    _view: dict[str, Any]

    def bind(self, state: DeviceState, value: Any) -> Bound:
        wgpu, view = native.api(), value
        if isinstance(value, wgpu.GPUTexture):
            with native.blaming(self.where):
                view = value.create_view(**self._aspect(value.format), **self._view)
        elif not isinstance(value, wgpu.GPUTextureView):
            raise self._refuse(value, "a GPUTexture or GPUTextureView")
        self._require_accepted(state, view, self._least(state, view.texture))
        mode = Mode.WRITE if self.writable else Mode.READ
        # A view does not tell which layer it has, so any write may be to all of it.
        is_one_layer = self._view["dimension"] == "2d" and view.texture.size[2] > 1
        items = None if is_one_layer else EVERYTHING
        use = Use(track(state, view.texture), EVERYTHING, mode, self.where, items)
        return Bound(value, view, view.texture, use)

    def _aspect(self, format: str) -> dict[str, str]:
        return {}

    def _least(self, state: DeviceState, texture: Any) -> dict[str, Any]:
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

    def entry_for_loading(self) -> dict[str, Any]:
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

    def _least(self, state: DeviceState, texture: Any) -> dict[str, Any]:
        if self._also_loaded:
            return self.entry_for_loading()
        if self._sample_type == "float":
            self.require_filterable(state, texture)
        return self.entry

    def require_filterable(self, state: DeviceState, texture: Any) -> None:
        features = state.device.features
        can_filter = {"float32-filterable", "texture-adapter-specific-format-features"}
        if texture.format.startswith("depth") or (
            texture.format in _FLOAT32 and can_filter.isdisjoint(features)
        ):
            raise ValueError(
                f"{self.where}: this device cannot filter {texture.format}. Mark the "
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
