"""Texture and sampler variables."""

from __future__ import annotations

from typing import (
    Any,
)

from . import native
from .bindings import Binding, Bound
from .native import Device


class Sampler(Binding):
    limit = "max-samplers-per-shader-stage"

    def __init__(self, binding: int, kind: str, stages: str) -> None:
        super().__init__(binding, stages, {"sampler": {"type": kind}})

    def bind(self, device: Device, value: Any) -> Bound:
        if not isinstance(value, native.api().GPUSampler):
            raise self._refuse(value, "a GPUSampler")
        self.require_accepted(device, value)
        return Bound(value, value)


class _Image(Binding):
    """Takes a view, or a texture of which it makes the view that the shader needs."""

    _view: dict[str, Any]

    def bind(self, device: Device, value: Any) -> Bound:
        wgpu, view = native.api(), value
        if isinstance(value, wgpu.GPUTexture):
            aspect = "depth-only" if value.format.startswith("depth") else "all"
            format = value.format.removesuffix("-stencil8")
            with native.blaming(self.where):
                view = value.create_view(aspect=aspect, format=format, **self._view)
        elif not isinstance(value, wgpu.GPUTextureView):
            raise self._refuse(value, "a GPUTexture or GPUTextureView")
        self.require_accepted(device, view)
        native.watch(view.texture)
        return Bound(value, view, view.texture)


class Texture(_Image):
    limit = "max-sampled-textures-per-shader-stage"

    def __init__(
        self,
        binding: int,
        dimension: str,
        sample_type: str,
        stages: str,
        *,
        multisampled: bool = False,
    ) -> None:
        self._view = {"dimension": dimension}
        entry = {
            "sample_type": sample_type,
            "view_dimension": dimension,
            "multisampled": multisampled,
        }
        super().__init__(binding, stages, {"texture": entry})

    def require_accepted(self, device: Device, resource: Any) -> None:
        try:
            super().require_accepted(device, resource)
        except ValueError as error:
            if "filterable: false" not in str(error):
                raise
            hint = (
                "Mark the variable, and any sampler for it, `// codegen: unfilterable`"
            )
            raise ValueError(f"{error}\n{hint}") from None


class StorageTexture(_Image):
    limit = "max-storage-textures-per-shader-stage"

    def __init__(
        self, binding: int, dimension: str, format: str, access: str, stages: str
    ) -> None:
        self._view = {"dimension": dimension, "mip_level_count": 1}
        self.writable = access != "read-only"
        entry = {"access": access, "format": format, "view_dimension": dimension}
        super().__init__(binding, stages, {"storage_texture": entry})
