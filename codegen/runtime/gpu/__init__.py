"""Buffers, bind groups, pipelines and textures. wgpu is imported only when called."""

from .buffer import Buffer
from .buffer_binding import BufferBinding, Resource
from .compute import Compute, ComputeEntry, ComputePipeline
from .group import Group
from .handles import Sampler, StorageTexture, Texture
from .native import Device, Pass, RawBuffer, RawSampler, RawTexture
from .render import Fragment, RenderPipeline, Targets, Vertex
from .shader import Immediate, Override, Shader
from .texels import TextureCopy
from .textures import read_texture, write_texture

__all__ = [
    "Buffer",
    "BufferBinding",
    "Compute",
    "ComputeEntry",
    "ComputePipeline",
    "Device",
    "Fragment",
    "Group",
    "Immediate",
    "Override",
    "Pass",
    "RawBuffer",
    "RawSampler",
    "RawTexture",
    "RenderPipeline",
    "Resource",
    "Sampler",
    "Shader",
    "StorageTexture",
    "Targets",
    "Texture",
    "TextureCopy",
    "Vertex",
    "read_texture",
    "write_texture",
]
