"""What wgpu-py 0.29 to 0.33 takes, and what it lacks of WebGPU and naga."""

from __future__ import annotations

from ..model import (
    Access,
    Opaque,
    SamplerType,
    StorageTextureType,
    TextureType,
    Type,
)

MISSING_VERTEX_FORMATS = ("unorm8x4-bgra", "unorm10-10-10-2")
"""It aborts on the first, and does not know the second."""


def can_bind(type_: Type) -> bool:
    """Its layout entries have no count, no atomic access and no other resources."""
    if isinstance(type_, StorageTextureType):
        return type_.access is not Access.ATOMIC
    return isinstance(type_, SamplerType | TextureType) or not isinstance(type_, Opaque)
