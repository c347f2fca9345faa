"""Which feature wgpu 29 wants for what, by wgpu-py's names for them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..model import (
    Access,
    AddressSpace,
    BindingArray,
    SamplerType,
    Stage,
    StorageTextureType,
    TextureType,
    Type,
    Variable,
)

SUBGROUP = "subgroup"
SUBGROUP_IN_VERTEX = "subgroup-vertex"
FLOAT_ATOMICS = "shader-float32-atomic"
MIN_MAX_INT64_ATOMICS = "shader-int64-atomic-min-max"
ALL_INT64_ATOMICS = "shader-int64-atomic-all-ops"

BY_EXTENSION = {
    "clip_distances": "clip-distances",
    "draw_index": "shader-draw-index",
    "dual_source_blending": "dual-source-blending",
    "f16": "shader-f16",
    "primitive_index": "primitive-index",
    "subgroups": SUBGROUP,
    "wgpu_cooperative_matrix": "cooperative-matrix",
    "wgpu_ray_query": "ray-query",
}
BY_SUFFIX = {"lf": "shader-f64", "li": "shader-int64", "lu": "shader-int64"}
BY_NAME: dict[str, tuple[str, ...]] = {
    "f64": ("shader-f64",),
    "i64": ("shader-int64",),
    "u64": ("shader-int64",),
    "subgroupBarrier": (SUBGROUP, "subgroup-barrier"),
}
"""Predeclared types and functions, even in a function that nothing calls."""
_SUBGROUP_FUNCTIONS = """
quadBroadcast quadSwapDiagonal quadSwapX quadSwapY subgroupAdd subgroupAll subgroupAnd
subgroupAny subgroupBallot subgroupBroadcast subgroupBroadcastFirst subgroupElect
subgroupExclusiveAdd subgroupExclusiveMul subgroupInclusiveAdd subgroupInclusiveMul
subgroupMax subgroupMin subgroupMul subgroupOr subgroupShuffle subgroupShuffleDown
subgroupShuffleUp subgroupShuffleXor subgroupXor
"""
BY_NAME |= dict.fromkeys(_SUBGROUP_FUNCTIONS.split(), (SUBGROUP,))
BY_NAME |= {
    f"textureAtomic{operation}": ("texture-atomic",)
    for operation in ("Add", "And", "Max", "Min", "Or", "Xor")
}
BY_ATTRIBUTE = {
    "coherent": "memory-decoration-coherent",
    "early_depth_test": "shader-early-depth-test",
    "volatile": "memory-decoration-volatile",
}
BY_ENUMERANT = {
    ("builtin", "barycentric"): "shader-barycentrics",
    ("builtin", "barycentric_no_perspective"): "shader-barycentrics",
    ("builtin", "num_subgroups"): SUBGROUP,
    ("builtin", "subgroup_id"): SUBGROUP,
    ("builtin", "subgroup_invocation_id"): SUBGROUP,
    ("builtin", "subgroup_size"): SUBGROUP,
    ("builtin", "view_index"): "multiview",
    ("interpolate", "per_vertex"): "shader-per-vertex",
}
"""Attributes with their first argument, on an entry point's inputs."""

_WRITABLE_FORMATS = re.compile("rgba8|rgba16|r(g|gba)?(32|16.norm)|r64")


def needs_all_int64_atomics(
    function: str, space: AddressSpace, result_used: bool
) -> bool:
    """Whether the smaller feature is not enough for this call on a 64-bit atomic."""
    if function in ("atomicMin", "atomicMax"):
        return result_used or space is not AddressSpace.STORAGE
    return function not in ("atomicLoad", "atomicStore", "arrayLength")


def of_variable(variable: Variable) -> Iterator[str]:
    """Some are needed to compile its declaration, and others only to bind it."""
    type_ = variable.type
    if variable.space is AddressSpace.IMMEDIATE:
        yield "immediates"
    if variable.writable and Stage.VERTEX in variable.stages:
        yield "vertex-writable-storage"
    if isinstance(type_, BindingArray):
        type_ = type_.element
        yield from _of_binding_array(variable.space, type_)
    if isinstance(type_, StorageTextureType):
        if type_.format.endswith(("16unorm", "16snorm")):
            yield "texture-format16bit-norm"
        if type_.format == "r64uint":
            yield "texture-int64-atomic"
        if variable.stages:
            yield from _of_storage_format(type_.format, type_.access)


def _of_binding_array(space: AddressSpace, element: Type) -> Iterator[str]:
    if space is not AddressSpace.HANDLE:
        yield "buffer-binding-array"
    elif isinstance(element, SamplerType | TextureType | StorageTextureType):
        yield "texture-binding-array"
    else:
        yield "acceleration-structure-binding-array"
    if space is AddressSpace.STORAGE or isinstance(element, StorageTextureType):
        yield "storage-resource-binding-array"


def _of_storage_format(format: str, access: Access) -> Iterator[str]:
    if format == "bgra8unorm" and access is Access.WRITE:
        yield "bgra8unorm-storage"
    elif not _WRITABLE_FORMATS.match(format) or (
        access is Access.READ_WRITE and not format.startswith("r32")
    ):
        yield "texture-adapter-specific-format-features"
