"""A device's layouts. Equal descriptions give the very same object."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from . import quirks
from .native import Device, wgpu


class _PipelineLayoutKey(NamedTuple):
    groups: tuple[wgpu.GPUBindGroupLayout, ...]
    immediate_size: int


class SharedLayouts:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._layouts: dict[str, wgpu.GPUBindGroupLayout] = {}
        self._pipeline_layouts: dict[_PipelineLayoutKey, wgpu.GPUPipelineLayout] = {}

    def bind_group_layout(
        self, entries: Sequence[dict[str, object]], key: str = ""
    ) -> wgpu.GPUBindGroupLayout:
        """`key` stands for the entries, to save spelling them out."""
        key = key or repr(entries)
        if key not in self._layouts:
            self._layouts[key] = self.device.create_bind_group_layout(entries=entries)
        return self._layouts[key]

    def pipeline_layout(
        self, groups: Sequence[wgpu.GPUBindGroupLayout], immediate_size: int
    ) -> wgpu.GPUPipelineLayout:
        """wgpu switches more cheaply between pipelines with the very same layout."""
        key = _PipelineLayoutKey(tuple(groups), immediate_size)
        if key not in self._pipeline_layouts:
            layout = quirks.pipeline_layout(self.device, groups, immediate_size)
            self._pipeline_layouts[key] = layout
        return self._pipeline_layouts[key]
