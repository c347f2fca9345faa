"""Buffers, bind groups, pipelines and textures. wgpu is imported only when called."""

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
from .pipelines.render import (
    AnyBuffers,
    Count,
    DepthTarget,
    Fragment,
    GroupClasses,
    RenderPipeline,
    State,
    Targets,
    Vertex,
    VertexSources,
)
from .pipelines.shader import Immediate, Override, Shader
from .pipelines.vertex_sources import attribute, instances, vertices
from .profiling import Profile, profile
from .textures.texels import TextureCopy
from .textures.texture import Texture, read_texture, write_texture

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
