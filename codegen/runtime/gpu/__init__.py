"""Buffers, bind groups, pipelines and textures. wgpu is imported only when called."""

from ..._runtime_errors import ShaderError
from .binding.batches import Batch, batch
from .binding.buffer_variables import (
    BufferVariable,
    ItemsResource,
    NumbersResource,
    Resource,
)
from .binding.group import Group
from .binding.handles import Sampler, StorageTexture, Texture
from .binding.passes import Pass, RenderPass
from .binding.variables import Unbindable
from .buffers.buffer import Buffer
from .buffers.contents import zeros
from .commands.ordering import wait
from .device.native import Device, RawBuffer, RawSampler, RawTexture
from .pipelines.compute import Compute, ComputeEntry, ComputePipeline
from .pipelines.origins import LineOrigin
from .pipelines.render import (
    Fragment,
    GroupClasses,
    RenderPipeline,
    Targets,
    Vertex,
    VertexSources,
)
from .pipelines.shader import Immediate, Override, Shader
from .pipelines.vertex_sources import attribute, instances, vertices
from .textures.texels import TextureCopy
from .textures.transfers import read_texture, write_texture

__all__ = [
    "Batch",
    "Buffer",
    "BufferVariable",
    "Compute",
    "ComputeEntry",
    "ComputePipeline",
    "Device",
    "Fragment",
    "Group",
    "GroupClasses",
    "Immediate",
    "ItemsResource",
    "LineOrigin",
    "NumbersResource",
    "Override",
    "Pass",
    "RawBuffer",
    "RawSampler",
    "RawTexture",
    "RenderPass",
    "RenderPipeline",
    "Resource",
    "Sampler",
    "Shader",
    "ShaderError",
    "StorageTexture",
    "Targets",
    "Texture",
    "TextureCopy",
    "Unbindable",
    "Vertex",
    "VertexSources",
    "attribute",
    "batch",
    "instances",
    "read_texture",
    "vertices",
    "wait",
    "write_texture",
    "zeros",
]
