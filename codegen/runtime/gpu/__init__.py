"""Buffers, bind groups, pipelines and textures. wgpu is imported only when called."""

from typing import TYPE_CHECKING

from ..lazy import import_on_first_use

__all__ = [
    "AnyBuffer",
    "AnyBuffers",
    "Batch",
    "Buffer",
    "BufferVariable",
    "Compute",
    "ComputeEntry",
    "ComputePipeline",
    "Count",
    "DepthTarget",
    "Device",
    "Extent",
    "Fragment",
    "Group",
    "GroupClasses",
    "Immediate",
    "Indirect",
    "ItemsResource",
    "LineOrigin",
    "NumbersResource",
    "Override",
    "Pass",
    "Profile",
    "RawBuffer",
    "RawSampler",
    "RawTexture",
    "RenderPass",
    "RenderPipeline",
    "Resource",
    "SamplerVariable",
    "Shader",
    "ShaderError",
    "ShaderWarning",
    "State",
    "StorageTextureVariable",
    "Targets",
    "Texture",
    "TextureCopy",
    "TextureResource",
    "TextureVariable",
    "Unbindable",
    "Vertex",
    "VertexSources",
    "attribute",
    "batch",
    "instances",
    "profile",
    "read_texture",
    "render_pass",
    "vertices",
    "wait",
    "write_texture",
    "zeros",
]

if TYPE_CHECKING:
    from ..errors import ShaderError, ShaderWarning
    from .binding.batches import Batch, batch, render_pass
    from .binding.buffer_variables import (
        BufferVariable,
        ItemsResource,
        NumbersResource,
        Resource,
    )
    from .binding.group import Group
    from .binding.handles import (
        SamplerVariable,
        StorageTextureVariable,
        TextureResource,
        TextureVariable,
    )
    from .binding.passes import Pass, RenderPass
    from .binding.variables import Unbindable
    from .buffers.buffer import Buffer
    from .buffers.contents import zeros
    from .commands.ordering import wait
    from .device.native import Device, RawBuffer, RawSampler, RawTexture
    from .pipelines.compute import Compute, ComputeEntry, ComputePipeline, Extent
    from .pipelines.feeds import AnyBuffer, Indirect
    from .pipelines.origins import LineOrigin
    from .pipelines.output_states import Targets
    from .pipelines.render import (
        AnyBuffers,
        Count,
        DepthTarget,
        Fragment,
        GroupClasses,
        RenderPipeline,
        State,
        Vertex,
        VertexSources,
    )
    from .pipelines.shader import Immediate, Override, Shader
    from .pipelines.vertex_sources import attribute, instances, vertices
    from .profiling import Profile, profile
    from .textures.texels import TextureCopy
    from .textures.texture import Texture, read_texture, write_texture
else:
    # A program that only computes need not import textures and render passes.
    _HOMES = {
        "AnyBuffer": ".pipelines.feeds",
        "AnyBuffers": ".pipelines.render",
        "Batch": ".binding.batches",
        "Buffer": ".buffers.buffer",
        "BufferVariable": ".binding.buffer_variables",
        "Compute": ".pipelines.compute",
        "ComputeEntry": ".pipelines.compute",
        "ComputePipeline": ".pipelines.compute",
        "Count": ".pipelines.render",
        "DepthTarget": ".pipelines.render",
        "Device": ".device.native",
        "Extent": ".pipelines.compute",
        "Fragment": ".pipelines.render",
        "Group": ".binding.group",
        "GroupClasses": ".pipelines.render",
        "Immediate": ".pipelines.shader",
        "Indirect": ".pipelines.feeds",
        "ItemsResource": ".binding.buffer_variables",
        "LineOrigin": ".pipelines.origins",
        "NumbersResource": ".binding.buffer_variables",
        "Override": ".pipelines.shader",
        "Pass": ".binding.passes",
        "Profile": ".profiling",
        "RawBuffer": ".device.native",
        "RawSampler": ".device.native",
        "RawTexture": ".device.native",
        "RenderPass": ".binding.passes",
        "RenderPipeline": ".pipelines.render",
        "Resource": ".binding.buffer_variables",
        "SamplerVariable": ".binding.handles",
        "Shader": ".pipelines.shader",
        "ShaderError": "..errors",
        "ShaderWarning": "..errors",
        "State": ".pipelines.render",
        "StorageTextureVariable": ".binding.handles",
        "Targets": ".pipelines.output_states",
        "Texture": ".textures.texture",
        "TextureCopy": ".textures.texels",
        "TextureResource": ".binding.handles",
        "TextureVariable": ".binding.handles",
        "Unbindable": ".binding.variables",
        "Vertex": ".pipelines.render",
        "VertexSources": ".pipelines.render",
        "attribute": ".pipelines.vertex_sources",
        "batch": ".binding.batches",
        "instances": ".pipelines.vertex_sources",
        "profile": ".profiling",
        "read_texture": ".textures.texture",
        "render_pass": ".binding.batches",
        "vertices": ".pipelines.vertex_sources",
        "wait": ".commands.ordering",
        "write_texture": ".textures.texture",
        "zeros": ".buffers.contents",
    }
    __getattr__, __dir__ = import_on_first_use(__name__, _HOMES)
