"""Render pipelines, which a debug build cannot check."""

from __future__ import annotations

from typing import Any

from ..gpu.device.native import Device
from ..gpu.pipelines import render
from .shader import Shader


class RenderPipeline(render.RenderPipeline):
    def __init__(
        self,
        device: Device,
        vertex: render.Vertex,
        fragment: render.Fragment | None,
        *arguments: Any,
        **options: Any,
    ) -> None:
        super().__init__(device, vertex, fragment, *arguments, **options)
        stages = [vertex] if fragment is None else [vertex, fragment]
        names = " and ".join(f"`{stage.name}`" for stage in stages)
        for stage in stages:
            if isinstance(stage.shader, Shader):
                text = f"cannot check {names}; only compute entry points have checks"
                stage.shader.warn(stage.shader.lines[stage.name], text)
                return
