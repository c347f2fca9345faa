"""What a debug build has in place of `gpu`'s classes. No other build gets this code."""

from .pipelines import Compute, ComputeEntry, ComputePipeline
from .render import RenderPipeline
from .shader import Shader

__all__ = ["Compute", "ComputeEntry", "ComputePipeline", "RenderPipeline", "Shader"]
